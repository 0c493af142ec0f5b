package results

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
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
		unknown := &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", name)}
		h.audit(ctx, wire.CallTool, unknown, name)
		return
	}
}

// auditRecall tells the audit log of a question to a kept result, with a line for
// each tool that the result came from. refusal is nil if the caller was given it.
func (h *helperCall) auditRecall(ctx context.Context, tools []string, refusal error) {
	switch {
	case tools == nil: // no result was found
		tools = []string{wire.QueryTool}
	case refusal != nil:
		refusal = &call.HTTPError{Status: http.StatusForbidden, Message: refusal.Error()}
	}
	h.audit(ctx, wire.QueryTool, refusal, tools...)
}

// audit writes a line for each tool, for a request that no middleware has seen.
func (h *helperCall) audit(ctx context.Context, method string, refusal error, tools ...string) {
	auditors := pipeline.NewRefusals(h.pipeline.Chain())
	for _, name := range tools {
		req := &mcp.CallToolRequest{Session: h.inv.Session, Params: &mcp.CallToolParamsRaw{Name: name}, Extra: h.inv.Message.GetExtra(), ID: h.inv.Message.GetID()}
		_ = auditors.Report(ctx, method, req, refusal) // it returns what it was given
	}
}
