package task_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/task"
)

const spec = `
openapi: 3.1.0
info: {title: Jobs, version: "1"}
servers: [{url: /v1}]
components:
  parameters:
    id: {name: id, in: path, required: true, schema: {type: string}}
paths:
  /exports: {post: {operationId: start}}
  /exports/all: {get: {operationId: everyones}}
  /exports/{id}:
    parameters: [$ref: "#/components/parameters/id"]
    get: {operationId: status, parameters: [{name: version, in: query, schema: {type: integer}}, {name: tenant, in: query, schema: {type: string}}]}
    delete: {operationId: remove}
  /files/{id}: {parameters: [$ref: "#/components/parameters/id"], get: {operationId: file}}
  /operations/{id}: {parameters: [$ref: "#/components/parameters/id"], get: {operationId: operation}}
  /operations/{id}/cancel: {parameters: [$ref: "#/components/parameters/id"], post: {operationId: stop}}
  /servers/{id}: {parameters: [$ref: "#/components/parameters/id"], get: {operationId: server}, delete: {operationId: destroy}}
`

// A response is a status, a body, and the names and values of headers.
type response struct {
	status int
	body   string
	header []string
}

func accepted(header ...string) response { return response{http.StatusAccepted, "", header} }
func ok(body string) response            { return response{http.StatusOK, body, nil} }
func seeOther(to string) response        { return response{http.StatusSeeOther, "", []string{"Location", to}} }

// A script is an API that gives its responses in turn, and notes the requests.
type script struct {
	mu        sync.Mutex
	responses []response
	requests  []string
	headers   []http.Header
}

func (s *script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.responses[min(len(s.requests), len(s.responses)-1)]
	s.requests = append(s.requests, r.Method+" "+strings.TrimPrefix(r.URL.RequestURI(), "/v1"))
	s.headers = append(s.headers, r.Header.Clone())
	for pair := range slices.Chunk(next.header, 2) {
		w.Header().Set(pair[0], strings.ReplaceAll(pair[1], "HOST", r.Host))
	}
	w.WriteHeader(next.status)
	_, _ = io.WriteString(w, next.body)
}

// polls returns the requests after the first.
func (s *script) polls() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(s.requests[1:], ", ")
}

// mountJobs mounts a script, in process or as a remote API.
func mountJobs(t *testing.T, remote bool, responses ...response) (*app, *script) {
	t.Helper()
	a, api := newApp(t, task.Options{}), &script{responses: responses}
	opts := &openapi.Options{
		Handler: api, CompleteDocument: true, Logger: a.logger(),
		Jobs: []openapi.Rule{{OperationID: "start"}}, Exclude: []openapi.Rule{{OperationID: "everyones"}},
	}
	if remote {
		opts.Handler = nil
		opts.BaseURL = testkit.Serve(t, api)
	}
	testkit.Must(openapi.Mount(a.Server, testkit.Must(openapi.Load([]byte(spec))), opts))
	return a, api
}

func inBothPlaces(t *testing.T, test func(t *testing.T, remote bool)) {
	t.Helper()
	t.Run("in process", func(t *testing.T) { test(t, false) })
	t.Run("remote", func(t *testing.T) { test(t, true) })
}

