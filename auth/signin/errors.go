package signin

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/mcpmount/mcpmount/internal/status"
)

// An oauthError is a refusal that the client, or the person, may read. Any other
// error is the server's own fault, and is only logged.
type oauthError struct {
	status      int
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (e *oauthError) Error() string { return e.Description }

func refuse(code, format string, args ...any) *oauthError {
	httpStatus := http.StatusBadRequest
	if code == "invalid_client" {
		httpStatus = http.StatusUnauthorized
	}
	return &oauthError{httpStatus, code, status.OAuthText(fmt.Sprintf(format, args...))}
}

var (
	errTooMany     = &oauthError{http.StatusTooManyRequests, "temporarily_unavailable", "too many requests; try again in a minute"}
	errUnavailable = &oauthError{http.StatusServiceUnavailable, "temporarily_unavailable", "the server cannot do this now; try again in a minute"}
)

// refusalFor returns what to tell of err, and sets the headers that go with it.
func (s *Server) refusalFor(w http.ResponseWriter, r *http.Request, err error) *oauthError {
	refusal, ok := errors.AsType[*oauthError](err)
	if !ok {
		s.opts.Logger.ErrorContext(r.Context(), "signin: a request failed", "path", r.URL.Path, "error", err)
		refusal = errUnavailable
	}
	if refusal.status >= http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "60")
	}
	return refusal
}

// api returns an endpoint for clients. It reads no cookie, so any web page may call it.
func (s *Server) api(method string, serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Access-Control-Allow-Origin", "*")
		if r.Method == http.MethodOptions {
			header.Set("Access-Control-Allow-Headers", "Authorization, *")
			w.WriteHeader(http.StatusNoContent)
			return
		}
		if r.Method != method && (method != http.MethodGet || r.Method != http.MethodHead) {
			header.Set("Allow", method+", OPTIONS")
			writeJSON(w, http.StatusMethodNotAllowed, refuse("invalid_request", "use %s", method))
			return
		}
		err := serve(w, r)
		if err == nil {
			return
		}
		refusal := s.refusalFor(w, r, err)
		if refusal.status < http.StatusTooManyRequests {
			s.failures.allow(r) // see checkFailures
		}
		if refusal.status == http.StatusUnauthorized && r.Header["Authorization"] != nil { // else a browser would ask for a password
			header.Set("WWW-Authenticate", `Basic realm="oauth"`)
		}
		writeJSON(w, refusal.status, refusal)
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

// readForm returns the fields of a POST's body. Those of the URL do not count.
func readForm(r *http.Request) (url.Values, error) {
	if err := r.ParseForm(); err != nil {
		return nil, refuse("invalid_request", "want a form of at most %d bytes: %v", maxBodyBytes, err)
	}
	if len(r.PostForm) == 0 {
		return nil, refuse("invalid_request", "want a body of the type application/x-www-form-urlencoded")
	}
	return r.PostForm, nil
}

// checkOnce holds to RFC 6749 §3.1. RFC 8707 lets resource repeat.
func checkOnce(params url.Values) error {
	for name, values := range params {
		if len(values) > 1 && name != "resource" {
			return refuse("invalid_request", "the parameter %.40q is given twice", name)
		}
	}
	return nil
}
