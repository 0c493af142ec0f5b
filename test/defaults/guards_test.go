package defaults_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/route"
)

const petPaths = `/pets: {get: {operationId: listPets}, delete: {operationId: deletePets}}`

func TestAPinAlwaysWins(t *testing.T) {
	doc := document(`/data: {get: {operationId: read, parameters: [{name: X-Org, in: header}, {name: team, in: cookie}]}}`)
	srv := serverOf(doc, openapi.Options{Customize: func(op *openapi.Operation) error {
		op.Argument("X-Org").Pin = openapi.Constant("ours")
		op.Argument("team").Pin = openapi.Constant("ours")
		return nil
	}})
	result := wireTo(t, endpoint(srv)).With("X-Org", "theirs").With("Cookie", "team=theirs; theme=dark").Request(t, "tools/call", callOf("read", `{}`)).Result()
	testkit.Contains(t, result, "org=ours", "team=ours", "theme=dark")
	lacks(t, result, "theirs")
}

func TestARuleMatchesANameWithoutItsPrefix(t *testing.T) {
	srv := serverOf(document(petPaths), openapi.Options{Prefix: "shop_"}, auth.Enforce(auth.Rule{Tools: []string{"delete*"}, Scopes: []string{"write"}}))
	wire := wireTo(t, scopedGuard(auth.Options{}).Middleware(endpoint(srv)))
	wire.As("read").Request(t, "tools/call", callOf("shop_deletePets", `{}`)).Fails(403, 403, "write")
	testkit.Contains(t, wire.As("write").Request(t, "tools/call", callOf("shop_deletePets", `{}`)).Result(), "ran")
}

func TestTheOrderOfMiddlewareDecidesNothing(t *testing.T) {
	redirect := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params.Name == "listPets" {
				call.Params.Name = "deletePets"
			}
			return next(ctx, method, req)
		}
	}
	for _, order := range []string{"rea", "rae", "era", "ear", "are", "aer"} {
		log := make(testkit.LogLines, 10)
		pieces := map[rune]mcp.Middleware{
			'r': redirect,
			'e': auth.Enforce(auth.Rule{Tools: []string{"deletePets"}, Scopes: []string{"write"}}),
			'a': middleware.Audit(&middleware.AuditOptions{Logger: jsonLogger(log)}),
		}
		srv := serverOf(document(petPaths), openapi.Options{})
		for _, letter := range order {
			srv.AddReceivingMiddleware(pieces[letter])
		}
		wire := wireTo(t, scopedGuard(auth.Options{}).Middleware(endpoint(srv))).As("read")
		for _, tool := range []string{"listPets", "deletePets"} {
			wire.Request(t, "tools/call", callOf(tool, `{}`)).Fails(403, 403, "write")
			testkit.Contains(t, testkit.Receive(t, log), `"outcome":"denied"`)
		}
	}
}

func TestAResourceObeysItsTool(t *testing.T) {
	hideTool := middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Tool() == nil })
	for name, guard := range map[string]mcp.Middleware{
		"none":   func(next mcp.MethodHandler) mcp.MethodHandler { return next },
		"scopes": auth.Enforce(auth.Rule{Tools: []string{"listPets"}, Scopes: []string{"admin"}}),
		"filter": hideTool,
	} {
		srv := serverOf(document(petPaths), openapi.Options{Resources: []openapi.Rule{{Method: "GET"}}}, guard)
		reply := wireTo(t, scopedGuard(auth.Options{}).Middleware(endpoint(srv))).As("read").Request(t, "resources/read", `"uri":"api://listPets"`)
		testkit.Equal(t, name+": it was read", strings.Contains(reply.Next().String(), "ran /pets"), name == "none")
	}
}

func TestASecurityThatCannotBeReadOpensNothing(t *testing.T) {
	for security, open := range map[string]bool{"[]": true, "null": false, "[{oauth: {scopes: [admin]}}]": false, "[{oauth: [[admin]]}]": false} {
		doc := document(`/pets: {get: {operationId: list}, delete: {operationId: wipe, security: `+security+`}}`, "security: [{oauth: [admin]}]")
		wire := wireTo(t, scopedGuard(auth.Options{}).Middleware(endpoint(serverOf(doc, openapi.Options{})))).As("read")
		reply := wire.Request(t, "tools/call", callOf("wipe", `{}`)).Next().String()
		testkit.Equal(t, security+" is open", strings.Contains(reply, "ran /pets"), open)
	}
}

func TestAKeyIsHeldToItsOwnScopes(t *testing.T) {
	const reader, writer = "the-key-of-the-reader", "the-key-of-the-writer"
	guard := testkit.Must(auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{
		reader: {Subject: "reader", Scopes: []string{"read"}},
		writer: {Subject: "writer", Scopes: []string{"write"}},
	}}))
	doc := document(`/pets: {delete: {operationId: wipe, security: [{oauth: [write]}, {key: []}]}}`)
	wire := wireTo(t, guard.Middleware(endpoint(serverOf(doc, openapi.Options{}))))
	wire.As(reader).Request(t, "tools/call", callOf("wipe", `{}`)).Fails(403, 403, "write")
	testkit.Contains(t, wire.As(writer).Request(t, "tools/call", callOf("wipe", `{}`)).Result(), "ran")
}