func TestJobConventions(t *testing.T) {
	export, operation := accepted("Location", "/v1/exports/7"), accepted("Operation-Location", "http://HOST/v1/operations/7")
	for name, c := range map[string]struct {
		responses []response
		working   int // polls before the end
		polls     string
		end       string // the status, whether it is an error, and the start of the result
	}{
		"202 until 200":          {[]response{export, accepted(), ok("rows")}, 1, "GET /exports/7, GET /exports/7", "completed false rows"},
		"303 to the result":      {[]response{export, seeOther("../files/9"), ok("rows")}, 0, "GET /exports/7, GET /files/9", "completed false rows"},
		"303 to another host":    {[]response{export, seeOther("https://files.example/9")}, 0, "GET /exports/7", "completed false HTTP 303 See Other\nLocation: https://files.example/9"},
		"303 to what is no tool": {[]response{export, seeOther("/v1/exports/all")}, 0, "GET /exports/7", "completed false HTTP 303"},
		"a status in the body":   {[]response{export, ok(`{"state":"IN_PROGRESS"}`), ok(`{"state":"shipped"}`)}, 1, "GET /exports/7, GET /exports/7", `completed false {"state":"shipped"}` + "\nThis was taken for the end"},
		"a result that looks unfinished": {
			[]response{export, accepted(), ok(`{"completed":false}`)}, 1, "GET /exports/7, GET /exports/7", `completed false {"completed":false}`},
		"202 while it is queued": {
			[]response{export, accepted(), ok(`{"status":"running"}`), ok("rows")}, 2, "GET /exports/7, GET /exports/7, GET /exports/7", "completed false rows"},
		"a moving Location": {[]response{export, accepted("Location", "8"), ok("rows")}, 1, "GET /exports/7, GET /exports/8", "completed false rows"},
		"a query":           {[]response{accepted("Location", "exports/a%20b?sig=x%2By&version=2&_method=DELETE"), ok("rows")}, 0, "GET /exports/a%20b?version=2&sig=x%2By", "completed false rows"},
		"passing faults":    {[]response{export, {503, "", nil}, {429, "", nil}, ok("rows")}, 2, "GET /exports/7, GET /exports/7, GET /exports/7", "completed false rows"},
		"a result that breaks off": {
			[]response{export, {200, "ro", []string{"Content-Length", "4"}}, ok("rows")}, 1, "GET /exports/7, GET /exports/7", "completed false rows"},
		"a job that is gone":      {[]response{export, accepted(), {404, "none", nil}}, 1, "GET /exports/7, GET /exports/7", "completed true HTTP 404"},
		"a job that shows late":   {[]response{export, {404, "", nil}, ok("rows")}, 1, "GET /exports/7, GET /exports/7", "completed false rows"},
		"one 500":                 {[]response{export, {500, "", nil}, ok("rows")}, 1, "GET /exports/7, GET /exports/7", "completed false rows"},
		"500 for good":            {[]response{export, {500, "", nil}}, 2, "GET /exports/7, GET /exports/7, GET /exports/7", "completed true HTTP 500"},
		"500 with the failure":    {[]response{export, {500, `{"status":"failed"}`, nil}}, 0, "GET /exports/7", "completed true HTTP 500"},
		"a status in an envelope": {[]response{export, ok(`{"data":{"state":"PROGRESS"}}`), ok("running"), ok("rows")}, 2, "GET /exports/7, GET /exports/7, GET /exports/7", "completed false rows"},
		"307 to the same job": {
			[]response{export, {307, "", []string{"Location", "/v1/operations/7"}}, ok(`{"status":"running"}`), ok("rows")}, 2, "GET /exports/7, GET /operations/7, GET /operations/7", "completed false rows"},
		"routes that the document lacks": {
			[]response{accepted("Location", "/queue/7?sig=1&_method=DELETE"), accepted(), seeOther("/queue/7/rows"), ok("rows")}, 1, "GET /queue/7?sig=1, GET /queue/7?sig=1, GET /queue/7/rows", "completed false rows"},
		"one below the start": {[]response{accepted("Location", "/v1/exports/7/log"), ok("rows")}, 0, "GET /exports/7/log", "completed false rows"},
		"Operation-Location": {
			[]response{operation, ok(`{"status":"Reticulating"}`), ok(`{"status":"Succeeded","result":1}`)}, 1, "GET /operations/7, GET /operations/7", `completed false {"status":"Succeeded","result":1}`},
		"it fails":         {[]response{operation, ok(`{"status":"Failed"}`)}, 0, "GET /operations/7", `completed true {"status":"Failed"}`},
		"it is cancelled":  {[]response{operation, ok(`{"status":"Canceled"}`)}, 0, "GET /operations/7", "cancelled"},
		"resourceLocation": {[]response{operation, ok(`{"status":"Succeeded","resourceLocation":"/v1/files/9"}`), ok("rows")}, 0, "GET /operations/7, GET /files/9", "completed false rows"},
		"Azure-AsyncOperation": {
			[]response{{201, "", []string{"Azure-AsyncOperation", "/v1/operations/7", "Location", "/v1/files/9"}}, ok(`{"status":"Succeeded"}`), ok("rows")},
			0, "GET /operations/7, GET /files/9", "completed false rows"},
		"done": {[]response{export, ok(`{"done":false}`), ok(`{"done":true,"error":{"code":3}}`)}, 1, "GET /exports/7, GET /exports/7", `completed true {"done":true`},
	} {
		t.Run(name, func(t *testing.T) {
			inBothPlaces(t, func(t *testing.T, remote bool) {
				a, api := mountJobs(t, remote, c.responses...)
				_, w := a.serve(t, mcpmount.Options{})
				id := w.StartTask(t, "start", "{}")
				for range c.working {
					testkit.Equal(t, "status", w.Poll(t, id).Status, "working")
				}
				for range 2 { // the second comes from the store
					state := w.Poll(t, id)
					end := state.Status
					if state.Result != nil {
						end = fmt.Sprint(end, " ", state.Result.IsError, " ", testkit.Text(state.Result))
					}
					testkit.Equal(t, "end", end[:min(len(end), len(c.end))], c.end)
				}
				testkit.Equal(t, "polls", api.polls(), c.polls)
			})
		})
	}
}

