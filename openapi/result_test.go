package openapi_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func replying(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, header := range headers {
			name, value, _ := strings.Cut(header, ": ")
			w.Header().Add(name, value)
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestResults(t *testing.T) {
	var zipped bytes.Buffer
	zw := gzip.NewWriter(&zipped)
	_, _ = io.WriteString(zw, `{"a":1}`)
	_ = zw.Close()
	const asJSON = "Content-Type: application/json"
	for name, c := range map[string]struct {
		reply http.Handler
		want  string // the result, after "content":
	}{
		"exact numbers":    {replying(200, "{ \"a\": 1.10,\n\"b\": 1e400 }\n", asJSON), `[{"type":"text","text":"{\"a\":1.10,\"b\":1e400}"}],"structuredContent":{"a":1.10,"b":1e400},`},
		"undeclared JSON":  {replying(200, `[1]`), `[{"type":"text","text":"[1]"}],"structuredContent":[1],`},
		"a number as text": {replying(200, `42`, "Content-Type: text/plain"), `[{"type":"text","text":"42"}],"resultType"`},
		"a vendor's text":  {replying(200, "caf\xe9", "Content-Type: application/vnd.x; charset=iso-8859-1"), `[{"type":"text","text":"café"}],"resultType"`},
		"broken JSON":      {replying(200, `{"a":`, asJSON), `[{"type":"text","text":"{\"a\":"}],"resultType"`},
		"JSON with a BOM":  {replying(200, "\uFEFF{}", "Content-Type: Application/HAL+JSON"), `[{"type":"text","text":"{}"}],"structuredContent":{},`},
		"unasked gzip":     {replying(200, zipped.String(), asJSON, "Content-Encoding: gzip"), `[{"type":"text","text":"{\"a\":1}"}],"structuredContent":{"a":1},`},
		"Latin-1":          {replying(200, "caf\xe9", "Content-Type: text/csv; charset=ISO-8859-1"), `[{"type":"text","text":"café"}]`},
		"UTF-16":           {replying(200, "\xfe\xff\x00h\x00i", `Content-Type: text/plain; charset="utf-16"`), `[{"type":"text","text":"hi"}]`},
		"vendor text":      {replying(200, "+a", "Content-Type: application/vnd.diff; charset=utf-8"), `[{"type":"text","text":"+a"}]`},
		"audio":            {replying(200, "abc", "Content-Type: audio/mpeg"), `[{"type":"audio","mimeType":"audio/mpeg","data":"YWJj"},{"type":"text","text":"The result is a file: 3 bytes of audio/mpeg."}]`},
		"PDF":              {replying(200, "abc", "Content-Type: application/pdf; charset=utf-8"), `[{"type":"resource","resource":{"uri":"api://get_admin","mimeType":"application/pdf","blob":"YWJj"}},{"type":"text","text":"The result is a file: 3 bytes of application/pdf."}]`},
		"accepted":         {replying(202, `{}`, asJSON, "Retry-After: 5", "X-Total: 9", "X-Other: 1"), `[{"type":"text","text":"{}"},{"type":"text","text":"HTTP 202 Accepted\nRetry-After: 5\nX-Total: 9"}],"structuredContent":{},`},
		"a page":           {replying(200, `[1]`, asJSON, "Link: <a>", "Link: <b>"), `[{"type":"text","text":"[1]"},{"type":"text","text":"HTTP 200 OK\nLink: <a>\nLink: <b>"}],"resultType"`},
		"binary error":     {replying(500, "\xff\x00", "Content-Type: image/png"), `[{"type":"text","text":"HTTP 500 Internal Server Error\n\n(2 bytes of application/octet-stream)"}],"isError":true`},
		"early hints": {http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusTooManyRequests)
			w.Header().Set("Link", "<too late>")
		}), `[{"type":"text","text":"HTTP 429 Too Many Requests"}],"isError":true`},
	} {
		t.Run(name, func(t *testing.T) {
			targets(t, c.reply, func(t *testing.T, opts openapi.Options) {
				opts.ShowHeaders = []string{"x-total"}
				_, _, body := mount(t, shop, opts).post(t, "get_admin", `{}`, nil)
				wantText(t, string(body), `"content":`+c.want)
			})
		})
	}
}

func TestHead(t *testing.T) {
	targets(t, replying(200, "body", "Content-Type: text/csv", `ETag: "v1"`), func(t *testing.T, opts openapi.Options) {
		result := direct(t, load(t, paths(`"/x":{"head":{}}`)), opts)("head_x", `{}`)
		wantResult(t, result, false, "HTTP 200", "text/csv", `"v1"`)
		wantNoText(t, testkit.Text(result), "body")
	})
}

