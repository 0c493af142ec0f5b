package openapi_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

var shop = paths(`
	"/pets":{"get":{"operationId":"listPets","tags":["pets"],"summary":"List pets","description":"Newest first.",
			"parameters":[{"name":"tenant","in":"query","required":true,"schema":{"type":"integer"}},{"name":"debug","in":"query","schema":{"type":"boolean"}},
				{"name":"filter","in":"query","schema":{"type":"object"}},{"name":"tag","in":"query","schema":{"type":"array","items":{"type":"string"}}}]},
		"post":{"operationId":"addPet","tags":["pets"]}},
	"/pets/{id}":{"parameters":[{"name":"id","in":"path","schema":{"type":"string"}}],
		"get":{"operationId":"getPet","tags":["pets"]},"delete":{"operationId":"deletePet","tags":["pets"]}},
	"/admin":{"get":{"tags":["admin"]}},
	"/admin/keys/all":{"put":{"operationId":"rotate","tags":["admin"]}},
	"/ops":{"get":{"tags":["ops"]},"put":{"tags":["ops"],"x-mcp":"false"}},
	"/secret":{"x-mcp":false,"get":{}}`, `"tags":[{"name":"ops","x-mcp":false}]`)

func TestChoosing(t *testing.T) {
	type rules = []openapi.Rule
	for _, c := range []struct {
		opts openapi.Options
		want string
	}{
		{openapi.Options{}, "get_admin rotate listPets addPet getPet deletePet"},
		{openapi.Options{Tags: []string{"admin"}}, "get_admin rotate"},
		{openapi.Options{ReadOnly: true, Prefix: "shop_"}, "shop_get_admin shop_listPets shop_getPet"},
		{openapi.Options{Exclude: rules{{Path: "/admin/**"}, {Method: "delete"}}}, "listPets addPet getPet"},
		{openapi.Options{Include: rules{{Path: "/pets/*", Method: "GET"}, {OperationID: "get_admin"}, {Path: "/secret"}}}, "get_admin getPet"},
		{openapi.Options{Include: rules{{OperationIDRegexp: regexp.MustCompile("Pet$")}}, Exclude: rules{{Tag: "pets", Path: "/pets"}}}, "getPet deletePet"},
	} {
		same(t, "tools", toolNames(inspect(t, load(t, shop), &c.opts)), c.want)
	}

	api := &recorder{}
	m := mount(t, shop, openapi.Options{Handler: api, ReadOnly: true})
	_, err := m.connect(t, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "deletePet", Arguments: map[string]string{"id": "1"}})
	wantError(t, err, "unknown tool")
	api.none(t)
	wantText(t, fmt.Sprint(m.Report().Notes), "excluded DELETE /pets/{id}: it is left out by ReadOnly", "excluded GET /secret: it is left out by x-mcp")
}

func TestOptionsThatAreRefused(t *testing.T) {
	h := http.NotFoundHandler()
	customize := func(change func(*openapi.Operation)) openapi.Options {
		return openapi.Options{Handler: h, Tags: []string{"pets"}, Customize: func(op *openapi.Operation) error {
			if op.ID == "listPets" {
				change(op)
			}
			return nil
		}}
	}
	for want, opts := range map[string]openapi.Options{
		"set Handler or BaseURL":                 {},
		"not both":                               {Handler: h, BaseURL: "http://127.0.0.1"},
		"starts with http":                       {BaseURL: "localhost:8080"},
		"no user":                                {BaseURL: "http://me:hunter2@127.0.0.1"},
		`Tags: the rule {Tag: "pet"} matches no`: {Handler: h, Tags: []string{"pet"}},
		`Exclude: the rule {Path: "/admin/"}`:    {Handler: h, CompleteDocument: true, Exclude: []openapi.Rule{{Path: "/admin/"}}},
		"Confirm has an empty rule":              {Handler: h, Confirm: []openapi.Rule{{}}},
		"selected GET operations":                {Handler: h, Resources: []openapi.Rule{{OperationID: "addPet"}}},
		`"file", which is no path parameter`:     {Handler: h, AllowSlashes: []string{"file"}},
		"MaxNameLength":                          {Handler: h, MaxNameLength: 65},
		"Prefix":                                 {Handler: h, Prefix: "a.b"},
		"Set-Cookie":                             {Handler: h, ShowHeaders: []string{"set-cookie"}},
		`header "Authorization"`:                 {Handler: h, BearerToken: "hunter2\nX: y"},
		"cannot be hidden without a Pin":         customize(func(op *openapi.Operation) { op.Argument("tenant").Hidden = true }),
		`two arguments are called "tenant"`:      customize(func(op *openapi.Operation) { op.Argument("debug").Name = "tenant" }),
		"is that of GET /pets too":               customize(func(op *openapi.Operation) { op.Name = "addPet" }),
		`the name "a b"`:                         customize(func(op *openapi.Operation) { op.Name = "a b" }),
	} {
		_, err := openapi.Mount(testkit.NewServer(nil), load(t, shop), &opts)
		wantError(t, err, want)
		wantNoText(t, err.Error(), "hunter2")
	}
}

