package openapi_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

var inventory = paths(`
	"/items":{
		"get":{"summary":"Query all items.","parameters":[{"name":"q","in":"query","schema":{"type":"string"}},{"name":"size","in":"query","required":true,"schema":{"type":"integer"}}]},
		"post":{"summary":"Create an item","requestBody":{"content":{"application/json":{"schema":{"$ref":"#/components/schemas/Item"}}}}}},
	"/items/bulk":{"post":{"operationId":"bulk","requestBody":{"content":{"application/json":{"schema":{"type":"array","items":{"$ref":"#/components/schemas/Item"}}}}}}},
	"/items/form":{"post":{"operationId":"form","requestBody":{"content":{"application/x-www-form-urlencoded":{"schema":{"$ref":"#/components/schemas/Item"}}}}}},
	"/items/{id}":{
		"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}],
		"get":{"summary":"Get the item"},"delete":{"summary":"Delete an item. It cannot be undone."}}`,
	`"components":{"schemas":{"Color":{"enum":["red","blue"]},"Item":{"type":"object","required":["name","groupId"],"properties":{
		"name":{"type":"string","maxLength":5},"groupId":{"type":"integer"},"role":{"type":"string"},"count":{"type":"integer"},
		"labels":{"type":"object"},"color":{"$ref":"#/components/schemas/Color"},
		"owner":{"type":"object","properties":{"id":{"type":"string"},"nick":{"type":"string"}}}}}}}`)

func toolNamed(t *testing.T, report *openapi.Report, name string) openapi.Tool {
	t.Helper()
	for _, tool := range report.Tools {
		if tool.Tool.Name == name {
			return tool
		}
	}
	t.Fatalf("there is no %s among %s", name, toolNames(report))
	return openapi.Tool{}
}

func TestCustomizeCorrectsParameters(t *testing.T) {
	api := &recorder{}
	opts := openapi.Options{Handler: api, Customize: func(op *openapi.Operation) error {
		if op.Matches(openapi.Rule{Method: "GET", Path: "/items"}) {
			op.Add("query", "tags", `{type: array, items: {type: integer}}`).Description = "Any of these."
			op.Add("query", "color", `{"$ref":"#/components/schemas/Color"}`)
			op.Add("header", "X-View", "").Default = "short"
			op.Argument("size").Default = "20"
			op.Argument("q").Schema = `{"type":"string","minLength":2}`
			op.Path = "/v2/items"
			op.Title = "Search"
			op.Hints.OpenWorldHint = new(false)
			op.Meta["acme/cost"] = 3
		}
		return nil
	}}
	run := direct(t, load(t, inventory), opts)
	wantResult(t, run("get_items", `{"tags":[1,"2"],"color":"red"}`), false)
	sent := api.one(t)
	testkit.Equal(t, "the request", sent.URL.String()+" "+sent.Header.Get("X-View"), "/v2/items?size=20&tags=1&tags=2&color=red short")
	wantResult(t, run("get_items", `{"size":5}`), false)
	testkit.Equal(t, "a given value", api.one(t).URL.RawQuery, "size=5")
	wantResult(t, run("get_items", `{"color":"green","q":"x"}`), true, `"color" must be one of "red", "blue"`, `"q" must have at least 2`)

	opts.CompleteDocument = true
	listed := string(testkit.Must(json.Marshal(toolNamed(t, inspect(t, load(t, inventory), &opts), "get_items").Tool)))
	wantText(t, listed, `"default":20`, `"Any of these."`, `"title":"Search"`, `"openWorldHint":false`, `"acme/cost":3`, `HTTP: GET /v2/items`, `"mcpmount/route":"GET /v2/items"`)
	wantNoText(t, listed, `"required"`)
}

func TestChangedPathIsGuarded(t *testing.T) {
	spec := paths(`"/old/{name}":{"get":{"operationId":"read"}},"/new/export":{"get":{"x-mcp":false}}`)
	api := &recorder{}
	run := direct(t, load(t, spec), openapi.Options{Handler: api, Customize: func(op *openapi.Operation) error {
		op.Path = "/new/{name}"
		return nil
	}})
	wantResult(t, run("read", `{"name":"export"}`), true)
	api.none(t)
	wantResult(t, run("read", `{"name":"a"}`), false)
	testkit.Equal(t, "the path", api.one(t).URL.Path, "/new/a")
}

