package openapi

import (
	"context"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// A taskSelection holds what the rules on tasks match.
type taskSelection struct{ optional, required, jobs operationSet }

func selectTasks(o *Options, match func(option string, rules []Rule) operationSet) taskSelection {
	return taskSelection{match("OptionalTasks", o.OptionalTasks), match("RequiredTasks", o.RequiredTasks), match("Jobs", o.Jobs)}
}

func (s taskSelection) mode(op *oas.Operation) pipeline.TaskMode {
	switch {
	case s.required[op]:
		return pipeline.RequiredTask
	case s.optional[op]:
		return pipeline.OptionalTask
	}
	return pipeline.NoTask
}

func (s *settings) hasTasks() bool {
	return len(s.OptionalTasks)+len(s.RequiredTasks)+len(s.Jobs) > 0
}

// joinTask makes the call's task demand what the tool does, and refuses a job that it has no room for.
func (t *tool) joinTask(ctx context.Context, inv *inflight.Invocation) error {
	if inv == nil || inv.Task == nil {
		return nil
	}
	inv.Task.Uses(t.listed.Name, t.need)
	if t.startsJob {
		return inv.Task.Admit(ctx)
	}
	return nil
}

// TaskMode implements pipeline.TaskSource.
func (s *settings) TaskMode(name string) pipeline.TaskMode {
	if t := s.current(name); t != nil {
		return t.taskMode
	}
	return pipeline.NoTask
}
