package mcpmount_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"mime/multipart"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const cabinetDocument = `
openapi: 3.0.3
info: {title: cabinet, version: "1"}
paths:
  /form:
    post:
      operationId: form
      requestBody:
        content:
          multipart/form-data:
            schema: {properties: {note: {type: string}, scans: {type: array, items: {type: string, format: binary}}, seal: {type: string, format: byte}}}
  /raw:
    put:
      operationId: raw
      requestBody: {content: {application/octet-stream: {schema: {type: string, format: binary}}}}
  /csv:
    put:
      operationId: csv
      requestBody: {content: {text/csv: {schema: {type: string}}}}
  /json:
    post:
      operationId: json
      requestBody:
        content:
          application/json:
            schema:
              properties:
                note: {type: string}
                content: {type: string, description: content must be base64 encoded}
                parts: {type: object, additionalProperties: {type: string, format: byte}}
                logo: {type: string, description: A URL or base64}
  /blob:
    get:
      operationId: blob
      parameters: [{name: size, in: query, schema: {type: integer}}, {name: type, in: query, schema: {type: string}}]
`

// noise returns bytes that are no text, the same for each size.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// summary stands for bytes in the answers of the cabinet.
func summary(data []byte) string {
	if len(data) <= 40 {
		return strconv.Quote(string(data))
	}
	return fmt.Sprintf("%d:%.6x", len(data), sha256.Sum256(data))
}

// cabinetRoutes returns an app that answers with what it was sent.
func cabinetRoutes(r chi.Router) {
	r.Post("/form", func(w http.ResponseWriter, r *http.Request) {
		parts := testkit.Must(r.MultipartReader())
		for part, err := parts.NextPart(); err == nil; part, err = parts.NextPart() {
			fmt.Fprintf(w, "[%s %s %s %s]", part.FormName(), part.FileName(), part.Header.Get("Content-Type"), summary(testkit.Must(io.ReadAll(part))))
		}
	})
	whole := func(w http.ResponseWriter, r *http.Request) {
		data := testkit.Must(io.ReadAll(r.Body))
		fmt.Fprint(w, "got ", summary(data), " ", r.ContentLength == int64(len(data)))
	}
	r.Put("/raw", whole)
	r.Put("/csv", whole)
	r.Post("/json", func(w http.ResponseWriter, r *http.Request) {
		var in struct {
			Note    string
			Content []byte
			Parts   map[string][]byte
		}
		err := json.NewDecoder(r.Body).Decode(&in)
		fmt.Fprint(w, "got ", in.Note, " ", summary(in.Content), " ", summary(in.Parts["a"]), " ", err)
	})
	r.Get("/blob", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", r.URL.Query().Get("type"))
		w.Header().Set("Content-Disposition", `attachment; filename="../Größe 1.pdf"`)
		_, _ = w.Write(noise(testkit.Must(strconv.Atoi(r.URL.Query().Get("size")))))
		_, _ = io.WriteString(w, r.Header.Get("X-Api-Key"))
	})
}

// cabinet returns the endpoint for those routes. By default it calls them in process.
func cabinet(t *testing.T, opts mcpmount.Options, mount openapi.Options) *mcpmount.Handler {
	t.Helper()
	srv, routes := testkit.NewServer(nil), chi.NewRouter()
	cabinetRoutes(routes)
	mount.Logger = slog.New(slog.DiscardHandler)
	if mount.BaseURL == "" {
		mount.Handler = routes
	}
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(cabinetDocument))), &mount))
	h := mcpmount.NewHandler(srv, &opts)
	t.Cleanup(func() { _ = h.Shutdown(t.Context()) })
	return h
}

// inProcessAndRemote runs test with a client of each kind of cabinet.
func inProcessAndRemote(t *testing.T, mount openapi.Options, test func(t *testing.T, session *mcp.ClientSession)) {
	remote := chi.NewRouter()
	cabinetRoutes(remote)
	for name, baseURL := range map[string]string{"in process": "", "remote": testkit.Serve(t, remote)} {
		t.Run(name, func(t *testing.T) {
			mount.BaseURL = baseURL
			r := chi.NewRouter()
			r.Handle("/mcp", cabinet(t, mcpmount.Options{}, mount))
			test(t, testkit.Connect(t, testkit.Serve(t, r)+"/mcp", testkit.Modern, nil, nil))
		})
	}
}

type uploadLink struct{ URL, Handle string }

func newLink(t *testing.T, session *mcp.ClientSession, arguments string) (link uploadLink) {
	t.Helper()
	text := testkit.Text(testkit.Call(t, session, "upload_link", arguments))
	if err := json.Unmarshal([]byte(text), &link); err != nil {
		t.Fatalf("upload_link: %s", text)
	}
	return link
}

