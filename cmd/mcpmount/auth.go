package main

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/mcpmount/mcpmount/auth"
)

// authFlags are the flags that say who may call the endpoint.
type authFlags struct {
	issuer, resource  string
	audiences, scopes []string
	noAuth            bool
	login             loginFlags
}

func (f *authFlags) register(c command) {
	c.StringVar(&f.issuer, "issuer", "", "accept the JWTs of this OAuth issuer's `URL`")
	c.StringVar(&f.resource, "resource", "", "the endpoint's public `URL`, which tokens must name as their audience")
	c.list(&f.audiences, "audience", "an `AUDIENCE` to accept in place of --resource")
	c.list(&f.scopes, "scope", "a `SCOPE` that clients ask for when they first sign in")
	c.BoolVar(&f.noAuth, "no-auth", false, "listen beyond loopback although anyone may call")
	f.login.register(c)
}

func (f *authFlags) check(c command) error {
	if err := f.login.check(c); err != nil {
		return err
	}
	switch {
	case f.login.provider == "" && (f.issuer == "") != (f.resource == ""):
		return misuse("--issuer and --resource go together")
	case f.resource == "" && c.has("scope"):
		return misuse("--scope needs --issuer or --login")
	case f.issuer == "" && c.has("audience"):
		return misuse("--audience needs --issuer and --resource")
	}
	return nil
}

// guard returns nil if no auth is asked for. signIn may be nil.
func (f *authFlags) guard(ctx context.Context, signIn auth.Verifier, logger *slog.Logger) (*auth.Guard, error) {
	var verifiers []auth.Verifier
	if signIn != nil {
		verifiers = append(verifiers, signIn)
	}
	if f.issuer != "" {
		verifiers = append(verifiers, auth.JWT{Issuer: f.issuer, Audience: f.audiences})
	}
	if entries := listFromEnv("MCPMOUNT_API_KEYS"); len(entries) > 0 {
		keys := map[string]auth.Identity{}
		for i, entry := range entries {
			name, key, named := strings.Cut(entry, ":")
			if !named {
				name, key = fmt.Sprint("key", i+1), entry
			}
			keys[strings.TrimSpace(key)] = auth.Identity{Subject: strings.TrimSpace(name), AllScopes: true}
		}
		verifiers = append(verifiers, auth.APIKeys{Keys: keys})
	}
	if verifiers == nil {
		return nil, nil
	}
	guard, err := auth.New(&auth.Options{Resource: f.resource, Scopes: f.scopes, Logger: logger}, verifiers...)
	if err != nil {
		return nil, err
	}
	go func() { // ends with ctx, or with the guard's own timeout
		if err := guard.Ready(ctx); err != nil && ctx.Err() == nil {
			logger.Warn("tokens get 503 until the issuer answers", "error", err)
		}
	}()
	return guard, nil
}
