package openapi_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// mountOn adds /mcp to the app's own router, as users do.
func mountOn(t *testing.T, r interface {
	http.Handler
	Handle(string, http.Handler)
}, spec string, opts openapi.Options) mounted {
	opts.Handler = r
	m := mount(t, spec, opts)
	r.Handle("/mcp", mcpmount.NewHandler(m.srv, nil))
	m.url = testkit.Serve(t, r) + "/mcp"
	return m
}

func TestACallIsTheCallersOwnRequest(t *testing.T) {
	api := &recorder{}
	r := chi.NewRouter()
	r.Use(func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			passed, _ := r.Context().Value(tenantKey{}).(string)
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tenantKey{}, passed+r.URL.Path+" ")))
		})
	})
	r.Method(http.MethodGet, "/x", api)
	r.Post("/x", func(http.ResponseWriter, *http.Request) { t.Error("a GET reached the POST route") })
	m := mountOn(t, r, paths(`"/x":{"get":{"operationId":"op","parameters":[
		{"name":"X-Tenant","in":"header","required":true},{"name":"If-Match","in":"header"},{"name":"X-Fixed","in":"header"},{"name":"x_forwarded_for","in":"header"},
		{"name":"X-Shop-Key","in":"header"},{"name":"sid","in":"cookie"},{"name":"theme","in":"cookie"}]}}`,
		`"components":{"securitySchemes":{"key":{"type":"apiKey","in":"header","name":"x-shop-key"}}}`),
		openapi.Options{Header: http.Header{"x-fixed": {"ours"}}})
	wantNoText(t, inputSchema(m.Report().Tools[0]), "Fixed", "forwarded", "Shop")

	testkit.Eras(t, func(t *testing.T, version string) {
		session := testkit.Connect(t, m.url, version, nil, testkit.Headers{
			"Authorization": "Bearer alice", "Cookie": "sid=1", "X-Tenant": "a", "X-Fixed": "theirs", "Connection": "X-Hop", "X-Hop": "1",
			"If-None-Match": "*", "Range": "bytes=0-1", "Idempotency-Key": "k", "X-HTTP-Method-Override": "DELETE", "User-Agent": "client",
		})
		result := testkit.Call(t, session, "op", `{"X-Tenant":"b","If-Match":"v1","sid":"2","theme":"dark; sid=3"}`)
		wantResult(t, result, false, "header X-Tenant was sent with the caller's own value", "cookie sid")
		got := api.one(t)
		same(t, "headers", got.Header, http.Header{
			"Authorization": {"Bearer alice"}, "Cookie": {"sid=1; theme=dark%3B%20sid=3"}, "X-Tenant": {"a"}, "X-Fixed": {"ours"},
			"If-Match": {"v1"}, "User-Agent": {"client"}, "Accept": {"application/json, */*;q=0.8"},
		})
		same(t, "middleware", got.Context().Value(tenantKey{}), "/mcp /x ")
		same(t, "host", "http://"+got.Host+"/mcp", m.url)
		wantText(t, got.RemoteAddr, "127.0.0.1:")

		wantResult(t, testkit.Call(t, session, "op", `{}`), false) // the caller's header meets the requirement
		api.one(t)
	})
}

func TestARoutesContextEndsWithItsRequest(t *testing.T) {
	var untouched, derived context.Context
	call := direct(t, load(t, shop), openapi.Options{Handler: http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			untouched = r.Context()
			return
		}
		ctx, cancel := context.WithCancel(r.Context())
		t.Cleanup(cancel)
		same(t, "during the request", ctx.Err(), nil)
		derived = ctx
	})})
	call("get_admin", `{}`)
	call("addPet", `{}`)
	same(t, "afterwards", []error{untouched.Err(), derived.Err(), context.Cause(untouched)}, []error{context.Canceled, context.Canceled, context.Canceled})
}

func TestUnderTheSDKsOwnTransport(t *testing.T) {
	api := &recorder{reply: func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "[1]") }}
	m := mount(t, shop, openapi.Options{Handler: api})
	url := testkit.Serve(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return m.srv }, nil))
	result := testkit.Call(t, testkit.Connect(t, url, testkit.Legacy, nil, testkit.Headers{"Authorization": "Bearer alice"}), "getPet", `{"id":"1"}`)
	wantResult(t, result, false, "[1]")
	same(t, "structured content for an older client", result.StructuredContent, nil)
	got := api.one(t)
	same(t, "caller", got.Header.Get("Authorization")+" at "+got.RemoteAddr, "Bearer alice at 0.0.0.0:0")
}