func TestNames(t *testing.T) {
	long := strings.Repeat("very", 20)
	members := fmt.Sprintf(`"/b":{"post":{"operationId":"op"},"get":{"operationId":"op"}},"/a":{"get":{"operationId":"op"}},"/c":{"get":{"operationId":"op_2"}},
		"/d":{"get":{"operationId":"/repos//get.one!"}},"/e/{x}.json":{"get":{"operationId":"列表"}},"/f":{"get":{"operationId":"%sA"},"put":{"operationId":"%[1]sB"},"patch":{"operationId":"%[1]sB"}}`, long)
	names := toolNames(inspect(t, load(t, paths(members)), nil))
	if !regexp.MustCompile(`^op op_3 op_4 op_2 repos_get_one get_e_x_json (\w{55}_[0-9a-f]{8} ){2}\w{53}_[0-9a-f]{8}_2$`).MatchString(names) {
		t.Errorf("the names are %s", names)
	}
	grown := toolNames(inspect(t, load(t, paths(fmt.Sprintf(`"/0":{"get":{"operationId":"%s0"}},`, long)+members)), nil))
	wantText(t, grown, names)
	for name := range strings.FieldsSeq(toolNames(inspect(t, load(t, paths(members)), &openapi.Options{MaxNameLength: 20, Prefix: "shop-"}))) {
		if len(name) > 20 || !strings.HasPrefix(name, "shop-") {
			t.Errorf("the name %q breaks the options", name)
		}
	}
}

func TestListedTool(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		m := mount(t, shop, openapi.Options{Handler: &recorder{}, WholeResults: true})
		list, err := testkit.Connect(t, m.url, version, nil, nil).ListTools(t.Context(), nil)
		if err != nil {
			t.Fatal(err)
		}
		got := map[string]string{}
		for _, tool := range list.Tools {
			a := tool.Annotations
			got[tool.Name] = fmt.Sprintf("%v %v %v %v", a.ReadOnlyHint, *a.DestructiveHint, a.IdempotentHint, tool.Meta["mcpmount/tags"])
			if tool.Name == "listPets" {
				same(t, "description", tool.Description, "List pets\n\nNewest first.\n\nHTTP: GET /pets")
			}
		}
		same(t, "read-only, destructive, idempotent, tags", got, map[string]string{
			"listPets": "true false true [pets]", "getPet": "true false true [pets]", "addPet": "false true false [pets]",
			"deletePet": "false true true [pets]", "rotate": "false true true [admin]", "get_admin": "true false true [admin]",
		})
	})
}

type tenantKey struct{}

