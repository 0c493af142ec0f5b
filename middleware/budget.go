package middleware

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/results"
	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

// BudgetOptions configures Budget. Nil is the default.
type BudgetOptions struct {
	// MaxBytes limits a result's text, and likewise its structured content.
	// The default is 40,000, and the least is 2,000.
	MaxBytes int

	// Tools limits the budget to the tools that match one of these patterns, in
	// which "*" stands for any text. Use it in place of ForTools or When, which do
	// not narrow a budget. The default is every tool.
	Tools []string

	// DisableFields leaves out the argument _fields, with which a model picks
	// the parts of a result that it needs. By default every tool gains it.
	DisableFields bool
}

// Budget gives any tool what those from a document have by default. A result that
// is too large for a model is shortened and kept, the tool query_result questions
// a fresh or a kept result, and batch_call makes many calls in one. Tools are
// listed without their output schemas, which a shortened result would break.
//
// It works outside all other middleware, wherever it is added. It panics on a
// MaxBytes that is too small.
func Budget(opts *BudgetOptions) mcp.Middleware {
	if opts == nil {
		opts = &BudgetOptions{}
	}
	budget := &results.Budget{MaxBytes: cmp.Or(opts.MaxBytes, results.DefaultBytes), Tools: slices.Clone(opts.Tools), Fields: !opts.DisableFields}
	if budget.MaxBytes < shorten.MinBytes {
		panic(fmt.Sprintf("middleware: BudgetOptions.MaxBytes is %d; the least is %d", opts.MaxBytes, shorten.MinBytes))
	}
	pipeline.MustSupportChecks()
	return budget.Middleware
}