func TestAPathValueNeverChangesTheRoute(t *testing.T) {
	spec := paths(`"/users/{id}":{"get":{"operationId":"user"}},"/users/me":{"get":{}},"/users/export":{"get":{"x-mcp":false}},
		"/users/{id}:ban":{"post":{}},"/{org}/keys":{"get":{"x-mcp":false}},
		"/files/{path}":{"get":{"operationId":"file"}},"/files/{dir}/acl":{"get":{}},"/projects/{project}":{"get":{"operationId":"project"}}`)
	echo := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "value "+r.PathValue(name)+"$") }
	}
	wrong := func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s reached another route", r.URL) }
	r := chi.NewRouter()
	r.Use(middleware.CleanPath, middleware.StripSlashes, middleware.URLFormat)
	r.Get("/users/{id}", echo("id"))
	for _, route := range []string{"/", "/users", "/users/me", "/users/export", "/users/undocumented"} {
		r.Get(route, wrong)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /users/{id}", echo("id"))
	mux.Handle("GET /files/{path...}", echo("path"))
	mux.Handle("GET /projects/{project}", echo("project"))
	onChi := mountOn(t, r, spec, openapi.Options{}).connect(t, nil)
	onMux := mountOn(t, mux, spec, openapi.Options{CompleteDocument: true, AllowSlashes: []string{"path"}, EscapeSlashes: []string{"project"}}).connect(t, nil)

	for _, id := range []string{"a@b", "a b;c,d", "é?#", "100%", "Me", `a\b`, "exports"} {
		for _, session := range []*mcp.ClientSession{onChi, onMux} {
			wantResult(t, testkit.Call(t, session, "user", fmt.Sprintf(`{"id":%q}`, id)), false, "value "+id+"$")
		}
	}
	for _, id := range []string{" ", ".", "..;x", `..\x`, "%2e%2e", "me", "EXPORT", "export.csv", "export;v=1", "7:ban", "keys", "undocumented", "me.json", ".json", "...x"} {
		wantResult(t, testkit.Call(t, onChi, "user", fmt.Sprintf(`{"id":%q}`, id)), true, `"id"`)
	}
	wantResult(t, testkit.Call(t, onMux, "file", `{"path":"a/b c/.env"}`), false, "value a/b c/.env$")
	wantResult(t, testkit.Call(t, onMux, "project", `{"project":"group/app"}`), false, "value group/app$")
	for _, path := range []string{"a/../b", "/a", "a/", "a//b", "a/acl", strings.Repeat("a/", 100) + "a"} {
		wantResult(t, testkit.Call(t, onMux, "file", fmt.Sprintf(`{"path":%q}`, path)), true, `"path"`)
	}
}

func TestAPanicFailsOneCall(t *testing.T) {
	var log testkit.LogBuffer
	m := mount(t, shop, openapi.Options{Logger: log.Logger(), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "half")
		switch r.URL.Path {
		case "/pets/abort":
			panic(http.ErrAbortHandler)
		case "/pets/panic":
			panic("the password is hunter2")
		}
	})})
	session := m.connect(t, nil)
	wantResult(t, testkit.Call(t, session, "getPet", `{"id":"abort"}`), true, "internal error")
	wantNoText(t, log.String(), "panicked")
	result := testkit.Call(t, session, "deletePet", `{"id":"panic"}`)
	wantResult(t, result, true, "internal error", "may still have been carried out")
	wantNoText(t, testkit.Text(result), "hunter2", "half")
	wantText(t, log.String(), "hunter2", "inprocess_test.go")
	wantResult(t, testkit.Call(t, session, "getPet", `{"id":"1"}`), false, "half")
}

func TestTheEndpointIsNotEnteredAgain(t *testing.T) {
	m := mountOn(t, http.NewServeMux(), paths(`"/mcp":{"post":{"operationId":"op","requestBody":{"content":{"application/json":{}}}}}`), openapi.Options{})
	result := testkit.Call(t, m.connect(t, nil), "op", `{"body":{"jsonrpc":"2.0","id":1,"method":"tools/list"}}`)
	wantResult(t, result, true, "508")
}

func answering(action string, asked *[]string) *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		*asked = append(*asked, req.Params.Message)
		return &mcp.ElicitResult{Action: action}, nil
	}}
}

