package task_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/task"
)

func (a *app) audit() {
	a.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: a.logger()}))
}

// outcomes returns those of a task's lines in the audit log, with their durations.
func (a *app) outcomes(id string) string {
	var all []string
	for _, match := range regexp.MustCompile(`outcome=(\w+) duration=(\S+) task=`+id).FindAllStringSubmatch(a.log.String(), -1) {
		all = append(all, match[1]+" "+match[2])
	}
	return strings.Join(all, ", ")
}

func TestPollsAtOnceLoseNoResultThatIsGivenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var polls atomic.Int32
		a := mountSlowRoute(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodPost:
				w.Header().Set("Location", "/v1/exports/7")
				w.WriteHeader(http.StatusAccepted)
			case polls.Add(1) == 1:
				time.Sleep(time.Second)
				_, _ = io.WriteString(w, "rows")
			default:
				w.WriteHeader(http.StatusGone)
			}
		}, openapi.Options{Jobs: []openapi.Rule{{OperationID: "start"}}})
		a.audit()
		r := a.replicas(t, 2)
		id := r[0].start(t, "start", "{}")
		var clients sync.WaitGroup
		clients.Go(func() { r[0].poll(t, id) })
		synctest.Wait()
		testkit.Equal(t, "meanwhile", r[1].poll(t, id).Status, "working")
		code, _ := r[1].send(t, "tasks/cancel", id, "")
		clients.Wait()
		testkit.Equal(t, "the cancellation, which has waited", code, http.StatusOK)
		testkit.Equal(t, "result", testkit.Text(r[1].poll(t, id).Result), "rows")
		testkit.Equal(t, "polls", polls.Load(), 1)
		testkit.Equal(t, "audit", a.outcomes(id), "accepted 0s, ok 1s")
	})
}

func TestAuditEndsAJobThatNobodyPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		export := accepted("Location", "/v1/exports/7")
		a, _ := mountJobs(t, false, export, export, ok("rows"), export)
		a.audit()
		r := a.replicas(t, 2)
		forgotten, fetched := r[0].start(t, "start", "{}"), r[0].start(t, "start", "{}")
		time.Sleep(90 * time.Minute)
		testkit.Equal(t, "late, on another replica", r[1].poll(t, fetched).Status, "completed")
		interrupted := r[0].start(t, "start", "{}")
		time.Sleep(30*time.Minute + time.Second)
		code, _ := r[1].send(t, "tasks/get", forgotten, "")
		testkit.Equal(t, "a poll after the expiry", code, http.StatusBadRequest)
		testkit.Equal(t, "error", r[0].Shutdown(t.Context()), nil)

		testkit.Equal(t, "forgotten", a.outcomes(forgotten), "accepted 0s, unknown 2h0m0s")
		testkit.Equal(t, "fetched", a.outcomes(fetched), "accepted 0s, ok 1h30m0s")
		testkit.Equal(t, "interrupted", a.outcomes(interrupted), "accepted 0s, unknown 30m1s")
	})
}

func TestUndocumentedRouteKeepsToTheGuards(t *testing.T) {
	const document = `{"openapi":"3.1.0","info":{"title":"Jobs","version":"1"},"paths":{"/admin/users":{"get":{}},
		"/{tenant}/exports":{"post":{"operationId":"start","parameters":[{"name":"tenant","in":"path","required":true,"schema":{"type":"string"}},
			{"name":"region","in":"query","schema":{"type":"string"}},{"name":"link","in":"query","schema":{"type":"string"}}]}}}}`
	router := chi.NewRouter()
	router.Post("/{tenant}/exports", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.FormValue("link"))
		w.WriteHeader(http.StatusAccepted)
	})
	for _, route := range []string{"/{tenant}/exports/{id}", "/{tenant}/exports/purge", "/{tenant}/billing", "/{tenant}/private/jobs/{id}"} {
		router.Get(route, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "got ", r.URL) })
	}
	a := newApp(t, task.Options{})
	testkit.Must(openapi.Mount(a.Server, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{
		Handler: router, Logger: a.logger(), Jobs: []openapi.Rule{{OperationID: "start"}},
		Exclude: []openapi.Rule{{Path: "/*/users"}},
		Customize: func(op *openapi.Operation) error {
			op.Argument("tenant").Pin = openapi.Constant("own")
			op.Argument("region").Pin = openapi.Constant("eu")
			return nil
		},
	}))
	h := mcpmount.NewHandler(a.Server, nil)
	client := mcptest.Connect(t, h, nil)
	for link, want := range map[string]string{
		"/own/exports/7?region=us": "got /own/exports/7?region=eu",
		"/other/exports/7":         "cannot be followed",
		"/other/private/jobs/7":    "cannot be followed",
		"/own/exports/purge":       "cannot be followed",
		"/own/exports/../billing":  "cannot be followed",
	} {
		testkit.Contains(t, client.Call(t, "start", map[string]string{"link": link}).Text(), want)
	}
	plain := mcptest.Connect(t, h, &mcptest.Options{NoTasks: true})
	testkit.Contains(t, plain.Call(t, "start", `{"link":"/own/exports/7"}`).Text(), "Only a client with tasks")
}