func TestALongResponseIsCutOff(t *testing.T) {
	targets(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusCreated)
		for chunk, err := bytes.Repeat([]byte("text "), 1<<14), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	}), func(t *testing.T, opts openapi.Options) {
		call := direct(t, load(t, shop), opts)
		wantResult(t, call("addPet", `{}`), true, "HTTP 201", "may have been carried out") // it had to be stopped
		result := call("get_admin", `{}`)
		wantResult(t, result, false, "HTTP 201", "longer than 16777216 bytes", "text text")
		if size := len(testkit.Text(result)); size > 64<<10 {
			t.Errorf("the message has %d bytes", size)
		}
	})
}

func TestAStreamIsCutOff(t *testing.T) {
	stream := func(wait func(*http.Request) bool) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for more := true; more; more = wait(r) {
				_, _ = io.WriteString(w, "data: tick\n\n")
				w.(http.Flusher).Flush()
			}
		}
	}
	heeding := stream(func(r *http.Request) bool { <-r.Context().Done(); return false })
	deaf := stream(func(*http.Request) bool { time.Sleep(time.Second); return true })
	for _, api := range []http.Handler{heeding, deaf} {
		synctest.Test(t, func(t *testing.T) {
			wantResult(t, direct(t, load(t, shop), openapi.Options{Handler: api})("get_admin", `{}`), false, "HTTP 200", "had not ended after 30s", "data: tick")
			time.Sleep(time.Minute) // for the deaf one to be stopped
		})
	}
	remote := openapi.Options{BaseURL: testkit.Serve(t, heeding), Timeout: time.Second}
	wantResult(t, direct(t, load(t, shop), remote)("addPet", `{}`), true, "HTTP 200", "had not ended after 1s", "may have been carried out", "data: tick")

	broken := openapi.Options{BaseURL: testkit.Serve(t, replying(201, "half", "Content-Length: 10"))}
	wantResult(t, direct(t, load(t, shop), broken)("addPet", `{}`), true, "HTTP 201", "the connection broke", "may have been carried out")
}

func TestALateRouteIsLeftToFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finished := make(chan time.Time, 1)
		late := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			time.Sleep(time.Minute)
			_, _ = io.WriteString(w, "at last")
			finished <- time.Now()
		})
		start := time.Now()
		wantResult(t, direct(t, load(t, shop), openapi.Options{Handler: late, Timeout: time.Second})("get_admin", `{}`), true, "did not answer within 1s")
		if waited := time.Since(start); waited < 2*time.Second || waited > 4*time.Second {
			t.Errorf("the call waited %v for its route", waited)
		}
		same(t, "when the route finished", (<-finished).Sub(start), time.Minute)
	})
}

func TestDriftFromTheOutputSchemaIsNoFailure(t *testing.T) {
	spec := paths(`"/x":{"get":{"responses":{"200":{"content":{"application/json":{"schema":{"type":"object","required":["n"],"additionalProperties":false,"properties":{
		"n":{"type":"integer","maximum":5},"tags":{"type":"array","items":{"type":"string","enum":["a"]}},"password":{"type":"string","writeOnly":true}}}}}}}},
		"put":{"responses":{"200":{"content":{"application/json":{"schema":{"type":"array"}}}}}}}`)
	same(t, "by default", inspect(t, load(t, spec), nil).Tools[0].Tool.OutputSchema, nil)
	tools := inspect(t, load(t, spec), &openapi.Options{OutputSchema: true}).Tools
	same(t, "for an array", tools[1].Tool.OutputSchema, nil)
	listed := fmt.Sprintf("%s", tools[0].Tool.OutputSchema)
	wantText(t, listed, `"n":{"type":["integer","null"]}`)
	wantNoText(t, listed, "password")

	for body, want := range map[string]string{
		`{"n":9,"tags":null,"new":1}`: `{"n":9,"tags":null,"new":1}`,
		`{"tags":["b",null]}`:         `{"tags":["b",null]}`,
		`{"n":"one"}`:                 `{"mcpmount/response":{"n":"one"}}`,
		`[1]`:                         `{"mcpmount/response":[1]}`,
		`fine`:                        `{"mcpmount/response":"fine"}`,
		``:                            `{"mcpmount/response":"HTTP 200 OK"}`,
	} {
		result := direct(t, load(t, spec), openapi.Options{Handler: replying(200, body), OutputSchema: true})("get_x", `{}`)
		wantResult(t, result, false, body)
		same(t, "structured content", fmt.Sprintf("%s", result.StructuredContent), want)
		wantValid(t, checkListed(t, "output", listed), result)
	}
}

func wantValid(t *testing.T, s *jsonschema.Resolved, result *mcp.CallToolResult) {
	t.Helper()
	var value any
	_ = json.Unmarshal(fmt.Appendf(nil, "%s", result.StructuredContent), &value)
	if err := s.Validate(value); err != nil {
		t.Error(err)
	}
}
