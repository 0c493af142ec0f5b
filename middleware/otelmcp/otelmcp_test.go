package otelmcp_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware/otelmcp"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/proxy"
)

const (
	fromMeta   = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01"
	fromHeader = "00-11111111111111111111111111111111-2222222222222222-01"
)

func traceparent(c trace.SpanContext) string {
	return fmt.Sprintf("00-%s-%s-01", c.TraceID(), c.SpanID())
}

func lastSpan(t *testing.T, spans *tracetest.SpanRecorder, name string) sdktrace.ReadOnlySpan {
	t.Helper()
	for _, span := range slices.Backward(spans.Ended()) {
		if span.Name() == name {
			return span
		}
	}
	t.Fatalf("no span is called %q", name)
	return nil
}

func words(attrs []attribute.KeyValue) string {
	var all []string
	for _, attr := range attrs {
		all = append(all, fmt.Sprint(attr.Key, "=", attr.Value.AsString()))
	}
	return strings.Join(all, " ")
}

func TestTheTraceGoesOn(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	srv, upstream := testkit.NewServer(nil), testkit.NewServer(nil)
	srv.AddReceivingMiddleware(otelmcp.Middleware(&otelmcp.Options{TracerProvider: provider}))

	route := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if span := trace.SpanContextFromContext(r.Context()); r.URL.Path == "/local" && traceparent(span) != r.Header.Get("Traceparent") {
			t.Errorf("the route's context has %s, and its header %s", traceparent(span), r.Header.Get("Traceparent"))
		}
		fmt.Fprint(w, r.Header.Get("Traceparent"), r.Header.Get("Tracestate"))
	})
	for name, opts := range map[string]*openapi.Options{"local": {Handler: route}, "remote": {BaseURL: testkit.Serve(t, route), Prepare: otelmcp.Inject}} {
		doc := testkit.Must(openapi.Load(fmt.Appendf(nil, `{"openapi":"3.0.3","paths":{"/%s":{"get":{"operationId":%[1]q}}}}`, name)))
		testkit.Must(openapi.Mount(srv, doc, opts))
	}
	testkit.AddTool(upstream, "tool", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		return fmt.Sprint(req.Params.Meta["traceparent"]), nil
	})
	defer testkit.Must(proxy.Mount(t.Context(), srv, map[string]proxy.Upstream{"up": {URL: testkit.Serve(t, mcpmount.NewHandler(upstream, nil))}}, nil)).Close()
	endpoint := mcpmount.NewHandler(srv, nil)

	testkit.Eras(t, func(t *testing.T, version string) {
		client := mcptest.Connect(t, endpoint, &mcptest.Options{Version: version, Header: http.Header{"Traceparent": {fromHeader}}})
		for _, tool := range []string{"local", "remote", "up_tool"} {
			for given, parent := range map[any]string{fromMeta: fromMeta, nil: fromHeader, "nonsense": fromHeader, 7: fromHeader} {
				got := testkit.Text(testkit.Must(client.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Meta: mcp.Meta{"traceparent": given}})))
				span := lastSpan(t, spans, "tools/call "+tool)
				if traceparent(span.Parent()) != parent || got != traceparent(span.SpanContext()) || span.SpanKind() != trace.SpanKindServer {
					t.Errorf("%s with %v: the span %s has the parent %s, and passed on %q", tool, given, traceparent(span.SpanContext()), traceparent(span.Parent()), got)
				}
			}
		}
	})

	ctx, ambient := provider.Tracer("http").Start(t.Context(), "POST /mcp")
	client := mcptest.Connect(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { endpoint.ServeHTTP(w, r.WithContext(ctx)) }), nil)
	client.Call(t, "local", nil)
	if span := lastSpan(t, spans, "tools/call local"); !span.Parent().Equal(ambient.SpanContext()) || len(span.Links()) > 0 {
		t.Errorf("under an HTTP span, the parent is %v", span.Parent())
	}
	testkit.Must(client.CallTool(t.Context(), &mcp.CallToolParams{Name: "local", Meta: mcp.Meta{"traceparent": fromMeta}}))
	if span := lastSpan(t, spans, "tools/call local"); len(span.Links()) != 1 || !span.Links()[0].SpanContext.Equal(ambient.SpanContext()) {
		t.Errorf("with a parent in _meta, the links are %v", span.Links())
	}
}

