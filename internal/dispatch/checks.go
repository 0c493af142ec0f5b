package dispatch

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// checkVersion settles which revision the message is in.
func (x *exchange) checkVersion() error {
	declared := rawjson.Unquote(x.msg.Meta.Version)
	if !x.in.Streamable {
		x.Version = string(declared)
	} else {
		var agree bool
		x.Version, agree = soleValue(x.in.HTTP.Header[wire.HeaderVersion])
		switch {
		case !agree:
			return mismatch("the %s header has values that differ", wire.HeaderVersion)
		case !x.msg.IsRequest():
		case len(declared) == 0 && x.Version >= wire.Modern:
			return malformed(jsonrpc.CodeInvalidParams, "_meta lacks %q", mcp.MetaKeyProtocolVersion)
		case len(declared) > 0 && x.Version != string(declared):
			return mismatch("the %s header is %.40q but _meta says %.40q", wire.HeaderVersion, x.Version, declared)
		}
	}
	x.modern = x.Version >= wire.Modern
	if x.Version != "" {
		return x.d.supports(x.Version)
	}
	// An older client that names no version gets the nearest one that the server has.
	for _, x.Version = range x.d.pipeline.Versions {
		if x.Version <= wire.WithBatches {
			break
		}
	}
	if x.Version >= wire.Modern {
		return x.d.supports("")
	}
	return nil
}

func (d *Dispatcher) supports(version string) error {
	if slices.Contains(d.pipeline.Versions, version) {
		return nil
	}
	data, _ := json.Marshal(mcp.UnsupportedProtocolVersionData{Supported: d.pipeline.Versions, Requested: clip(version)}) // strings
	return &jsonrpc.Error{
		Code:    mcp.CodeUnsupportedProtocolVersion,
		Message: "unsupported protocol version; this server speaks " + strings.Join(d.pipeline.Versions, ", "),
		Data:    data,
	}
}

func (x *exchange) checkMethod(traits wire.Traits, standard bool) error {
	m := &x.msg
	if x.modern && x.in.Streamable && (m.IsRequest() || x.in.HTTP.Header[wire.HeaderMethod] != nil) {
		if values := x.in.HTTP.Header[wire.HeaderMethod]; len(values) != 1 || values[0] != m.Method {
			return mismatch("the %s header must be there once, and equal the body's method %.100q", wire.HeaderMethod, m.Method)
		}
	}
	switch level := m.Meta.LogLevel; {
	case x.modern && level != nil && severity(mcp.LoggingLevel(rawjson.Unquote(level))) < 0:
		return errNoLevel
	case !standard:
	case traits&wire.Notification != 0 && m.IsRequest():
		return malformed(jsonrpc.CodeInvalidRequest, "%s is a notification, and takes no id", m.Method)
	case traits&wire.Notification == 0 && !m.IsRequest():
		return malformed(jsonrpc.CodeInvalidRequest, "%s needs an id", m.Method)
	case traits&wire.OlderOnly != 0 && x.modern, traits&wire.ModernOnly != 0 && !x.modern:
		return notFound(m.Method)
	case traits&wire.NeedsParams != 0 && m.Params == nil:
		return malformed(jsonrpc.CodeInvalidRequest, "%s needs params", m.Method)
	}
	return nil
}

// checkHeaders compares the headers that a gateway may have routed on with the
// request as it will be served.
func (x *exchange) checkHeaders() error {
	var name string
	switch p := x.Message.GetParams().(type) {
	case *mcp.CallToolParamsRaw:
		name = p.Name
	case *mcp.GetPromptParams:
		name = p.Name
	case *mcp.ReadResourceParams:
		name = p.URI
	case *inflight.TaskParams:
		name = p.TaskID
	default:
		return nil
	}
	header := x.HTTP.Header
	if value, ok := wire.HeaderText(header[wire.HeaderName]); !ok || value != name {
		return mismatch("the %s header must be there once, and equal the body's %.200q", wire.HeaderName, name)
	}
	if x.msg.Method != wire.CallTool {
		return nil
	}
	err := x.d.catalog.paramHeaders(x, name).Check(header, x.msg.Arguments)
	switch {
	case err == nil:
		return nil
	case x.isHidden(name): // a mismatch would show that it exists, and part of its schema
		return rpcError(jsonrpc.CodeInvalidParams, "unknown tool %q", name)
	}
	return mismatch("%v", err)
}

// isHidden reports whether middleware keeps a tool off the caller's list.
func (x *exchange) isHidden(tool string) bool {
	params := mcp.ListToolsParams{Meta: x.Message.GetParams().GetMeta()}
	for {
		req := &mcp.ListToolsRequest{Session: x.Session, Params: new(params), Extra: &x.extra, ID: x.id}
		result, _ := x.Chain()(pipeline.AsLookup(x), wire.ListTools, req)
		page, _ := result.(*mcp.ListToolsResult)
		switch {
		case page == nil:
			return true
		case slices.ContainsFunc(page.Tools, func(t *mcp.Tool) bool { return t != nil && t.Name == tool }):
			return false
		case page.NextCursor == "" || page.NextCursor == params.Cursor:
			return true
		}
		params.Cursor = page.NextCursor
	}
}

func mismatch(format string, args ...any) error {
	return malformed(mcp.CodeHeaderMismatch, "header mismatch: "+format, args...)
}
