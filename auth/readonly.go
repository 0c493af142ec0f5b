package auth

// Only mcpmount's Handler keeps a read-only caller to the tools that only read.
// Any other MCP handler must not learn what such a caller asks for.

import (
	"errors"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var errNotReadOnly = &refusal{status: http.StatusInternalServerError, code: "server_error", description: "read-only access needs mcpmount's Handler in place of go-sdk's"}

// ReadOnly tells the pipeline that the caller may only read.
func (a *admission) ReadOnly() bool { return a.caller != nil && a.caller.ReadOnly }

func isSDKHandler(h http.Handler) bool {
	switch h.(type) {
	case *mcp.StreamableHTTPHandler, *mcp.SSEHandler:
		return true
	}
	return false
}

// withholdBody is for an endpoint that a wrapper or a router may hide from the Guard.
func (h *guarded) withholdBody(r *http.Request, a *admission) {
	if r.Method == http.MethodPost && r.Body != nil && (h.isEndpoint(r) || h.mayBeEndpoint(r)) {
		r.Body = withheldBody{r.Body, a}
	}
}

// A withheldBody can be read once its request has reached mcpmount's Handler.
type withheldBody struct {
	io.ReadCloser
	admission *admission
}

var errReadTooSoon = errors.New("auth: a read-only caller's request was read before it reached mcpmount's Handler; " +
	"use that in place of go-sdk's, and put middleware that reads the body ahead of the Guard")

func (b withheldBody) Read(p []byte) (int, error) {
	if a := b.admission; a.arrival.Load() == nil {
		a.guard.opts.Logger.ErrorContext(a, errReadTooSoon.Error())
		return 0, errReadTooSoon
	}
	return b.ReadCloser.Read(p)
}
