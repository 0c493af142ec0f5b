package results

import (
	"context"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// auditHidden tells the audit log of the first tool in r that exists and that the
// caller may not see. A helper refuses that before any call has reached the middleware.
func (h *helperCall) auditHidden(ctx context.Context, r *request) {
	names := []string{r.tool}
	for _, item := range r.each[:min(len(r.each), maxSteps)] {
		names = append(names, string(rawjson.Unquote(rawjson.Member(item, toolMember))))
	}
	for _, name := range names {
		if _, err := h.find(name); err == nil || h.pipeline.Registry().ByName[name] == nil {
			continue
		}
		req := &mcp.CallToolRequest{Session: h.inv.Session, Params: &mcp.CallToolParamsRaw{Name: name}, Extra: h.inv.Message.GetExtra(), ID: h.inv.Message.GetID()}
		unknown := &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", name)}
		_ = pipeline.NewRefusals(h.pipeline.Chain()).Report(ctx, wire.CallTool, req, unknown) // it returns what it was given
		return
	}
}
