package signin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"
)

// A Client is registered in code.
type Client struct {
	ID           string
	Name         string   // the default is ID
	RedirectURIs []string // https, http on loopback with any port, or a program's own scheme

	// With a Secret, of at least 16 characters, or the address of its keys for
	// private_key_jwt, the client must authenticate.
	Secret  string
	JWKSURI string
}

// String keeps the secret out of logs.
func (c Client) String() string { return fmt.Sprintf("client %q", c.ID) }

// A client is one from the options, from a registration or from a document.
type client struct {
	ID           string          `json:"id"`
	Name         string          `json:"name"`
	RedirectURIs []string        `json:"redirect_uris"`
	Public       bool            `json:"public,omitempty"` // it may go without authenticating
	Secret       string          `json:"secret,omitempty"` // a digest
	JWKSURI      string          `json:"jwks_uri,omitempty"`
	JWKS         json.RawMessage `json:"jwks,omitempty"`
	Fetched      time.Time       `json:"fetched,omitzero"` // if it is from a document
}

func clientKey(id string) string { return "client:" + digest(id) }

func (s *Server) addClient(given Client) error {
	switch {
	case given.ID == "" || s.clients[given.ID] != nil:
		return errors.New("each client needs an ID of its own")
	case len(given.RedirectURIs) == 0:
		return errors.New("it has no RedirectURIs")
	case given.Secret != "" && len(given.Secret) < 16:
		return errors.New("its Secret has fewer than 16 characters")
	case given.JWKSURI != "" && !isFetchable(given.JWKSURI):
		return errors.New("its JWKSURI is not an https URL")
	}
	for _, address := range given.RedirectURIs {
		if !isSafeRedirect(address) && !isProgramRedirect(address) {
			return fmt.Errorf("the redirect URI %q must be https, http on loopback or a program's own scheme, without a fragment", address)
		}
	}
	c := &client{ID: given.ID, Name: cmp.Or(given.Name, given.ID), RedirectURIs: slices.Clone(given.RedirectURIs), JWKSURI: given.JWKSURI}
	c.Public = given.Secret == "" && given.JWKSURI == ""
	if given.Secret != "" {
		c.Secret = digest(given.Secret)
	}
	s.clients[c.ID] = c
	return nil
}

func (s *Server) findClient(r *http.Request, id string) (*client, error) {
	if c := s.clients[id]; c != nil {
		return c, nil
	}
	if strings.HasPrefix(id, "https://") && !s.opts.NoClientDocuments {
		return s.documentClient(r, id)
	}
	if isPart(id) && !s.opts.NoRegistration {
		registered, err := load[client](r.Context(), s.records, clientKey(id))
		if err != nil {
			return nil, err
		}
		if registered != nil {
			return &registered.value, nil
		}
	}
	return nil, refuse("invalid_client", "the client %.100q is not registered, or its registration has expired; remove the connection from the client, and add it again", id)
}

// keepClient renews the registration of a client that got tokens, or stores the
// last good copy of its document. Visitors who never sign in store no document.
func (s *Server) keepClient(ctx context.Context, c *client) {
	if s.clients[c.ID] != nil {
		return
	}
	const slack = 24 * time.Hour // saves a write at most refreshes
	until := time.Now().Add(s.opts.GrantLife + usedClientLife)
	kept, err := loadEvenExpired[client](ctx, s.records, clientKey(c.ID))
	if kept == nil {
		kept = &stored[client]{key: clientKey(c.ID)}
	}
	if err == nil && (until.Sub(kept.expires) > slack || c.Fetched.After(kept.value.Fetched)) {
		kept.value = *c
		kept.expires = until
		_, err = kept.save(ctx, s.records) // whoever wins a race does the same
	}
	if err != nil {
		s.opts.Logger.WarnContext(ctx, "signin: a client could not be renewed", "client_id", c.ID, "error", err)
	}
}

// clientMetadata is what we read of RFC 7591's, in a registration or a document.
type clientMetadata struct {
	ID           string          `json:"client_id"`
	Name         string          `json:"client_name,omitempty"`
	RedirectURIs []string        `json:"redirect_uris"`
	AuthMethod   string          `json:"token_endpoint_auth_method"`
	AuthMethods  []string        `json:"token_endpoint_auth_methods_supported,omitempty"`
	JWKSURI      string          `json:"jwks_uri,omitempty"`
	JWKS         json.RawMessage `json:"jwks,omitempty"`
}

// client returns the client that m describes, which may use the given methods.
// Unsafe redirect URIs are left out, as clients list several and use one.
func (m *clientMetadata) client(methods ...string) (*client, error) {
	c := &client{ID: m.ID, Name: displayName(m.Name), Public: slices.Contains(methods, methodNone)}
	c.RedirectURIs = slices.DeleteFunc(slices.Clone(m.RedirectURIs), func(address string) bool { return !isSafeRedirect(address) })
	if len(c.RedirectURIs) == 0 || len(c.RedirectURIs) > maxRedirectURIs {
		return nil, refuse("invalid_redirect_uri", "redirect_uris needs 1 to %d URIs that are https, or http on loopback, without a fragment", maxRedirectURIs)
	}
	if !slices.Contains(methods, methodKey) {
		return c, nil
	}
	switch {
	case isFetchable(m.JWKSURI):
		c.JWKSURI = m.JWKSURI
	case len(publicKeys(m.JWKS)) > 0:
		c.JWKS = m.JWKS
	case !c.Public:
		return nil, refuse("invalid_client_metadata", "private_key_jwt needs an https jwks_uri, or jwks with a public key")
	}
	return c, nil
}

// displayName returns a name as one short line, without the characters that are
// invisible or that reorder the text around them.
func displayName(name string) string {
	name = strings.Join(strings.Fields(name), " ")
	visible := slices.DeleteFunc([]rune(name), func(r rune) bool { return !unicode.IsPrint(r) })
	if len(visible) > maxNameLength {
		visible = append(visible[:maxNameLength-1], '…')
	}
	return cmp.Or(strings.TrimSpace(string(visible)), "An unnamed app")
}
