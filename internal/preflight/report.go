package preflight

import (
	"fmt"
	"slices"
	"strings"
)

// A Kind says what a Finding is about.
type Kind string

// The kinds of Finding. The first five are faults.
const (
	Dead      Kind = "dead"      // no route serves the operation
	Failed    Kind = "failed"    // it fails on valid input
	Differs   Kind = "differs"   // its response is not what the document says
	WebSocket Kind = "websocket" // it cannot be a tool
	Endless   Kind = "endless"   // its response did not end in time
	Oversized Kind = "oversized" // a model gets its result shortened
	Untried   Kind = "untried"   // it reads, but was not called or had nothing to return
	LeftOut   Kind = "left-out"  // it is no tool
)

// Faults returns the kinds that fail a check.
func Faults() []Kind { return []Kind{Dead, Failed, Differs, WebSocket, Endless} }

// A Finding is something to know about one operation before launch.
type Finding struct {
	Kind      Kind   `json:"kind"`
	Fault     bool   `json:"fault"` // it fails the check
	Tool      string `json:"tool,omitempty"`
	Method    string `json:"method,omitempty"`
	Path      string `json:"path,omitempty"`
	Arguments string `json:"arguments,omitempty"` // those that it was called with, as JSON
	Detail    string `json:"detail"`
}

// String returns the finding as one line.
func (f Finding) String() string {
	if f.Path == "" {
		return string(f.Kind) + ": " + f.Detail
	}
	line := fmt.Sprintf("%s: %s %s", f.Kind, f.Method, f.Path)
	if f.Arguments != "" && f.Arguments != "{}" {
		line += " " + f.Arguments
	}
	return strings.Join(strings.Fields(line), " ") + ": " + strings.Join(strings.Fields(f.Detail), " ")
}

// A Report is the outcome of a check.
type Report struct {
	Tools    int       `json:"tools"`    // how many are listed
	Reads    int       `json:"reads"`    // how many of those are GETs or HEADs
	Called   int       `json:"called"`   // how many of those were called
	Answered int       `json:"answered"` // how many of those succeeded
	Faults   int       `json:"faults"`
	Findings []Finding `json:"findings"` // faults first
}

// Summary returns the counts as one line.
func (r *Report) Summary() string {
	return fmt.Sprintf("%d tools, of which %d read; %d called, %d answered, %d faults", r.Tools, r.Reads, r.Called, r.Answered, r.Faults)
}

// finish marks the faults, and puts the findings in order.
func (r *Report) finish(tolerated []Kind) {
	for i := range r.Findings {
		f := &r.Findings[i]
		f.Fault = slices.Contains(Faults(), f.Kind) && !slices.Contains(tolerated, f.Kind)
		if f.Fault {
			r.Faults++
		}
	}
	order := append(Faults(), Oversized, Untried, LeftOut)
	rank := func(f Finding) int {
		if f.Fault {
			return slices.Index(order, f.Kind) - len(order)
		}
		return slices.Index(order, f.Kind)
	}
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return rank(a) - rank(b) })
}
