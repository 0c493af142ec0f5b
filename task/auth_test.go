package task_test

import (
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// One person has a key with every scope, and for each scope a key that lacks it.
func TestPollNeedsTheScopesOfTheCallAndItsLinks(t *testing.T) {
	scopes := []string{"by-the-document", "by-a-rule", "of-the-status", "of-the-result"}
	const fullKey = "a-key-with-every-scope"
	keys := map[string]auth.Identity{fullKey: {Subject: "alice", Scopes: scopes}}
	for _, lacking := range scopes {
		keys["a-key-without-"+lacking] = auth.Identity{Subject: "alice", Scopes: strings.Fields(strings.Replace(strings.Join(scopes, " "), lacking, "", 1))}
	}
	secured := strings.NewReplacer(
		"components:", "components:\n  securitySchemes: {oauth: {type: oauth2, flows: {}}}",
		"operationId: start", "operationId: start, security: [oauth: [by-the-document]]",
		"operationId: status", "operationId: status, security: [oauth: [of-the-status]]",
	).Replace(spec)
	api := &script{responses: []response{accepted("Location", "/v1/exports/7"), seeOther("/v1/files/9"), seeOther("/v1/files/9"), ok("rows")}}
	srv := testkit.NewServer(nil)
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(secured))), &openapi.Options{
		Handler: api, CompleteDocument: true, Jobs: []openapi.Rule{{OperationID: "start"}},
	}))
	srv.AddReceivingMiddleware(auth.Enforce(
		auth.Rule{Tools: []string{"start"}, Scopes: []string{"by-a-rule"}},
		auth.Rule{Tools: []string{"file"}, Scopes: []string{"of-the-result"}}))
	guard := testkit.Must(auth.New(nil, auth.APIKeys{Keys: keys}))
	w := testkit.TaskWire(testkit.Serve(t, guard.Middleware(mcpmount.NewHandler(srv, nil))))

	id := w.As(fullKey).StartTask(t, "start", "{}")
	for _, lacking := range scopes {
		refused := w.As("a-key-without-"+lacking).About(t, "tasks/get", id, "")
		refused.Fails(403, 403, lacking)
	}
	testkit.Equal(t, "result", testkit.Text(w.As(fullKey).Poll(t, id).Result), "rows")
	testkit.Equal(t, "polls", api.polls(), "GET /exports/7, GET /exports/7, GET /files/9")
	w.As("a-key-without-by-the-document").About(t, "tasks/get", id, "").Fails(403, 403, "by-the-document")
	w.As("a-key-without-of-the-result").About(t, "tasks/get", id, "").Fails(403, 403, "of-the-result")
}

func TestNarrowerViewNeitherEndsNorCancelsAJob(t *testing.T) {
	a, api := mountJobs(t, false, accepted("Location", "/v1/exports/7"), accepted(), ok("rows"))
	_, w := a.serve(t, mcpmount.Options{})
	id := w.StartTask(t, "start", "{}")
	reader := w.At(w.URL + "?readonly=true")
	reader.About(t, "tasks/cancel", id, "").Fails(200, -32600, "readonly=true")
	reader.About(t, "tasks/get", id, "").Fails(200, -32600, "the task has ended")
	testkit.Equal(t, "result", testkit.Text(w.Poll(t, id).Result), "rows")
	testkit.Equal(t, "requests", api.polls(), "GET /exports/7, GET /exports/7, GET /exports/7")
}
