// Package task lets a slow tool answer with a task, which its client polls, in
// place of a result that the client would give up waiting for.
//
//	err := task.Enable(srv, &task.Options{Optional: []string{"export*"}})
//
// The tool's handler does not change: call.Progress becomes the task's status, and
// call.Elicit waits for the client's answer. This is the extension
// io.modelcontextprotocol/tasks of revision 2026-07-28. Package openapi chooses
// operations by rules, and also follows routes that answer 202.
package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// Options configures a server's tasks. Nil, and the zero value of each field, is the default.
type Options struct {
	// Optional names the tools that answer directly if they are quick, and become
	// tasks if they are not. For a client without tasks they run to their end. In a
	// name, "*" stands for any text.
	Optional []string

	// Required names the tools whose result always comes through a task. A client
	// without tasks is refused, and nothing runs.
	Required []string

	// After is how long a call runs before it becomes a task. Until then its
	// refusals and questions are those of any call. The default is 2 seconds.
	After time.Duration

	// MaxDuration is how long a task may run. Then its context is cancelled, and it
	// has failed. The default is 1 hour.
	MaxDuration time.Duration

	// TTL is how long a task and its result are kept, from its start. The default
	// is 1 hour more than MaxDuration.
	TTL time.Duration
}

// Enable gives srv the tasks extension, which mcpmount.NewHandler serves. Tools may
// be added before or after. Calling it again replaces the options.
func Enable(srv *mcp.Server, opts *Options) error {
	if srv == nil {
		return errors.New("task: Enable needs a server; make one with mcp.NewServer")
	}
	o := cmp.Or(opts, &Options{})
	settings := pipeline.DefaultTaskSettings()
	kept := settings.TTL - settings.MaxDuration
	settings.Optional = slices.Clone(o.Optional)
	settings.Required = slices.Clone(o.Required)
	settings.After = cmp.Or(o.After, settings.After)
	settings.MaxDuration = cmp.Or(o.MaxDuration, settings.MaxDuration)
	settings.TTL = cmp.Or(o.TTL, settings.MaxDuration+kept)
	switch {
	case o.After < 0 || o.MaxDuration < 0:
		return errors.New("task: neither After nor MaxDuration may be negative")
	case settings.TTL <= settings.MaxDuration:
		return fmt.Errorf("task: the TTL of %v must be longer than the MaxDuration of %v, or a task could expire while it runs", settings.TTL, settings.MaxDuration)
	}
	p, err := pipeline.Of(srv)
	if err == nil {
		err = p.EnableTasks(&settings)
	}
	if err != nil {
		return fmt.Errorf("task: %w", err)
	}
	return nil
}

// Start makes the call a task now, for a handler that knows that it will be slow. The
// tool need not be named in Options. It returns false, and the call goes on in its
// request, over plain REST, for a client without tasks, and past the limits on tasks.
func Start(ctx context.Context) bool {
	inv := inflight.From(ctx)
	return inv != nil && inv.Task != nil && !inv.Ended() && inv.Task.Start(ctx) == nil
}

// ID returns the id of the task that ctx belongs to, and false if it is none yet.
func ID(ctx context.Context) (id string, ok bool) {
	if inv := inflight.From(ctx); inv != nil {
		id = inv.TaskID()
	}
	return id, id != ""
}