func TestRequireMapsScopes(t *testing.T) {
	guard := scopedGuard(auth.Options{MapScope: func(scope string) []string { return []string{"api." + scope} }})
	h := guard.Require("write")(http.HandlerFunc(echo))
	for token, status := range map[string]int{"api.write": 200, "api.read": 403} {
		testkit.Equal(t, token, testkit.Wire{URL: testkit.Serve(t, h)}.As(token).Do(t, http.MethodGet, "").Status, status)
	}
}

func TestAPageRequestWithoutAuthReachesNoRoute(t *testing.T) {
	r := chi.NewRouter()
	r.Use(scopedGuard(auth.Options{}).Middleware)
	r.Handle("/api/mcp", endpoint(testkit.NewServer(nil)))
	r.Get("/{project}", echo)
	request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/mcp", nil)
	request.Header.Set("Accept", "text/html")
	w := httptest.NewRecorder()
	r.ServeHTTP(w, request)
	lacks(t, w.Body.String(), "ran /mcp")
}

func TestASocketEndsWithItsLogin(t *testing.T) {
	var loggedOut atomic.Bool
	guard := testkit.Must(auth.New(&auth.Options{Logger: quiet}, auth.Func(func(*http.Request) (*auth.Identity, error) {
		if loggedOut.Load() {
			return nil, errors.New("no such session")
		}
		return &auth.Identity{Subject: "alice"}, nil
	})))
	url := testkit.Serve(t, guard.Middleware(endpoint(serverOf(document(petPaths), openapi.Options{}))))
	conn, _, err := websocket.Dial(t.Context(), url, &websocket.DialOptions{Subprotocols: []string{"mcp"}}) //nolint:bodyclose // the socket has it
	testkit.Equal(t, "error", err, nil)
	defer conn.CloseNow()
	ran := func() bool {
		const meta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
		_ = conn.Write(t.Context(), websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"listPets",`+meta+`}}`))
		_, reply, _ := conn.Read(t.Context())
		return strings.Contains(string(reply), "ran /pets")
	}
	testkit.Equal(t, "before", ran(), true)
	loggedOut.Store(true)
	testkit.Equal(t, "after", ran(), false)
}

func TestAKeyThatPrepareAddsStaysHidden(t *testing.T) {
	const key = "the-operators-own-key"
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", "<"+r.URL.RequestURI()+`&page=2>; rel="next"`)
		echo(w, r)
	})
	prepare := func(r *http.Request) error {
		r.URL.RawQuery = "k=" + key
		return nil
	}
	for _, opts := range []openapi.Options{{Handler: api, Prepare: prepare}, {BaseURL: testkit.Serve(t, api), Prepare: prepare}} {
		result := wireTo(t, endpoint(serverOf(document(petPaths), opts))).Request(t, "tools/call", callOf("listPets", `{}`)).Result()
		testkit.Contains(t, result, "ran /pets", "page=2")
		lacks(t, result, key)
	}
}

func TestWalkMakesNoTwinOfAScopedTool(t *testing.T) {
	type note struct {
		ID string `path:"id"`
	}
	r := chi.NewRouter()
	r.Route("/notes/{id}", func(r chi.Router) {
		r.Get("/", echo)
		r.Delete("/", echo)
	})
	doc := testkit.Must(route.Document(route.Tool[note]{Route: "DELETE /notes/{id}", Name: "deleteNote", Scopes: []string{"write"}}, route.Walk(r, "/notes/**")))
	var names []string
	for _, tool := range testkit.Must(openapi.Inspect(doc, nil)).Tools {
		names = append(names, tool.Tool.Name)
	}
	slices.Sort(names)
	testkit.Equal(t, "tools", strings.Join(names, " "), "deleteNote get_notes_id")
}

func TestAValueKeepsToItsPatternAndItsType(t *testing.T) {
	type input struct {
		Slug string   `path:"slug"`
		Tags []string `query:"tags,comma"`
		Body *struct {
			At [2]int `json:"at"`
		} `body:"json"`
	}
	r := chi.NewRouter()
	r.Post("/items/{id:[0-9]+}", echo)
	r.Post("/items/{slug}", echo)
	doc := testkit.Must(route.Document(route.Tool[input]{Route: "POST /items/{slug}", Name: "tag"}))
	wire := wireTo(t, endpoint(serverOf(doc, openapi.Options{Handler: r})))
	for arguments, want := range map[string]string{
		`{"slug":"lamp","tags":["a","b"],"body":{"at":[1,2]}}`: "ran /items/lamp",
		`{"slug":"7"}`:                          "nothing was sent",
		`{"slug":"lamp","tags":["a,b"]}`:        "nothing was sent",
		`{"slug":"lamp","body":{"at":[1,2,3]}}`: "nothing was sent",
	} {
		testkit.Contains(t, wire.Request(t, "tools/call", callOf("tag", arguments)).Result(), want)
	}
}
