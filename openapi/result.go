package openapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/fit/results"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// driftKey holds, in structured content, what does not fit the output schema.
const driftKey = `{"` + results.DriftMember + `":`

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
	case (resp.Status >= http.StatusBadRequest || resp.Failed) && p.isPage():
		return text + "\n\n" + pageExcerpt(p.text())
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

// resultAsIs makes a result of what resp holds. inv may be nil.
func (t *tool) resultAsIs(inv *inflight.Invocation, resp *send.Response, modern bool) *mcp.CallToolResult {
	forCode := inv != nil && inv.Role == inflight.Invoked
	if forCode {
		inv.Report(inflight.Response{Status: resp.Status, Incomplete: resp.Cut != ""})
	}
	r := &textResult{}
	r.Content = append(r.blocks[:0], &r.text)
	r.IsError = resp.Status >= http.StatusBadRequest || resp.Failed
	var p payload
	if d := resp.Download; d != nil {
		r.text = *files.Caption(d.File.Label, d.File.Size)
		r.Content = append(r.Content, d.Links.Linked(d.URL, d.File, inv.Version)...)
		r.Content = append(r.Content, &mcp.TextContent{Text: remarks(resp)})
	} else if r.IsError || resp.Cut != "" || len(resp.Body) == 0 {
		r.text.Text = asText(resp)
	} else {
		p = readPayload(resp)
		if p.replaced {
			resp.Remarks = append(resp.Remarks, replacedRemark)
		}
		if p.isText {
			r.text.Text = p.text()
		} else {
			if found := oas.Essence(http.DetectContentType(p.data)); slices.Contains(imageTypes, found) {
				p.mediaType = found
			}
			label := filelink.Label{Name: resp.Label().Name, Type: p.mediaType}
			r.text = *files.Caption(label, int64(len(p.data)))
			r.Content = []mcp.Content{t.binary(p, label.Name), &r.text}
		}
		extra := remarks(resp)
		if extra != "" {
			r.Content = append(r.Content, &mcp.TextContent{Text: extra})
		}
		// Some clients show only structured content if there is any, and would
		// take a page of a list for all of it. Older ones allow only an object.
		standsAlone := p.isJSON && p.data[0] == '{' && (!resp.Misleading || t.output != nil)
		if standsAlone || (p.isJSON && ((modern && extra == "") || forCode)) {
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

// binary returns the block for a file. name may be "".
func (t *tool) binary(p payload, name string) mcp.Content {
	var meta mcp.Meta
	if name != "" {
		meta = mcp.Meta{files.MetaName: name}
	}
	if slices.Contains(imageTypes, p.mediaType) {
		return &mcp.ImageContent{MIMEType: p.mediaType, Data: p.data, Meta: meta}
	}
	if strings.HasPrefix(p.mediaType, "audio/") {
		return &mcp.AudioContent{MIMEType: p.mediaType, Data: p.data, Meta: meta}
	}
	return &mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: uriScheme + t.listed.Name, MIMEType: p.mediaType, Blob: p.data}, Meta: meta}
}
