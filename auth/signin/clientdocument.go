package signin

import (
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"
)

// lastGoodLife is how long a document stands in for one that cannot be fetched.
const lastGoodLife = 7 * 24 * time.Hour

// documentClient returns the client whose id is the address of its Client ID Metadata Document.
func (s *Server) documentClient(r *http.Request, id string) (*client, error) {
	u := parsePlain(id)
	if !isFetchable(id) || len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return nil, refuse("invalid_client", "a client_id that is a URL must be https, and have a path without dot segments or a fragment")
	}
	document, err := s.fetcher.get(r, id, false)
	if err == nil {
		c, err := readDocument(id, document)
		if err != nil {
			s.fetcher.forget(id) // the draft forbids caching a document that is not valid
		}
		return c, err
	}
	kept, storeErr := load[client](r.Context(), s.records, clientKey(id))
	switch {
	case storeErr != nil:
		return nil, storeErr
	case kept != nil && time.Since(kept.value.Fetched) < lastGoodLife:
		return &kept.value, nil
	case errors.Is(err, errTooMany):
		return nil, err
	case errors.Is(err, errNotJSON):
		return nil, notAClient(id)
	}
	// The cause would tell a stranger about the network, so only the log has it.
	s.opts.Logger.WarnContext(r.Context(), "signin: a client's document could not be fetched", "client_id", id, "error", err)
	return nil, &oauthError{http.StatusServiceUnavailable, errUnavailable.Code, refuse("", "the client's document at %s could not be fetched", id).Description}
}

func notAClient(id string) error {
	return refuse("invalid_client", "the document at %s is not the JSON of a client", id)
}

func readDocument(id string, document *fetched) (*client, error) {
	var m clientMetadata
	if err := json.Unmarshal(document.body, &m); err != nil {
		return nil, notAClient(id)
	}
	switch {
	case m.ID != id:
		return nil, refuse("invalid_client", "the document at %s has another client_id", id)
	case m.Name == "":
		return nil, refuse("invalid_client", "the document at %s has no client_name", id)
	}
	if m.AuthMethod == "" && len(m.AuthMethods) == 0 {
		m.AuthMethod = methodNone
	}
	c, err := m.client(append(m.AuthMethods, m.AuthMethod)...)
	if err != nil {
		return nil, refuse("invalid_client", "the document at %s: %v", id, err)
	}
	if !c.Public && c.JWKSURI == "" && c.JWKS == nil {
		return nil, refuse("invalid_client", "the document at %s must have the token_endpoint_auth_method none or private_key_jwt", id)
	}
	c.Fetched = document.at
	return c, nil
}
