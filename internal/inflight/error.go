package inflight

import (
	"errors"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/cluster"
)

// A ClusterError is a failure of the cluster as a client may know it. The cause's
// own text may name hosts.
type ClusterError struct{ Cause error }

// Status returns the HTTP status for it.
func (e *ClusterError) Status() int {
	if errors.Is(e.Cause, cluster.ErrFull) {
		return http.StatusTooManyRequests
	}
	return http.StatusServiceUnavailable
}

func (e *ClusterError) Error() string {
	if e.Status() == http.StatusTooManyRequests {
		return "too many questions and sessions are pending; try again later"
	}
	return "the store that the server's replicas share is unavailable; try again"
}

// Unwrap returns the JSON-RPC form of the error.
func (e *ClusterError) Unwrap() error {
	return &jsonrpc.Error{Code: int64(e.Status()), Message: e.Error()}
}
