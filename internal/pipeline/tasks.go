package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// TaskSettings are task.Options with the defaults filled in.
type TaskSettings struct {
	Optional, Required      []string
	After, MaxDuration, TTL time.Duration
}

// DefaultTaskSettings are those of a server whose tasks a document or an upstream has switched on.
func DefaultTaskSettings() TaskSettings {
	return TaskSettings{After: 2 * time.Second, MaxDuration: time.Hour, TTL: 2 * time.Hour}
}

// A TaskMode says whether a tool's calls become tasks.
type TaskMode uint8

// The modes, from the weakest.
const (
	NoTask TaskMode = iota
	OptionalTask
	RequiredTask
)

// A TaskSource is a Source that has tasks of its own.
type TaskSource interface {
	Source

	// TaskMode returns that of a tool, and NoTask for another source's.
	TaskMode(tool string) TaskMode

	// FollowerOf returns nil for another source's job.
	FollowerOf(inflight.Job) inflight.Follower
}

// Tasks returns the settings of the server's tasks, or nil if it has none.
func (p *Pipeline) Tasks() *TaskSettings { return p.tasks.Load() }

// EnableTasks gives the server the tasks extension. With nil, it keeps the settings that it has.
func (p *Pipeline) EnableTasks(settings *TaskSettings) error {
	if err := sdk.CheckPrivate(); err != nil {
		return err
	}
	p.taskMethods.Do(func() {
		for _, method := range []string{wire.GetTask, wire.UpdateTask, wire.CancelTask} {
			sdk.AddMethod(p.Server.Server, method, serveTaskRequest)
		}
		p.AddInnermost(advertiseTasks, wire.Discover)
		p.addInnermost()
		p.tasks.Store(new(DefaultTaskSettings()))
	})
	if settings != nil {
		p.tasks.Store(settings)
	}
	return nil
}

// FollowerOf returns who can reach a job, or nil if its tool is gone.
func (p *Pipeline) FollowerOf(job inflight.Job) inflight.Follower {
	for _, source := range p.sources.all() {
		if tasks, ok := source.(TaskSource); ok {
			if follower := tasks.FollowerOf(job); follower != nil {
				return follower
			}
		}
	}
	return nil
}

func serveTaskRequest(ctx context.Context, _ *mcp.ServerSession, params *inflight.TaskParams) (*inflight.TaskResult, error) {
	if params == nil || params.Serve == nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "tasks need a transport that mcpmount.Handler serves"}
	}
	return params.Serve(ctx)
}

func advertiseTasks(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, req)
		found, _ := result.(*mcp.DiscoverResult)
		inv := inflight.Of(ctx, req)
		if found == nil || found.Capabilities == nil || inv == nil || inv.Link == nil {
			return result, err
		}
		capabilities := *found.Capabilities
		capabilities.Extensions = maps.Clone(capabilities.Extensions)
		capabilities.AddExtension(wire.TasksExtension, nil)
		changed := *found
		changed.Capabilities = &capabilities
		return &changed, err
	}
}

// admitTasks stands just before a tool's handler, so that a call which middleware
// refuses is never a task, and a delivery never runs the handler again.
func (p *Pipeline) admitTasks(handler mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		settings := p.Tasks()
		if settings == nil {
			return handler(ctx, method, req)
		}
		inv := inflight.Of(ctx, req)
		if inv.IsDelivery() {
			inv.Delivery.Admitted.Store(true)
			if inv.Delivery.Failure != nil {
				return nil, inv.Delivery.Failure
			}
			return inv.Delivery.Result, nil
		}
		_, tool := target.Called(req)
		mode := p.taskMode(settings, tool)
		canBeTask := inv != nil && inv.Task != nil
		if canBeTask {
			inv.Task.Uses(tool, nil)
		}
		switch {
		case mode == NoTask:
			return handler(ctx, method, req)
		case canBeTask:
			if err := inv.Task.Allow(ctx, mode == RequiredTask); err != nil {
				return nil, err
			}
		case mode == RequiredTask:
			return nil, inflight.NeedsTasks(fmt.Sprintf("the tool %q runs as a task, and", tool))
		default:
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, settings.MaxDuration)
			defer cancel()
		}
		inv.AllowTime(settings.MaxDuration)
		return handler(ctx, method, req)
	}
}

func (p *Pipeline) taskMode(settings *TaskSettings, tool string) (mode TaskMode) {
	if len(settings.Optional)+len(settings.Required) > 0 {
		names := p.Names(target.Tool, tool)
		matches := func(patterns []string) bool {
			return slices.ContainsFunc(names, func(name string) bool { return pattern.AnyName(patterns, name) })
		}
		if matches(settings.Required) {
			return RequiredTask
		}
		if matches(settings.Optional) {
			mode = OptionalTask
		}
	}
	for _, source := range p.sources.all() {
		if tasks, ok := source.(TaskSource); ok {
			mode = max(mode, tasks.TaskMode(tool))
		}
	}
	return mode
}

// Allows returns the refusal that scopes, filters or a read-only view would give a
// call of tool in place of the request of ctx. inv may be nil.
func (p *Pipeline) Allows(ctx context.Context, inv *inflight.Invocation, tool string) error {
	if inv == nil {
		return nil
	}
	params := &mcp.CallToolParamsRaw{Name: tool, Meta: inv.Message.GetParams().GetMeta()}
	req := &mcp.CallToolRequest{Session: inv.Session, Params: params, Extra: inv.Message.GetExtra(), ID: inv.Message.GetID()}
	if cause := p.readOnlyCauseOf(ctx, inv); cause != "" {
		if listed := p.Registry().ByName[tool]; listed == nil || !OnlyReads(listed) {
			return &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: tool + " may change something, and " + string(cause)}
		}
	}
	_, err := checkAgain(func(context.Context, string, mcp.Request) (mcp.Result, error) { return nil, nil })(ctx, wire.CallTool, req)
	return err
}
