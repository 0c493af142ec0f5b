package auth

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Each preset takes a domain or a URL, with or without a final slash. None
// loosens a check: the provider must put Options.Resource in its tokens'
// audience, unless the preset says otherwise. Change the result as you need.

// Auth0 is the JWT of a tenant such as "acme.us.auth0.com", in either of its
// token profiles. Give the API Options.Resource as its identifier, and turn on
// the tenant's Resource Parameter Compatibility Profile.
func Auth0(domain string) JWT { return JWT{Issuer: issuerAt(domain, "/")} }

// Keycloak is the JWT of a realm, whose realm roles become Permissions. Add an
// Audience mapper for Options.Resource.
func Keycloak(server, realm string) JWT {
	return JWT{Issuer: issuerAt(server, "/realms/"+realm), Claims: ClaimNames{Permissions: "realm_access.roles"}}
}

// WorkOS is the JWT of an AuthKit domain such as "acme.authkit.app". Add
// Options.Resource as a resource indicator.
func WorkOS(domain string) JWT {
	return JWT{Issuer: issuerAt(domain, ""), JWKSURL: issuerAt(domain, "/oauth2/jwks")}
}

// Clerk is the JWT of a Frontend API domain such as "acme.clerk.accounts.dev".
// It takes OAuth access tokens, and no session tokens. Turn on
// oauth_jwt_access_tokens and aud_claim_enabled in the instance's OAuth settings.
func Clerk(domain string) JWT {
	return JWT{Issuer: issuerAt(domain, ""), Claims: ClaimNames{Required: []string{"client_id"}}}
}

// Supabase is the JWT of a project such as "abcd.supabase.co", whose role
// becomes a permission. It takes OAuth access tokens signed with an asymmetric
// key. Their audience is "authenticated" for every service of the project, so
// set it to Options.Resource in a custom access token hook. Supabase grants only
// OpenID's scopes, so New refuses others in Options.Scopes.
func Supabase(project string) JWT {
	return JWT{
		Issuer:  issuerAt(project, "/auth/v1"),
		JWKSURL: issuerAt(project, "/auth/v1/.well-known/jwks.json"),
		Claims:  ClaimNames{Permissions: "role", Required: []string{"client_id"}},

		checkOptions: checkSupabaseScopes,
	}
}

func checkSupabaseScopes(opts *Options) error {
	granted := []string{"openid", "profile", "email", "phone", offlineAccess}
	for _, scope := range opts.Scopes {
		if !slices.Contains(granted, scope) {
			return fmt.Errorf("Options.Scopes has %q, and Supabase fails a sign-in that asks for any but %s; authorize by role or in Check", scope, strings.Join(granted, ", "))
		}
	}
	return nil
}

// Scalekit is the JWT of an environment and an MCP server's "res_…" id. Set that
// server's URL to Options.Resource.
func Scalekit(environment, resourceID string) JWT {
	return JWT{Issuer: issuerAt(environment, "/resources/"+resourceID), JWKSURL: issuerAt(environment, "/keys"), alias: issuerAt(environment, "")}
}

// BetterAuth is the JWT of its OAuth provider plugin. baseURL includes the base
// path, as in "https://example.com/api/auth".
func BetterAuth(baseURL string) JWT { return JWT{Issuer: issuerAt(baseURL, "")} }

// Okta is the JWT of a custom authorization server, such as "default", of an org
// such as "acme.okta.com". Set that server's audience to Options.Resource.
func Okta(domain, serverID string) JWT {
	return JWT{Issuer: issuerAt(domain, "/oauth2/"+serverID), Claims: ClaimNames{ClientID: "cid"}}
}

// Entra is the JWT of one Microsoft Entra ID tenant, in version 2.0 tokens, whose
// app roles become Permissions. tenantID is a GUID. clientID and appIDURI are
// those of the API's app registration: the first is the audience, and clients
// put the second before each scope. Entra looks up a client's "resource" among
// the Application ID URIs, so appIDURI must be Options.Resource.
func Entra(tenantID, clientID, appIDURI string) JWT {
	return JWT{
		Issuer:      "https://login.microsoftonline.com/" + strings.ToLower(tenantID) + "/v2.0",
		Audience:    []string{strings.ToLower(clientID)},
		Claims:      ClaimNames{Permissions: "roles", Required: []string{"azp"}}, // an ID token has the same audience, and no azp
		ScopePrefix: strings.TrimSuffix(appIDURI, "/") + "/",

		checkOptions: func(opts *Options) error { return checkEntra(opts, tenantID, appIDURI) },
	}
}

func checkEntra(opts *Options, tenantID, appIDURI string) error {
	isGUID := len(tenantID) == 36 && strings.Trim(strings.ToLower(tenantID), "0123456789abcdef-") == ""
	clientsSignInAtEntra := opts.Resource != "" && len(opts.AuthorizationServers) == 0
	switch {
	case !isGUID:
		return errors.New("the tenant must be given by its GUID, as tokens name it so")
	case clientsSignInAtEntra && canonicalURL(appIDURI) != canonicalURL(opts.Resource):
		return fmt.Errorf("the Application ID URI is %q, and Entra fails a sign-in (AADSTS9010010) unless it is Options.Resource; add %q to the registration's identifierUris, and give that", appIDURI, opts.Resource)
	}
	return nil
}

func issuerAt(base, path string) string {
	base = strings.TrimSpace(base)
	if !strings.Contains(base, "://") {
		base = "https://" + base
	}
	return strings.TrimSuffix(base, "/") + path
}
