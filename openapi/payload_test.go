package openapi_test

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func packed[W io.WriteCloser](text string, newWriter func(io.Writer) W) string {
	var buf bytes.Buffer
	w := newWriter(&buf)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return buf.String()
}

func rawDeflate(w io.Writer) *flate.Writer {
	packer, _ := flate.NewWriter(w, flate.BestSpeed)
	return packer
}

func TestABodyIsTakenForWhatItIs(t *testing.T) {
	const (
		object     = `{"a":1}`
		structured = `"structuredContent":{"a":1}`
		png        = "\x89PNG\r\n\x1a\n\x00"
		brotli     = "\x0b\x03\x80" + object + "\x03"
	)
	for name, c := range map[string]struct{ body, contentType, encoding, want, lacks string }{
		"JSON with a bad byte":          {"{\"a\":\"caf\xe9\"}", "application/json", "", "\"structuredContent\":{\"a\":\"caf\uFFFD\"}", "blob"},
		"the bad byte is named":         {"a,caf\xe9", "text/csv", "", "not UTF-8", "blob"},
		"a bad byte after a BOM":        {"\uFEFFa,caf\xe9", "text/csv; charset=UTF-8", "", "a,caf\uFFFD", "blob"},
		"CSV that starts like a BMP":    {"BMI,caf\xe9", "text/csv", "", "BMI,caf", "blob"},
		"UTF-16 by its BOM":             {"\xff\xfeh\x00i\x00", "text/csv", "", `"text":"hi"`, "not UTF-8"},
		"JSON as bytes":                 {object, "application/octet-stream", "", structured, "blob"},
		"JSON as bytes, with a bad one": {"{\"a\":\"\xe9\"}", "binary/octet-stream", "", `"structuredContent":{"a"`, "blob"},
		"JSON as HTML":                  {object, "text/html; charset=UTF-8", "", structured, "blob"},
		"broken gzip":                   {packed("", gzip.NewWriter)[:10] + "\xff\xff", "application/json", "gzip", "compression is broken", "connection"},
		"PNG as image/jpg":              {png, "image/jpg", "", "bytes of image/png", "jpg"},
		"text as bytes":                 {"a log line", "application/octet-stream", "", `"text":"a log line"`, "blob"},
		"bytes stay whole":              {"\xe9\xe8", "application/octet-stream", "", `"blob":"6eg="`, "\uFFFD"},
		"deflate":                       {packed(object, zlib.NewWriter), "application/json", "deflate", structured, "HTTP"},
		"bare deflate":                  {packed(object, rawDeflate), "application/json", "Deflate", structured, "HTTP"},
		"two compressions":              {packed(packed(object, zlib.NewWriter), gzip.NewWriter), "application/json", "deflate, x-gzip", structured, "HTTP"},
		"a charset as the encoding":     {object, "application/json", "UTF-8", structured, "HTTP"},
		"broken deflate":                {"\xff\xff", "application/json", "deflate", "compression is broken", "blob"},
		"brotli":                        {brotli, "application/json", "br", `Content-Encoding br, which was not asked for and cannot be read."}],"isError":true`, `\"a\"`},
		"an image under another type":   {png, "image/jpeg", "", `"type":"image","mimeType":"image/png"`, "jpeg"},
		"an image as bytes":             {"GIF89a\x00", "application/octet-stream", "", `"type":"image","mimeType":"image/gif"`, "blob"},
		"WebP":                          {"RIFF\x00\x00\x00\x00WEBPVP8 ", "image/x-webp", "", `"type":"image","mimeType":"image/webp"`, "blob"},
		"JPEG":                          {"\xff\xd8\xff\xe0", "image/jpg", "", `"type":"image","mimeType":"image/jpeg"`, "blob"},
		"TIFF":                          {"II*\x00\x08", "image/tiff", "", `"mimeType":"image/tiff","blob"`, `"type":"image"`},
		"an icon":                       {"\x00\x00\x01\x00\x01", "", "", `"mimeType":"image/x-icon","blob"`, `"type":"image"`},
		"SVG":                           {"<svg/>", "image/svg+xml", "", `"type":"text"`, `"type":"image"`},
		"no image":                      {"\x00\x01\x02", "image/png", "", `"mimeType":"application/octet-stream"`, "image"},
		"text in place of an image":     {"no such avatar", "image/png", "", `"text":"no such avatar"`, "image"},
	} {
		t.Run(name, func(t *testing.T) {
			headers := []string{"Content-Type: " + c.contentType}
			if c.encoding != "" {
				headers = append(headers, "Content-Encoding: "+c.encoding)
			}
			targets(t, replying(200, c.body, headers...), func(t *testing.T, opts openapi.Options) {
				_, _, body := mount(t, shop, opts).post(t, "get_admin", `{}`, nil)
				wantText(t, string(body), c.want)
				wantNoText(t, string(body), c.lacks)
			})
		})
	}
}

