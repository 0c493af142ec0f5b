package signin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// A Login says who the person at the browser is: an AppLogin or a Provider.
type Login interface {
	attach(s *Server) (login, error)
}

// A login is a Login at work for one Server.
type login interface {
	// require returns the user of r. Without one, it sends the browser to log in and
	// then to the path returnTo, and returns nil.
	require(w http.ResponseWriter, r *http.Request, returnTo string) (*User, error)

	// beforeConsent is require, for a login that comes before the consent page.
	// One that comes after it returns no user, and proceeds.
	beforeConsent(w http.ResponseWriter, r *http.Request, returnTo string) (user *User, proceed bool, _ error)

	// afterConsent leads to Server.grantAccess.
	afterConsent(w http.ResponseWriter, r *http.Request, c consent, user *User) error

	// recheck follows a refresh, and may end the grant.
	recheck(r *http.Request, id string, g *grant, family string) error

	// isPage reports whether path is the app's login page.
	isPage(path string) bool
}

// A User is a person who has logged in.
type User struct {
	// Subject is the app's id for the user. It must never pass to someone else, as
	// an email address can.
	Subject string `json:"subject"`

	// Name is shown on the pages. The default is Subject.
	Name string `json:"name,omitempty"`

	// Scopes, unless nil, are the only ones that this user can grant.
	Scopes []string `json:"scopes"`
}

// AppLogin signs people in with the login that the app has.
type AppLogin struct {
	// User returns who is logged in on r, or nil. Someone who has yet to give a
	// second factor is not.
	User func(r *http.Request) (*User, error)

	// URL is the login page, such as "/login".
	URL string

	// ReturnParam is the parameter of URL that gets the path to come back to. The
	// default is "next". For a login page that has none, see Server.Resume.
	ReturnParam string
}

type appLogin struct {
	AppLogin
	server *Server
	path   string // of the login page, if it is on this host
	origin string // likewise, if it is on another
}

func (l AppLogin) attach(s *Server) (login, error) {
	u, err := url.Parse(l.URL)
	switch {
	case l.User == nil:
		return nil, errors.New("AppLogin.User is nil")
	case err != nil || (!isSecure(u) && (u.Host != "" || !strings.HasPrefix(l.URL, "/"))):
		return nil, fmt.Errorf(`AppLogin.URL is %q; want a path such as "/login", or an https URL`, l.URL)
	}
	l.ReturnParam = cmp.Or(l.ReturnParam, "next")
	attached := &appLogin{AppLogin: l, server: s}
	if u.Host == "" || u.Host == s.resource.Host {
		attached.path = u.Path
	} else {
		attached.origin = u.Scheme + "://" + u.Host
	}
	s.routes[s.opts.Path+continuePath] = pageHandler{attached.serveContinue}
	return attached, nil
}

func (l *appLogin) isPage(path string) bool {
	return l.path != "" && path == l.path && path != l.server.resource.Path
}

func (l *appLogin) current(r *http.Request) (*User, error) {
	user, err := l.User(r)
	if err != nil {
		return nil, fmt.Errorf("AppLogin.User: %w", err)
	}
	if user != nil && user.Subject == "" {
		return nil, errors.New("AppLogin.User returned a User without a Subject; return nil for a visitor")
	}
	return user, nil
}

func (l *appLogin) require(w http.ResponseWriter, r *http.Request, returnTo string) (*User, error) {
	s := l.server
	user, err := l.current(r)
	if user == nil && err == nil {
		user, err = l.sessionUser(r, returnTo)
	}
	if err != nil {
		return nil, err
	}
	if user != nil {
		if s.cookie(r, returnCookie) != "" {
			s.setCookie(w, returnCookie, "", -time.Second)
		}
		return user, nil
	}
	s.setCookie(w, returnCookie, returnTo, loginLife)
	w.Header().Set("Location", withQuery(l.URL, url.Values{l.ReturnParam: {l.address(returnTo)}}))
	w.WriteHeader(http.StatusSeeOther)
	return nil, nil
}

// address returns one of the server's paths as the login page must name it.
func (l *appLogin) address(path string) string {
	if l.origin == "" {
		return path
	}
	return l.server.issuer + path
}

func (l *appLogin) beforeConsent(w http.ResponseWriter, r *http.Request, returnTo string) (*User, bool, error) {
	user, err := l.require(w, r, returnTo)
	return user, user != nil, err
}

func (l *appLogin) afterConsent(w http.ResponseWriter, r *http.Request, c consent, user *User) error {
	return l.server.grantAccess(w, r, c, user, nil)
}

func (*appLogin) recheck(*http.Request, string, *grant, string) error { return nil }

// returnPath returns the page that r's browser left to log in, or "".
func (s *Server) returnPath(r *http.Request) string {
	path := s.cookie(r, returnCookie)
	if path == s.opts.Path+appsPath || strings.HasPrefix(path, s.opts.Path+authorizePath+"?") {
		return path
	}
	return ""
}

// Resume is middleware for an app whose login page ignores AppLogin.ReturnParam.
// When a browser that was sent to log in opens any page as a user, it goes back to
// signing in. Put it where AppLogin.User works.
func (s *Server) Resume(next http.Handler) http.Handler {
	l, ok := s.login.(*appLogin)
	if !ok {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path := s.returnPath(r); path != "" && isNavigation(r) && s.routes[r.URL.Path] == nil {
			if user, _ := l.current(r); user != nil { // after an error the app's page is served
				s.setCookie(w, returnCookie, "", -time.Second)
				w.Header().Set("Cache-Control", "no-store")
				http.Redirect(w, r, path, http.StatusSeeOther) //nolint:gosec // returnPath allows two paths of this host
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}

func isNavigation(r *http.Request) bool {
	destination := cmp.Or(r.Header.Get("Sec-Fetch-Dest"), "document")
	return r.Method == http.MethodGet && destination == "document" && strings.Contains(r.Header.Get("Accept"), "text/html")
}
