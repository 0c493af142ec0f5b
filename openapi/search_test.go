package openapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// catalogueOf returns a document with this many operations. The even ones are GETs
// with the tag "even", and each has a summary of this length.
func catalogueOf(operations, summary int) *openapi.Document {
	var paths []string
	for i := range operations {
		paths = append(paths, fmt.Sprintf(`"/kind%d":{%q:{"operationId":"op%[1]d","tags":[%[3]q],"summary":%[4]q,"responses":{"200":{"description":""}}}}`,
			i, []string{"get", "post"}[i%2], []string{"even", "odd"}[i%2], strings.Repeat("a", summary)))
	}
	return testkit.Must(openapi.Load([]byte(`{"openapi":"3.1.0","paths":{` + strings.Join(paths, ",") + `}}`)))
}

type servedCatalogue struct {
	*mcp.Server
	api    *openapi.API
	url    string
	writes atomic.Int32
}

func serveCatalogue(t *testing.T, doc *openapi.Document, opts openapi.Options) *servedCatalogue {
	t.Helper()
	s := &servedCatalogue{Server: testkit.NewServer(&mcp.ServerOptions{PageSize: 200})}
	opts.CompleteDocument = true
	opts.Logger = slog.New(slog.DiscardHandler)
	opts.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			s.writes.Add(1)
		}
		_, _ = w.Write([]byte(r.Method))
	})
	s.api = testkit.Must(openapi.Mount(s.Server, doc, &opts))
	s.url = testkit.Serve(t, mcpmount.NewHandler(s.Server, &mcpmount.Options{Logger: opts.Logger}))
	return s
}

// listed returns how many operations the first page has, and which of the other tools that the tests know.
func (s *servedCatalogue) listed(t *testing.T, query string) string {
	t.Helper()
	operations, others := 0, ""
	for _, tool := range testkit.Must(testkit.Connect(t, s.url+query, testkit.Modern, nil, nil).ListTools(t.Context(), nil)).Tools {
		switch tool.Name {
		case "search_tools", "call_read_tool", "call_tool", "mine":
			others += " " + tool.Name
		default:
			if strings.HasPrefix(tool.Name, "op") {
				operations++
			}
		}
	}
	return fmt.Sprint(operations, others)
}

func TestLongCatalogueIsServedBySearch(t *testing.T) {
	const bySearch = "0 search_tools call_read_tool call_tool"
	for name, tt := range map[string]struct {
		doc         *openapi.Document
		opts        openapi.Options
		query, want string
	}{
		"few":                {doc: catalogueOf(120, 10), want: "120 mine"},
		"many":               {doc: catalogueOf(129, 10), want: bySearch + " mine"},
		"many with mine":     {doc: catalogueOf(128, 10), want: bySearch + " mine"},
		"large":              {doc: catalogueOf(20, 5000), want: bySearch + " mine"},
		"the app says no":    {doc: catalogueOf(150, 10), opts: openapi.Options{DisableSearch: true}, want: "150 mine"},
		"the client says no": {doc: catalogueOf(450, 10), query: "?tools=all", want: "450 mine"},
		"the client wants":   {doc: catalogueOf(2, 10), opts: openapi.Options{DisableSearch: true}, query: "?tools=search", want: bySearch},
		"a tag makes it few": {doc: catalogueOf(200, 10), query: "?tags=odd", want: "100"},
		"only reads":         {doc: catalogueOf(300, 10), query: "?readonly=true", want: "0 search_tools call_read_tool"},
	} {
		s := serveCatalogue(t, tt.doc, tt.opts)
		testkit.AddTool(s.Server, "mine", nil)
		testkit.Equal(t, name, s.listed(t, tt.query), tt.want)
	}
}

func TestSearchFollowsReloads(t *testing.T) {
	s := serveCatalogue(t, catalogueOf(3, 1), openapi.Options{})
	testkit.AddTool(s.Server, "call_tool", func(context.Context, *mcp.CallToolRequest) (string, error) { return "the app's own", nil })
	session := testkit.Connect(t, s.url, testkit.Modern, nil, nil)
	testkit.Equal(t, "without search", testkit.Text(testkit.Call(t, session, "call_tool", "{}")), "the app's own")
	for _, operations := range []int{200, 300} {
		if err := s.api.Reload(catalogueOf(operations, 1)); err != nil {
			t.Fatal(err)
		}
		found := testkit.Text(testkit.Call(t, session, "search_tools", fmt.Sprintf(`{"query":"kind%d"}`, operations-1)))
		testkit.Equal(t, found, strings.HasPrefix(found, fmt.Sprintf(`{"tools":[{"name":"op%d"`, operations-1)), true)
	}
	if err := s.api.Reload(catalogueOf(4, 1)); err != nil {
		t.Fatal(err)
	}
	testkit.Equal(t, "the list", s.listed(t, ""), "4 call_tool")
}

