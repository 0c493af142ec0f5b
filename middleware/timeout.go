package middleware

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// maxAbandoned bounds the handlers that run on after their call has timed out.
// Past it a call waits for its handler, so the endpoint's own limits hold it.
const maxAbandoned = 1024

// Timeout cancels the context of a call after limit, and answers then even if the
// handler does not stop. A tool's timeout is a tool error, which tells the model
// that the work may have been done. It panics unless limit is positive.
//
// Put ConcurrencyLimit after it, so that a handler which runs on keeps its place.
func Timeout(limit time.Duration) mcp.Middleware {
	if limit <= 0 {
		panic(fmt.Sprintf("middleware: Timeout of %v: want a positive duration", limit))
	}
	t := &timeout{limit: limit, expired: timeoutError(fmt.Sprintf("the call did not finish within %v; it may still have taken effect", limit))}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return onCalls(next, func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			return t.run(ctx, method, req, next)
		})
	}
}

type timeout struct {
	limit     time.Duration
	expired   timeoutError
	abandoned atomic.Int64
}

func (t *timeout) run(outer context.Context, method string, req mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	deadline := time.Now().Add(t.limit)
	ctx, cancel := context.WithDeadlineCause(outer, deadline, t.expired)
	defer cancel()
	done := make(chan finished, 1)
	go runDetached(inflight.Lasting(ctx), method, req, next, done)

	f, inTime := await(ctx, done, deadline)
	if !inTime {
		if t.abandon(method, done) {
			return t.expired.answer(req)
		}
		f = <-done
	}
	if f.panicked != "" {
		panic(f.panicked) // here, the transport's own recovery sees it
	}
	called, _ := f.result.(*mcp.CallToolResult)
	failed := f.err != nil || (called != nil && called.IsError)
	if failed && errors.Is(context.Cause(ctx), t.expired) {
		return t.expired.answer(req)
	}
	return f.result, f.err
}

// abandon lets a handler run on, unless too many do.
func (t *timeout) abandon(method string, done <-chan finished) bool {
	if t.abandoned.Add(1) > maxAbandoned {
		t.abandoned.Add(-1)
		return false
	}
	go func() {
		defer t.abandoned.Add(-1)
		if f := <-done; f.panicked != "" {
			slog.Error("middleware: a handler panicked after its call had timed out", "method", method, "panic", f.panicked)
		}
	}()
	return true
}

type finished struct {
	result   mcp.Result
	err      error
	panicked string
}

// await waits for the handler until deadline. A call that is cancelled sooner
// still has the rest of its time to stop.
func await(ctx context.Context, done <-chan finished, deadline time.Time) (f finished, inTime bool) {
	select {
	case f = <-done:
		return f, true
	case <-ctx.Done():
	}
	if rest := time.Until(deadline); rest > 0 {
		select {
		case f = <-done:
			return f, true
		case <-time.After(rest):
		}
	}
	select {
	case f = <-done:
		return f, true
	default:
		return f, false
	}
}

func runDetached(ctx context.Context, method string, req mcp.Request, next mcp.MethodHandler, done chan<- finished) {
	f := finished{panicked: "the handler ended its goroutine"}
	defer func() {
		if cause := recover(); cause != nil {
			f.panicked = fmt.Sprintf("%v\n\n%s", cause, debug.Stack())
		}
		done <- f
	}()
	inflight.GrowStack()
	f.result, f.err = next(ctx, method, req)
	f.panicked = ""
}

type timeoutError string

func (e timeoutError) Error() string { return string(e) }

func (e timeoutError) Unwrap() []error {
	return []error{context.DeadlineExceeded, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: string(e)}}
}

func (e timeoutError) answer(req mcp.Request) (mcp.Result, error) {
	if kind, _ := target.Called(req); kind == target.Tool {
		return toolFailure(e), nil
	}
	return nil, e
}

func toolFailure(err error) *mcp.CallToolResult {
	result := &mcp.CallToolResult{}
	result.SetError(err)
	return result
}
