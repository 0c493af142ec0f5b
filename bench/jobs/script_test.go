//go:build interop

package jobs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// A cost is what a model spends. It reads a result once: its text or its structured content, whichever is longer.
type cost struct{ calls, read, written int }

func (c *cost) add(other cost) {
	c.calls += other.calls
	c.read += other.read
	c.written += other.written
}

// A script stands for a model that makes no mistake. It knows only what it has read.
type script struct {
	t       *testing.T
	session *mcp.ClientSession
	cost

	isFastMCP bool
	schemas   map[string]string // of the listed tools, by name
	readOnly  map[string]bool   // what searches have found
	learnt    map[string]string
}

// A failedCall ends a job.
type failedCall string

// newScript reads the whole list, which is the first cost.
func newScript(t *testing.T, url string) *script {
	t.Helper()
	s := &script{t: t, session: testkit.Connect(t, url, testkit.Legacy, nil, nil), schemas: map[string]string{}, readOnly: map[string]bool{}, learnt: map[string]string{}}
	for tool, err := range s.session.Tools(t.Context(), nil) {
		if err != nil {
			t.Fatal(err)
		}
		s.schemas[tool.Name] = encode(tool.InputSchema)
		// Clients show a model no more of a tool than this.
		s.read += len(encode(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema}))
	}
	return s
}

func encode[T any](value T) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return strings.TrimSpace(out.String())
}

// decode reads the JSON value at the start of a result.
func decode[T any](text string) (value T) {
	if err := json.NewDecoder(strings.NewReader(text)).Decode(&value); err != nil {
		panic(failedCall(fmt.Sprintf("%v in %.200s", err, text)))
	}
	return value
}

// call runs a tool, through search's call tools unless it is listed.
func (s *script) call(tool, format string, values ...any) string {
	arguments := fmt.Sprintf(format, values...)
	if s.isFastMCP {
		arguments = inFastMCPForm(s.schemas[tool], arguments)
	}
	if s.schemas[tool] == "" {
		arguments = fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments)
		tool = map[bool]string{true: "call_read_tool", false: "call_tool"}[s.readOnly[tool]]
	}
	result, err := s.session.CallTool(s.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		panic(failedCall(err.Error()))
	}
	text := testkit.Text(result)
	s.add(cost{1, max(len(text), len(encode(result.StructuredContent))), len(tool) + len(arguments)})
	if *showCalls {
		s.t.Logf("%s %.400s\n  → %.2500s", tool, arguments, text)
	}
	if result.IsError {
		panic(failedCall(text))
	}
	return text
}

// inFastMCPForm puts a body's members among the arguments, where the tool has them there.
// FastMCP renames a path parameter that is like one of them.
func inFastMCPForm(schema, arguments string) string {
	offered := decode[struct{ Properties map[string]json.RawMessage }](schema).Properties
	if len(offered) == 1 && offered["body"] != nil {
		return arguments
	}
	flat := map[string]json.RawMessage{}
	for name, value := range decode[map[string]json.RawMessage](arguments) {
		switch {
		case name == "body":
			maps.Copy(flat, decode[map[string]json.RawMessage](string(value)))
		case offered[name+"__path"] != nil:
			flat[name+"__path"] = value
		default:
			flat[name] = value
		}
	}
	return encode(flat)
}

// learn makes the calls that it takes to know a tool and these names in its arguments
// or its response: none if it is listed, else a search, and a description if that leaves one out.
func (s *script) learn(tool, query string, names ...string) {
	if s.schemas[tool] != "" {
		return
	}
	knows := func() bool {
		return s.learnt[tool] != "" && !slices.ContainsFunc(names, func(name string) bool { return !strings.Contains(s.learnt[tool], name) })
	}
	if s.learnt[tool] == "" {
		for _, match := range decode[struct{ Tools []json.RawMessage }](s.call("search_tools", `{"query":%q}`, query)).Tools {
			found := decode[struct {
				Name     string
				ReadOnly bool
			}](string(match))
			s.readOnly[found.Name] = found.ReadOnly
			s.learnt[found.Name] += string(match)
		}
	}
	if s.learnt[tool] != "" && !knows() {
		s.learnt[tool] += s.call("describe_tool", `{"name":%q}`, tool)
	}
	if !knows() {
		panic(failedCall(fmt.Sprintf("a search for %q did not teach %s with %s: %s", query, tool, names, s.learnt[tool])))
	}
}

// each returns the list of objects that format makes of the items.
func each[T any](format string, items []T) string {
	objects := make([]string, len(items))
	for i, item := range items {
		objects[i] = fmt.Sprintf(format, item)
	}
	return "[" + strings.Join(objects, ",") + "]"
}

// dataOf reads the data of an answer from query_result.
func dataOf[T any](answer string) T { return decode[struct{ Data T }](answer).Data }

// groupsOf reads an answer to a question with group.
func groupsOf(answer string) map[string]int {
	type group struct {
		Key   string
		Count int
	}
	counts := map[string]int{}
	for _, g := range dataOf[[]group](answer) {
		counts[g.Key] = g.Count
	}
	return counts
}

// send makes a request of an app without a login, and returns the body of its success.
func send(method, url, body string) string {
	resp, err := http.DefaultClient.Do(testkit.Must(http.NewRequest(method, url, strings.NewReader(body))))
	if err != nil {
		panic(failedCall(err.Error()))
	}
	defer resp.Body.Close()
	answer := string(testkit.Must(io.ReadAll(resp.Body)))
	if resp.StatusCode >= http.StatusMultipleChoices {
		panic(failedCall(resp.Status + ": " + answer))
	}
	return answer
}

// decodeList reads a list, which FastMCP puts in an object.
func decodeList[T any](text string) []T {
	if strings.HasPrefix(text, "{") {
		return decode[struct{ Result []T }](text).Result
	}
	return decode[[]T](text)
}