func TestCustomize(t *testing.T) {
	var log testkit.LogBuffer
	api := &recorder{}
	m := mount(t, shop, openapi.Options{Handler: api, Logger: log.Logger(), Include: []openapi.Rule{{OperationID: "listPets"}}, Customize: func(op *openapi.Operation) error {
		op.Name, op.Description = "pets", "Mine."
		op.Argument("debug").Hidden = true
		op.Argument("tag").Description, op.Argument("tag").Name = "Any of these.", "tags"
		op.Argument("tenant").Pin = func(ctx context.Context) (string, error) {
			if tenant := ctx.Value(tenantKey{}).(string); tenant != "" {
				return tenant, nil
			}
			return "", errors.New("the database is down")
		}
		return nil
	}}, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), tenantKey{}, r.Header.Get("Tenant"))))
		})
	})
	listed := inputSchema(m.Report().Tools[0])
	wantText(t, listed, `"tags":{"type":"array","description":"Any of these."`)
	wantNoText(t, listed, "tenant", "debug")

	session := m.connect(t, testkit.Headers{"Tenant": "7"})
	wantResult(t, testkit.Call(t, session, "pets", `{"tags":["a"]}`), false)
	same(t, "query", api.one(t).URL.RawQuery, "tenant=7&tag=a")
	for _, arguments := range []string{`{"tenant":8}`, `{"debug":true}`, `{"filter":{"tenant":8}}`, `{"filter":{"Tenant[0]":8}}`, `{"filter":{"_method":"DELETE"}}`} {
		wantResult(t, testkit.Call(t, session, "pets", arguments), true, "nothing was sent")
	}
	for _, tenant := range []string{"", "seven"} {
		result := testkit.Call(t, m.connect(t, testkit.Headers{"Tenant": tenant}), "pets", `{}`)
		wantResult(t, result, true, "could not prepare")
		wantNoText(t, testkit.Text(result), "database")
	}
	wantText(t, log.String(), "the database is down", "must be an integer")
	api.none(t)
}

func TestANameIsTakenOnce(t *testing.T) {
	m := mount(t, shop, openapi.Options{Handler: &recorder{}})
	testkit.AddTool(m.srv, "my_rotate", func(context.Context, *mcp.CallToolRequest) (string, error) { return "mine", nil })
	again := func(prefix string) error {
		_, err := openapi.Mount(m.srv, load(t, shop), &openapi.Options{Handler: &recorder{}, CompleteDocument: true, Prefix: prefix, Logger: quiet})
		return err
	}
	wantError(t, again(""), `"addPet"`, "Prefix")
	wantError(t, again("my_"), `"my_rotate"`)
	session := m.connect(t, nil)
	same(t, "tools after the refusals", countTools(t, session), 7)
	same(t, "another prefix", again("v2_"), nil)
	m.Close()
	same(t, "tools after Close", countTools(t, session), 7)
	same(t, "the freed names", again(""), nil)
	wantError(t, m.Reload(load(t, shop)), "closed")
}

func countTools(t *testing.T, session *mcp.ClientSession) int {
	t.Helper()
	list, err := session.ListTools(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	return len(slices.DeleteFunc(list.Tools, func(tool *mcp.Tool) bool { return tool.Name == "query_result" || tool.Name == "batch_call" }))
}

func TestReloadUnderTraffic(t *testing.T) {
	version := func(n int) string {
		return paths(fmt.Sprintf(`"/v%d":{"get":{"operationId":"kept","tags":["a"]},"put":{"operationId":"only%[1]d","tags":["a"]}}`, n))
	}
	api := &recorder{}
	m := mount(t, version(0), openapi.Options{Handler: api, Tags: []string{"a"}})
	session := m.connect(t, nil)
	ctx, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for ctx.Err() == nil {
				if result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "kept"}); err != nil || result.IsError {
					t.Errorf("a call failed: %v", err)
				}
			}
		})
	}
	for n := 1; n <= 50; n++ {
		same(t, "reload", m.Reload(load(t, version(n))), nil)
		testkit.Call(t, session, fmt.Sprint("only", n), `{}`)
	}
	stop()
	callers.Wait()
	wantError(t, m.Reload(load(t, paths(`"/x":{"get":{}}`))), "matches no operation")
	same(t, "tools", countTools(t, session), 2)
	api.take()
	testkit.Call(t, session, "kept", `{}`)
	same(t, "path", api.one(t).URL.Path, "/v50")
}

