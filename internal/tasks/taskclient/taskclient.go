// Package taskclient gives go-sdk's client the tasks extension, for mcptest and the
// command. It knows a task by wire.MetaTaskID, so it works with mcpmount's servers alone.
package taskclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// cancelWait bounds the request that cancels the task of an abandoned call.
const cancelWait = 5 * time.Second

type params struct {
	mcp.ParamsBase
	TaskID         string               `json:"taskId"`
	InputResponses mcp.InputResponseMap `json:"inputResponses,omitempty"`
}

type state struct {
	mcp.ResultBase
	Status        string              `json:"status"`
	Message       string              `json:"statusMessage"`
	IntervalMs    int64               `json:"pollIntervalMs"`
	InputRequests mcp.InputRequestMap `json:"inputRequests"`
	Result        *mcp.CallToolResult `json:"result"`
	Error         *jsonrpc.Error      `json:"error"`
}

// New returns a client whose tool calls wait for their tasks. Its handlers answer the
// tasks' questions, and report is told of each new status message. Both may be nil.
func New(impl *mcp.Implementation, opts *mcp.ClientOptions, report func(message string)) *mcp.Client {
	declaring := *cmp.Or(opts, &mcp.ClientOptions{})
	sdkDefault := &mcp.ClientCapabilities{RootsV2: &mcp.RootCapabilities{ListChanged: true}}
	capabilities := *cmp.Or(declaring.Capabilities, sdkDefault)
	capabilities.Extensions = maps.Clone(capabilities.Extensions)
	capabilities.AddExtension(wire.TasksExtension, nil)
	declaring.Capabilities = &capabilities

	client := mcp.NewClient(impl, &declaring)
	for _, method := range []string{wire.GetTask, wire.UpdateTask, wire.CancelTask} {
		_ = mcp.AddSendingCustomMethod[*params, *state](client, method) // fails only for a standard method
	}
	w := &waiter{report: report}
	client.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		w.handlers = next
		return next
	})
	client.AddSendingMiddleware(w.waitForTasks)
	return client
}

type idKey struct{}

// ID returns the task that a request with this context is about, or "". Over HTTP
// it goes in the Mcp-Name header, which go-sdk does not set.
func ID(ctx context.Context) string {
	id, _ := ctx.Value(idKey{}).(string)
	return id
}

type waiter struct {
	handlers mcp.MethodHandler // the client's, for questions
	report   func(message string)
}

func (w *waiter) waitForTasks(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		called, _ := result.(*mcp.CallToolResult)
		session, _ := req.GetSession().(*mcp.ClientSession)
		if err != nil || called == nil {
			return result, err
		}
		id, _ := called.Meta[wire.MetaTaskID].(string)
		if id == "" {
			return result, nil
		}
		called, err = w.wait(ctx, session, id)
		if err != nil {
			stopping, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelWait)
			defer stop()
			_, _ = request(stopping, session, wire.CancelTask, &params{TaskID: id}) // it may have ended
			return nil, fmt.Errorf("task %s: %w", id, err)
		}
		if called.Meta == nil {
			called.Meta = mcp.Meta{}
		}
		called.Meta[wire.MetaTaskID] = id
		return called, nil
	}
}

func request(ctx context.Context, session *mcp.ClientSession, method string, p *params) (*state, error) {
	return mcp.CallCustomMethod[*params, *state](context.WithValue(ctx, idKey{}, p.TaskID), session, method, p)
}

func (w *waiter) wait(ctx context.Context, session *mcp.ClientSession, id string) (*mcp.CallToolResult, error) {
	answered := map[string]bool{}
	for reported := ""; ; {
		s, err := request(ctx, session, wire.GetTask, &params{TaskID: id})
		switch {
		case err != nil:
			return nil, err
		case s.Result != nil:
			return s.Result, nil
		case s.Error != nil:
			return nil, s.Error
		case s.Status != wire.TaskWorking && s.Status != wire.TaskInputRequired:
			return nil, errors.New(cmp.Or(s.Message, s.Status))
		}
		if s.Message != reported && s.Message != "" && w.report != nil {
			w.report(s.Message)
		}
		reported = s.Message
		for key, question := range s.InputRequests {
			if answered[key] {
				continue
			}
			answered[key] = true
			answer, err := w.ask(ctx, session, question)
			if err == nil {
				_, err = request(ctx, session, wire.UpdateTask, &params{TaskID: id, InputResponses: mcp.InputResponseMap{key: answer}})
			}
			if err != nil {
				return nil, fmt.Errorf("answering %q: %w", key, err)
			}
		}
		select {
		case <-time.After(time.Duration(s.IntervalMs) * time.Millisecond):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (w *waiter) ask(ctx context.Context, session *mcp.ClientSession, question mcp.InputRequest) (_ mcp.InputResponse, err error) {
	var result mcp.Result
	switch q := question.(type) {
	case *mcp.ElicitParams:
		result, err = w.handlers(ctx, wire.Elicit, &mcp.ElicitRequest{Session: session, Params: q})
	case *mcp.CreateMessageWithToolsParams:
		result, err = w.handlers(ctx, wire.Sample, &mcp.CreateMessageWithToolsRequest{Session: session, Params: q})
	case *mcp.ListRootsParams:
		result, err = w.handlers(ctx, wire.ListRoots, &mcp.ListRootsRequest{Session: session, Params: q})
	}
	answer, ok := result.(mcp.InputResponse)
	if err == nil && !ok {
		err = fmt.Errorf("the client has no answer to a %T", question)
	}
	return answer, err
}
