package dispatch

import (
	"net/http"
	"strconv"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// selfSized is the size up to which net/http works out Content-Length itself.
const selfSized = 2048

// A Reply is the answer to a message.
type Reply struct {
	Status  int         // for transports that have one
	Header  http.Header // likewise; may be nil
	Session string      // the id of the session that initialize opened
	Body    []byte      // empty if there is nothing to say

	slot   slot    // its caller's
	buffer *buffer // where Body began; may be nil
}

// jsonType is shared by all responses. Adding to it copies it, as it has no spare room.
var jsonType = []string{"application/json"}

// WriteHeader begins r as a plain HTTP response.
func (r Reply) WriteHeader(w http.ResponseWriter) {
	header := w.Header()
	for key, values := range r.Header {
		for _, value := range values {
			header.Add(key, value)
		}
	}
	if r.Session != "" {
		header.Set(wire.HeaderSession, r.Session)
	}
	if len(r.Body) > 0 {
		header["Content-Type"] = jsonType
	}
	if len(r.Body) >= selfSized {
		header["Content-Length"] = []string{strconv.Itoa(len(r.Body))}
	}
	w.WriteHeader(r.Status)
}

// Write sends r as a plain HTTP response.
func (r Reply) Write(w http.ResponseWriter) {
	r.WriteHeader(w)
	_, _ = w.Write(r.Body) // a client that has gone cannot be told
}

// Refuse answers an HTTP request with err.
func Refuse(w http.ResponseWriter, err error) { Failure(err).Write(w) }
