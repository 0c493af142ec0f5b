package openapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// recordSpec describes /items/{id}, whose GET and PUT have these properties.
func recordSpec(read, write string) string {
	return paths(`"/items/{id}":{"parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}],
		"get":{"operationId":"get","responses":{"200":{"content":{"application/json":{"schema":{"type":"object","properties":{` + read + `}}}}}}},
		"put":{"operationId":"put","requestBody":{"content":{"application/json":{"schema":{"type":"object","required":["name"],"properties":{` + write + `}}}}}}}`)
}

const itemProperties = `"id":{"type":"integer","readOnly":true},"name":{"type":"string"},"price":{"type":"number"},"note":{"type":["string","null"]},
	"tags":{"type":"array","items":{"type":"string"}},"size":{"type":"object","required":["w","h"],"properties":{"w":{"type":"integer"},"h":{"type":"integer"}}}`

// A store holds one record, which a PUT replaces.
type store struct {
	record string
	etag   string
	puts   []string // the If-Match of each
	onGet  func()
}

func (s *store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch match := r.Header.Get("If-Match"); {
	case r.URL.Path != "/items/1":
		http.Error(w, "no such item", http.StatusNotFound)
	case r.Method == http.MethodGet:
		w.Header().Set("ETag", s.etag)
		fmt.Fprint(w, s.record)
		if s.onGet != nil {
			s.onGet()
		}
	case match != "" && (match != s.etag || strings.HasPrefix(match, "W/")):
		w.WriteHeader(http.StatusPreconditionFailed)
	default:
		s.record = string(testkit.Must(io.ReadAll(r.Body)))
		s.puts = append(s.puts, match)
		fmt.Fprint(w, "{}")
	}
}

func partial(t *testing.T, spec string, s *store, customize func(*openapi.Operation) error) func(tool, arguments string) *mcp.CallToolResult {
	t.Helper()
	return direct(t, load(t, spec), openapi.Options{Handler: s, CompleteDocument: true, PartialUpdates: []openapi.Rule{{Method: "PUT"}}, Customize: customize})
}

func TestPartialUpdate(t *testing.T) {
	const stored = `{"id":1,"name":"saw","price":19.990,"note":"old","tags":["a"],"size":{"w":1,"h":2},"forgotten":9007199254740993}`
	s := &store{etag: `"v1"`}
	targets(t, s, func(t *testing.T, opts openapi.Options) {
		opts.CompleteDocument = true
		opts.PartialUpdates = []openapi.Rule{{Method: "PUT"}}
		run := direct(t, load(t, recordSpec(itemProperties, itemProperties)), opts)
		for change, want := range map[string]string{
			`{"name":"axe"}`:               `{"name":"axe","price":19.990,"note":"old","tags":["a"],"size":{"w":1,"h":2},"forgotten":9007199254740993}`,
			`{"size":{"h":"5"},"tags":[]}`: `{"name":"saw","price":19.990,"note":"old","tags":[],"size":{"w":1,"h":5},"forgotten":9007199254740993}`,
			`{"note":null,"price":null}`:   `{"name":"saw","note":null,"tags":["a"],"size":{"w":1,"h":2},"forgotten":9007199254740993}`,
		} {
			s.record = stored
			s.puts = nil
			wantResult(t, run("put", `{"id":1,"body":`+change+`}`), false)
			testkit.Equal(t, change, s.record, want)
			testkit.Equal(t, "If-Match", fmt.Sprint(s.puts), `["v1"]`)
		}
		s.record = stored
		wantResult(t, run("put", `{"id":1,"body":{"name":null}}`), true, "cannot be null: name")
		wantResult(t, run("put", `{"id":1,"body":{"price":"x"}}`), true, "must be a number")
		wantResult(t, run("put", `{"id":1}`), true, `"body" is required`)
		wantResult(t, run("put", `{"id":2,"body":{"name":"a"}}`), true, "404", "Nothing was written")
		testkit.Equal(t, "after failures", s.record, stored)
	})
}