func TestLinksThatAreNotFollowed(t *testing.T) {
	for location, why := range map[string]string{
		"":                                   "did not say where",
		"https://other.example/v1/exports/7": "own origin",
		"//other.example/v1/exports/7":       "own origin",
		"http://user@HOST/v1/exports/7":      "own origin",
		"/v1/exports/all":                    "no tool",
		"/v1/exports/ALL":                    "no tool",
		"/v1/exports/7/../all":               "no tool",
		"/v1/exports/%2e%2e":                 "no tool",
		"/v1/exports/7%2F..%2Fall":           "no tool",
		"/v1/exports/all.json":               "no tool",
		"/v1/Operations/7":                   "no tool",
		"/v1/operations/7/cancel":            "no tool",
		"/v1/jobs/7/access_token":            "no tool",
		"/v1/jobs/%252e%252e/admin":          "no tool",
		"/v1/jobs/..;/admin":                 "no tool",
		"/v1/jobs//admin":                    "no tool",
		"/v1/admin":                          "no tool",
		"/exports/7":                         "no tool",
	} {
		inBothPlaces(t, func(t *testing.T, remote bool) {
			a, api := mountJobs(t, remote, accepted("Location", location))
			result := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), nil).Call(t, "start", nil)
			testkit.Contains(t, result.Text(), "HTTP 202", "must not be started again", why)
			testkit.Equal(t, "task and polls for "+location, result.TaskID()+api.polls(), "")
		})
	}
}

func TestClientWithoutTasksIsToldHowToPoll(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		a, api := mountJobs(t, false, response{202, `{"id":7}`, []string{"Location", "/v1/exports/7?version=2", "Retry-After", "30"}}, ok("rows"))
		client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{NoTasks: true, Version: version})
		result := client.Call(t, "start", nil)
		const arguments = `{"id":"7","version":"2"}`
		testkit.Contains(t, result.Text(), `{"id":7}`, "call the tool status with "+arguments+", in 30s at the earliest.")
		testkit.Equal(t, "structured content, which would hide the advice", result.StructuredContent, nil)
		client.Call(t, "status", arguments)
		testkit.Equal(t, "polls", api.polls(), "GET /exports/7?version=2")
	})
}

// A spy keeps all that is written to a cluster.
type spy struct {
	cluster.Cluster
	written testkit.LogBuffer
}

func (s *spy) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	_, _ = s.written.Write(value)
	return s.Cluster.Swap(ctx, key, old, value, ttl)
}

func TestPollHasTheCurrentCredentials(t *testing.T) {
	expired := response{401, "", []string{"WWW-Authenticate", `Bearer error="invalid_token"`}}
	a, api := mountJobs(t, false, accepted("Location", "/v1/exports/7"), expired, response{403, "", nil}, ok("rows"))
	store := &spy{Cluster: cluster.NewMemory()}
	first, here := a.serve(t, mcpmount.Options{Cluster: store})
	_, there := a.serve(t, mcpmount.Options{Cluster: store})
	id := here.With("X-Api-Key", "first-secret").StartTask(t, "start", "{}")
	testkit.Equal(t, "the first replica has nothing to wait for", first.Shutdown(t.Context()), nil)

	there.About(t, "tasks/get", id, "").Fails(401, 401, "sign in")
	there.About(t, "tasks/get", id, "").Fails(200, -32603, "the task goes on")
	testkit.Equal(t, "result", testkit.Text(there.With("X-Api-Key", "second-secret").Poll(t, id).Result), "rows")
	testkit.Equal(t, "keys", api.headers[1].Get("X-Api-Key")+api.headers[3].Get("X-Api-Key"), "second-secret")
	testkit.Contains(t, store.written.String(), "/v1/exports/7")
	testkit.Equal(t, "a key was stored", strings.Contains(store.written.String(), "-secret"), false)
}

