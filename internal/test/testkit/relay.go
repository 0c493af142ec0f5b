package testkit

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httputil"
)

// Relay returns proxy for a test. It reads each body first: net/http closes
// one once the response begins, and a ReverseProxy that is still reading it then hangs up.
func Relay(proxy *httputil.ReverseProxy) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		proxy.ServeHTTP(w, r)
	})
}