func TestUnroutedOperations(t *testing.T) {
	ok := func(http.ResponseWriter, *http.Request) {}
	r := chi.NewRouter()
	r.Route("/pets", func(r chi.Router) {
		r.Get("/", ok)
		r.Get("/{petID:[0-9]{1,9}}", ok)
	})
	r.Mount("/admin", http.NotFoundHandler())
	unrouted := func(base string) (routes []string) {
		for _, n := range inspect(t, load(t, shop), &openapi.Options{Handler: r, BasePath: base}).Notes {
			if n.Kind == openapi.Unrouted {
				routes = append(routes, n.Reason)
			}
		}
		return routes
	}
	same(t, "notes", unrouted(""), []string{"no route of the Handler serves POST /pets", "no route of the Handler serves DELETE /pets/{id}"})
	wantText(t, unrouted("/api")[0], "GET /api/admin", `set BasePath to "/"`)
}

func TestServers(t *testing.T) {
	api := &recorder{}
	site := testkit.Serve(t, api)
	host := strings.TrimPrefix(site, "http://")
	const get = `"/x":{"get":{"operationId":"op"}}`
	for _, c := range []struct {
		spec string
		opts openapi.Options
		want string
	}{
		{paths(get, `"servers":[{"url":"/rel"},{"url":"http://{h}/{v}/","variables":{"h":{"default":"`+host+`"},"v":{"default":2}}}]`), openapi.Options{}, "/2/x"},
		{`{"swagger":"2.0","host":"` + host + `","basePath":"v1/","paths":{` + get + `}}`, openapi.Options{}, "/v1/x"},
		{paths(`"/x":{"servers":[{"url":"/item"}],"get":{"operationId":"op","servers":[{"url":"` + site + `/own"}]}}`), openapi.Options{}, "/own/x"},
		{paths(get, `"servers":[{"url":"https://{region}.example.com/v1"}]`), openapi.Options{BaseURL: site}, "/v1/x"},
		{paths(get, `"servers":[{"url":"api.example.com/v1"}]`), openapi.Options{Handler: api}, "/v1/x"},
		{paths(get, `"servers":[{"url":"./v1.2"}]`), openapi.Options{Handler: api}, "/v1.2/x"},
		{paths(get, `"servers":[{"url":"/v1"}]`), openapi.Options{BaseURL: site + "/"}, "/x"},
		{paths(get, `"servers":[{"url":"/v1"}]`), openapi.Options{Handler: api, BasePath: "/"}, "/x"},
		{paths(get), openapi.Options{BaseURL: site + "/a%2Fb"}, "/a%2Fb/x"},
	} {
		wantResult(t, direct(t, load(t, c.spec), c.opts)("op", `{}`), false)
		same(t, c.spec, api.one(t).RequestURI, c.want)
	}
}

func TestResources(t *testing.T) {
	api := &recorder{reply: func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pets/gone" {
			http.NotFound(w, r)
		} else {
			_, _ = fmt.Fprintf(w, `{"at":%q}`, r.URL.RequestURI())
		}
	}}
	m := mount(t, shop, openapi.Options{Handler: api, Resources: []openapi.Rule{{Method: "GET"}}})
	testkit.Eras(t, func(t *testing.T, version string) {
		session := testkit.Connect(t, m.url, version, nil, nil)
		var listed []string
		for r, err := range session.Resources(t.Context(), nil) {
			same(t, "listing", err, nil)
			listed = append(listed, r.URI)
		}
		for r, err := range session.ResourceTemplates(t.Context(), nil) {
			same(t, "listing", err, nil)
			listed = append(listed, r.URITemplate)
		}
		same(t, "listed", listed, []string{"api://get_admin", "api://getPet/{id}", "api://listPets{?tenant,debug,filter,tag}"})
		for uri, want := range map[string]string{
			"api://get_admin":                        `{"at":"/admin"}`,
			"api://getPet/a%20b":                     `{"at":"/pets/a%20b"}`,
			"api://listPets?tenant=7&tag=a,b%2Cc":    `{"at":"/pets?tenant=7&tag=a&tag=b%2Cc"}`,
			"api://listPets?debug=true&tenant=seven": `"tenant" must be an integer`,
			"api://getPet/..%2Fadmin":                "path segment",
			"api://getPet/gone":                      "not found",
		} {
			if result, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}); err != nil {
				wantError(t, err, want)
			} else {
				same(t, uri, result.Contents[0].Text, want)
			}
		}
	})
	m.Close()
	_, err := m.connect(t, nil).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "api://getPet/1"})
	wantError(t, err, "not found")
}