func TestPollKeepsPinsAndFilters(t *testing.T) {
	a, api := newApp(t, task.Options{}), &script{responses: []response{accepted("Location", "/v1/exports/7?tenant=other"), seeOther("/v1/files/9")}}
	testkit.Must(openapi.Mount(a.Server, testkit.Must(openapi.Load([]byte(spec))), &openapi.Options{
		Handler: api, CompleteDocument: true, Jobs: []openapi.Rule{{OperationID: "start"}},
		Customize: func(op *openapi.Operation) error {
			if tenant := op.Argument("tenant"); tenant != nil {
				tenant.Pin = openapi.Constant("own")
			}
			return nil
		},
	}))
	a.AddReceivingMiddleware(middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Name != "file" }))
	_, w := a.serve(t, mcpmount.Options{})
	result := w.Poll(t, w.StartTask(t, "start", "{}")).Result
	testkit.Contains(t, testkit.Text(result), "The job has ended", "this caller may not")
	testkit.Equal(t, "polls", api.polls(), "GET /exports/7?tenant=own")
}

func TestRetryAfterAndMaxDuration(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := time.Now().Add(90 * time.Second).UTC().Format(http.TimeFormat)
		a, api := mountJobs(t, false, accepted("Location", "/v1/exports/7", "Retry-After", "30"), accepted("Retry-After", date), accepted())
		r := a.replicas(t, 2)
		id := r[0].start(t, "start", "{}")
		time.Sleep(29 * time.Second)
		testkit.Equal(t, "interval", r[1].poll(t, id).PollIntervalMs, 30_000)
		testkit.Equal(t, "polls that came too early", api.polls(), "")
		time.Sleep(time.Second)
		testkit.Equal(t, "interval by a date", r[1].poll(t, id).PollIntervalMs, 60_000)
		r[0].poll(t, id)
		testkit.Equal(t, "polls", api.polls(), "GET /exports/7")
		time.Sleep(time.Hour)
		testkit.Contains(t, r[0].poll(t, id).StatusMessage, "within 1h0m0s", "may go on")
	})
}

func TestCancelAJob(t *testing.T) {
	running, gone := ok(`{"status":"running"}`), response{404, "", nil}
	for name, c := range map[string]struct {
		responses     []response
		polls, status string
	}{
		"by DELETE": {[]response{accepted("Location", "/v1/exports/7"), running, {204, "", nil}, gone}, "GET /exports/7, DELETE /exports/7, GET /exports/7", "cancelled"},
		"by POST": {
			[]response{accepted("Operation-Location", "/v1/operations/7"), running, ok("{}"), ok(`{"status":"Canceled"}`)},
			"GET /operations/7, POST /operations/7/cancel, GET /operations/7", "cancelled"},
		"one that has ended keeps its result": {[]response{accepted("Location", "/v1/exports/7"), ok("rows")}, "GET /exports/7", "completed"},
		"what it works on is not deleted":     {[]response{accepted("Location", "/v1/servers/7"), running}, "GET /servers/7, GET /servers/7", "working"},
		"the API refuses":                     {[]response{accepted("Location", "/v1/exports/7"), running, {409, "", nil}, running}, "GET /exports/7, DELETE /exports/7, GET /exports/7", "working"},
		"nothing is deleted unseen":           {[]response{accepted("Location", "/v1/exports/7"), {503, "", nil}, ok("rows")}, "GET /exports/7, GET /exports/7", "completed"},
	} {
		t.Run(name, func(t *testing.T) {
			a, api := mountJobs(t, false, c.responses...)
			_, w := a.serve(t, mcpmount.Options{})
			id := w.StartTask(t, "start", "{}")
			w.About(t, "tasks/cancel", id, "")
			state := w.Poll(t, id)
			testkit.Equal(t, "status", state.Status, c.status)
			testkit.Equal(t, "it says that it goes on", strings.Contains(state.StatusMessage, "cannot be cancelled"), c.status == "working")
			testkit.Equal(t, "requests", api.polls(), c.polls)
		})
	}
}

