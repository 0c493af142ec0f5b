package dispatch

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/wire"
)

var (
	errInternal  = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error"}
	errShutdown  = status.Retry(http.StatusServiceUnavailable, time.Second, "the server is shutting down")
	errNoSession = Refusal(http.StatusNotFound, "session not found; send initialize again")
)

// A refusal is a JSON-RPC error that has its status in every revision.
type refusal struct {
	status int
	error  jsonrpc.Error
}

func (r *refusal) Error() string { return r.error.Message }
func (r *refusal) Unwrap() error { return &r.error }

// Refusal returns the error for a request that is turned away with status.
func Refusal(status int, format string, args ...any) error {
	return &refusal{status, jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: fmt.Sprintf(format, args...)}}
}

// IsTooLarge reports whether err refuses a message for its size.
func IsTooLarge(err error) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.status == http.StatusRequestEntityTooLarge
}

func malformed(code int64, format string, args ...any) error {
	return &refusal{http.StatusBadRequest, jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func rpcError(code int64, format string, args ...any) error {
	return &jsonrpc.Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func notFound(method string) error {
	return rpcError(jsonrpc.CodeMethodNotFound, "method not found: %.100q", method)
}

// Malformed returns the error for input that is no message.
func Malformed(format string, args ...any) error {
	return malformed(jsonrpc.CodeInvalidRequest, format, args...)
}

// Failure returns the reply for an error that belongs to no request id.
func Failure(err error) Reply { return failure(nil, err, false) }

// failure makes an error response and chooses its status.
func failure(id []byte, err error, modern bool) Reply {
	reply := Reply{Status: http.StatusOK}
	asked := status.Of(err)
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	switch {
	case !ok && asked != nil:
		rpc = &jsonrpc.Error{Code: int64(asked.Status)}
	case !ok:
		rpc = errInternal
	}
	refused, isRefusal := errors.AsType[*refusal](err)
	switch code := rpc.Code; {
	case isRefusal:
		reply.Status = refused.status
	case asked != nil && asked.Status >= 400 && asked.Status < 600:
		reply.Status = asked.Status
		reply.Header = asked.Header
	case code == mcp.CodeUnsupportedProtocolVersion,
		modern && (code == jsonrpc.CodeInvalidParams || code == mcp.CodeMissingRequiredClientCapabilities):
		reply.Status = http.StatusBadRequest
	case modern && code == jsonrpc.CodeMethodNotFound:
		reply.Status = http.StatusNotFound
	}
	code := rpc.Code
	if !modern && isResourceNotFound(rpc) && !errors.As(err, new(extensionError)) {
		code = codeOlderResourceNotFound
	}
	reply.Body = wire.AppendError(nil, id, code, err.Error(), rpc.Data)
	return reply
}

// codeOlderResourceNotFound is the code of the revisions before 2026-07-28.
const codeOlderResourceNotFound = -32002

// An extensionError is from a method that no revision has, so its code is the same in all.
type extensionError struct{ error }

func (e extensionError) Unwrap() error { return e.error }

// ofMethod marks the error of an extension's method.
func ofMethod(method string, err error) error {
	if _, standard := wire.TraitsOf(method); standard {
		return err
	}
	return extensionError{err}
}

// isResourceNotFound recognises mcp.ResourceNotFoundError, which has no code of its own.
func isResourceNotFound(rpc *jsonrpc.Error) bool {
	return rpc.Code == jsonrpc.CodeInvalidParams && rawjson.Member(rpc.Data, "uri") != nil
}
