package mcpmount_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/sse"
)

const cabinetKey = "the-key-of-the-cabinet"

func cabinetLogin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+cabinetKey {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func TestLinksPassALoginAndNothingElseDoes(t *testing.T) {
	hidden := func(h http.Handler) http.Handler { return http.HandlerFunc(h.ServeHTTP) }
	for name, mount := range map[string]func(r chi.Router, h *mcpmount.Handler, guard *auth.Guard){
		"a Guard on the endpoint": func(r chi.Router, h *mcpmount.Handler, guard *auth.Guard) {
			r.With(guard.Middleware).Handle("/api/mcp", h)
		},
		"a Guard on the router": func(r chi.Router, h *mcpmount.Handler, guard *auth.Guard) {
			r.Use(guard.Middleware)
			r.Handle("/api/mcp", h)
		},
		"a Guard before a wrapper": func(r chi.Router, h *mcpmount.Handler, guard *auth.Guard) {
			r.Mount("/api", http.StripPrefix("/api", guard.Middleware(hidden(h))))
		},
		"a Guard before one transport": func(r chi.Router, h *mcpmount.Handler, guard *auth.Guard) {
			r.With(guard.Middleware).Handle("/api/mcp", sse.Streamable(h))
		},
		"ExceptPage": func(r chi.Router, h *mcpmount.Handler, _ *auth.Guard) {
			r.With(mcpmount.ExceptPage(cabinetLogin)).Handle("/api/mcp", h)
		},
		"ServeLinks": func(r chi.Router, h *mcpmount.Handler, _ *auth.Guard) {
			r.Use(h.ServeLinks, cabinetLogin)
			r.Handle("/api/mcp", h)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := chi.NewRouter()
			guard := testkit.Must(auth.New(nil, auth.APIKeys{Keys: map[string]auth.Identity{cabinetKey: {Subject: "alice"}}}))
			mount(r, cabinet(t, mcpmount.Options{}, openapi.Options{}), guard)
			r.With(guard.Middleware).Get("/private", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") })
			base := testkit.Serve(t, r)
			session := testkit.Connect(t, base+"/api/mcp?tenant=secret", testkit.Modern, nil, testkit.Headers{"Authorization": "Bearer " + cabinetKey})

			testkit.Contains(t, testkit.Text(testkit.Call(t, session, "raw", `{"body":`+uploaded(t, session, []byte("hi"))+`}`)), `got "hi"`)
			token, ok := strings.CutPrefix(newLink(t, session, "{}").URL, base+"/api/mcp?mcp-file=")
			if !ok || strings.Contains(token, "secret") {
				t.Fatalf("the link is %s", token)
			}
			for _, query := range []string{"?mcp-file=" + token, "?mcp-file=wrong"} {
				_, page := fetch(t, http.MethodGet, base+"/private"+query, "", nil)                                                                             //nolint:bodyclose // fetch does
				_, reply := fetch(t, http.MethodPost, base+"/api/mcp"+query, "application/json", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"ping"}`)) //nolint:bodyclose // fetch does
				if string(page) == "reached" || strings.Contains(string(reply), "jsonrpc") {
					t.Errorf("%s got %q and %q", query, page, reply)
				}
			}
		})
	}
}

// inMemory serves requests for any host without a network.
type inMemory struct{ http.Handler }

func (h inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	served := httptest.NewRequest(r.Method, r.URL.String(), r.Body)
	served.Header = r.Header.Clone()
	served.Header.Set("Authorization", "Bearer "+cabinetKey)
	h.ServeHTTP(w, served)
	return w.Result(), nil
}

func TestLinkNamesOnlyAKnownOrigin(t *testing.T) {
	for _, tt := range []struct {
		opts           mcpmount.Options
		resource, want string
	}{
		{want: "does not know its public URL"},
		{opts: mcpmount.Options{AllowedHosts: []string{"*"}}, want: "does not know its public URL"},
		{opts: mcpmount.Options{AllowedHosts: []string{"*.example.com"}}, want: `"https://asked.example.com/mcp?mcp-file=`},
		{resource: "https://resource.example.com/v1/mcp", want: `"https://resource.example.com/v1/mcp?mcp-file=`},
		{opts: mcpmount.Options{Files: mcpmount.FileOptions{URL: "https://option.example.com/x"}}, want: `"https://option.example.com/x?mcp-file=`},
		{opts: mcpmount.Options{Cluster: cluster.NewMemory(), AllowedHosts: []string{"asked.example.com"}}, want: "need a shared folder"},
	} {
		guard := testkit.Must(auth.New(&auth.Options{Resource: tt.resource}, auth.APIKeys{Keys: map[string]auth.Identity{cabinetKey: {Subject: "alice"}}}))
		client := &http.Client{Transport: inMemory{guard.Middleware(cabinet(t, tt.opts, openapi.Options{}))}}
		session := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: "http://asked.example.com/mcp", HTTPClient: client}, testkit.Modern, nil)
		testkit.Contains(t, testkit.Text(testkit.Call(t, session, "upload_link", "{}")), tt.want)
	}
}

func TestReplicasShareAFolder(t *testing.T) {
	opts := mcpmount.Options{Cluster: cluster.NewMemory(), Files: mcpmount.FileOptions{Dir: t.TempDir()}}
	var urls []string
	for range 3 {
		urls = append(urls, testkit.Serve(t, cabinet(t, opts, openapi.Options{})))
	}
	link := newLink(t, testkit.Connect(t, urls[0], testkit.Modern, nil, nil), "{}")
	testkit.Contains(t, postForm(t, strings.Replace(link.URL, urls[0], urls[1], 1), []byte("hi"), "a"), "Received")
	testkit.Equal(t, "another upload", statusOf(t, http.MethodPut, link.URL, nil), http.StatusConflict)
	testkit.Contains(t, testkit.Text(testkit.Call(t, testkit.Connect(t, urls[2], testkit.Legacy, nil, nil), "raw", `{"body":"`+link.Handle+`"}`)), `got "hi"`)
}

func TestFilesMiddleware(t *testing.T) {
	srv := testkit.NewServer(nil)
	srv.AddReceivingMiddleware(middleware.Files("s*"))
	type page struct {
		Image string `json:"image" jsonschema:"The picture, in base64"`
		Note  string `json:"note,omitempty"`
	}
	echo := func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		Pages []page `json:"pages"`
	}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(in.Pages)}}}, nil, nil
	}
	render := func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		file := &mcp.ResourceContents{URI: "file:///out/report.pdf", MIMEType: "application/pdf", Blob: noise(50_000)}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.EmbeddedResource{Resource: file}}}, nil, nil
	}
	mcp.AddTool(srv, &mcp.Tool{Name: "scan"}, echo)
	mcp.AddTool(srv, &mcp.Tool{Name: "show"}, render)
	mcp.AddTool(srv, &mcp.Tool{Name: "untouched"}, render)
	h := mcpmount.NewHandler(srv, nil)
	defer func() { _ = h.Shutdown(t.Context()) }()
	session := testkit.Connect(t, testkit.Serve(t, h), testkit.Modern, nil, nil)

	handle := uploaded(t, session, []byte("a,b"))
	got := testkit.Text(testkit.Call(t, session, "scan", `{"pages":[{"image":`+handle+`,"note":`+handle+`},{"image": {"text":"hi"}},{"image":"AAAA"}]}`))
	testkit.Equal(t, "what the tool got", got, "[{YSxi "+strings.Trim(handle, `"`)+"} {aGk= } {AAAA }]")
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "scan", `{"pages":[{"image":"`+newLink(t, session, "{}").Handle+`"}]}`)), "has not arrived")

	text := testkit.Text(testkit.Call(t, session, "show", "{}"))
	testkit.Contains(t, text, `a file called "report.pdf": 50000 bytes of application/pdf`)
	_, data := fetch(t, http.MethodGet, linkInText.FindString(text), "", nil) //nolint:bodyclose // fetch does
	testkit.Equal(t, "the download", summary(data), summary(noise(50_000)))
	testkit.Equal(t, "text beside another tool's file", testkit.Text(testkit.Call(t, session, "untouched", "{}")), "")
}
