package signin

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"
)

type registration struct {
	clientMetadata
	GrantTypes    []string `json:"grant_types"`
	ResponseTypes []string `json:"response_types"`
	IssuedAt      int64    `json:"client_id_issued_at"`
	Secret        string   `json:"client_secret,omitempty"`
	SecretExpires *int64   `json:"client_secret_expires_at,omitempty"`
}

// serveRegister follows RFC 7591, which lets a server replace what a client asks
// for. Every client gets the two grant types that there are.
func (s *Server) serveRegister(w http.ResponseWriter, r *http.Request) error {
	if !s.registrations.allow(r) {
		return errTooMany
	}
	var asked clientMetadata
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		return refuse("invalid_client_metadata", "want a JSON object of at most %d bytes: %v", maxBodyBytes, err)
	}
	method := cmp.Or(asked.AuthMethod, methodBasic)
	if !slices.Contains(authMethods, method) {
		return refuse("invalid_client_metadata", "token_endpoint_auth_method %.40q is not one of %v", method, authMethods)
	}
	asked.ID = randomPart()
	c, err := asked.client(method)
	if err != nil {
		return err
	}
	if len(c.JWKS)+len(strings.Join(c.RedirectURIs, "")) > maxClientBytes {
		return refuse("invalid_client_metadata", "redirect_uris and jwks take more than %d bytes", maxClientBytes)
	}
	reply := registration{
		clientMetadata: clientMetadata{ID: c.ID, Name: c.Name, RedirectURIs: c.RedirectURIs, AuthMethod: method, JWKSURI: c.JWKSURI, JWKS: c.JWKS},
		GrantTypes:     grantTypes,
		ResponseTypes:  []string{"code"},
		IssuedAt:       time.Now().Unix(),
	}
	if method == methodBasic || method == methodPost {
		reply.Secret = randomPart()
		reply.SecretExpires = new(int64) // never
		c.Secret = digest(reply.Secret)
	}
	record := &stored[client]{key: clientKey(c.ID), expires: time.Now().Add(unusedClientLife), value: *c}
	if err := record.create(r.Context(), s.records); err != nil {
		return err
	}
	writeJSON(w, http.StatusCreated, reply)
	return nil
}