// fetch makes a request without any credentials.
func fetch(t *testing.T, method, url, contentType string, body io.Reader) (*http.Response, []byte) {
	t.Helper()
	req := testkit.Must(http.NewRequest(method, url, body))
	req.Header.Set("Content-Type", contentType)
	resp := testkit.Must(http.DefaultClient.Do(req))
	defer resp.Body.Close()
	return resp, testkit.Must(io.ReadAll(resp.Body))
}

func statusOf(t *testing.T, method, url string, body []byte) int {
	t.Helper()
	resp, _ := fetch(t, method, url, "", bytes.NewReader(body)) //nolint:bodyclose // fetch does
	return resp.StatusCode
}

// uploaded returns the handle of data, in quotes.
func uploaded(t *testing.T, session *mcp.ClientSession, data []byte) string {
	t.Helper()
	link := newLink(t, session, "{}")
	testkit.Equal(t, "the upload's status", statusOf(t, http.MethodPut, link.URL, data), http.StatusCreated)
	return strconv.Quote(link.Handle)
}

// postForm sends data as a browser does, once for each name.
func postForm(t *testing.T, url string, data []byte, names ...string) string {
	t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for _, name := range names {
		testkit.Must(testkit.Must(form.CreateFormFile("file", name)).Write(data))
	}
	_ = form.Close()
	_, answer := fetch(t, http.MethodPost, url, form.FormDataContentType(), &body) //nolint:bodyclose // fetch does
	return string(answer)
}

func TestUploadsAndTextAreFileArguments(t *testing.T) {
	inProcessAndRemote(t, openapi.Options{}, func(t *testing.T, session *mcp.ClientSession) {
		pdf := append([]byte("%PDF-"), noise(5<<20)...) // more than a message may have
		large, small, empty := uploaded(t, session, pdf), uploaded(t, session, []byte("a,b")), uploaded(t, session, nil)
		named := newLink(t, session, "{}")
		testkit.Contains(t, postForm(t, named.URL, []byte("<p>"), `C:\Users\me\Größe.html`), "Received Größe.html of 3 bytes")

		for _, tt := range []struct{ tool, body, want string }{
			{"form", `{"scans":[` + large + `,"` + named.Handle + `"],"note":` + small + `,"seal":` + small + `}`,
				`[scans scans.pdf application/pdf ` + summary(pdf) + `][scans Größe.html text/html; charset=utf-8 "<p>"][note   ` + summary([]byte(small[1:len(small)-1])) + `][seal   "YSxi"]`},
			{"form", `{"scans":[{"data":` + small + `,"filename":"x.json"},{"text":"é"},"aGk=",{"text":"","filename":"e","contentType":"a/b"}]}`,
				`[scans x.json application/json "a,b"][scans scans.txt text/plain; charset=utf-8 "é"][scans scans.txt text/plain; charset=utf-8 "hi"][scans e a/b ""]`},
			{"form", `{"scans":[{"filename":"x"}]}`, `must have either "text" or "data"`},
			{"form", `{"scans":[{"text":"a","data":"aGk="}]}`, `must have either "text" or "data"`},
			{"raw", large, "got " + summary(pdf) + " true"},
			{"raw", empty, `got "" true`},
			{"raw", `{"text":"plain\n"}`, `got "plain\n" true`},
			{"csv", small, `got "a,b" true`},
			{"json", `{"content":` + large + `,"note":` + small + `,"parts":{"a":` + small + `}}`, "got " + small[1:len(small)-1] + " " + summary(pdf) + ` "a,b" <nil>`},
			{"json", `{"content":{"text":"é"},"parts":{"a":"{\"text\":\"b\"}"}}`, `got  "é" "b" <nil>`},
			{"json", `{"content":"aGk="}`, `got  "hi" "" <nil>`},
			{"json", `{"logo":{"text":"a"}}`, "must be a string"},
			{"json", `{"content":"` + newLink(t, session, "{}").Handle + `"}`, "has not arrived"},
		} {
			testkit.Contains(t, testkit.Text(testkit.Call(t, session, tt.tool, `{"body":`+tt.body+`}`)), tt.want)
		}
	})
}

func TestAnyUploadArrivesWhole(t *testing.T) {
	session := testkit.Connect(t, testkit.Serve(t, cabinet(t, mcpmount.Options{}, openapi.Options{})), testkit.Legacy, nil, nil)
	r := rand.New(rand.NewPCG(1, 6))
	for range 20 {
		a, b := noise(r.IntN(3)*48<<10+r.IntN(4)), noise(r.IntN(100_000))
		got := testkit.Text(testkit.Call(t, session, "json", `{"body":{"parts":{"a":`+uploaded(t, session, a)+`},"content":`+uploaded(t, session, b)+`}}`))
		testkit.Equal(t, "what arrived", got, "got  "+summary(b)+" "+summary(a)+" <nil>")
	}
}