func TestAWriteWithAnUnreadableBodyIsStillDone(t *testing.T) {
	api := replying(201, "\x28\xb5\x2f\xfd", "Content-Encoding: zstd")
	wantResult(t, direct(t, load(t, shop), openapi.Options{Handler: api})("addPet", `{}`), false, "HTTP 201", "zstd")
}

func TestDeflateKeepsToTheLimit(t *testing.T) {
	api := replying(200, packed(strings.Repeat("a", 1<<20), zlib.NewWriter), "Content-Encoding: deflate")
	result := direct(t, load(t, shop), openapi.Options{Handler: api, MaxResponseBytes: 1 << 16})("get_admin", `{}`)
	wantResult(t, result, false, "longer than 65536 bytes")
}

func TestAnErrorPageIsCutToAFewLines(t *testing.T) {
	page := `<!DOCTYPE html><html><head><title>502 Bad Gateway</title><style>` + strings.Repeat("p{color:red}", 5000) + `</style>
		<script>if (a<b) track()</script></head><body><!-- a comment --><h1>502 Bad Gateway</h1>
		<p>The <b>origin</b>
		is down &amp; out</p>`
	for i := range 500 {
		page += "<li>" + strings.Repeat("é", i) + "</li>"
	}
	call := func(status int, contentType string) string {
		api := replying(status, page, "Content-Type: "+contentType)
		return testkit.Text(direct(t, load(t, shop), openapi.Options{Handler: api})("get_admin", `{}`))
	}
	for _, contentType := range []string{"text/html; charset=utf-8", "application/json"} {
		text := call(http.StatusBadGateway, contentType)
		wantText(t, text, "\n\n502 Bad Gateway\nThe origin is down & out\n", "an HTML page of")
		wantNoText(t, text, "<", "color", "track", "comment")
		same(t, "lines", strings.Count(text, "\n"), 10)
	}
	wantText(t, call(http.StatusOK, "text/html"), "<!DOCTYPE html>")
}

func TestAnErrorThatIsOnlyCalledHTMLStaysWhole(t *testing.T) {
	for _, body := range []string{`{"error":"<p> is not allowed"}`, "expected <number>\n" + strings.Repeat("a field is missing; ", 20)} {
		api := replying(http.StatusBadRequest, body, "Content-Type: text/html; charset=UTF-8")
		wantResult(t, direct(t, load(t, shop), openapi.Options{Handler: api})("get_admin", `{}`), true, body)
	}
}

func TestDeclaredHeadersAreShown(t *testing.T) {
	shown := []string{"X-Next-Cursor", "X-Next-Page-Token", "X-Ms-Continuationtoken", "X-Ratelimit-Remaining", "Etag", "Link"}
	kept := []string{"Set-Cookie", "Authorization", "X-Refresh-Token", "X-Csrf", "X-Session-Id", "X-Next-Token-Secret", "Access-Control-Allow-Origin"}
	declared := []string{`"x-pin":{"schema":{"format":"password"}}`, `"X-Shop":{}`, `"x-internal":{"x-mcp":false}`}
	sent := []string{"X-Pin: hidden", "X-Shop: hidden", "X-Internal: hidden", "X-Undeclared: hidden", "X-Reason: quota"}
	for _, name := range shown {
		declared = append(declared, `"`+strings.ToLower(name)+`":{"$ref":"#/x-header"}`)
		sent = append(sent, name+": v")
	}
	for _, name := range kept {
		declared = append(declared, `"`+name+`":{}`)
		sent = append(sent, name+": hidden")
	}
	spec := paths(`"/x":{"get":{"responses":{"200":{"headers":{`+strings.Join(declared, ",")+`}},"429":{"headers":{"X-Reason":{}}}}}}`,
		`"x-header":{"schema":{"type":"string"}}`, `"components":{"securitySchemes":{"key":{"type":"apiKey","in":"header","name":"x-shop"}}}`)
	targets(t, replying(200, `[1]`, sent...), func(t *testing.T, opts openapi.Options) {
		text := testkit.Text(direct(t, load(t, spec), opts)("get_x", `{}`))
		for _, name := range shown {
			same(t, name, strings.Count(text, "\n"+name+": v"), 1)
		}
		wantText(t, text, "X-Reason: quota")
		wantNoText(t, text, "hidden")
	})
}
