package signin

// A single-page app keeps a login that a navigation does not carry. Its script
// posts to /continue with its own credentials, and is told where to go, if anywhere.

import "net/http"

type continuation struct {
	Location string `json:"location,omitempty"`
}

var (
	errForeignScript = &oauthError{http.StatusForbidden, "access_denied", "only a script of this host, or of the host of AppLogin.URL, may call this"}
	errNobody        = &oauthError{http.StatusUnauthorized, "login_required", "nobody is logged in on this request"}
)

// serveContinue answers in JSON even when it refuses, as a script reads it.
func (l *appLogin) serveContinue(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Del("Access-Control-Allow-Origin") // the app's CORS may allow more
	fromLogin := l.origin != "" && r.Header.Get("Origin") == l.origin
	if fromLogin {
		header.Set("Access-Control-Allow-Origin", l.origin)
		header.Set("Access-Control-Allow-Credentials", "true")
		header["Access-Control-Allow-Headers"] = r.Header["Access-Control-Request-Headers"]
	}
	var reply continuation
	var err error
	switch {
	case r.Method == http.MethodOptions:
		w.WriteHeader(http.StatusNoContent)
		return
	case r.Method != http.MethodPost:
		header.Set("Allow", "POST, OPTIONS")
		err = &oauthError{http.StatusMethodNotAllowed, "invalid_request", "use POST"}
	case !fromLogin && l.server.sameOrigin.Check(r) != nil:
		err = errForeignScript
	default:
		reply.Location, err = l.nextPage(w, r)
	}
	if err != nil {
		refusal := l.server.refusalFor(w, r, err)
		writeJSON(w, refusal.status, refusal)
		return
	}
	writeJSON(w, http.StatusOK, reply)
}

// nextPage logs r's browser in to the page that it left, and returns its address, or "".
func (l *appLogin) nextPage(w http.ResponseWriter, r *http.Request) (string, error) {
	s := l.server
	path := s.returnPath(r)
	if path == "" {
		return "", nil
	}
	user, err := l.current(r)
	switch {
	case err != nil:
		return "", err
	case user == nil:
		return "", errNobody
	case !s.logins.allow(r):
		return "", errTooMany
	}
	return l.address(path), s.startSession(w, r, user, path)
}

// sessionUser shows a session's page once, and then takes only its form. Opening
// it again asks the app's script, as someone else may have logged in since.
func (l *appLogin) sessionUser(r *http.Request, page string) (*User, error) {
	found, err := l.server.loadSession(r, page)
	if found == nil {
		return nil, err
	}
	if r.Method == http.MethodPost {
		return &found.value.User, nil
	}
	if found.value.Shown {
		return nil, nil
	}
	found.value.Shown = true
	first, err := found.save(r.Context(), l.server.records)
	if !first {
		return nil, err
	}
	return &found.value.User, nil
}