var linkInText = regexp.MustCompile(`https?://\S+\?mcp-file=[\w-]+`)

func TestLargeBinariesBecomeLinks(t *testing.T) {
	inProcessAndRemote(t, openapi.Options{}, func(t *testing.T, session *mcp.ClientSession) {
		for _, tt := range []struct {
			size                 int
			mediaType, servedAs  string
			isInline, isDownload bool
		}{
			{100, "application/pdf", "", true, false},
			{4_000, "application/pdf", "", true, false},
			{4_001, "application/pdf", "application/pdf", false, true},
			{100_000, "application/pdf", "application/pdf", false, true},
			{100_000, "audio/ogg", "audio/ogg", true, true},
			{100_000, "application/wasm", "application/octet-stream", false, true},
			{17 << 20, "text/html", "application/octet-stream", false, true},
		} {
			result := testkit.Call(t, session, "blob", fmt.Sprintf(`{"size":%d,"type":%q}`, tt.size, tt.mediaType))
			text := testkit.Text(result)
			testkit.Contains(t, text, fmt.Sprintf(`a file called "Größe 1.pdf": %d bytes of %s.`, tt.size, tt.mediaType))
			_, isText := result.Content[0].(*mcp.TextContent)
			url := linkInText.FindString(text)
			if isText == tt.isInline || (url != "") != tt.isDownload || result.IsError {
				t.Fatalf("%+v gave a %T first, and %s", tt, result.Content[0], text)
			}
			if url == "" {
				continue
			}
			resp, data := fetch(t, http.MethodGet, url, "", nil) //nolint:bodyclose // fetch does
			testkit.Equal(t, "the download", summary(data), summary(noise(tt.size)))
			testkit.Equal(t, "its type", resp.Header.Get("Content-Type"), tt.servedAs)
			testkit.Equal(t, "its name", resp.Header.Get("Content-Disposition"), "attachment; filename*=utf-8''Gr%C3%B6%C3%9Fe%201.pdf")
			testkit.Contains(t, resp.Header.Get("Content-Security-Policy"), "sandbox")
			testkit.Equal(t, "an upload to it", statusOf(t, http.MethodPut, url, nil), http.StatusMethodNotAllowed)
		}
	})
}

func TestDownloadKeepsTheServersCredentials(t *testing.T) {
	const key = "the-key-of-the-server"
	inProcessAndRemote(t, openapi.Options{Header: http.Header{"X-Api-Key": {key}}}, func(t *testing.T, session *mcp.ClientSession) {
		url := linkInText.FindString(testkit.Text(testkit.Call(t, session, "blob", `{"size":100000,"type":"application/zip"}`)))
		_, data := fetch(t, http.MethodGet, url, "", nil) //nolint:bodyclose // fetch does
		testkit.Equal(t, "the end of a file", string(data[100_000:]), "[redacted]")

		text := testkit.Text(testkit.Call(t, session, "blob", fmt.Sprintf(`{"size":%d,"type":"application/zip"}`, 17<<20-5)))
		testkit.Contains(t, text, "holds a credential")
		testkit.Equal(t, "its link", linkInText.FindString(text), "")
	})
}

func TestBytesStayWhereThereAreNoLinks(t *testing.T) {
	for query, opts := range map[string]mcpmount.Options{"?results=whole": {}, "": {Files: mcpmount.FileOptions{Disable: true}}, "?": {Files: mcpmount.FileOptions{MaxBytes: 99_999}}} {
		session := testkit.Connect(t, testkit.Serve(t, cabinet(t, opts, openapi.Options{}))+query, testkit.Modern, nil, nil)
		result := testkit.Call(t, session, "blob", `{"size":100000,"type":"application/pdf"}`)
		if file, ok := result.Content[0].(*mcp.EmbeddedResource); !ok || !bytes.Equal(file.Resource.Blob, noise(100_000)) {
			t.Errorf("%q gave %s", query, testkit.Text(result))
		}
	}
}

