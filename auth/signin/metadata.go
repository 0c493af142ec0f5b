package signin

import (
	"maps"
	"net/http"
	"slices"
)

const metadataPath = "/.well-known/oauth-authorization-server"

// offlineAccess asks for a refresh token. Every client gets one, but some refresh
// only if this scope is advertised.
const offlineAccess = "offline_access"

// metadata is the document of RFC 8414.
type metadata struct {
	Issuer               string   `json:"issuer"`
	Authorization        string   `json:"authorization_endpoint"`
	Token                string   `json:"token_endpoint"`
	Registration         string   `json:"registration_endpoint,omitempty"`
	Revocation           string   `json:"revocation_endpoint"`
	Scopes               []string `json:"scopes_supported"`
	ResponseTypes        []string `json:"response_types_supported"`
	ResponseModes        []string `json:"response_modes_supported"`
	GrantTypes           []string `json:"grant_types_supported"`
	ChallengeMethods     []string `json:"code_challenge_methods_supported"`
	TokenMethods         []string `json:"token_endpoint_auth_methods_supported"`
	TokenAlgorithms      []string `json:"token_endpoint_auth_signing_alg_values_supported"`
	RevocationMethods    []string `json:"revocation_endpoint_auth_methods_supported"`
	RevocationAlgorithms []string `json:"revocation_endpoint_auth_signing_alg_values_supported"`
	Iss                  bool     `json:"authorization_response_iss_parameter_supported,omitempty"`
	ClientDocuments      bool     `json:"client_id_metadata_document_supported,omitempty"`
}

func (s *Server) serveMetadata(w http.ResponseWriter, _ *http.Request) error {
	document := metadata{
		Issuer:               s.issuer,
		Authorization:        s.address(authorizePath),
		Token:                s.address(tokenPath),
		Revocation:           s.address(revokePath),
		Scopes:               append(slices.Sorted(maps.Keys(s.opts.Scopes)), offlineAccess),
		ResponseTypes:        []string{"code"},
		ResponseModes:        []string{"query"},
		GrantTypes:           grantTypes,
		ChallengeMethods:     []string{"S256"},
		TokenMethods:         authMethods,
		TokenAlgorithms:      signingAlgorithms,
		RevocationMethods:    authMethods,
		RevocationAlgorithms: signingAlgorithms,
		Iss:                  !s.opts.HideIss,
		ClientDocuments:      !s.opts.NoClientDocuments,
	}
	if !s.opts.NoRegistration {
		document.Registration = s.address(registerPath)
	}
	writeJSON(w, http.StatusOK, document)
	return nil
}
