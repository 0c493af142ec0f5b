package signin

import (
	"net/http"
	"time"
)

// The server's cookies.
const (
	browserCookie = "mcp-browser" // a secret that binds forms and logins to one browser
	returnCookie  = "mcp-return"  // the page to go back to after the app's login
	sessionCookie = "mcp-session" // a short login for the server's own pages
)

// cookieName has the prefix that keeps other hosts from setting the cookie. It needs https.
func (s *Server) cookieName(name string) string {
	if s.resource.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

func (s *Server) cookie(r *http.Request, name string) string {
	cookie, err := r.Cookie(s.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie deletes the cookie if life is negative. With 0 it lasts until the browser closes.
func (s *Server) setCookie(w http.ResponseWriter, name, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // Secure except on loopback
		Name: s.cookieName(name), Value: value, Path: "/", MaxAge: int(life.Seconds()),
		Secure: s.resource.Scheme == "https", HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

// browserSecret returns that of r's browser, and gives it one if it has none.
func (s *Server) browserSecret(w http.ResponseWriter, r *http.Request) string {
	secret := s.cookie(r, browserCookie)
	if !isPart(secret) {
		secret = randomPart()
		s.setCookie(w, browserCookie, secret, 0)
	}
	return secret
}

// formToken is good for one browser, one user and one purpose. user may be nil.
func formToken(browserSecret string, user *User, purpose string) string {
	if user != nil {
		purpose += "\n" + user.Subject
	}
	return derive(browserSecret, purpose)
}

var errForeignForm = &oauthError{http.StatusForbidden, "access_denied", "this form was not opened in this browser by this user, or cookies are blocked; start again"}

// checkForm refuses a form that this browser was not shown.
func (s *Server) checkForm(r *http.Request, user *User, purpose string) error {
	secret := s.cookie(r, browserCookie)
	if !isPart(secret) || !equal(r.PostForm.Get("token"), formToken(secret, user, purpose)) {
		return errForeignForm
	}
	return nil
}

// A session logs a browser in to one of the server's pages, where that cannot see
// the login itself. It may outlast a logout, and so is good for no other page.
// It is its user's record, so that RevokeAll ends it.
type session struct {
	User User   `json:"user"`
	Page string `json:"page"` // its path and query

	Shown bool `json:"shown,omitempty"` // see appLogin.sessionUser
}

func (s *Server) startSession(w http.ResponseWriter, r *http.Request, user *User, page string) error {
	secret := randomPart()
	started := &stored[session]{key: s.sessionKey(secret), owner: s.owner(user.Subject), expires: time.Now().Add(loginLife), value: session{User: *user, Page: page}}
	if err := started.create(r.Context(), s.records); err != nil {
		return err
	}
	s.setCookie(w, sessionCookie, secret, loginLife)
	return nil
}

func (s *Server) sessionKey(secret string) string {
	return "session:" + digest(s.opts.Resource+"\n"+secret)
}

// loadSession returns nil without a session for page.
func (s *Server) loadSession(r *http.Request, page string) (*stored[session], error) {
	secret := s.cookie(r, sessionCookie)
	if !isPart(secret) {
		return nil, nil
	}
	found, err := load[session](r.Context(), s.records, s.sessionKey(secret))
	if found == nil || found.value.Page != page {
		return nil, err
	}
	return found, nil
}

// endSession makes the next sign-in ask the app's login again.
func (s *Server) endSession(w http.ResponseWriter, r *http.Request) error {
	secret := s.cookie(r, sessionCookie)
	if !isPart(secret) {
		return nil
	}
	s.setCookie(w, sessionCookie, "", -time.Second)
	return s.records.Delete(r.Context(), s.sessionKey(secret))
}
