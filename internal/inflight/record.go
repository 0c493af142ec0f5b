package inflight

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxRecorded is how many bytes of its children's results a request keeps for later rounds.
const maxRecorded = 16 << 20

// A pending says why a child has not finished.
type pending string

const (
	asking   pending = "asking"   // it has a question
	deferred pending = "deferred" // another had one, so it did not start
)

// A childRecord is a child, as it travels in the state.
type childRecord struct {
	Parent   string   `json:"parent,omitempty"` // its path
	Tool     string   `json:"tool"`
	Pending  pending  `json:"pending,omitempty"`
	Response Response `json:"response,omitzero"`
	NotRun   bool     `json:"notRun,omitempty"`

	// With none of these, the result was too large to keep. The SDK would round the
	// numbers of structured content, so that stands apart.
	Result     *mcp.CallToolResult `json:"result,omitempty"`
	Structured json.RawMessage     `json:"structured,omitempty"`
	Error      *jsonrpc.Error      `json:"error,omitempty"`

	Redactions []Redaction `json:"redactions,omitempty"`
}

// recall returns the outcome that inv had in an earlier round, or nil if it is yet to run.
func (inv *Invocation) recall(ctx context.Context) (*Outcome, error) {
	record, unmatched, err := inv.findRecord()
	switch {
	case err != nil:
		return nil, err
	case record != nil:
		inv.NoteRedactions(record.Redactions...)
		return record.outcome(), nil
	case unmatched && !inv.readers(ctx)[inv.Tool]:
		return nil, fmt.Errorf("%q was invoked before the question with other arguments, and was not run again; invoke it in the same order and with the same arguments in every round, so with no fresh time or random key", inv.Tool)
	}
	return nil, nil
}

// findRecord also reports whether a record of the same tool is left that no child has matched.
func (inv *Invocation) findRecord() (_ *childRecord, unmatched bool, _ error) {
	if !inv.hasRounds() {
		return nil, false, nil
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r, err := inv.openRound()
	if err != nil {
		return nil, false, err
	}
	kind := childKind{inv.Parent.path, inv.Tool}
	record := r.state.Children[inv.path]
	if record == nil {
		return nil, r.unrecalled[kind] > 0, nil
	}
	if record.Pending != deferred {
		r.unrecalled[kind]--
	}
	if record.Pending != "" {
		delete(r.state.Children, inv.path)
		return nil, false, nil
	}
	return record, false, nil
}

type childKind struct{ parent, tool string }

func (c *childRecord) outcome() *Outcome {
	switch {
	case c.Error != nil:
		return &Outcome{Err: c.Error, notRun: c.NotRun}
	case c.Result == nil:
		return &Outcome{Err: fmt.Errorf("%q ran before the question, and was not run again; its result was too large to keep", c.Tool)}
	}
	result := copyResult(c.Result)
	if c.Structured != nil {
		result.StructuredContent = c.Structured
	}
	return &Outcome{Result: result, Response: c.Response, notRun: c.NotRun}
}

// recordPending notes that the next round is expected to invoke inv again. The round is open.
func (inv *Invocation) recordPending(why pending) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	if inv.round != nil && inv.round.opened {
		inv.round.state.Children[inv.path] = &childRecord{Parent: inv.Parent.path, Tool: inv.Tool, Pending: why}
	}
}

// record keeps the outcome of inv, in case a question follows.
func (inv *Invocation) record(o Outcome) {
	if !inv.hasRounds() || !inv.CanAnswer() {
		return
	}
	record := &childRecord{Parent: inv.Parent.path, Tool: inv.Tool, Response: o.Response, NotRun: o.notRun}
	size := 0
	if o.Err != nil {
		record.Error = &jsonrpc.Error{Code: cmp.Or(codeOf(o.Err), jsonrpc.CodeInternalError), Message: o.Err.Error()}
	} else {
		record.Result = copyResult(o.Result) // the parent may change its own
		structured, _ := o.Result.StructuredContent.(json.RawMessage)
		record.Structured = slices.Clone(structured)
		record.Result.StructuredContent = nil
		size = Weigh(record.Result) + len(record.Structured)
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	record.Redactions = inv.redactions
	for _, redaction := range record.Redactions {
		size += len(redaction.Whole) + len(redaction.Shown)
	}
	r := inv.round
	if r.state.Recorded+size > maxRecorded {
		record.Result, record.Structured, record.Redactions = nil, nil, nil
	} else {
		r.state.Recorded += size
		inv.root.Account.Adjust(size)
	}
	r.state.Children[inv.path] = record
}

func copyResult(r *mcp.CallToolResult) *mcp.CallToolResult {
	own := *r
	own.Content = slices.Clone(r.Content)
	for i, block := range own.Content {
		if text, ok := block.(*mcp.TextContent); ok && text != nil {
			own.Content[i] = new(*text)
		}
	}
	return &own
}

// Weigh returns about how many bytes of a result's encoding are its text and data.
func Weigh(result mcp.Result) (size int) {
	switch r := result.(type) {
	case *mcp.CallToolResult:
		if r == nil {
			return 0
		}
		for _, block := range r.Content {
			size += weighBlock(block)
		}
		structured, _ := r.StructuredContent.(json.RawMessage)
		size += len(structured)
	case *TaskResult:
		if r == nil {
			return 0
		}
		size = len(r.Members)
	case *mcp.ReadResourceResult:
		if r == nil {
			return 0
		}
		for _, contents := range r.Contents {
			size += weighContents(contents)
		}
	}
	return size
}

func weighBlock(block mcp.Content) int {
	switch b := block.(type) {
	case *mcp.TextContent:
		return len(b.Text)
	case *mcp.ImageContent:
		return len(b.Data) * 4 / 3
	case *mcp.AudioContent:
		return len(b.Data) * 4 / 3
	case *mcp.EmbeddedResource:
		return weighContents(b.Resource)
	}
	return 0
}

func weighContents(c *mcp.ResourceContents) int {
	if c == nil {
		return 0
	}
	return len(c.Text) + len(c.Blob)*4/3
}
