package openapi

import (
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// result makes a tool's result of a response. The app's own code gets a success
// unredacted, and inv is told what to hide if that code passes it on. inv may be nil.
func (t *tool) result(inv *inflight.Invocation, resp *send.Response, modern bool) *mcp.CallToolResult {
	shown := t.resultAsIs(inv, resp, modern)
	if !inv.ForApp() || shown.IsError || resp.Cut != "" {
		return shown
	}
	unredacted, pairs := resp.Unredacted()
	if unredacted == nil {
		return shown
	}
	whole := t.resultAsIs(inv, unredacted, modern)
	for i := range min(len(whole.Content), len(shown.Content)) {
		wholeText, _ := whole.Content[i].(*mcp.TextContent)
		shownText, _ := shown.Content[i].(*mcp.TextContent)
		if wholeText != nil && shownText != nil && wholeText.Text != shownText.Text {
			pairs = append(pairs, wholeText.Text, shownText.Text)
		}
	}
	// A handler that puts the result into an object of its own has it encoded anew.
	if p := readPayload(unredacted); p.isJSON {
		pairs = append(pairs, t.secrets.redactor().Replacements(p.data, t.secrets.op.ResponseSchema(resp.Status))...)
	}
	var redactions []inflight.Redaction
	for pair := range slices.Chunk(pairs, 2) {
		redactions = append(redactions, inflight.Redaction{Whole: pair[0], Shown: pair[1]})
	}
	inv.NoteRedactions(redactions...)
	return whole
}