func TestPartialUpdateLosesNoRace(t *testing.T) {
	for _, prefix := range []string{"", "W/"} {
		s := &store{record: `{"name":"saw"}`, etag: prefix + `"v1"`}
		run := partial(t, recordSpec(itemProperties, itemProperties), s, nil)
		wantResult(t, run("put", `{"id":1,"body":{"price":1}}`), false)
		s.onGet = func() { s.etag = prefix + `"v2"` }
		wantResult(t, run("put", `{"id":1,"body":{"price":2}}`), true, "412", "has changed since it was read")
		testkit.Equal(t, prefix+"the record", s.record, `{"name":"saw","price":1}`)
	}
}

func TestPartialUpdateOfAnotherShape(t *testing.T) {
	const reference = `{"type":"object","properties":{"id":{"type":"integer"},"name":{"type":"string"}}}`
	spec := recordSpec(
		`"name":{"type":"string"},"location":`+reference+`,"tags":{"type":"array","items":`+reference+`},"parts":{"type":"array","items":`+reference+`}`,
		`"name":{"type":"string"},"locationId":{"type":"integer"},"tags":{"type":"array","items":{"type":"integer"}},"pin":{"type":"string","writeOnly":true},
		 "parts":{"type":"array","items":{"type":"object","properties":{"id":{"type":"integer"},"count":{"type":"integer"}}}}`)
	const stored = `{"name":"saw","location":{"id":3,"name":"shed"},"tags":[{"id":4},{"id":5}],"parts":[{"id":6}],"pin":"****"}`
	s := &store{record: stored}
	run := partial(t, spec, s, nil)
	wantResult(t, run("put", `{"id":1,"body":{"name":"axe"}}`), true, "would be lost: tags, parts[].count, pin, locationId.")
	testkit.Equal(t, "the record", s.record, stored)
	wantResult(t, run("put", `{"id":1,"body":{"locationId":3,"tags":[4],"pin":null,"parts":[]}}`), false)

	s.record = stored
	run = partial(t, spec, s, func(op *openapi.Operation) error {
		if op.Method == http.MethodPut {
			op.Property("locationId").ReadFrom = "location.id"
			op.Property("tags").ReadFrom = "tags.id"
			op.Property("pin").Hidden = true
			op.Property("parts.count").Hidden = true
		}
		return nil
	})
	wantResult(t, run("put", `{"id":1,"body":{"name":"axe"}}`), false)
	testkit.Equal(t, "the record", s.record, `{"name":"axe","location":{"id":3,"name":"shed"},"tags":[4,5],"parts":[{"id":6}],"locationId":3}`)

	for _, record := range []string{`{"data":{"name":"saw"}}`, `[]`, `<html>`, "{\"name\":\"caf\xe9\"}"} {
		s := &store{record: record}
		wantResult(t, partial(t, recordSpec(`"data":{}`, itemProperties), s, nil)("put", `{"id":1,"body":{"price":1}}`), true, "Nothing was written")
		testkit.Equal(t, "the record", s.record, record)
	}
}

func TestPartialUpdateKeepsSecretsOutOfSight(t *testing.T) {
	const properties = `"name":{"type":"string"},"hook":{"type":"string","format":"password"}`
	s := &store{record: `{"name":"saw","hook":"hunter2"}`}
	m := mount(t, recordSpec(properties, properties), openapi.Options{
		Handler: s, CompleteDocument: true, PartialUpdates: []openapi.Rule{{Method: "PUT"}}, Confirm: []openapi.Rule{{Method: "PUT"}},
	})
	var asked string
	session := testkit.Connect(t, m.url, testkit.Modern, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		asked = req.Params.Message
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}, nil)
	wantResult(t, testkit.Call(t, session, "put", `{"id":1,"body":{"name":"axe"}}`), false)
	testkit.Equal(t, "the record", s.record, `{"name":"axe","hook":"hunter2"}`)
	wantText(t, asked, "axe", "keeps its stored value")
	wantNoText(t, asked, "hunter2")
}

