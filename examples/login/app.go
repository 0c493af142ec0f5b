package main

// This file is the app as it was before MCP: a cookie login, and an API behind it.

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"html/template"
	"net/http"
	"regexp"
	"sync"

	"github.com/go-chi/chi/v5"
)

type app struct {
	router chi.Router

	mu       sync.Mutex
	sessions map[string]string // users, by cookie
	notes    map[string]string // texts, by user
}

func newApp() *app {
	a := &app{router: chi.NewRouter(), sessions: map[string]string{}, notes: map[string]string{}}
	a.router.Get("/", a.showLogin)
	a.router.Get("/login", a.showLogin)
	a.router.With(http.NewCrossOriginProtection().Handler).Post("/login", a.logIn)
	a.router.Route("/api", func(r chi.Router) {
		r.Use(a.requireUser)
		r.Get("/whoami", a.whoami)
		r.Get("/note", a.getNote)
		r.Put("/note", a.setNote)
	})
	return a
}

type userKey struct{}

func withUser(r *http.Request, name string) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), userKey{}, name))
}

// user returns who is logged in on r, or "".
func (a *app) user(r *http.Request) string {
	if name, ok := r.Context().Value(userKey{}).(string); ok {
		return name
	}
	cookie, err := r.Cookie("session")
	if err != nil {
		return ""
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.sessions[cookie.Value]
}

func (a *app) requireUser(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.user(r) == "" {
			reply(w, http.StatusUnauthorized, map[string]string{"error": "log in at /login"})
			return
		}
		next.ServeHTTP(w, r)
	})
}

var loginPage = template.Must(template.New("").Parse(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Log in to Notes</title>
<body style="font: 1rem/1.5 system-ui; max-width: 20rem; margin: 10vh auto">
<h1>Notes</h1>
{{if .User}}<p>You are {{.User}}. See your <a href="/oauth/apps">connected apps</a>.</p>{{end}}
{{if .Failed}}<p role="alert">The user or the password is wrong.</p>{{end}}
<form method="post" action="/login">
<input type="hidden" name="next" value="{{.Next}}">
<p><label>User<br><input name="user" autocomplete="username" autofocus></label></p>
<p><label>Password<br><input name="password" type="password" autocomplete="current-password"></label></p>
<button>Log in</button>
</form>
<p>Try alice or bob, with the password demo.</p>
`))

func (a *app) showLogin(w http.ResponseWriter, r *http.Request) {
	page := struct {
		User, Next string
		Failed     bool
	}{a.user(r), r.FormValue("next"), r.Method == http.MethodPost}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if page.Failed {
		w.WriteHeader(http.StatusUnauthorized)
	}
	_ = loginPage.Execute(w, page) // the browser may have gone
}

// localPath matches what no browser takes for the address of another site.
var localPath = regexp.MustCompile(`^/\w[!-\[\]-~]*$`)

func (a *app) logIn(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, 1<<16)
	name := r.PostFormValue("user")
	if (name != "alice" && name != "bob") || r.PostFormValue("password") != "demo" {
		a.showLogin(w, r)
		return
	}
	session := rand.Text()
	a.mu.Lock()
	a.sessions[session] = name
	a.mu.Unlock()
	http.SetCookie(w, &http.Cookie{Name: "session", Value: session, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode}) //nolint:gosec // plain http, on loopback
	next := r.FormValue("next")
	if !localPath.MatchString(next) {
		next = "/"
	}
	http.Redirect(w, r, next, http.StatusSeeOther) //nolint:gosec // a path of this host
}

func (a *app) whoami(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, map[string]string{"user": a.user(r)})
}

type note struct {
	Text string `json:"text"`
}

func (a *app) getNote(w http.ResponseWriter, r *http.Request) {
	name := a.user(r)
	a.mu.Lock()
	text := a.notes[name]
	a.mu.Unlock()
	reply(w, http.StatusOK, note{text})
}

func (a *app) setNote(w http.ResponseWriter, r *http.Request) {
	var given note
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&given); err != nil {
		reply(w, http.StatusBadRequest, map[string]string{"error": err.Error()})
		return
	}
	name := a.user(r)
	a.mu.Lock()
	a.notes[name] = given.Text
	a.mu.Unlock()
	reply(w, http.StatusOK, given)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
