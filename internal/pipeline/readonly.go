package pipeline

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
)

// OnlyReads reports whether a tool says that it changes nothing.
func OnlyReads(tool *mcp.Tool) bool { return tool.Annotations != nil && tool.Annotations.ReadOnlyHint }

// A readOnlyCause tells the model why a request may only read. It is "" if it may write.
type readOnlyCause string

const (
	byGrant readOnlyCause = "the user allowed this connection only to read; to allow changes, they must connect again"
	byURL   readOnlyCause = "this connection's URL has readonly=true"
)

type readOnlyKey struct{ *Pipeline }

// OnlyReading returns the context for a call that may only read, with all that it
// invokes. cause ends the sentence "It may change something, and".
func (p *Pipeline) OnlyReading(ctx context.Context, cause string) context.Context {
	return context.WithValue(ctx, readOnlyKey{p}, readOnlyCause(cause))
}

// MayOnlyRead reports whether the work of ctx may only read. inv may be nil.
func (p *Pipeline) MayOnlyRead(ctx context.Context, inv *inflight.Invocation) bool {
	return p.readOnlyCauseOf(ctx, inv) != ""
}

// readOnlyCauseOf returns why the work of ctx may only read. inv may be nil.
func (p *Pipeline) readOnlyCauseOf(ctx context.Context, inv *inflight.Invocation) readOnlyCause {
	if gate := access.From(ctx); gate != nil && gate.ReadOnly() {
		return byGrant
	}
	if inv != nil && inv.View.ReadOnly {
		return byURL
	}
	cause, _ := ctx.Value(readOnlyKey{p}).(readOnlyCause)
	return cause
}