func TestPutSaysWhatItDoes(t *testing.T) {
	doc := load(t, recordSpec(itemProperties, itemProperties+`,"shelf":{"type":"string"}`))
	rules := []openapi.Rule{{Method: "PUT"}}
	wantText(t, toolNamed(t, inspect(t, doc, nil), "put").Tool.Description, "Replaces the whole record")
	changing := toolNamed(t, inspect(t, doc, &openapi.Options{PartialUpdates: rules}), "put")
	wantText(t, changing.Tool.Description, "Changes only what the body gives", "Always give shelf,")
	wantNoText(t, changing.Tool.Description+inputSchema(changing), "Replaces", `"required":["name"]`, `"required":["w"`)

	_, err := openapi.Inspect(doc, &openapi.Options{PartialUpdates: rules, Include: rules})
	wantError(t, err, "needs the GET of its path")
	_, err = openapi.Inspect(doc, &openapi.Options{PartialUpdates: []openapi.Rule{{Method: "GET"}}})
	wantError(t, err, "PartialUpdates", "matches no operation")
	inspect(t, doc, &openapi.Options{PartialUpdates: rules, Include: rules, InvokeOnly: []openapi.Rule{{Method: "GET"}}})
}

// Whatever is stored and whatever is changed, the outcome is the stored record with the change laid over it.
func TestPartialUpdateChangesOnlyWhatIsGiven(t *testing.T) {
	random := rand.New(rand.NewPCG(15, 1))
	some := func(all map[string]any) map[string]any {
		maps.DeleteFunc(all, func(name string, _ any) bool { return name != "name" && random.IntN(2) == 0 })
		return all
	}
	record := func() map[string]any {
		n := func() json.Number { return json.Number(fmt.Sprint(random.Int64())) }
		text := string(rune(random.IntN(0x3000))) + `"\`
		return some(map[string]any{"name": text, "price": n(), "note": text, "tags": []any{text}, "size": some(map[string]any{"w": n(), "h": n()}), "extra": n()})
	}
	s := &store{}
	run := partial(t, recordSpec(itemProperties, itemProperties), s, nil)
	for range 300 {
		want, change := record(), record()
		s.record = string(testkit.Must(json.Marshal(want)))
		for name, value := range change {
			if size, ok := want[name].(map[string]any); ok {
				maps.Copy(size, value.(map[string]any))
			} else {
				want[name] = value
			}
		}
		wantResult(t, run("put", `{"id":1,"body":`+string(testkit.Must(json.Marshal(change)))+`}`), false)
		if got := exact(t, []byte(s.record)); !reflect.DeepEqual(got, any(want)) {
			t.Fatalf("after %v:\n got %v\nwant %v", change, got, want)
		}
	}
}

func TestPartialUpdateNeedsTheScopesOfBoth(t *testing.T) {
	spec := strings.NewReplacer(
		`"operationId":"get"`, `"operationId":"get","security":[{"oauth":["read"]}]`,
		`"operationId":"put"`, `"operationId":"put","security":[{"oauth":["write"]}]`,
		`"paths"`, `"components":{"securitySchemes":{"oauth":{"type":"oauth2"}}},"paths"`,
	).Replace(recordSpec(itemProperties, itemProperties))
	guard := testkit.Must(auth.New(nil, auth.Func(func(r *http.Request) (*auth.Identity, error) {
		return &auth.Identity{Subject: "alice", Scopes: strings.Fields(r.Header.Get("X-Scopes"))}, nil
	})))
	s := &store{record: `{"name":"saw"}`}
	m := mount(t, spec, openapi.Options{Handler: s, CompleteDocument: true, PartialUpdates: []openapi.Rule{{Method: "PUT"}}}, guard.Middleware)
	for scopes, want := range map[string]int{"read": http.StatusForbidden, "write": http.StatusForbidden, "read write": http.StatusOK} {
		status, _, _ := m.post(t, "put", `{"id":1,"body":{"price":1}}`, testkit.Headers{"X-Scopes": scopes})
		testkit.Equal(t, scopes, status, want)
	}
	testkit.Equal(t, "writes", len(s.puts), 1)
}

func BenchmarkPartialUpdate(b *testing.B) {
	for name, tags := range map[string]int{"small": 1, "large": 50_000} {
		stored := `{"name":"saw","price":1,"tags":[` + strings.Repeat(`"a tag",`, tags) + `"last"]}`
		s := &store{record: stored}
		run := direct(b, load(b, recordSpec(itemProperties, itemProperties)), openapi.Options{Handler: s, CompleteDocument: true, PartialUpdates: []openapi.Rule{{Method: "PUT"}}})
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(stored)))
			for b.Loop() {
				s.puts = nil
				wantResult(b, run("put", `{"id":1,"body":{"price":2}}`), false)
			}
		})
	}
}
