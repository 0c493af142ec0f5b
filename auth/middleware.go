package auth

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/mcpmount/mcpmount/internal/endpoint"
	"github.com/mcpmount/mcpmount/internal/page"
)

// Middleware lets verified callers through to next, and anonymous ones too if
// Options.Optional is set. It may guard the endpoint alone or the whole router:
// the request that a tool makes in process is not verified again.
//
// Without credentials, the MCP endpoint still gets CORS preflights and serves
// its page, which holds nothing of the server's. Other routes get neither. Its file
// links pass too, as each is its own credential.
func (g *Guard) Middleware(next http.Handler) http.Handler {
	if g.opts.Optional {
		endpoint.NoteAuth(next, "auth.Guard, which also admits anonymous callers")
	} else {
		endpoint.NoteAuth(next, "auth.Guard")
	}
	return &guarded{guard: g, next: next, optional: g.opts.Optional}
}

// Require is Middleware that admits only verified callers with all of scopes,
// whatever Options.Optional says. Use it on the endpoint for a scope that every
// request needs, and on REST routes. Options.MapScope applies to them, so a route
// can name the document's scopes. It panics on a scope that is not one word.
func (g *Guard) Require(scopes ...string) func(http.Handler) http.Handler {
	if err := checkScopes(scopes); err != nil {
		panic(fmt.Sprintf("auth: Require: %v", err))
	}
	scopes = slices.Clone(scopes)
	return func(next http.Handler) http.Handler {
		endpoint.NoteAuth(next, "auth.Guard")
		return &guarded{guard: g, next: next, scopes: scopes}
	}
}

type guarded struct {
	guard    *Guard
	next     http.Handler
	optional bool
	scopes   []string
}

func (h *guarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g := h.guard
	if files := h.forLink(r); files != nil {
		files.ServeHTTP(w, r)
		return
	}
	if r.Method != http.MethodPost {
		if g.metadata.isAt(r.URL.Path) {
			g.metadata.handler.ServeHTTP(w, r)
			return
		}
		if (isPreflight(r) || page.Requested(r)) && h.mayBeEndpoint(r) {
			h.forBrowser(r).ServeHTTP(w, page.WithIssuers(r, g.metadata.servers))
			return
		}
	}
	if public := h.publicHandler(r); public != nil {
		public.ServeHTTP(w, r)
		return
	}
	outer := admissionOf(r.Context())
	known := outer != nil && outer.guard == g && outer.cameWith(r.Header["Authorization"])
	if known && len(h.scopes) == 0 && (h.optional || outer.caller != nil) {
		h.next.ServeHTTP(w, r)
		return
	}

	// One allocation holds the context and the copy of the request.
	both := &struct {
		admission
		request    http.Request
		newArrival atomic.Pointer[http.Request]
	}{admission: admission{Context: r.Context(), guard: g}}
	a := &both.admission
	a.arrival = &both.newArrival
	if outer != nil {
		a.arrival = outer.arrival
	}
	var refused *refusal
	if known {
		a.caller = outer.caller
		a.header = outer.header
		a.required = outer.required
	} else {
		a.caller, refused = g.identify(r)
		if values := r.Header["Authorization"]; len(values) > 0 {
			a.header = &values[0]
		}
		if refused == nil && a.caller != nil {
			refused = h.checkPlace(r, a.caller)
		}
	}
	if !known && a.ownToken() != "" {
		if staysOpen(r) {
			stop := a.endOnRevocation()
			defer stop()
		}
		defer a.reportChallenge(w)
	}
	if !h.optional {
		markPrivate(a) // if this is a route that a resource reads
	}
	scopes := a.requiredAs(h.scopes)
	a.required = union(a.required, scopes)
	if refused == nil && !h.optional {
		refused = a.demand(scopes)
	}
	if refused != nil {
		h.refuse(w, r, a, refused)
		return
	}
	both.request = *r.WithContext(a)
	if a.ReadOnly() && !known {
		h.withholdBody(&both.request, a)
	}
	h.next.ServeHTTP(w, &both.request)
}

// cameWith reports whether values is the Authorization that a was verified by.
func (a *admission) cameWith(values []string) bool {
	if len(values) == 0 {
		return a.header == nil || a.ownToken() != "" // InProcess has dropped it
	}
	return a.header != nil && len(values) == 1 && values[0] == *a.header
}

// refuse answers r so that a client in a browser can read the challenge.
func (h *guarded) refuse(w http.ResponseWriter, r *http.Request, a *admission, refused *refusal) {
	h.guard.opts.Logger.DebugContext(r.Context(), "auth: request refused", "status", refused.status, "reason", refused.description, "error", refused.cause)
	write := func(w http.ResponseWriter, _ *http.Request) {
		header := w.Header()
		for key, values := range a.headerFor(refused) {
			header[key] = values
		}
		header.Set("Content-Type", "application/json")
		header.Set("Cache-Control", "no-store")
		w.WriteHeader(refused.status)
		_ = json.NewEncoder(w).Encode(map[string]string{"error": refused.name(), "error_description": refused.description}) // the client may have gone
	}
	if own, ok := h.next.(endpoint.Handler); ok {
		endpoint.Checked(own, write).ServeHTTP(w, r) // its own rules for Host and Origin
		return
	}
	if header := w.Header(); r.Header["Origin"] != nil && !isPreflight(r) {
		if header["Access-Control-Allow-Origin"] == nil && h.mayBeEndpoint(r) {
			header.Set("Access-Control-Allow-Origin", "*") // a refusal holds no secret, and this allows no cookies
		}
		header.Add("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	}
	write(w, r)
}
