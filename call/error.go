package call

import (
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// An HTTPError fails a call with an HTTP status instead of a tool error:
//
//	return nil, &call.HTTPError{Status: http.StatusForbidden, Message: "not your pet"}
//
// Once progress or a log has begun a stream, and on transports that have no
// statuses, it is a JSON-RPC error whose code is the status.
type HTTPError struct {
	Status  int         // 400 to 599
	Header  http.Header // added to the response; may be nil
	Message string      // shown to the client
}

func (e *HTTPError) Error() string { return e.Message }

// Unwrap returns the JSON-RPC form of the error.
func (e *HTTPError) Unwrap() error {
	return &jsonrpc.Error{Code: int64(e.Status), Message: e.Message}
}