func TestExcludeCoversRoutesThatTheDocumentLacks(t *testing.T) {
	api := &script{responses: []response{accepted("Location", "/v1/servers/7/jobs/1"), ok("rows")}}
	a := mountSlowRoute(t, api.ServeHTTP, openapi.Options{Jobs: []openapi.Rule{{OperationID: "start"}}, Exclude: []openapi.Rule{{Path: "/servers/**"}}})
	result := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), nil).Call(t, "start", nil)
	testkit.Contains(t, result.Text(), "cannot be followed")
	testkit.Equal(t, "polls", api.polls(), "")
}

func TestQuestionWaitsForItsJobWithoutTasks(t *testing.T) {
	api := &script{responses: []response{{202, "[]", []string{"Location", "/v1/exports/7"}}, ok("[1,2]")}}
	a := mountSlowRoute(t, api.ServeHTTP, openapi.Options{Jobs: []openapi.Rule{{OperationID: "everyones"}}})
	client := mcptest.Connect(t, mcpmount.NewHandler(a.Server, nil), &mcptest.Options{NoTasks: true})
	testkit.Contains(t, client.Call(t, "query_result", `{"tool":"everyones","count":true}`).Text(), `"count":2`)
}

func TestRouteThatRunsOutOfTimeHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := mountSlowRoute(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
			openapi.Options{OptionalTasks: []openapi.Rule{{OperationID: "start"}}})
		testkit.Equal(t, "error", task.Enable(a.Server, &task.Options{Optional: []string{"slow"}, After: time.Minute}), nil)
		r := a.replicas(t, 1)[0]
		ids := []string{r.start(t, "start", "{}"), r.start(t, "slow", "{}")}
		time.Sleep(61 * time.Minute)
		for _, id := range ids {
			state := r.poll(t, id)
			testkit.Contains(t, state.Status+" "+state.StatusMessage, "failed", "MaxDuration")
		}
		testkit.Equal(t, "errors in the log", strings.Count(a.log.String(), "level=ERROR"), 0)
	})
}

func TestWhatAResultRefersToLastsAsLongAsItsTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := append([]byte("PK\x03\x04"), make([]byte, 100_000)...)
		a := mountSlowRoute(t, func(w http.ResponseWriter, r *http.Request) {
			task.Start(r.Context())
			if r.Method == http.MethodPost {
				fmt.Fprint(w, manyRows())
			} else {
				_, _ = w.Write(file)
			}
		}, openapi.Options{})
		r := replica{Handler: mcpmount.NewHandler(a.Server, &mcpmount.Options{Logger: a.logger(), Files: mcpmount.FileOptions{Dir: t.TempDir()}})}
		t.Cleanup(func() { _ = r.Shutdown(t.Context()) })
		rows, zip := r.start(t, "start", "{}"), r.start(t, "file", `{"id":"9"}`)
		time.Sleep(119 * time.Minute)
		var kept struct{ Result string }
		testkit.Equal(t, "error", json.Unmarshal([]byte(testkit.Text(r.poll(t, rows).Result)), &kept), nil)
		offer := testkit.Text(r.poll(t, zip).Result)
		testkit.Contains(t, offer, "can be downloaded")
		link := regexp.MustCompile(`https?://\S+`).FindString(offer)

		time.Sleep(14 * time.Minute)
		answer := r.call(t, "query_result", `{"result":"`+kept.Result+`","count":true}`)
		testkit.Contains(t, answer, `\"count\":5000`)
		w := httptest.NewRecorder()
		r.ServeHTTP(w, httptest.NewRequest(http.MethodGet, link, nil))
		testkit.Equal(t, "the file is there", bytes.Equal(w.Body.Bytes(), file), true)
	})
}

// call returns the reply to a client without tasks.
func (r replica) call(t *testing.T, tool, arguments string) string {
	t.Helper()
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
	req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mcp", strings.NewReader(body))
	req.Header.Set("Content-Type", "application/json")
	w := httptest.NewRecorder()
	r.ServeHTTP(w, req)
	return w.Body.String()
}