func TestAttributesAndMetrics(t *testing.T) {
	spans, reader, srv := tracetest.NewSpanRecorder(), sdkmetric.NewManualReader(), testkit.NewServer(nil)
	srv.AddReceivingMiddleware(otelmcp.Middleware(&otelmcp.Options{
		TracerProvider: sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), MeterProvider: sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)),
	}))
	mcp.AddTool(srv, &mcp.Tool{Name: "pay"}, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]string) (*mcp.CallToolResult, any, error) {
		if in["card"] != "" {
			return nil, nil, errors.New("bad card " + in["card"])
		}
		return nil, nil, nil
	})
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	client.Call(t, "pay", nil)
	_, _ = client.Try(t.Context(), "pay", `{"card":"hunter2"}`)
	srv.AddPrompt(&mcp.Prompt{Name: "broken"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return nil, errors.New("the disk is full")
	})
	_, _ = client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "broken"})
	for i := range 20 {
		_, _ = client.Try(t.Context(), fmt.Sprint("made-up-", i), nil)
		_, _ = client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: fmt.Sprint("pets://", i)})
	}

	span := lastSpan(t, spans, "tools/call pay")
	want := "mcp.method.name=tools/call mcp.protocol.version=2026-07-28 gen_ai.operation.name=execute_tool gen_ai.tool.name=pay jsonrpc.request.id=3 error.type=tool_error"
	if got := words(span.Attributes()); got != want || span.Status() != (sdktrace.Status{Code: codes.Error, Description: "tool_error"}) {
		t.Errorf("got %s and %v, want %s", got, span.Status(), want)
	}
	if got := words(lastSpan(t, spans, "resources/read").Attributes()); !strings.Contains(got, "mcp.resource.uri=pets://19") {
		t.Errorf("a read has %s", got)
	}

	testkit.Equal(t, "the status of a caller's mistake", lastSpan(t, spans, "tools/call made-up-19").Status().Code, codes.Unset)
	testkit.Equal(t, "and of the server's", lastSpan(t, spans, "prompts/get broken").Status().Code, codes.Error)

	var data metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	var series []string
	duration := data.ScopeMetrics[0].Metrics[0]
	for _, point := range duration.Data.(metricdata.Histogram[float64]).DataPoints {
		attrs, _ := point.Attributes.Filter(func(kv attribute.KeyValue) bool {
			return !slices.Contains([]attribute.Key{"mcp.protocol.version", "gen_ai.operation.name"}, kv.Key)
		})
		series = append(series, fmt.Sprint(words(attrs.ToSlice()), " ", point.Count))
	}
	if slices.Sort(series); duration.Name != "mcp.server.operation.duration" || !slices.Equal(series, []string{
		"error.type=-32603 mcp.method.name=prompts/get rpc.status_code=-32603 1",
		"error.type=tool_error gen_ai.tool.name=pay mcp.method.name=tools/call 1",
		"gen_ai.tool.name=pay mcp.method.name=tools/call 1",
		"mcp.method.name=resources/read rpc.status_code=-32602 20",
		"mcp.method.name=server/discover 1",
		"mcp.method.name=tools/call rpc.status_code=-32602 20",
	}) {
		t.Errorf("%s has %q", duration.Name, series)
	}
}

func TestOnlyThisPackageLinksOpenTelemetry(t *testing.T) {
	const root = "github.com/mcpmount/mcpmount"
	deps := string(testkit.Must(exec.CommandContext(t.Context(), "go", "list", "-deps", root, root+"/auth", root+"/middleware", root+"/openapi", root+"/proxy").Output()))
	if strings.Contains(deps, "opentelemetry") || !strings.Contains(deps, "golang-jwt") {
		t.Errorf("the other packages link %s", deps)
	}
}
