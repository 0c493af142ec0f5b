package middleware_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestTimeoutReachesTheClient(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		srv, release := withTools(nil), make(chan struct{})
		defer close(release)
		testkit.AddTool(srv, "heeds", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) { <-ctx.Done(); return "", ctx.Err() })
		testkit.AddTool(srv, "deaf", func(context.Context, *mcp.CallToolRequest) (string, error) { <-release; return "", nil })
		srv.AddPrompt(&mcp.Prompt{Name: "deaf"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) { <-release; return nil, nil })
		srv.AddReceivingMiddleware(middleware.Timeout(20 * time.Millisecond))
		client := connectAs(t, named(t, srv), version, "alice")
		for _, tool := range []string{"heeds", "deaf"} {
			if result, err := client.Try(t.Context(), tool, nil); err != nil || !result.IsError || !strings.Contains(result.Text(), "within 20ms") {
				t.Errorf("%s: got %v, %v", tool, result, err)
			}
		}
		if _, err := client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "deaf"}); err == nil || !strings.Contains(err.Error(), "within 20ms") {
			t.Errorf("the prompt gave %v", err)
		}
	})
}

func TestTimeoutPassesOnWhatComesInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		own := errors.New("its own error")
		h := middleware.Timeout(time.Minute)(func(ctx context.Context, method string, _ mcp.Request) (mcp.Result, error) {
			switch method {
			case "panic":
				panic("boom")
			case "exit":
				runtime.Goexit()
			case "subscriptions/listen":
				time.Sleep(time.Hour)
				return nil, ctx.Err()
			}
			time.Sleep(59 * time.Second)
			return nil, own
		})
		req := &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{}}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		for _, ctx := range []context.Context{t.Context(), cancelled} {
			if _, err := h(ctx, "tools/call", req); !errors.Is(err, own) {
				t.Errorf("got %v", err)
			}
		}
		if _, err := h(t.Context(), "subscriptions/listen", req); err != nil {
			t.Errorf("a stream ended with %v", err)
		}
		for method, want := range map[string]string{"panic": "timeout_test.go", "exit": "ended its goroutine"} {
			if cause := panicOf(func() { _, _ = h(t.Context(), method, req) }); !strings.Contains(cause, want) {
				t.Errorf("%s: the caller's panic is %q", method, cause)
			}
		}
	})
}

func TestAnEarlierDeadlineIsNotCalledOurs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		h := middleware.Timeout(time.Minute)(func(ctx context.Context, _ string, _ mcp.Request) (mcp.Result, error) {
			time.Sleep(2 * time.Second)
			return nil, ctx.Err()
		})
		if result, err := h(ctx, "tools/call", &mcp.CallToolRequest{Params: &mcp.CallToolParamsRaw{}}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}

func TestAbandonedHandlersAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answered atomic.Int32
		h := middleware.Timeout(time.Second)(func(context.Context, string, mcp.Request) (mcp.Result, error) {
			time.Sleep(time.Hour)
			return &mcp.CallToolResult{}, nil
		})
		for range 2 { // the second time, the first ones have ended
			answered.Store(0)
			for range 1500 {
				go func() { _, _ = direct(h, "alice", "a"); answered.Add(1) }()
			}
			if time.Sleep(time.Minute); answered.Load() != 1024 {
				t.Errorf("%d calls left their handlers behind", answered.Load())
			}
			time.Sleep(time.Hour)
		}
	})
}