func TestConfirm(t *testing.T) {
	api := &recorder{}
	m := mount(t, paths(`"/pets/{id}":{"get":{"operationId":"get"},"put":{"operationId":"put",
		"parameters":[{"name":"force","in":"query"},{"name":"key","in":"query"},{"name":"If-Match","in":"header"}],
		"requestBody":{"content":{"multipart/form-data":{}}}}}`),
		openapi.Options{Handler: api, Confirm: []openapi.Rule{{Method: "PUT"}}, Customize: func(op *openapi.Operation) error {
			if key := op.Argument("key"); key != nil {
				key.Pin = openapi.Constant("hunter2")
			}
			return nil
		}})
	const arguments = `{"id":7,"force":true,"If-Match":"v1","body":{"name":"Rex"}}`
	testkit.Eras(t, func(t *testing.T, version string) {
		var asked []string
		for _, action := range []string{"decline", "cancel"} {
			wantResult(t, testkit.Call(t, testkit.Connect(t, m.url, version, answering(action, &asked), nil), "put", arguments), true, "nothing was sent")
		}
		result, err := testkit.Connect(t, m.url, version, nil, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "put", Arguments: map[string]int{"id": 7}})
		if err != nil {
			wantError(t, err, "elicitation")
		} else {
			wantResult(t, result, true, "cannot ask")
		}
		api.none(t)

		asked = nil
		session := testkit.Connect(t, m.url, version, answering("accept", &asked), nil)
		wantResult(t, testkit.Call(t, session, "put", `{"id":".."}`), true, `"id"`)
		wantResult(t, testkit.Call(t, session, "put", arguments), false)
		same(t, "request", api.one(t).RequestURI, "/pets/7?force=true&key=hunter2")
		wantResult(t, testkit.Call(t, session, "get", `{"id":7}`), false)
		api.one(t)
		same(t, "questions", asked, []string{"Send this request?\n\nPUT /pets/7?force=true\nIf-Match: v1\n\n{\"name\":\"Rex\"}"})
	})
}

func TestARouteAsksThroughItsContext(t *testing.T) {
	m := mount(t, shop, openapi.Options{Confirm: []openapi.Rule{{Method: "DELETE"}}, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, err := call.Elicit[struct{}](r.Context(), call.Form{Key: "sure", Message: "Its puppies too?"}); err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	})})
	testkit.Eras(t, func(t *testing.T, version string) {
		var asked []string
		wantResult(t, testkit.Call(t, testkit.Connect(t, m.url, version, answering("accept", &asked), nil), "deletePet", `{"id":"1"}`), false, "204")
		same(t, "questions", asked, []string{"Send this request?\n\nDELETE /pets/1", "Its puppies too?"})
	})
}

// A gate refuses every need but the empty one, and tells what it was.
type gate struct{}

func (gate) Allow(need access.Need) error {
	if len(need) == 0 {
		return nil
	}
	return &call.HTTPError{Status: http.StatusForbidden, Message: fmt.Sprint(need)}
}

func (gate) Demanded() bool { return false }
func (gate) ReadOnly() bool { return false }

func (gate) Challenge(values []string) []string { return append(values, "Gate") }

func withGate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), access.GateKey{}, gate{})))
	})
}

func TestSecurityIsCheckedFirst(t *testing.T) {
	api := &recorder{}
	m := mount(t, paths(`"/a":{"get":{}},"/b":{"get":{"security":[{"oauth":["write","read"],"oidc":["read","id"]},{"key":[]},{}]}},"/c":{"get":{"security":[]}}`,
		`"security":[{"oauth":["default"]}]`), openapi.Options{Handler: api, Resources: []openapi.Rule{{Path: "/a"}}}, withGate)
	for tool, want := range map[string]string{"get_a": "[{false [default] false}]", "get_b": "[{false [id read write] false} {false [] true} {true [] false}]"} {
		status, _, body := m.post(t, tool, `{"unknown":1}`, nil)
		same(t, "status", status, http.StatusForbidden)
		wantText(t, string(body), want)
	}
	_, err := m.connect(t, nil).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "api://get_a"})
	wantError(t, err)
	api.none(t)
	wantResult(t, testkit.Call(t, m.connect(t, nil), "get_c", `{}`), false)
}

func TestChallenges(t *testing.T) {
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if challenge := r.URL.Query().Get("challenge"); challenge != "" {
			w.Header().Set("WWW-Authenticate", challenge)
		}
		w.WriteHeader(map[string]int{"/401": http.StatusUnauthorized, "/403": http.StatusForbidden}[r.URL.Path])
	})
	spec := paths(`"/{status}":{"get":{"operationId":"op","parameters":[{"name":"challenge","in":"query"}]}}`)
	plain, gated := mount(t, spec, openapi.Options{Handler: api}), mount(t, spec, openapi.Options{Handler: api}, withGate)
	remote := mount(t, spec, openapi.Options{BaseURL: testkit.Serve(t, api)}, withGate)
	for _, c := range []struct {
		m               mounted
		arguments, want string
	}{
		{plain, `{"status":401,"challenge":"Bearer"}`, "401 [Bearer] false"},
		{gated, `{"status":401,"challenge":"Bearer"}`, "401 [Bearer Gate] false"},
		{plain, `{"status":403,"challenge":"Bearer error=insufficient_scope"}`, "403 [Bearer error=insufficient_scope] false"},
		{plain, `{"status":403,"challenge":"Bearer"}`, "200 [] true"},
		{plain, `{"status":401}`, "200 [] true"},
		{remote, `{"status":401,"challenge":"Bearer"}`, "200 [] true"},
	} {
		status, header, body := c.m.post(t, "op", c.arguments, nil)
		same(t, c.arguments, fmt.Sprint(status, header["Www-Authenticate"], strings.Contains(string(body), `"isError":true`)), c.want)
	}
}
