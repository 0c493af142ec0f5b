package middleware_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestAuditOutcomes(t *testing.T) {
	lines, srv := make(testkit.LogLines, 10), withTools(nil, "ok", "hidden", "scoped", "once")
	for name, handler := range map[string]func(context.Context) error{
		"fails":  func(context.Context) error { return errors.New("no such card: hunter2") },
		"slow":   func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"left":   func(ctx context.Context) error { lines <- "entered"; <-ctx.Done(); return ctx.Err() },
		"panics": func(context.Context) error { panic("in a test") },
		"checks": func(ctx context.Context) error { return auth.Check(ctx, "boss") },
		"asks": func(ctx context.Context) error {
			_, err := call.Elicit[struct{}](ctx, call.Form{Key: "k", Message: "Sure?"})
			return err
		},
	} {
		mcp.AddTool(srv, &mcp.Tool{Name: name}, func(ctx context.Context, _ *mcp.CallToolRequest, _ map[string]string) (*mcp.CallToolResult, any, error) {
			return nil, nil, handler(ctx)
		})
	}
	srv.AddReceivingMiddleware(
		middleware.Audit(&middleware.AuditOptions{Logger: slog.New(slog.NewJSONHandler(lines, nil))}),
		middleware.Filter(func(_ context.Context, item middleware.Item) bool { return item.Name != "hidden" }),
		auth.Enforce(auth.Rule{Tools: []string{"scoped"}, Scopes: []string{"boss"}}),
		middleware.ForTools(middleware.RateLimit(1, time.Hour, nil), "once"),
		middleware.ForTools(middleware.Timeout(time.Millisecond), "slow"),
	)
	client := mcptest.Connect(t, named(t, srv), &mcptest.Options{Token: "alice", Client: &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	}})
	client.ToolNames(t)
	expectLine := func(tool, want string) {
		t.Helper()
		var got struct {
			Caller, Address, Method, Name, Outcome string
			ClientID                               string `json:"client_id"`
			Duration, Code                         int64
		}
		line := <-lines
		if err := json.Unmarshal([]byte(line), &got); err != nil || strings.Contains(line, "hunter2") || got.Duration <= 0 ||
			fmt.Sprintln(got.Caller, got.ClientID, got.Address, got.Method, got.Name, got.Outcome, got.Code) != "app#alice agent 127.0.0.1 tools/call "+tool+" "+want+"\n" {
			t.Errorf("%s: want %s, got %s", tool, want, line)
		}
	}
	for _, tt := range [][]string{
		{"ok", "ok 0"}, {"fails", "tool_error 0"}, {"absent", "error -32602"}, {"hidden", "denied -32602"}, {"scoped", "denied 403"}, {"checks", "denied 403"},
		{"once", "ok 0"}, {"once", "limited 429"}, {"slow", "timeout 0"}, {"panics", "panic 0"}, {"asks", "input_required 0", "ok 0"},
	} {
		_, _ = client.Try(t.Context(), tt[0], `{"card":"hunter2"}`)
		for _, want := range tt[1:] {
			expectLine(tt[0], want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = client.Try(ctx, "left", nil) }()
	<-lines
	cancel()
	expectLine("left", "cancelled 0")
}

func TestAuditOptions(t *testing.T) {
	lines, srv := make(testkit.LogLines, 10), withTools(nil, "open", "login")
	srv.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{
		Logger: slog.New(slog.NewTextHandler(lines, nil)), Level: slog.LevelWarn,
		Attrs: func(context.Context) []slog.Attr { return []slog.Attr{slog.Int("request", 7)} },
		Arguments: func(tool string, arguments json.RawMessage) slog.Value {
			if tool != "open" {
				return slog.Value{}
			}
			return slog.StringValue(string(arguments))
		},
	}))
	client := connectAs(t, named(t, srv), testkit.Legacy, "")
	for tool, want := range map[string]string{
		"open":                           `level=WARN msg="mcp call" caller=anonymous address=127.0.0.1 method=tools/call name=open arguments="{\"a\":1}" request=7 outcome=ok`,
		"login":                          "name=login request=7",
		"x\n" + strings.Repeat("é", 1e5): `name="x\néé`,
	} {
		_, _ = client.Try(t.Context(), tool, `{"a":1}`)
		if line := <-lines; !strings.Contains(line, want) || len(line) > 1000 || strings.Count(line, "\n") != 1 {
			t.Errorf("got %.1000s, want %s", line, want)
		}
	}
}
