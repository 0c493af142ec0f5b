package send

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A Response is what a model may learn of the answer.
type Response struct {
	Status       int
	ContentType  string
	CacheControl string
	ETag         string
	Body         []byte
	Shown        []Field
	Challenge    []string // the WWW-Authenticate of an in-process route

	// Cut says why Body is only the start of the Size bytes that came.
	Cut  string
	Size int

	// Broken tells that the cut is no limit's on size, so that another request may get it all.
	Broken bool

	// Path is the escaped path that was asked for.
	Path string

	// Remarks say what the status and the body do not.
	Remarks []string

	// Misleading tells that the body would be misread without the Remarks.
	Misleading bool

	// Failed tells that a write was not done, or may not have been, whatever the status.
	Failed bool

	// Download stands for Body if that is a file which is too long for memory.
	Download *Download

	whole    *Response // as it was before anything was hidden; nil if nothing was
	replaced []string  // the pairs of texts by which credentials were hidden

	checked, checkedBody []byte // see NoteJSON

	disposition string // its Content-Disposition
	location    string
	encodings   []string // its Content-Encoding
	length      int      // by Content-Length, or -1
}

// NoteJSON records that Body has been found to be this JSON, which spares the next reader a pass.
func (r *Response) NoteJSON(checked []byte) {
	r.checked = checked
	r.checkedBody = r.Body
}

// KnownJSON returns what NoteJSON was given, or nil if Body has been replaced since.
func (r *Response) KnownJSON() []byte {
	if !rawjson.Same(r.Body, r.checkedBody) {
		return nil
	}
	return r.checked
}

var shownForHead = []string{"Content-Type", "Content-Length", "Last-Modified", "Etag"}

// readHead takes what is needed of a response's status and headers.
func (c *collector) readHead(status int, h http.Header) {
	r := &c.response
	r.Status = status
	r.length = -1
	anyShown := false
	for name, values := range h { // a response has fewer headers than we look for
		if len(values) > 0 {
			c.readHeader(name, values)
			anyShown = anyShown || slices.Contains(c.config.Show, name)
		}
	}
	if anyShown {
		r.show(h, c.config.Show)
	}
	r.show(h, c.show)
	if c.method == http.MethodHead {
		r.show(h, shownForHead)
	}
}

func (c *collector) readHeader(name string, values []string) {
	r := &c.response
	switch name {
	case "Content-Type":
		r.ContentType = values[0]
	case "Cache-Control":
		r.CacheControl = values[0]
	case "Etag", "ETag": // routes set it so, too
		r.ETag = values[0]
	case "Location":
		r.location = values[0]
	case "Content-Disposition":
		r.disposition = values[0]
	case "Content-Encoding":
		r.encodings = slices.Clone(values)
	case "Content-Length":
		hasBody := c.method != http.MethodHead && r.Status != http.StatusNoContent && r.Status != http.StatusNotModified
		if length, err := strconv.Atoi(values[0]); err == nil && hasBody {
			r.length = length
		}
	}
}

// show adds the headers of these names that are not shown yet.
func (r *Response) show(h http.Header, names []string) {
	for _, name := range names {
		if slices.ContainsFunc(r.Shown, func(f Field) bool { return f.Name == name }) {
			continue
		}
		for _, value := range h[name] {
			r.Shown = append(r.Shown, Field{Name: name, Value: value})
		}
	}
}

// breakOff notes that the API did not finish its response, so that the status proves nothing.
func (r *Response) breakOff(method, why string) {
	r.Broken = r.Broken || r.Cut == ""
	r.Cut = why
	if !Safe(method) && r.Status < http.StatusBadRequest && !r.Failed {
		r.Failed = true
		r.Remarks = append(r.Remarks, "The request may have been carried out in whole, in part or not at all. Check before you repeat it.")
	}
}

// readTrailer notes an error that an API reports after its body, when it is too late for a status.
func (r *Response) readTrailer(method, name string, values []string) {
	if len(values) == 0 || values[0] == "" {
		return
	}
	value := values[0]
	lower := strings.ToLower(name)
	code, err := strconv.Atoi(value)
	failed := strings.Contains(lower, "error") && !slices.Contains([]string{"0", "false", "none", "null"}, strings.ToLower(value))
	switch {
	case strings.HasSuffix(lower, "grpc-status"):
		failed = value != "0"
	case strings.Contains(lower, "status") || strings.Contains(lower, "result"):
		failed = (err == nil && code >= http.StatusBadRequest) || containsAny(strings.ToLower(value), "error", "fail", "abort")
	}
	if failed {
		r.breakOff(method, "it ended with the trailer "+name+": "+strconv.Quote(value[:min(len(value), 500)]))
	}
}

func containsAny(text string, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

// explainStatus adds what a status leaves open about a write.
func (r *Response) explainStatus(method string) {
	switch r.Status {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout: // often a gateway's or a timeout's, and not the route's
		if !Safe(method) {
			r.Remarks = append(r.Remarks, mayBeDone)
		}
	default:
		r.explainRedirect(method)
	}
}
