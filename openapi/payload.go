package openapi

import (
	"bytes"
	"mime"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// A payload is a response's body by what it turns out to be.
type payload struct {
	mediaType string
	data      []byte
	isText    bool // data is UTF-8
	isJSON    bool // and checked JSON, too
	replaced  bool // the body had bytes that are not UTF-8
}

const replacedRemark = "The response has bytes that are not UTF-8. Each is shown as \uFFFD."

// imageTypes are those that models' APIs take. They refuse a conversation with any
// other image in it, or with one under a wrong type, from then on.
var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

func readPayload(resp *send.Response) payload {
	p := payload{mediaType: oas.Essence(resp.ContentType), data: resp.Body}
	charset := charsetOf(resp.ContentType)
	// An image type that models take is believed only if the bytes bear it out.
	unlabelled := p.mediaType == "" || strings.HasSuffix(p.mediaType, "octet-stream") || slices.Contains(imageTypes, p.mediaType)
	// A Go route that sets no Content-Type has its JSON called text/plain, and PHP's is text/html.
	mayBeJSON := unlabelled || p.mediaType == "text/plain" || p.mediaType == "text/html" || oas.IsJSON(p.mediaType)
	if mayBeJSON && charset == unicode.UTF8 {
		if known := resp.KnownJSON(); known != nil {
			return payload{mediaType: p.mediaType, data: known, isText: true, isJSON: true}
		}
		if p.readJSON() {
			return p
		}
	}
	labelledText := !unlabelled && namesText(resp.ContentType)
	if unlabelled {
		p.mediaType = oas.Essence(http.DetectContentType(p.data))
	}
	if !labelledText && !oas.IsText(p.mediaType) && resp.Status < http.StatusBadRequest {
		return p
	}
	p.readText(charset)
	if mayBeJSON {
		p.readJSON()
	}
	// Nobody called it text, so it is a file, and must keep its bytes.
	if p.replaced && !labelledText && !p.isJSON && resp.Cut == "" {
		return payload{mediaType: p.mediaType, data: resp.Body}
	}
	return p
}

// namesText reports whether a Content-Type is that of text. A charset says so for
// a vendor's type, but some servers give one to PDFs and pictures too.
func namesText(contentType string) bool {
	essence := oas.Essence(contentType)
	hasCharset := strings.Contains(strings.ToLower(contentType), "charset=")
	return oas.IsText(essence) || (hasCharset && strings.HasPrefix(essence, "application/") && essence != "application/pdf")
}

// charsetOf returns the charset that a Content-Type names, or else UTF-8.
func charsetOf(contentType string) encoding.Encoding {
	if !strings.Contains(contentType, ";") || strings.HasSuffix(contentType, "=utf-8") {
		return unicode.UTF8
	}
	_, params, _ := mime.ParseMediaType(contentType)
	charset, err := htmlindex.Get(params["charset"])
	if err != nil {
		return unicode.UTF8
	}
	return charset
}

// readJSON marks p as JSON if it is. A bare scalar counts only under a JSON type.
func (p *payload) readJSON() bool {
	checked, err := rawjson.Check(bytes.TrimPrefix(p.data, []byte("\uFEFF")))
	if err != nil || (checked[0] != '{' && checked[0] != '[' && !oas.IsJSON(p.mediaType)) {
		return false
	}
	p.data = checked
	p.isText = true
	p.isJSON = true
	return true
}

// readText decodes p. The decoder replaces what is no character, and never fails.
func (p *payload) readText(charset encoding.Encoding) {
	p.isText = true
	if charset == unicode.UTF8 && rawjson.ValidUTF8(p.data) {
		return
	}
	decoder := transform.Chain(unicode.BOMOverride(charset.NewDecoder()), runes.ReplaceIllFormed())
	p.data, _, _ = transform.Bytes(decoder, p.data)
	p.replaced = bytes.ContainsRune(p.data, utf8.RuneError)
}

// text returns the data without copying it.
func (p *payload) text() string {
	return unsafe.String(unsafe.SliceData(p.data), len(p.data)) //nolint:gosec // nothing writes to a response once it has ended
}
