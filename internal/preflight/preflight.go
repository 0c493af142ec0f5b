// Package preflight calls the tools of a document that only read, and reports
// what would go wrong for a model. It is mcpmount check, and mcptest.Check.
package preflight

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/preflight/probe"
	"github.com/mcpmount/mcpmount/openapi"
)

const (
	// DefaultTimeout is how long a call may take before it counts as endless.
	DefaultTimeout = 10 * time.Second

	// largeResult is the size past which a result is shortened by default.
	largeResult = 40_000

	// maxAttempts is how many sets of arguments one tool is tried with.
	maxAttempts = 3
)

// Options configures a Check.
type Options struct {
	Arguments map[string]string // by the name of an argument, or TOOL.NAME
	Timeout   time.Duration
	Tolerate  []Kind
}

// A Check is one run.
type Check struct {
	Options
	api    *openapi.API
	probe  *probe.Probe
	known  records
	report Report
}

// New returns a Check of api, or what is wrong with opts.
func New(api *openapi.API, opts Options) (*Check, error) {
	if api == nil {
		return nil, errors.New("there is no API to check; get one from openapi.Mount")
	}
	if opts.Timeout < 0 {
		return nil, errors.New("the timeout is negative")
	}
	for _, kind := range opts.Tolerate {
		if !slices.Contains(Faults(), kind) {
			return nil, fmt.Errorf("%q is no kind of fault; there are %v", kind, Faults())
		}
	}
	operations := probe.Operations(api)
	for name := range opts.Arguments {
		takes := func(op probe.Operation) bool {
			return reads(op) && slices.ContainsFunc(op.Arguments, func(a probe.Argument) bool { return name == a.Name || name == op.Tool+"."+a.Name })
		}
		if !slices.ContainsFunc(operations, takes) {
			return nil, fmt.Errorf("no tool that reads takes the argument %q", name)
		}
	}
	return &Check{Options: opts, api: api, probe: &probe.Probe{Timeout: cmp.Or(opts.Timeout, DefaultTimeout)}}, nil
}

// Watch returns the context under which the server must serve the session that Run is given.
func (c *Check) Watch(ctx context.Context) context.Context { return probe.With(ctx, c.probe) }

func reads(op probe.Operation) bool {
	return op.Method == http.MethodGet || op.Method == http.MethodHead
}

// Run calls one tool at a time. It fails only if ctx is done.
func (c *Check) Run(ctx context.Context, session *mcp.ClientSession) (*Report, error) {
	c.report.Findings = []Finding{}
	waiting := c.sortOut(probe.Operations(c.api))
	// What one call returns may give another its arguments, so those that need fewest go first.
	slices.SortStableFunc(waiting, func(a, b probe.Operation) int {
		return cmp.Or(strings.Count(a.Path, "{")-strings.Count(b.Path, "{"), strings.Count(a.Path, "/")-strings.Count(b.Path, "/"))
	})
	for _, mayGuess := range []bool{false, true} {
		for before := -1; before != len(waiting); {
			before = len(waiting)
			waiting = slices.DeleteFunc(waiting, func(op probe.Operation) bool { return c.try(ctx, session, op, mayGuess) })
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for _, op := range waiting {
		_, missing := c.candidates(op, true)
		c.add(op, "", Untried, fmt.Sprintf("no value was found for the argument %q", missing))
	}
	c.report.finish(c.Tolerate)
	if c.report.Answered == 0 {
		c.report.Faults++
		nothing := Finding{Kind: Failed, Fault: true, Detail: "no tool was called with success, so nothing was checked; look at the credentials, the base URL and the arguments"}
		c.report.Findings = slices.Insert(c.report.Findings, 0, nothing)
	}
	return &c.report, nil
}

// sortOut reports what needs no call, and returns the operations to call.
func (c *Check) sortOut(operations []probe.Operation) (callable []probe.Operation) {
	unrouted := map[string]string{}
	for _, note := range c.api.Report().Notes {
		switch {
		case note.Kind == openapi.Unrouted:
			unrouted[note.Method+" "+note.Path] = note.Reason
		case note.LeftOut:
			c.add(probe.Operation{Method: note.Method, Path: note.Path}, "", LeftOut, note.Reason)
		}
	}
	c.report.Tools = len(operations)
	for _, op := range operations {
		if reads(op) {
			c.report.Reads++
		}
		switch reason := unrouted[op.Method+" "+op.Path]; {
		case reason != "":
			c.add(op, "", Dead, reason)
		case slices.Contains(op.Statuses, "101"):
			c.add(op, "", WebSocket, "the document says that it switches protocols; exclude it")
		case !reads(op):
		case op.Skip != "":
			c.add(op, "", Untried, op.Skip)
		default:
			callable = append(callable, op)
		}
	}
	return callable
}

func (c *Check) add(op probe.Operation, arguments string, kind Kind, detail string) {
	c.report.Findings = append(c.report.Findings, Finding{Kind: kind, Tool: op.Tool, Method: op.Method, Path: op.Path, Arguments: arguments, Detail: detail})
}

// try calls op if it has arguments for it, and reports whether it had.
func (c *Check) try(ctx context.Context, session *mcp.ClientSession, op probe.Operation, mayGuess bool) bool {
	candidates, _ := c.candidates(op, mayGuess)
	if len(candidates) == 0 || ctx.Err() != nil {
		return false
	}
	c.report.Called++
	var first *attempt
	for _, arguments := range candidates[:min(len(candidates), maxAttempts)] {
		a := c.call(ctx, session, op, arguments)
		if a.succeeded() {
			c.known.learn(op, arguments, a.Body)
			first = a
			break
		}
		first = cmp.Or(first, a)
		if !a.Invalid && a.Status != http.StatusNotFound && a.Status != http.StatusBadRequest && a.Status != http.StatusUnprocessableEntity {
			break
		}
	}
	if first.succeeded() {
		c.report.Answered++
	}
	for _, v := range first.judge(ctx) {
		c.add(op, first.arguments.json(), v.kind, v.detail)
	}
	return true
}

func (c *Check) call(ctx context.Context, session *mcp.ClientSession, op probe.Operation, arguments candidate) *attempt {
	a := &attempt{op: op, arguments: arguments, timeout: c.probe.Timeout}
	c.probe.Take()
	// The probe ends the request. This ends a call that middleware holds up.
	ctx, cancel := context.WithTimeout(ctx, 2*a.timeout+DefaultTimeout)
	defer cancel()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: op.Tool, Arguments: json.RawMessage(arguments.json())})
	if response := c.probe.Take(); response != nil {
		a.Response = *response
	}
	switch {
	case err != nil:
		a.failure = err.Error()
	case result.IsError:
		a.failure = "the call failed"
		if len(result.Content) > 0 {
			if block, ok := result.Content[0].(*mcp.TextContent); ok {
				a.failure = block.Text
			}
		}
	}
	return a
}
