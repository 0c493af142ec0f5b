package search

import "github.com/mcpmount/mcpmount/internal/inflight"

// IsCalling reports whether one of search's tools runs inv, so that the client does not know which tool runs. inv may be nil.
func IsCalling(inv *inflight.Invocation) bool {
	return inv != nil && inv.Parent != nil && IsOwnTool(inv.Parent.Tool)
}