func TestUploadLinkDoesOneThingWithinLimits(t *testing.T) {
	dir := t.TempDir()
	url := testkit.Serve(t, cabinet(t, mcpmount.Options{Files: mcpmount.FileOptions{Dir: dir, MaxBytes: 100_000, MaxTotalBytes: 800_000}}, openapi.Options{}))
	alice := testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"Authorization": "Bearer alice"})
	bob := testkit.Connect(t, url, testkit.Modern, nil, testkit.Headers{"Authorization": "Bearer bob"})
	link := newLink(t, alice, `{"filename":"../a.bin"}`)

	testkit.Equal(t, "a known length past the limit", statusOf(t, http.MethodPut, link.URL, noise(200_000)), http.StatusRequestEntityTooLarge)
	_, answer := fetch(t, http.MethodPut, link.URL, "", io.MultiReader(bytes.NewReader(noise(100_001)))) //nolint:bodyclose // fetch does
	testkit.Contains(t, string(answer), "Nothing was stored: the file is too large: the limit is 100000 bytes")
	testkit.Contains(t, postForm(t, link.URL, nil), "the form has no file")
	testkit.Contains(t, postForm(t, link.URL, nil, "a", "b"), "a link takes one file")
	testkit.Contains(t, postForm(t, link.URL, noise(100_000), "b"), "Received a.bin of 100000 bytes")
	testkit.Equal(t, "a second upload", statusOf(t, http.MethodPut, link.URL, nil), http.StatusConflict)
	testkit.Equal(t, "reading it back", statusOf(t, http.MethodGet, link.URL, nil), http.StatusConflict)
	testkit.Equal(t, "a wrong link", statusOf(t, http.MethodPut, link.URL+"A", nil), http.StatusNotFound)
	testkit.Equal(t, "the handle as a link", statusOf(t, http.MethodGet, url+"?mcp-file="+strings.TrimPrefix(link.Handle, "upload:"), nil), http.StatusNotFound)

	use := `{"body":"` + link.Handle + `"}`
	testkit.Contains(t, testkit.Text(testkit.Call(t, bob, "raw", use)), "is not this caller's")
	testkit.Contains(t, testkit.Text(testkit.Call(t, alice, "raw", use)), summary(noise(100_000)))
	testkit.Equal(t, "past alice's share", statusOf(t, http.MethodPut, newLink(t, alice, "{}").URL, noise(100_000)), http.StatusInsufficientStorage)
	uploaded(t, bob, noise(100_000))
	testkit.Equal(t, "three links and two files", len(testkit.Must(os.ReadDir(dir))), 5)
}

func TestUploadToolIsListedWhereItIsOfUse(t *testing.T) {
	size := func(url string) (withTool bool, bytes int) {
		for _, tool := range testkit.Must(testkit.Connect(t, url, testkit.Modern, nil, nil).ListTools(t.Context(), nil)).Tools {
			if tool.Name == "upload_link" {
				return true, len(testkit.Must(json.Marshal(tool)))
			}
		}
		return false, 0
	}
	url := testkit.Serve(t, cabinet(t, mcpmount.Options{}, openapi.Options{}))
	noFiles := testkit.Serve(t, cabinet(t, mcpmount.Options{}, openapi.Options{Include: []openapi.Rule{{Method: "GET"}}}))
	for url, want := range map[string]bool{url: true, url + "?tools=search": true, url + "?readonly=true": false, noFiles: false} {
		listed, bytes := size(url)
		if listed != want || bytes > 330 {
			t.Errorf("%s: listed %v, in %d bytes", url, listed, bytes)
		}
	}
}

func TestConfirmationNamesTheUpload(t *testing.T) {
	var asked string
	url := testkit.Serve(t, cabinet(t, mcpmount.Options{}, openapi.Options{Confirm: []openapi.Rule{{Method: "PUT"}}}))
	session := testkit.Connect(t, url, testkit.Modern, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		asked = req.Params.Message
		return &mcp.ElicitResult{Action: "accept"}, nil
	}}, nil)
	link := newLink(t, session, "{}")
	postForm(t, link.URL, []byte("yours"), "letter.txt")
	testkit.Contains(t, testkit.Text(testkit.Call(t, session, "raw", `{"body":"`+link.Handle+`"}`)), `got "yours"`)
	testkit.Contains(t, asked, link.Handle+` is the uploaded file "letter.txt", of 5 bytes.`)
}

func TestUploadIsMergedIntoARecord(t *testing.T) {
	const record = `{content: {application/json: {schema: {type: object, properties: {name: {type: string}, photo: {type: string, format: byte}}}}}}`
	doc := `{openapi: 3.0.3, paths: {/me: {get: {responses: {"200": ` + record + `}}, put: {operationId: put, requestBody: ` + record + `}}}}`
	srv, r := testkit.NewServer(nil), chi.NewRouter()
	r.Get("/me", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"name":"Zoë","photo":""}`) })
	r.Put("/me", func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte("---\n"+doc))), &openapi.Options{Handler: r, PartialUpdates: []openapi.Rule{{Method: "PUT"}}}))
	h := mcpmount.NewHandler(srv, nil)
	defer func() { _ = h.Shutdown(t.Context()) }()
	session := testkit.Connect(t, testkit.Serve(t, h), testkit.Modern, nil, nil)
	got := testkit.Text(testkit.Call(t, session, "put", `{"body":{"photo":`+uploaded(t, session, []byte("a,b"))+`}}`))
	testkit.Equal(t, "what was written", got, `{"name":"Zoë","photo":"YSxi"}`)
}