func TestReadToolNeverWrites(t *testing.T) {
	s := serveCatalogue(t, catalogueOf(130, 1), openapi.Options{})
	near, far := mcp.NewInMemoryTransports()
	testkit.Must(s.Connect(t.Context(), far, nil))
	for _, session := range []*mcp.ClientSession{
		testkit.Connect(t, s.url, testkit.Modern, nil, nil),
		testkit.Connect(t, s.url, testkit.Legacy, nil, nil),
		testkit.ConnectOver(t, near, testkit.Legacy, nil),
	} {
		text := func(tool, name string) string {
			return testkit.Text(testkit.Call(t, session, tool, `{"name":"`+name+`"}`))
		}
		testkit.Equal(t, "a read", text("call_read_tool", "op0"), "GET")
		testkit.Equal(t, "a write", text("call_read_tool", "op1"), "op1 was not run: it may change something, and call_read_tool only reads; use call_tool")
		testkit.Equal(t, "writes", s.writes.Load(), 0)
		testkit.Equal(t, "a write through call_tool", text("call_tool", "op1"), "POST")
		testkit.Equal(t, "writes", s.writes.Swap(0), 1)
	}
}

// deepDocument has a body that is far too large to list, whose every level has a member "next".
func deepDocument() *openapi.Document {
	var schemas []string
	for level := range 30 {
		members := fmt.Sprintf(`"next":{"type":"array","items":{"$ref":"#/components/schemas/L%d"}},"a.b":{"type":"boolean"}`, min(level+1, 29))
		for i := range 20 {
			members += fmt.Sprintf(`,"field%d_%d":{"type":"integer","description":"Of level %[1]d. %[3]s"}`, level, i, strings.Repeat("More. ", 50))
		}
		schemas = append(schemas, fmt.Sprintf(`"L%d":{"type":"object","properties":{%s}}`, level, members))
	}
	const content = `"content":{"application/json":{"schema":{"$ref":"#/components/schemas/L0"}}}`
	return testkit.Must(openapi.Load([]byte(`{"openapi":"3.1.0","components":{"schemas":{` + strings.Join(schemas, ",") + `}},"paths":{"/deep":{"put":{
		"operationId":"deep","description":"` + strings.Repeat(`Größe \"x\". `, 900) + `The end.",
		"requestBody":{"required":true,` + content + `},"responses":{"200":{"description":"",` + content + `}}}}}}`)))
}

func TestDescriptionOpensBranches(t *testing.T) {
	session := testkit.Connect(t, serveCatalogue(t, deepDocument(), openapi.Options{}).url+"?tools=search", testkit.Modern, nil, nil)
	describe := func(path string, from int) string {
		text := testkit.Text(testkit.Call(t, session, "describe_tool", fmt.Sprintf(`{"name":"deep","path":%q,"from":%d}`, path, from)))
		if len(text) >= 4000 {
			t.Errorf("%q has %d bytes", path, len(text))
		}
		return text
	}
	far := strings.Repeat(".next[]", 27)
	for path, want := range map[string]string{
		"":                              `"returns":"{next: {next: {…}[], a.b, field1_0,`,
		"body":                          `"field0_19":{"type":"integer","description":"Of level 0.`,
		"body" + far:                    `"field27_19":{"type":"integer","description":"Of level 27.`,
		"arguments.body.next.a.b":       `{"schema":{"type":"boolean"}}`,
		"response" + far + ".field27_3": strings.Repeat("More. ", 49),
		"body.nxet":                     `there is no "nxet"; the members are: next, a.b, field0_0,`,
	} {
		if got := describe(path, 0); !strings.Contains(got, want) {
			t.Errorf("%q gave %s; want %s in it", path, got, want)
		}
	}
	var whole string
	for more := true; more; {
		var part struct{ Text, Note string }
		if err := json.Unmarshal([]byte(describe("description", len(whole))), &part); err != nil || part.Text == "" {
			t.Fatalf("after %d bytes: %v", len(whole), err)
		}
		whole += part.Text
		more = strings.Contains(part.Note, fmt.Sprint("from: ", len(whole)))
	}
	testkit.Equal(t, "the description", whole, strings.Repeat(`Größe "x". `, 900)+"The end.\n\nReplaces the whole record: whatever the body leaves out may be erased.\n\nHTTP: PUT /deep")
}

// TestCorpusFitsSearch describes every tool of the largest public documents. With -v it prints the sizes.
func TestCorpusFitsSearch(t *testing.T) {
	corpus := os.Getenv("MCPMOUNT_CORPUS")
	if corpus == "" {
		t.Skip("MCPMOUNT_CORPUS names no folder of documents")
	}
	for _, file := range []string{"forgejo/swagger.v1.json", "stripe/spec3.yaml", "kubernetes/swagger.json", "openai/openapi.yaml"} {
		s := serveCatalogue(t, testkit.Must(openapi.LoadFile(filepath.Join(corpus, file))), openapi.Options{})
		session := testkit.Connect(t, s.url, testkit.Modern, nil, nil)
		list := testkit.Must(json.Marshal(testkit.Must(session.ListTools(t.Context(), nil))))
		longest := 0
		for _, tool := range s.api.Report().Tools {
			described := testkit.Call(t, session, "describe_tool", fmt.Sprintf(`{"name":%q}`, tool.Tool.Name))
			testkit.Equal(t, tool.Tool.Name, described.IsError, false)
			longest = max(longest, len(testkit.Text(described)))
		}
		t.Logf("%s: the list has %d bytes, and the longest description %d", file, len(list), longest)
		if len(list) >= 8000 || longest >= 4000 {
			t.Errorf("%s does not fit", file)
		}
	}
}
