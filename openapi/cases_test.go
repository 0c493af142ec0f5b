package openapi_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// A testCase is a line of testdata/*.jsonl: a tool call, and the request and result that are right for it.
type testCase struct {
	ID            string
	Document      json.RawMessage
	Tool          string // "op" by default
	Arguments     json.RawMessage
	CallerHeaders testkit.Headers `json:"caller_headers"`
	BasePath      string          `json:"base_path"`
	SchemaLacks   []string        `json:"schema_lacks"`
	Refused       string          // a word of the error; nothing is sent
	Request       wantedRequest
	Reply         *struct {
		Status  int
		Headers map[string]string
		Body    string
		Bytes   []byte `json:"body_base64"`
	}
	Result struct {
		Error      bool
		Structured json.RawMessage
		Binary     []byte
		TextHas    []string `json:"text_has"`
		Lacks      []string
	}
}

type wantedRequest struct {
	Method, Path string
	RawPath      string             `json:"raw_path"`
	Query, Form  [][2]string        // decoded, and sorted by key
	Headers      map[string]*string // null for absent
	JSON         json.RawMessage
	Bytes        []byte
	Multipart    map[string][]byte
	Files        []string
}

func readCases(t testing.TB) (cases []testCase) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(text) {
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.DisallowUnknownFields()
		c := testCase{Tool: "op"}
		if err := decoder.Decode(&c); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestCases(t *testing.T) {
	for _, c := range readCases(t) {
		t.Run(c.ID, func(t *testing.T) {
			api := &recorder{}
			if c.Reply != nil {
				api.reply = func(w http.ResponseWriter, _ *http.Request) {
					for name, value := range c.Reply.Headers {
						w.Header().Set(name, value)
					}
					w.WriteHeader(c.Reply.Status)
					_, _ = w.Write(append(c.Reply.Bytes, c.Reply.Body...))
				}
			}
			targets(t, api, func(t *testing.T, opts openapi.Options) { c.run(t, api, opts) })
		})
	}
}

func (c testCase) run(t *testing.T, api *recorder, opts openapi.Options) {
	if opts.Handler == nil {
		opts.BaseURL += c.BasePath
	} else {
		// In process the request is the caller's own, credentials included.
		opts.BasePath, c.Request.Headers = c.BasePath, maps.Clone(c.Request.Headers)
		for name, value := range c.CallerHeaders {
			c.Request.Headers[name] = &value
		}
	}
	m := mount(t, string(c.Document), opts)
	tools := m.Report().Tools
	if len(tools) != 1 {
		t.Fatalf("%d tools, want 1", len(tools))
	}
	checkPortable(t, tools[0])
	wantNoText(t, inputSchema(tools[0]), c.SchemaLacks...)

	_, _, body := m.post(t, c.Tool, string(c.Arguments), c.CallerHeaders)
	var reply struct{ Result *mcp.CallToolResult }
	var raw struct {
		Result struct{ StructuredContent json.RawMessage }
	}
	if err := cmp.Or(json.Unmarshal(body, &reply), json.Unmarshal(body, &raw)); err != nil || reply.Result == nil {
		t.Fatalf("%v in %s", err, body)
	}
	if c.Refused != "" {
		wantResult(t, reply.Result, true, c.Refused)
		api.none(t)
		return
	}
	wantResult(t, reply.Result, c.Result.Error, c.Result.TextHas...)
	wantNoText(t, string(body), c.Result.Lacks...)
	if c.Result.Structured != nil {
		same(t, "structured content", exact(t, raw.Result.StructuredContent), exact(t, c.Result.Structured))
	}
	if c.Result.Binary != nil {
		same(t, "binary content", binaryOf(reply.Result.Content[0]), c.Result.Binary)
	}
	c.Request.check(t, api.one(t))
}

func binaryOf(content mcp.Content) []byte {
	switch c := content.(type) {
	case *mcp.ImageContent:
		return c.Data
	case *mcp.AudioContent:
		return c.Data
	case *mcp.EmbeddedResource:
		return c.Resource.Blob
	}
	return nil
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func (want wantedRequest) check(t *testing.T, got received) {
	same(t, "request", got.Method+" "+got.URL.Path, want.Method+" "+want.Path)
	if want.RawPath != "" {
		same(t, "raw path", got.URL.EscapedPath(), want.RawPath)
	}
	if want.Query != nil {
		same(t, "query", sortedPairs(t, got.URL.RawQuery), want.Query)
	}
	if want.Form != nil {
		same(t, "form", sortedPairs(t, string(got.body)), want.Form)
	}
	for name, value := range want.Headers {
		if value == nil {
			same(t, name, got.Header.Values(name), nil)
		} else {
			same(t, name, got.Header.Values(name), []string{*value})
		}
	}
	if want.JSON != nil {
		same(t, "body", exact(t, got.body), exact(t, want.JSON))
	}
	if want.Bytes != nil {
		same(t, "body", got.body, want.Bytes)
	}
	if want.Multipart != nil {
		parts, files := map[string][]byte{}, []string(nil)
		for _, p := range readParts(t, got) {
			if parts[p.FormName()] = p.data; p.FileName() != "" {
				files = append(files, p.FormName())
			}
		}
		same(t, "parts", parts, want.Multipart)
		same(t, "files", files, want.Files)
	}
}

func sortedPairs(t *testing.T, query string) [][2]string {
	values, err := url.ParseQuery(query)
	if err != nil {
		t.Fatal(err)
	}
	pairs := [][2]string{}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[key] {
			pairs = append(pairs, [2]string{key, value})
		}
	}
	return pairs
}

type part struct {
	*multipart.Part
	data []byte
}

func readParts(t testing.TB, got received) (parts []part) {
	t.Helper()
	_, params, _ := mime.ParseMediaType(got.Header.Get("Content-Type"))
	for reader := multipart.NewReader(bytes.NewReader(got.body), params["boundary"]); ; {
		p, err := reader.NextPart()
		if err == io.EOF {
			return parts
		} else if err != nil {
			t.Fatal(err)
		}
		data, _ := io.ReadAll(p)
		parts = append(parts, part{p, data})
	}
}
