package testkit

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Patience is how long a test waits for what must happen.
const Patience = 20 * time.Second

// A Wire speaks Streamable HTTP by hand, for what a real client never sends.
type Wire struct {
	URL          string
	Version      string
	Capabilities string  // JSON; empty for none
	Session      string  // set by Initialize
	Header       Headers // overrides the usual headers; an empty value removes one
}

// A Message is a JSON-RPC message with its members left as text.
type Message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *jsonrpc.Error
}

// A Reply is an HTTP response, read message by message.
type Reply struct {
	Status int
	Header http.Header
	io.Closer

	t    testing.TB
	body *bufio.Reader
}

// With returns a copy of w that also sends a header.
func (w Wire) With(key, value string) Wire {
	w.Header = maps.Clone(w.Header)
	if w.Header == nil {
		w.Header = Headers{}
	}
	w.Header[key] = value
	return w
}

// At returns a copy of w that talks to another replica.
func (w Wire) At(url string) Wire {
	w.URL = url
	return w
}

func (w Wire) capabilities() string { return cmp.Or(w.Capabilities, "{}") }

// Initialize returns a copy of w with a session, if its version has them.
func (w Wire) Initialize(t testing.TB) Wire {
	t.Helper()
	if w.Version >= Modern {
		return w
	}
	reply := w.Request(t, "initialize", `"protocolVersion":"`+w.Version+`","capabilities":`+w.capabilities()+`,"clientInfo":{"name":"wire","version":"3"}`)
	reply.Result()
	w.Session = reply.Header.Get("Mcp-Session-Id")
	w.Post(t, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	return w
}

// Request sends a request with the id 1. params holds the members of its
// params, among which a _meta is completed for the Wire's version.
func (w Wire) Request(t testing.TB, method, params string) *Reply {
	t.Helper()
	if w.Version >= Modern {
		var named struct{ Name, URI string }
		_ = json.Unmarshal([]byte("{"+params+"}"), &named) // some tests send nonsense
		for key, value := range (Headers{"Mcp-Method": method, "Mcp-Name": named.Name + named.URI}) {
			if _, set := w.Header[key]; !set {
				w = w.With(key, value)
			}
		}
		facts := `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + w.Version + `","io.modelcontextprotocol/clientCapabilities":` + w.capabilities()
		if strings.Contains(params, `"_meta":{`) {
			params = strings.Replace(params, `"_meta":{`, facts+",", 1)
		} else {
			params = strings.TrimSuffix(facts+"},"+params, ",")
		}
	}
	return w.Post(t, `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":{`+params+`}}`)
}

// Post sends body as it is.
func (w Wire) Post(t testing.TB, body string) *Reply {
	t.Helper()
	return w.Do(t, http.MethodPost, body)
}

// Do sends an HTTP request, and returns once its headers have come.
func (w Wire) Do(t testing.TB, method, body string) *Reply {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, w.URL, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	header := Headers{"Content-Type": "application/json", "Accept": "application/json, text/event-stream", "Mcp-Protocol-Version": w.Version, "Mcp-Session-Id": w.Session}
	maps.Copy(header, w.Header)
	for key, value := range header {
		if value != "" {
			r.Header.Set(key, value)
		}
	}
	r.Host = cmp.Or(header["Host"], r.Host)
	response, err := (&http.Client{Timeout: Patience}).Do(r)
	if err != nil {
		t.Fatalf("%s %s: %v", method, w.URL, err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return &Reply{response.StatusCode, response.Header, response.Body, t, bufio.NewReader(response.Body)}
}

// Line returns the next line of the body, and false at its end.
func (r *Reply) Line() (string, bool) {
	r.t.Helper()
	line, err := r.body.ReadString('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		r.t.Fatalf("reading the reply: %v", err)
	}
	return strings.TrimSpace(line), line != ""
}

// Next returns the next message, or nil at the end of the body.
func (r *Reply) Next() *Message {
	r.t.Helper()
	for {
		line, more := r.Line()
		if !more {
			return nil
		}
		line = strings.TrimPrefix(line, "data: ")
		if strings.HasPrefix(line, "{") {
			var m Message
			if err := json.Unmarshal([]byte(line), &m); err != nil {
				r.t.Fatalf("the reply holds %q: %v", line, err)
			}
			return &m
		}
	}
}

// Expect returns the next message, which must have this method.
func (r *Reply) Expect(method string) *Message {
	r.t.Helper()
	m := r.Next()
	if m == nil || m.Method != method {
		r.t.Fatalf("got HTTP %d and %s, want %q", r.Status, m, method)
	}
	return m
}

// Result returns the result in the next message, which must be a success.
func (r *Reply) Result() string {
	r.t.Helper()
	m := r.Expect("")
	if m.Error != nil {
		r.t.Fatalf("got HTTP %d and %s, want a result", r.Status, m)
	}
	return string(m.Result)
}

// Fails checks the status, and that the next message is an error with this code and text.
func (r *Reply) Fails(status int, code int64, text string) {
	r.t.Helper()
	if m := r.Next(); r.Status != status || m == nil || m.Error == nil || m.Error.Code != code || !strings.Contains(m.Error.Message, text) {
		r.t.Errorf("got HTTP %d and %s, want HTTP %d and error %d with %q", r.Status, m, status, code, text)
	}
}

func (m *Message) String() string {
	text, _ := json.Marshal(m) // it came from JSON
	return string(text)
}

// Receive returns the next value of c, which must come in time.
func Receive[T any](t testing.TB, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(Patience):
		t.Fatalf("no %T came in %v", value, Patience)
	}
	return value
}

// Eventually waits until holds reports true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v for this: %s", Patience, what)
		}
	}
}

// Contains checks that text holds each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.500q lacks %q", text, part)
		}
	}
}

// Must returns value, and panics on an error.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Equal checks that got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

// Bearer is middleware that takes any bearer token for the name of its user. A
// name that ends in "-brief" expires in a moment.
func Bearer(next http.Handler) http.Handler {
	return auth.RequireBearerToken(func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		life := time.Hour
		if strings.HasSuffix(token, "-brief") {
			life = 500 * time.Millisecond
		}
		return &auth.TokenInfo{UserID: token, Expiration: time.Now().Add(life)}, nil
	}, nil)(next)
}

// As returns a copy of w for a user of Bearer.
func (w Wire) As(user string) Wire { return w.With("Authorization", "Bearer "+user) }