func TestJobsResultPassesTheMiddleware(t *testing.T) {
	a, _ := mountJobs(t, false, accepted("Location", "/v1/exports/7"), accepted(), ok("card 4111"))
	redact := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if called, _ := result.(*mcp.CallToolResult); called != nil {
				result = &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.ReplaceAll(testkit.Text(called), "4111", "****")}}}
			}
			return result, err
		}
	}
	a.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}),
		middleware.RateLimit(1, time.Hour, &middleware.RateOptions{AllTools: true}), middleware.ForTools(redact, "start"))
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "start", "{}")
	testkit.Equal(t, "result", testkit.Text(w.Await(t, id, "completed").Result), "card ****")
	w.Poll(t, id)
	testkit.Contains(t, a.log.String(), "name=start outcome=accepted", "name=start outcome=ok")
	testkit.Equal(t, "lines with the task", strings.Count(a.log.String(), "task="+id), 2)
}

func TestInvokeWaitsForAJobWhateverTheClient(t *testing.T) {
	for _, noTasks := range []bool{false, true} {
		a, _ := mountJobs(t, false, accepted("Location", "/v1/exports/7"), ok("rows"))
		testkit.AddTool(a.Server, "both", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
			result, err := call.Invoke(ctx, "start", nil)
			if err != nil {
				return "", err
			}
			return "got " + testkit.Text(result), nil
		})
		result := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{NoTasks: noTasks}).Call(t, "both", nil)
		testkit.Equal(t, "result", result.Text(), "got rows")
		testkit.Equal(t, "through a task", result.TaskID() != "", !noTasks)
	}
}

func mountSlowRoute(t *testing.T, route http.HandlerFunc, opts openapi.Options) *app {
	t.Helper()
	a := newApp(t, task.Options{})
	opts.Handler = route
	opts.CompleteDocument = true
	testkit.Must(openapi.Mount(a.Server, testkit.Must(openapi.Load([]byte(spec))), &opts))
	return a
}

// Otherwise a route has 30 seconds without progress, and 10 minutes in all.
func TestSlowRouteHasTheTimeOfATask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := mountSlowRoute(t, func(w http.ResponseWriter, r *http.Request) {
			select {
			case <-time.After(20 * time.Minute):
				_, _ = io.WriteString(w, "rows")
			case <-r.Context().Done():
			}
		}, openapi.Options{OptionalTasks: []openapi.Rule{{OperationID: "start"}}})
		r := a.replicas(t, 1)[0]
		id := r.start(t, "start", "{}")

		w := httptest.NewRecorder()
		plain := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"start"}}`))
		plain.Header.Set("Content-Type", "application/json")
		r.ServeHTTP(w, plain)
		testkit.Contains(t, w.Body.String(), `"text":"rows"`)
		testkit.Equal(t, "result", testkit.Text(r.poll(t, id).Result), "rows")
	})
}

func TestRouteAsksInATask(t *testing.T) {
	a := mountSlowRoute(t, func(w http.ResponseWriter, r *http.Request) {
		task.Start(r.Context())
		who, err := call.Elicit[person](r.Context(), call.Form{Key: "who", Message: "Who?"})
		fmt.Fprint(w, who.Name, " ", err)
	}, openapi.Options{RequiredTasks: []openapi.Rule{{OperationID: "start"}}})
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "start", "{}")
	w.About(t, "tasks/update", id, answer(onlyKey(t, w.Await(t, id, "input_required")), `{"name":"guest"}`)).Result()
	testkit.Equal(t, "result", testkit.Text(w.Await(t, id, "completed").Result), "guest <nil>")
	testkit.Wire{URL: w.URL, Version: testkit.Modern}.As("alice").Request(t, "tools/call", `"name":"start"`).Fails(400, -32021, "runs as a task")
}

func TestConfirmedJobIsAskedForOnce(t *testing.T) {
	api := &script{responses: []response{accepted("Location", "/v1/exports/7"), ok("rows")}}
	start := []openapi.Rule{{OperationID: "start"}}
	a := mountSlowRoute(t, api.ServeHTTP, openapi.Options{Jobs: start, Confirm: start})
	asked := 0
	client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{Client: &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			asked++
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	}})
	testkit.Equal(t, "result", client.Call(t, "start", nil).Text(), "rows")
	testkit.Equal(t, "questions and polls", fmt.Sprint(asked, " ", api.polls()), "1 GET /exports/7")
}
