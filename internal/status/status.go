// Package status makes the errors that reach a client as an HTTP status.
package status

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight"
)

// Retry returns an error that tells the client to come back after wait.
func Retry(status int, wait time.Duration, message string) *call.HTTPError {
	seconds := max(1, int((wait+time.Second-1)/time.Second))
	return &call.HTTPError{Status: status, Header: http.Header{"Retry-After": {strconv.Itoa(seconds)}}, Message: message}
}

// Unavailable returns what a client is told when the cluster failed with err.
func Unavailable(err error) *call.HTTPError { return Of(&inflight.ClusterError{Cause: err}) }

// Of returns the status that err asks for, or nil.
func Of(err error) *call.HTTPError {
	if asked, ok := errors.AsType[*call.HTTPError](err); ok {
		return asked
	}
	if failed, ok := errors.AsType[*inflight.ClusterError](err); ok {
		if failed.Status() == http.StatusTooManyRequests {
			return Retry(failed.Status(), time.Minute, failed.Error())
		}
		return Retry(failed.Status(), time.Second, failed.Error())
	}
	if full, ok := errors.AsType[inflight.NoRoomError](err); ok {
		return Retry(full.Status(), time.Second, full.Error())
	}
	return nil
}

// OAuthText keeps text to the characters that OAuth allows in an error's description
// (RFC 6749 §5.2) and in the values of a challenge (RFC 6750 §3).
func OAuthText(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '"':
			return '\''
		case r < ' ' || r > '~' || r == '\\':
			return '?'
		}
		return r
	}, text)
}
