package openapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// driftKey holds, in structured content, what does not fit the output schema.
const driftKey = `{"mcpmount/response":`

// A payload is a response's body by what it turns out to be.
type payload struct {
	mediaType string
	data      []byte
	isText    bool // data is UTF-8
	isJSON    bool // and checked JSON, too
}

func readPayload(resp *send.Response) payload {
	p := payload{mediaType: oas.Essence(resp.ContentType), data: resp.Body}
	// Some servers give every type a charset, so for the binary ones it means nothing.
	kind, _, _ := strings.Cut(p.mediaType, "/")
	parameters := strings.ToLower(resp.ContentType[max(0, strings.IndexByte(resp.ContentType, ';')):])
	textual := strings.Contains(parameters, "charset=") && kind == "application" && !strings.HasSuffix(p.mediaType, "octet-stream") && !strings.HasSuffix(p.mediaType, "pdf")
	if strings.Contains(parameters, "charset=") && !strings.HasSuffix(parameters, "=utf-8") {
		_, params, _ := mime.ParseMediaType(resp.ContentType)
		if charset, err := htmlindex.Get(params["charset"]); err == nil && (textual || oas.IsText(p.mediaType)) {
			p.data, _, _ = transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), p.data)
		}
	}
	// A Go route that sets no Content-Type has its JSON called text/plain.
	declared := oas.IsJSON(p.mediaType)
	vague := p.mediaType == "" || p.mediaType == "text/plain"
	if declared || vague {
		if checked, err := rawjson.Check(bytes.TrimPrefix(p.data, []byte("\uFEFF"))); err == nil && (declared || checked[0] == '{' || checked[0] == '[') {
			return payload{p.mediaType, checked, true, true}
		}
	}
	if p.mediaType == "" {
		p.mediaType = oas.Essence(http.DetectContentType(p.data))
	}
	named := textual || oas.IsText(p.mediaType)
	failed := resp.Status >= http.StatusBadRequest
	switch {
	case named && (resp.Cut != "" || failed):
		p.isText = true
		p.data = bytes.ToValidUTF8(p.data, []byte("\uFFFD"))
	case (named || failed) && utf8.Valid(p.data):
		p.isText = true
	default:
		p.data = resp.Body
	}
	return p
}

// text returns the data without copying it.
func (p payload) text() string {
	return unsafe.String(unsafe.SliceData(p.data), len(p.data)) //nolint:gosec // nothing writes to a response once it has ended
}

func statusLine(status int) string {
	return strings.TrimSpace("HTTP " + strconv.Itoa(status) + " " + http.StatusText(status))
}

// remarks returns what the body does not tell, or "" for an ordinary success.
func remarks(resp *send.Response) string {
	if (resp.Status == http.StatusOK || resp.Status == http.StatusCreated) && len(resp.Body) > 0 && resp.Shown == nil && len(resp.Remarks) == 0 && resp.Cut == "" {
		return ""
	}
	text := statusLine(resp.Status)
	for _, f := range resp.Shown {
		text += "\n" + f.Name + ": " + f.Value
	}
	for _, remark := range resp.Remarks {
		text += "\n" + remark
	}
	if resp.Cut != "" {
		text += fmt.Sprintf("\nThe API answered with this status, but its response was cut off after %d bytes because %s.", resp.Size, resp.Cut)
	}
	return text
}

// asText returns a failed or incomplete response as one text.
func asText(resp *send.Response) string {
	text, head := remarks(resp), *resp
	if resp.Cut != "" {
		head.Body = head.Body[:min(len(head.Body), send.Preview)]
	}
	switch p := readPayload(&head); {
	case len(p.data) == 0:
		return text
	case !p.isText:
		return fmt.Sprintf("%s\n\n(%d bytes of %s)", text, resp.Size, p.mediaType)
	case resp.Cut != "":
		return text + " It began:\n\n" + p.text()
	default:
		return text + "\n\n" + p.text()
	}
}

// A textResult is the usual result, in one allocation.
type textResult struct {
	mcp.CallToolResult
	blocks [2]mcp.Content
	text   mcp.TextContent
}

// result makes a tool's result of a response. inv may be nil.
func (t *tool) result(inv *inflight.Invocation, resp *send.Response, modern bool) *mcp.CallToolResult {
	forCode := inv != nil && inv.Role == inflight.Invoked
	if forCode {
		inv.Report(inflight.Response{Status: resp.Status, Incomplete: resp.Cut != ""})
	}
	r := &textResult{}
	r.Content = append(r.blocks[:0], &r.text)
	r.IsError = resp.Status >= http.StatusBadRequest || resp.Failed
	var p payload
	if r.IsError || resp.Cut != "" || len(resp.Body) == 0 {
		r.text.Text = asText(resp)
	} else {
		p = readPayload(resp)
		if p.isText {
			r.text.Text = p.text()
		} else {
			r.Content[0] = t.binary(p)
		}
		extra := remarks(resp)
		if extra != "" {
			r.Content = append(r.Content, &mcp.TextContent{Text: extra})
		}
		// Some clients show only structured content if there is any, and would
		// take a page of a list for all of it. Older ones allow only an object.
		if p.isJSON && (p.data[0] == '{' || (modern && extra == "") || forCode) {
			r.StructuredContent = json.RawMessage(p.data)
			if inv != nil {
				inv.Trust(p.data)
			}
		}
	}
	if t.output != nil && !r.IsError && !forCode && !t.fitsOutput(p) {
		// Clients fail a call whose structured content is absent or breaks the schema.
		value := p.data
		if !p.isJSON {
			value = rawjson.AppendString(nil, r.text.Text)
		}
		r.StructuredContent = json.RawMessage(append(append([]byte(driftKey), value...), '}'))
	}
	return &r.CallToolResult
}

func (t *tool) fitsOutput(p payload) bool {
	if !p.isJSON || p.data[0] != '{' {
		return false
	}
	_, fault := t.output.Check(p.data, schema.Output)
	return fault == nil
}

func (t *tool) binary(p payload) mcp.Content {
	switch kind, _, _ := strings.Cut(p.mediaType, "/"); kind {
	case "image":
		return &mcp.ImageContent{MIMEType: p.mediaType, Data: p.data}
	case "audio":
		return &mcp.AudioContent{MIMEType: p.mediaType, Data: p.data}
	}
	return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uriScheme + t.listed.Name, MIMEType: p.mediaType, Blob: p.data}}
}