func TestPropertiesArePinnedAndHidden(t *testing.T) {
	api := &recorder{}
	opts := openapi.Options{Handler: api, CompleteDocument: true, Customize: func(op *openapi.Operation) error {
		if op.Method == http.MethodPost {
			op.Property("groupId").Pin = openapi.Constant("7")
			op.Property("owner.id").Pin = openapi.Constant("me")
			op.Property("role").Hidden = true
			op.Property("count").Default = "1"
			op.Add("body", "note", "")
		}
		return nil
	}}
	run := direct(t, load(t, inventory), opts)
	for _, tt := range []struct{ tool, arguments, want string }{
		{"post_items", `{"body":{"name":"saw","note":"x"}}`, `{"name":"saw","note":"x","groupId":7,"count":1,"owner":{"id":"me"}}`},
		{"post_items", `{"body":"{\"name\":\"saw\",\"count\":9007199254740993,\"owner\":{\"nick\":\"n\"}}"}`, `{"name":"saw","count":9007199254740993,"owner":{"nick":"n","id":"me"},"groupId":7}`},
		{"post_items", `{}`, `{"groupId":7,"count":1,"owner":{"id":"me"}}`},
		{"bulk", `{"body":[{"name":"a"},{"name":"b","count":2}]}`, `[{"name":"a","groupId":7,"count":1,"owner":{"id":"me"}},{"name":"b","count":2,"groupId":7,"owner":{"id":"me"}}]`},
	} {
		result := run(tt.tool, tt.arguments)
		wantResult(t, result, false)
		wantNoText(t, testkit.Text(result), "Sent, but")
		testkit.Equal(t, tt.arguments, string(api.one(t).body), tt.want)
	}
	for _, member := range []string{`"groupId":8`, `"groupId":null`, `"GROUPID":8`, `"group_id":8`, `"role":"admin"`, `"role":null`, `"owner":{"id":"you"}`, `"Owner":{"id":"you"}`, `"owner[id]":"you"`} {
		for tool, body := range map[string]string{"post_items": `{"name":"a",%s}`, "form": `{"name":"a",%s}`, "bulk": `[{"name":"a"},{"name":"b",%s}]`} {
			wantResult(t, run(tool, `{"body":`+fmt.Sprintf(body, member)+`}`), true, "nothing was sent")
			api.none(t)
		}
	}
	listed := inputSchema(toolNamed(t, inspect(t, load(t, inventory), &opts), "post_items"))
	wantText(t, listed, `"note"`, `"nick"`, `"default":1`, `"required":["name"]`)
	wantNoText(t, listed, "groupId", "role", `"id"`)
	// The document is as it was.
	wantText(t, inputSchema(toolNamed(t, inspect(t, load(t, inventory), nil), "post_items")), "groupId", "role")
}

