package route_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/route"
)

func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, strings.Join(strings.Fields(fmt.Sprint(r.Method, " ", r.URL.RequestURI(), " ", r.Header.Get("X-Trace"), " ", string(body))), " "))
}

type router interface {
	http.Handler
	Handle(pattern string, h http.Handler)
}

// mount returns a client of r, with the sources' tools, and fails the test if
// openapi has anything to say about the document.
func mount(t *testing.T, r router, sources ...route.Source) *mcptest.Client {
	t.Helper()
	doc, err := route.Document(sources...)
	if err != nil {
		t.Fatal(err)
	}
	srv := testkit.NewServer(nil)
	api, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r})
	if err != nil || len(api.Report().Notes) > 0 {
		t.Fatal(err, api.Report().Notes)
	}
	const key = "the-key-of-a-reader"
	guard, err := auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{key: {Subject: "reader"}}})
	if err != nil {
		t.Fatal(err)
	}
	r.Handle("/mcp", guard.Middleware(mcpmount.NewHandler(srv, nil)))
	return mcptest.Connect(t, r, &mcptest.Options{Token: key})
}

// expect makes calls: tool, arguments, and the request that results or, after
// "!", a part of the refusal.
func expect(t *testing.T, client *mcptest.Client, calls [][3]string) {
	t.Helper()
	for _, c := range calls {
		result, err := client.Try(t.Context(), c[0], c[1])
		got, failed := fmt.Sprint(err), true
		if err == nil {
			got, failed = result.Text(), result.IsError
		}
		if want, refused := strings.CutPrefix(c[2], "!"); failed != refused || (refused && !strings.Contains(got, want)) || (!refused && got != want) {
			t.Errorf("%s %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

type paging struct {
	Limit uint8 `query:"limit"`
}

type listPets struct {
	paging
	Kinds  []string `query:"kind" enum:"cat, dog"`
	IDs    []int64  `query:"ids,comma"`
	Trace  string   `header:"X-Trace,required"`
	Secret string   `json:"-"`
}

type stamps struct {
	Born time.Time `json:"born,omitzero"`
	Name int       `json:"name"` // hidden by pet's
}

type pet struct {
	stamps
	Name   string          `json:"name" jsonschema:"What it answers to."`
	Size   *string         `json:"size" enum:"small,large"`
	Chip   int64           `json:"chip,string,omitempty"`
	Collar netip.Addr      `json:"collar,omitzero"`
	Photo  []byte          `json:"photo,omitempty"`
	Extra  json.RawMessage `json:"extra,omitempty"`
	Marks  map[string]int  `json:"marks,omitempty"`
	Mother *pet            `json:"mother"`
	Litter []pet           `json:"litter,omitempty"`
}

type putPet struct {
	ID  int64 `path:"id"`
	Pet pet   `body:"json"`
}

func TestTools(t *testing.T) {
	const whole = `{"name":"Rex","born":"2020-01-02T03:04:05Z","size":null,"chip":"9007199254740993","collar":"::1","photo":"aGk=","extra":[1],"marks":{"a":1},` +
		`"mother":{"name":"Ada","mother":null,"litter":[{"name":"Tom"}]}}`
	type file struct {
		Name string `path:"rest"`
		Data []byte `body:"application/octet-stream"`
	}
	type greeting struct {
		Form struct {
			User string `json:"user"`
		} `body:"form"`
	}
	mux, r := http.NewServeMux(), chi.NewRouter()
	for files, app := range map[string]router{"PUT /files/{rest...}": mux, "PUT /files/*": r} {
		for _, pattern := range []string{"GET /pets", "DELETE /pets", "PUT /pets/{id}", "POST /greet", files} {
			app.Handle(pattern, http.HandlerFunc(echo))
		}
		expect(t, mount(t, app,
			route.Tool[listPets]{Route: "GET /pets", Name: "list"},
			route.Tool[struct{}]{Route: "DELETE /pets", Scopes: []string{"pets:write"}},
			route.Tool[putPet]{Route: "PUT /pets/{id}", Name: "put"},
			route.Tool[greeting]{Route: "post /greet"},
			route.Tool[file]{Route: files, Name: "upload"},
		), [][3]string{
			{"list", `{"limit":5,"kind":["cat","dog"],"ids":[1,2],"X-Trace":"t"}`, "GET /pets?limit=5&kind=cat&kind=dog&ids=1,2 t"},
			{"list", `{}`, "!X-Trace"},
			{"list", `{"X-Trace":"t","kind":["fish"]}`, "!kind"},
			{"list", `{"X-Trace":"t","limit":256}`, "!255"},
			{"list", `{"X-Trace":"t","Secret":"x"}`, "!Secret"},
			{"delete_pets", `{}`, "!HTTP 403"},
			{"put", `{"id":9007199254740993,"body":` + whole + `}`, "PUT /pets/9007199254740993 " + whole},
			{"put", `{"id":1}`, "!body"},
			{"put", `{"id":1,"body":{"name":"Rex","wings":1}}`, "!wings"},
			{"put", `{"id":1,"body":{"name":"Rex","litter":[{}]}}`, "!name"},
			{"post_greet", `{"body":{"user":"a b"}}`, "POST /greet user=a%20b"},
			{"upload", `{"rest":"docs/a.txt","body":"aGk="}`, "PUT /files/docs/a.txt hi"},
			{"upload", `{"rest":"../pets/1","body":"aGk="}`, "!rest"},
		})
	}
}

func shop() *chi.Mux {
	r := chi.NewRouter()
	r.Route("/orders", func(r chi.Router) {
		r.Get("/", echo)
		r.Post("/", echo)
		r.Route("/{id}/lines", func(r chi.Router) { r.Get("/{id:[0-9]{1,3}}", echo) })
		r.Delete("/{id}", echo)
		r.Mount("/debug", http.HandlerFunc(echo))
	})
	r.Get("/orders-archive", echo)
	r.Get("/users/{name}", echo)
	r.Get("/users/export", echo)
	r.HandleFunc("/ping", echo)
	r.Handle("/agents", mcpmount.NewHandler(testkit.NewServer(nil), nil))
	return r
}

func TestWalk(t *testing.T) {
	r := shop()
	client := mount(t, r,
		route.Tool[paging]{Route: "GET /orders/", Name: "listOrders"},
		route.Walk(r, "GET /orders/**", "POST /orders", "GET /users/{whoever}", "/ping"))
	const want = "[delete_ping get_orders_id_lines_id2 get_ping get_users_name listOrders patch_ping post_orders post_ping put_ping]"
	if got := fmt.Sprint(client.ToolNames(t)); got != want {
		t.Errorf("the tools are %s", got)
	}
	expect(t, client, [][3]string{
		{"get_orders_id_lines_id2", `{"id":"a","id2":"12","query":{"full":true,"q":"x&y"}}`, "GET /orders/a/lines/12?full=true&q=x%26y"},
		{"get_orders_id_lines_id2", `{"id":"a","id2":"1234"}`, "!id2"},
		{"post_orders", `{"body":{"sku":"a"}}`, `POST /orders/ {"sku":"a"}`},
		{"post_orders", `{"query":{"_method":"DELETE"}}`, "!query"},
		{"get_users_name", `{"name":"ada"}`, "GET /users/ada"},
		{"get_users_name", `{"name":"export"}`, "!name"},
	})
}

func TestFaultsAreNamed(t *testing.T) {
	none := route.Tool[struct{}]{Route: "GET /a", Name: "a"}
	for want, source := range map[string]route.Source{
		`needs a method`:           route.Tool[struct{}]{Route: "/b"},
		`method FETCH`:             route.Tool[struct{}]{Route: "FETCH /b"},
		`must begin with /`:        route.Tool[struct{}]{Route: "GET example.com/b"},
		`{id lacks its }`:          route.Tool[struct{}]{Route: "GET /b/{id"},
		`with the tag path:"id"`:   route.Tool[struct{}]{Route: "GET /b/{id}"},
		`another Tool has this`:    route.Tool[struct{}]{Route: "GET /a"},
		`also the name of "GET /a`: route.Tool[struct{}]{Route: "GET /b", Name: "a"},
		`must be a struct`:         route.Tool[int]{Route: "GET /b"},
		`the route has no {id}`:    route.Tool[putPet]{Route: "PUT /b"},
		`field Born needs one of`:  route.Tool[pet]{Route: "PUT /b"},
		`no option "requierd"`: route.Tool[struct {
			A int `query:"a,requierd"`
		}]{Route: "GET /b"},
		`field A: field C: JSON has no chan int`: route.Tool[struct {
			A struct{ C chan int } `body:""`
		}]{Route: "PUT /b"},
		`"x" is no int`: route.Tool[struct {
			A int `query:"a" enum:"1,x"`
		}]{Route: "GET /b"},
		`"PUT /orders/**" matches no`: route.Walk(shop(), "PUT /orders/**"),
		`"/agents" matches no`:        route.Walk(shop(), "/agents"),
		`needs a router and selector`: route.Walk(shop()),
	} {
		if _, err := route.Document(none, source); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
