package sse

import (
	"mime"
	"net/http"
	"strings"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/transport"
)

const (
	typeJSON   = "application/json"
	typeEvents = "text/event-stream"
)

// inputOf returns whose r is. The transport closes its Account.
func inputOf(s *transport.Server, r *http.Request) dispatch.Input {
	caller := s.Identify(r)
	return dispatch.Input{HTTP: r, Caller: caller, Account: s.NewAccount(caller)}
}

// receive reads the JSON body of r.
func receive(s *transport.Server, w http.ResponseWriter, r *http.Request, account *inflight.Account) ([]byte, error) {
	if declared := r.Header.Get("Content-Type"); declared != typeJSON {
		if mediaType, _, _ := mime.ParseMediaType(declared); mediaType != typeJSON {
			return nil, dispatch.Refusal(http.StatusUnsupportedMediaType, "Content-Type must be %s", typeJSON)
		}
	}
	return s.ReadBody(w, r, account)
}

// accepts reports which of the two kinds of reply the client takes. One that does
// not say takes both, as RFC 9110 has it.
func accepts(r *http.Request) (json, events bool) {
	if r.Header.Get("Accept") == "" {
		return true, true
	}
	for _, value := range r.Header["Accept"] {
		if value == typeJSON+", "+typeEvents {
			return true, true
		}
		for item := range strings.SplitSeq(value, ",") {
			item, _, _ = strings.Cut(item, ";")
			switch strings.ToLower(strings.TrimSpace(item)) {
			case typeJSON, "application/*":
				json = true
			case typeEvents, "text/*":
				events = true
			case "*/*":
				return true, true
			}
		}
	}
	return json, events
}

func notAllowed(w http.ResponseWriter, allow, why string) {
	w.Header().Set("Allow", allow)
	dispatch.Refuse(w, dispatch.Refusal(http.StatusMethodNotAllowed, "%s", why))
}