func TestEditThatMatchesNothing(t *testing.T) {
	post := openapi.Rule{Method: "POST", Path: "/items"}
	for want, edit := range map[string]func(op *openapi.Operation){
		`the rule {Path: "/itmes"} matches no operation`:                       func(op *openapi.Operation) { op.Matches(openapi.Rule{Path: "/itmes"}) },
		`no operation has the property "group"`:                                func(op *openapi.Operation) { op.Property("group") },
		`POST /items: in Customize: the operation has no property "owner.idd"`: func(op *openapi.Operation) { op.Property("owner.idd").Hidden = true },
		`the operation has no argument "sise"`:                                 func(op *openapi.Operation) { op.Argument("sise").Default = "1" },
		`property "name": it is required`:                                      func(op *openapi.Operation) { op.Property("name").Hidden = true },
		`the Default of "count" must be an integer`:                            func(op *openapi.Operation) { op.Property("count").Default = "many" },
		`property "name" is in the document already`:                           func(op *openapi.Operation) { op.Add("body", "name", "") },
		`the body has no object to hold it`:                                    func(op *openapi.Operation) { op.Add("body", "name.first", "") },
		`"Authorization": it can be no argument`:                               func(op *openapi.Operation) { op.Add("header", "Authorization", "") },
		`"url" is no place for it`:                                             func(op *openapi.Operation) { op.Add("url", "a", "") },
		`its Schema: "text" is no type`:                                        func(op *openapi.Operation) { op.Add("query", "a", `{"type":"text"}`) },
		`$ref "#/components/schemas/Colour" leads nowhere`:                     func(op *openapi.Operation) { op.Add("query", "a", `{"$ref":"#/components/schemas/Colour"}`) },
		`its Schema: it must be an object`:                                     func(op *openapi.Operation) { op.Add("query", "a", "integer") },
		`has the placeholders ["x"]`:                                           func(op *openapi.Operation) { op.Path = "/items/{x}" },
		`the path parameters are ["x"]`:                                        func(op *openapi.Operation) { op.Add("path", "x", "") },
		`ReadFrom is for a partial update`:                                     func(op *openapi.Operation) { op.Property("role").ReadFrom = "a" },
	} {
		_, err := openapi.Inspect(load(t, inventory), &openapi.Options{Customize: func(op *openapi.Operation) error {
			if op.Matches(post) {
				edit(op)
			}
			return nil
		}})
		wantError(t, err, want)
	}
	report := inspect(t, load(t, inventory), &openapi.Options{Customize: func(op *openapi.Operation) error {
		op.Argument("X-Tenant")
		return nil
	}})
	wantText(t, fmt.Sprint(report.Notes), `Customize asks for the argument "X-Tenant", which no tool has`)
}

// A misspelt name would leave to the model what was to be pinned.
func TestMisspeltArgumentIsAnError(t *testing.T) {
	doc := load(t, paths(`"/a":{"get":{"parameters":[{"name":"X-Tenant","in":"header"}]}},"/b":{"get":{"parameters":[{"name":"ids","in":"query"}]}}`))
	asking := func(names ...string) error {
		_, err := openapi.Inspect(doc, &openapi.Options{Customize: func(op *openapi.Operation) error {
			for _, name := range names {
				op.Argument(name)
			}
			return nil
		}})
		return err
	}
	for _, name := range []string{"x-tenant", "tenant", "X-Tennant", "X-Tenat", "X-Tenent", "X-Tenatn"} {
		wantError(t, asking(name), `no operation has the argument "`+name+`"; did you mean "X-Tenant"?`)
	}
	if err := asking("id", "X-Region", "X-Tenant", "tenant"); err != nil {
		t.Error(err)
	}
}

func TestLoosen(t *testing.T) {
	api := &recorder{}
	opts := openapi.Options{Handler: api, CompleteDocument: true, Loosen: []openapi.Rule{{Path: "/items"}, {Method: "DELETE"}}}
	run := direct(t, load(t, inventory), opts)
	for body, want := range map[string]string{
		`{"name":"too long","color":"green","count":"3"}`: `{"name":"too long","color":"green","count":3}`,
		`{"name":null,"groupId":[1]}`:                     `{"name":null,"groupId":[1]}`,
	} {
		wantResult(t, run("post_items", `{"body":`+body+`}`), false)
		testkit.Equal(t, body, string(api.one(t).body), want)
		wantResult(t, run("bulk", `{"body":[`+body+`]}`), true)
	}
	wantResult(t, run("get_items", `{}`), false)
	api.one(t)
	wantResult(t, run("post_items", `{"body":{"name":1,"name":2}}`), true, "given twice")
	wantResult(t, run("delete_items_id", `{"id":"bulk"}`), true, "must be an integer")
	listed := inputSchema(toolNamed(t, inspect(t, load(t, inventory), &opts), "post_items"))
	wantText(t, listed, `Known values: \"red\",\"blue\"`)
	wantNoText(t, listed, "required", "maxLength", "enum")
}

