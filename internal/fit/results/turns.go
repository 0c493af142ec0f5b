package results

import (
	"context"
	"hash/crc32"

	"github.com/mcpmount/mcpmount/internal/fit/query"
)

// turns lets a caller have one question worked out at a time. A question to a kept
// result passes no middleware, so no limit of the app's would stop a flood of costly ones.
// Callers share the places by a hash, which keeps their number fixed.
type turns [256]chan struct{}

func newTurns() *turns {
	var t turns
	for i := range t {
		t[i] = make(chan struct{}, 1)
	}
	return &t
}

// evaluate answers q about s, in the caller's turn.
func (h *helperCall) evaluate(ctx context.Context, q *query.Query, s *source) (*query.Answer, error) {
	turn := h.turns[crc32.ChecksumIEEE([]byte(h.inv.Caller.Party().String()))%256]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		return q.Run(ctx, s.Value, s.list)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
