package otelmcp

import (
	"context"
	"maps"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// extract returns the context of the span's parent. If _meta names one, the span
// of the HTTP request, which may carry many calls, is returned as a link.
func (in *instruments) extract(ctx context.Context, req mcp.Request) (_ context.Context, link trace.SpanContext) {
	ambient := trace.SpanContextFromContext(ctx)
	if extra := req.GetExtra(); !ambient.IsValid() && extra != nil && extra.Header != nil {
		ctx = in.propagator.Extract(ctx, propagation.HeaderCarrier(extra.Header))
	}
	if mcp.HasParams(req) {
		ctx = in.propagator.Extract(ctx, metaCarrier(req.GetParams().GetMeta()))
	}
	if !ambient.Equal(trace.SpanContextFromContext(ctx)) {
		link = ambient
	}
	return ctx, link
}

// passOn puts the span where the call's own requests take their headers and _meta
// from. Left as they came, those would name the client's span, or another trace.
func (in *instruments) passOn(ctx context.Context, req mcp.Request) {
	fields := propagation.MapCarrier{}
	in.propagator.Inject(ctx, fields)

	meta := maps.Clone(req.GetParams().GetMeta())
	if meta == nil {
		meta = make(map[string]any, len(fields))
	}
	delete(meta, "tracestate")
	for key, value := range fields {
		meta[key] = value
	}
	req.GetParams().SetMeta(meta)

	if inv := inflight.Of(ctx, req); inv != nil && inv.Header != nil {
		header := maps.Clone(inv.Header) // others share it: a socket's calls, the app's middleware
		delete(header, "Tracestate")
		for key, value := range fields {
			header[http.CanonicalHeaderKey(key)] = []string{value}
		}
		inv.Header = header
	}
}

// A metaCarrier reads _meta, which has the trace's context under the names of its headers.
type metaCarrier map[string]any

func (m metaCarrier) Get(key string) string {
	value, _ := m[key].(string)
	return value
}

func (metaCarrier) Set(string, string) {}

func (m metaCarrier) Keys() []string { return slices.Collect(maps.Keys(m)) }