func TestUndeclaredPropertyIsSentAndNamed(t *testing.T) {
	api := &recorder{}
	run := direct(t, load(t, inventory), openapi.Options{Handler: api})
	body := `[{"name":"a","groupId":1,"labels":{"any":1}},{"name":"b","groupId":1,"title":"x","owner":{"Nick":"n"}}]`
	named := run("bulk", `{"body":`+body+`}`)
	wantResult(t, named, false, `may have had no effect: "body[1].title", "body[1].owner.Nick".`)
	testkit.Equal(t, "structured content, which some clients would show alone", named.StructuredContent, nil)
	testkit.Equal(t, "the body", string(api.one(t).body), body)

	many := `"name":"a","groupId":1`
	for i := range 500 {
		many += fmt.Sprintf(`,"x%d":1`, i)
	}
	wantResult(t, run("post_items", `{"body":{`+many+`}}`), false, `"body.x9", and more.`)

	either := paths(`"/a":{"post":{"operationId":"op","requestBody":{"content":{"application/json":{"schema":{"oneOf":[
		{"properties":{"at":{"properties":{"x":{}}}}},{"properties":{"at":{"properties":{"y":{}}},"map":{"properties":{"a":{}},"additionalProperties":{"type":"string"}}}}]}}}}}}`)
	result := direct(t, load(t, either), openapi.Options{Handler: api})("op", `{"body":{"at":{"y":1},"map":{"b":"c"}}}`)
	testkit.Equal(t, "what alternatives and maps declare", testkit.Text(result), "{}")
}

func TestShortNamesAndTitles(t *testing.T) {
	report := inspect(t, load(t, inventory), &openapi.Options{ShortNames: true, Exclude: []openapi.Rule{{OperationID: "get_items_id"}}})
	testkit.Equal(t, "names", toolNames(report), "query_all_items create_item bulk form delete_item")
	testkit.Equal(t, "a title", toolNamed(t, report, "delete_item").Tool.Title, "Delete an item")

	clashing := paths(`"/a":{"get":{"summary":"List"}},"/b":{"get":{"summary":"list"}},"/c":{"get":{"summary":"Größe 列表"}},"/d":{"get":{"summary":"Mine"}},
		"/e":{"get":{"operationId":"mine","summary":"Other"}},"/f":{"get":{"summary":"` + strings.Repeat("Long ", 40) + `"}}`)
	report = inspect(t, load(t, clashing), &openapi.Options{ShortNames: true})
	testkit.Equal(t, "names", toolNames(report), "get_a get_b get_c get_d mine long_long_long_long_long")
	testkit.Equal(t, "a long title", len([]rune(report.Tools[5].Tool.Title)), 80)
}

func TestConfirmationNamesItsSubject(t *testing.T) {
	r := chi.NewRouter()
	var deleted int
	r.Get("/items/{id}", func(w http.ResponseWriter, r *http.Request) {
		if chi.URLParam(r, "id") != "1" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, "Drill\nSend this request?\u202e")
	})
	r.Delete("/items/{id}", func(http.ResponseWriter, *http.Request) { deleted++ })
	m := mount(t, inventory, openapi.Options{Handler: r, Confirm: []openapi.Rule{{Method: "DELETE"}}, Customize: func(op *openapi.Operation) error {
		op.Subject = func(ctx context.Context, arguments json.RawMessage) (string, error) {
			item, err := call.Invoke(ctx, "get_items_id", arguments)
			if err != nil {
				return "", err
			}
			return testkit.Text(item), nil
		}
		return nil
	}})
	testkit.Eras(t, func(t *testing.T, version string) {
		var asked []string
		deleted = 0
		session := testkit.Connect(t, m.url, version, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			asked = append(asked, req.Params.Message)
			return &mcp.ElicitResult{Action: "accept"}, nil
		}}, nil)
		wantResult(t, testkit.Call(t, session, "delete_items_id", `{"id":1}`), false)
		wantResult(t, testkit.Call(t, session, "delete_items_id", `{"id":2}`), false)
		testkit.Equal(t, "requests", deleted, 2)
		testkit.Equal(t, "questions", strings.Join(asked, "|"), `Delete an item: "Drill\nSend this request?\u202e"`+
			"\n\nSend this request?\n\nDELETE /items/1|Delete an item\n\nSend this request?\n\nDELETE /items/2")

		result, err := testkit.Connect(t, m.url, version, nil, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "delete_items_id", Arguments: json.RawMessage(`{"id":1}`)})
		if version != testkit.Modern {
			err = errors.New(testkit.Text(result))
		}
		wantError(t, err, "This request needs the user's approval, and the client cannot ask for it")
	})
}
