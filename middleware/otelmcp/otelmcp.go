// Package otelmcp traces and measures MCP requests with OpenTelemetry, by its
// semantic conventions for MCP. A program links OpenTelemetry only if it imports
// this package.
//
//	srv.AddReceivingMiddleware(otelmcp.Middleware(nil))
package otelmcp

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/middleware/internal/outcome"
)

const scope = "github.com/mcpmount/mcpmount/middleware/otelmcp"

// Options configures Middleware. Nil is the default.
type Options struct {
	// TracerProvider and MeterProvider default to the global ones.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider

	// Propagator reads and writes the trace's context. The default is W3C Trace
	// Context alone; add propagation.Baggage only if clients may be trusted with it.
	Propagator propagation.TextMapPropagator
}

// Middleware gives each request a server span, and records its time in the
// histogram mcp.server.operation.duration. It records no arguments, results or
// error texts. Put it first, so that it sees what other middleware refuses.
//
// The span continues the traceparent in the request's _meta, or else the trace of
// the HTTP request. It is the parent of REST routes called in process and of
// calls to proxied servers; for a remote API, see Inject.
func Middleware(opts *Options) mcp.Middleware {
	o := *cmp.Or(opts, &Options{})
	in := &instruments{
		tracer:     cmp.Or(o.TracerProvider, otel.GetTracerProvider()).Tracer(scope),
		propagator: o.Propagator,
	}
	if in.propagator == nil {
		in.propagator = propagation.TraceContext{}
	}
	var err error
	in.duration, err = cmp.Or(o.MeterProvider, otel.GetMeterProvider()).Meter(scope).Float64Histogram("mcp.server.operation.duration",
		metric.WithUnit("s"),
		metric.WithDescription("The time from receiving an MCP request or notification to its result."),
		metric.WithExplicitBucketBoundaries(0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300))
	if err != nil {
		otel.Handle(err) // the instrument still works, by the API's contract
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			s := series{method: method, version: inflight.Version(ctx, req), outcome: outcome.Panic}
			s.kind, s.name = target.Called(req)
			s.name = target.Label(s.name)
			start := time.Now()
			ctx, span := in.start(ctx, s, req)
			defer func() { in.end(ctx, span, s, time.Since(start)) }()
			result, err := next(ctx, method, req)
			s.outcome, s.code = outcome.Of(ctx, result, err)
			return result, err
		}
	}
}

// Inject adds the traceparent of r's context to r. It has the shape of
// openapi.Options.Prepare, and carries a trace on to a remote API.
func Inject(r *http.Request) error {
	propagation.TraceContext{}.Inject(r.Context(), propagation.HeaderCarrier(r.Header))
	return nil
}

type instruments struct {
	tracer     trace.Tracer
	propagator propagation.TextMapPropagator
	duration   metric.Float64Histogram
	known      knownSeries
}

func (in *instruments) start(ctx context.Context, s series, req mcp.Request) (context.Context, trace.Span) {
	name, attrs := s.method, s.attributes()
	if s.kind == target.Resource {
		attrs = append(attrs, attribute.String("mcp.resource.uri", s.name))
	} else if s.name != "" {
		name += " " + s.name
	}
	if id := req.GetID(); id.IsValid() {
		attrs = append(attrs, attribute.String("jsonrpc.request.id", target.Label(fmt.Sprint(id.Raw()))))
	}
	options := []trace.SpanStartOption{trace.WithSpanKind(trace.SpanKindServer), trace.WithAttributes(attrs...)}
	ctx, link := in.extract(ctx, req)
	if link.IsValid() {
		options = append(options, trace.WithLinks(trace.Link{SpanContext: link}))
	}
	ctx, span := in.tracer.Start(ctx, name, options...)
	if s.kind != 0 && span.SpanContext().IsValid() {
		in.passOn(ctx, req)
	}
	return ctx, span
}

func (in *instruments) end(ctx context.Context, span trace.Span, s series, took time.Duration) {
	span.SetAttributes(s.ending()...)
	if s.hasFailed() {
		span.SetStatus(codes.Error, s.outcome)
	}
	span.End()
	in.duration.Record(ctx, took.Seconds(), in.known.options(s)...)
}

// A series is what tells one request's measurement from another's.
type series struct {
	method, version string
	kind            target.Kind
	name            string
	outcome         string
	code            int64
}

func (s series) attributes() []attribute.KeyValue {
	attrs := append(make([]attribute.KeyValue, 0, 6), attribute.String("mcp.method.name", s.method), attribute.String("mcp.protocol.version", s.version))
	if s.kind == target.Tool {
		attrs = append(attrs, attribute.String("gen_ai.operation.name", "execute_tool"))
	}
	switch {
	case s.name == "":
	case s.kind == target.Tool:
		attrs = append(attrs, attribute.String("gen_ai.tool.name", s.name))
	case s.kind == target.Prompt:
		attrs = append(attrs, attribute.String("gen_ai.prompt.name", s.name))
	}
	return attrs
}

// callerMistakes are the codes of errors that are no failure of the server's. The
// conventions name the first five, and 2026-07-28 has added the others.
var callerMistakes = []int64{
	jsonrpc.CodeParseError, jsonrpc.CodeInvalidRequest, jsonrpc.CodeMethodNotFound, jsonrpc.CodeInvalidParams, -32002,
	mcp.CodeHeaderMismatch, mcp.CodeMissingRequiredClientCapabilities, mcp.CodeUnsupportedProtocolVersion,
}

func (s series) hasFailed() bool {
	isRefusal := s.code >= http.StatusBadRequest && s.code < http.StatusInternalServerError // such as a missing scope
	if isRefusal || slices.Contains(callerMistakes, s.code) {
		return false
	}
	return s.outcome != outcome.OK && s.outcome != outcome.InputRequired && s.outcome != outcome.Accepted
}

// ending returns the attributes that say how a request has ended.
func (s series) ending() (attrs []attribute.KeyValue) {
	errorType := s.outcome
	if s.code != 0 {
		errorType = strconv.FormatInt(s.code, 10)
		attrs = append(attrs, attribute.String("rpc.status_code", errorType))
	}
	if s.hasFailed() {
		attrs = append(attrs, attribute.String("error.type", errorType))
	}
	return attrs
}
