package main

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
)

const loginNotes = "  MCPMOUNT_LOGIN_SECRET      the secret of --login-client\n"

// loginFlags are the flags with which people sign in through an outside provider.
type loginFlags struct {
	provider, clientID, grants string
	allowed                    []string
}

func (f *loginFlags) register(c command) {
	c.StringVar(&f.provider, "login", "", "let people sign in through this OpenID issuer's `URL`, or "+signin.GitHub)
	c.StringVar(&f.clientID, "login-client", "", "the `ID` of the client registered there, whose redirect URI is /oauth/callback")
	c.list(&f.allowed, "login-allow", "`WHO` may sign in: an email address, @DOMAIN, group:NAME, id:SUBJECT, or anyone")
	c.StringVar(&f.grants, "login-file", "", "the `FILE` that keeps people's grants")
}

func (f *loginFlags) check(c command) error {
	if f.provider == "" {
		if stray := c.first("login", "login-client", "login-allow", "login-file"); stray != "" {
			return misuse("%s needs --login with a provider's URL", stray)
		}
		return nil
	}
	switch {
	case f.clientID == "" || f.allowed == nil || f.grants == "" || !c.has("resource"):
		return misuse("--login needs --resource, --login-client, --login-allow and --login-file")
	case loginSecret() == "":
		return misuse("--login needs the client's secret in MCPMOUNT_LOGIN_SECRET")
	case c.has("redis"):
		return misuse("--login keeps grants in a file, which the replicas of --redis cannot share")
	}
	for _, who := range f.allowed {
		kind, value := splitWho(who)
		if kind == "" || value == "" || (kind != "group" && strings.ContainsAny(value, ", *")) {
			return misuse("--login-allow takes one of NAME@DOMAIN, @DOMAIN, group:NAME, id:SUBJECT and anyone, and not %q", who)
		}
	}
	return nil
}

func loginSecret() string { return strings.TrimSpace(os.Getenv("MCPMOUNT_LOGIN_SECRET")) }

// splitWho returns the kind of a --login-allow, or "".
func splitWho(who string) (kind, value string) {
	prefix, rest, _ := strings.Cut(who, ":")
	switch {
	case who == "anyone":
		return who, who
	case prefix == "group" || prefix == "id":
		return prefix, rest
	case strings.HasPrefix(who, "@"):
		return "domain", who[1:]
	case strings.Contains(who, "@"):
		return "email", who
	}
	return "", ""
}

func (f *loginFlags) allows(account signin.Account) bool {
	return slices.ContainsFunc(f.allowed, func(who string) bool {
		switch kind, value := splitWho(who); kind {
		case "group":
			return slices.Contains(account.Groups, value)
		case "id":
			return account.Subject == value
		case "domain":
			return sameAddress(account.Domain, value)
		case "email":
			return sameAddress(account.Email, value)
		}
		return who == "anyone"
	})
}

// sameAddress ignores the case of ASCII letters. EqualFold alone takes the Kelvin sign for a k.
func sameAddress(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// mount adds the sign-in server to mux, and returns it, or nil without --login.
func (f *loginFlags) mount(mux *http.ServeMux, resource string, documents []*document, first []string, logger *slog.Logger) (_ auth.Verifier, closeStore func(), _ error) {
	if f.provider == "" {
		return nil, func() {}, nil
	}
	if public, err := url.Parse(resource); err != nil || public.Path != "/mcp" {
		return nil, nil, misuse("--login needs a --resource with the path /mcp, as its own pages are at the host's root")
	}
	opts := &signin.Options{Resource: resource, FirstScopes: first, Logger: logger, Login: signin.Provider{
		Issuer: f.provider, ClientID: f.clientID, ClientSecret: loginSecret(),
		Admit: func(ctx context.Context, account signin.Account) (*signin.User, error) {
			if !f.allows(account) {
				logger.WarnContext(ctx, "no --login-allow admits an account", "id", account.Subject, "verified_email", account.Email)
				return nil, nil
			}
			return &signin.User{Subject: account.ID, Name: account.Name}, nil
		},
	}}
	if len(documents) == 1 {
		opts.Name = documents[0].loaded.Title
	}
	for _, d := range documents {
		scopes := d.loaded.Scopes()
		maps.Copy(scopes, opts.Scopes)
		opts.Scopes = scopes
	}
	store, err := signin.OpenFile(f.grants)
	if err != nil {
		return nil, nil, fmt.Errorf("--login-file: %w", err)
	}
	closeStore = func() { _ = store.Close() } // every write has been synced
	opts.Store = store
	server, err := signin.New(opts)
	if err != nil {
		closeStore()
		return nil, nil, misuse("%s", loginFlagNames.Replace(err.Error()))
	}
	server.Mount(mux)
	return server, closeStore, nil
}

var loginFlagNames = strings.NewReplacer(
	"signin: ", "", "Options.Resource", "--resource", "Provider.Issuer", "--login",
	"Options.FirstScopes", "--scope", "Options.Scopes", "the document's scopes",
)
