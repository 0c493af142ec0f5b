package signin

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"sync"
)

var (
	//go:embed pages/*.html
	pageFiles embed.FS

	//go:embed pages/style.css
	style string

	ownPages = sync.OnceValue(func() *template.Template {
		funcs := template.FuncMap{"style": func() template.CSS { return template.CSS(style) }} //nolint:gosec // our own file
		return template.Must(template.New("").Funcs(funcs).ParseFS(pageFiles, "pages/*.html"))
	})
)

// A Form is what a page's form needs: it is posted to Action, with Hidden as hidden fields.
type Form struct {
	Action string
	Hidden map[string]string
}

// A Scope is one with its words from Options.Scopes, or else its name for words.
type Scope struct{ Name, Description string }

// A ConsentPage is the data of Options.ConsentTemplate. Its form allows access with
// the field decision=allow, and limits that to reading with access=read.
type ConsentPage struct {
	Form
	App        string
	User       string // "" with a Provider, whose login comes afterwards
	Client     string // its name
	ClientHost string // where its document is published, if it has one
	Known      bool   // it is one of Options.Clients; otherwise its name is its own claim
	ReturnsTo  string // the host that gets the access, or the scheme of a program
	Local      bool   // that is on the person's own device, where any program can claim it
	Scopes     []Scope
	AppsURL    string
}

// An AppsPage is the data of Options.AppsTemplate. Its form ends a connection with
// the field revoke=ID, and all of them with revoke=all.
type AppsPage struct {
	Form
	App, User   string
	Connections []Connection
	Scopes      map[string]string // Options.Scopes
}

// A pageHandler is a handler for browsers.
type pageHandler struct{ http.HandlerFunc }

func (s *Server) page(serve func(http.ResponseWriter, *http.Request) error) http.Handler {
	return pageHandler{func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("X-Frame-Options", "DENY")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Del("Access-Control-Allow-Origin") // the app's CORS must not let another site read a form
		var err error
		switch {
		case r.Method != http.MethodGet && r.Method != http.MethodPost:
			header.Set("Allow", "GET, POST")
			err = &oauthError{http.StatusMethodNotAllowed, "invalid_request", "use GET or POST"}
		case s.sameOrigin.Check(r) != nil:
			err = errForeignForm
		case r.Method == http.MethodPost && r.ParseForm() != nil:
			err = refuse("invalid_request", "the form is malformed, or larger than %d bytes", maxBodyBytes)
		default:
			err = serve(w, r)
		}
		if err != nil {
			refusal := s.refusalFor(w, r, err)
			status := refusal.status
			if status == http.StatusUnauthorized { // which a page has no challenge for
				status = http.StatusBadRequest
			}
			_ = render(w, status, nil, "error.html", struct{ App, Reason string }{s.opts.Name, refusal.Description}) // our own template cannot fail
		}
	}}
}

// render writes the app's template, or our own of this name. Its policy replaces
// the app's and has no form-action, which Chrome would apply to the redirect to the client.
func render[T any](w http.ResponseWriter, status int, custom *template.Template, name string, data T) error {
	policy := "frame-ancestors 'none'; base-uri 'none'"
	page := custom
	if page == nil {
		page = ownPages().Lookup(name)
		sum := sha256.Sum256([]byte(style))
		policy += "; default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	var body bytes.Buffer
	if err := page.Execute(&body, data); err != nil {
		return err
	}
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = body.WriteTo(w) // the browser may have gone
	return nil
}

func (s *Server) showConsent(w http.ResponseWriter, r *http.Request, a *authorization, user *User) error {
	token := formToken(s.browserSecret(w, r), user, a.query)
	page := ConsentPage{
		Form:    Form{s.opts.Path + authorizePath, map[string]string{"request": a.query, "token": token}},
		App:     s.opts.Name,
		Client:  a.client.Name,
		Known:   s.clients[a.client.ID] != nil,
		AppsURL: s.opts.Path + appsPath,
	}
	page.ReturnsTo, page.Local = destination(a.redirectURI)
	if user != nil {
		page.User = cmp.Or(user.Name, user.Subject)
	}
	if !a.client.Fetched.IsZero() {
		page.ClientHost, _ = destination(a.client.ID)
	}
	for _, name := range s.scopesFor(a, user) {
		page.Scopes = append(page.Scopes, Scope{name, cmp.Or(s.opts.Scopes[name], name)})
	}
	return render(w, http.StatusOK, s.opts.ConsentTemplate, "consent.html", page)
}

// serveApps is the page of connected apps.
func (s *Server) serveApps(w http.ResponseWriter, r *http.Request) error {
	here := s.opts.Path + appsPath
	user, err := s.login.require(w, r, here)
	if user == nil {
		return err
	}
	if r.Method == http.MethodPost {
		if err := s.revokeByForm(r, user); err != nil {
			return err
		}
		http.Redirect(w, r, here, http.StatusSeeOther)
		return nil
	}
	connections, err := s.Connections(r.Context(), user.Subject)
	if err != nil {
		return err
	}
	return render(w, http.StatusOK, s.opts.AppsTemplate, "apps.html", AppsPage{
		Form: Form{here, map[string]string{"token": formToken(s.browserSecret(w, r), user, appsPath)}},
		App:  s.opts.Name, User: cmp.Or(user.Name, user.Subject), Connections: connections, Scopes: s.opts.Scopes,
	})
}

func (s *Server) revokeByForm(r *http.Request, user *User) error {
	if err := s.checkForm(r, user, appsPath); err != nil {
		return err
	}
	id := r.PostForm.Get("revoke")
	if id == "all" {
		return s.revokeWhere(r.Context(), user.Subject, isGrant) // the page's own session goes on
	}
	return s.Revoke(r.Context(), user.Subject, id)
}
