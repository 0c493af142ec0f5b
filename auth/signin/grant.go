package signin

import (
	"context"
	"errors"
	"time"
)

// A grant is what one person allowed one client, with the digests of its code and
// tokens. It is one record, so each step is one atomic write, and deleting it ends everything.
type grant struct {
	Resource   string    `json:"resource"`
	Subject    string    `json:"subject"`
	ClientID   string    `json:"client_id"`
	ClientName string    `json:"client_name"`
	Scopes     []string  `json:"scopes,omitempty"`
	ReadOnly   bool      `json:"read_only,omitempty"`
	Created    time.Time `json:"created"`
	LastUsed   time.Time `json:"last_used,omitzero"`

	Code        string `json:"code"`
	Challenge   string `json:"challenge"`
	RedirectURI string `json:"redirect_uri"`

	Family        string        `json:"family,omitempty"`        // "" until the code is redeemed
	Authenticated bool          `json:"authenticated,omitempty"` // the client proved who it is then, and must go on doing so
	Refresh       string        `json:"refresh,omitempty"`
	Rotations     []rotation    `json:"rotations,omitempty"` // oldest first
	Access        []accessToken `json:"access,omitempty"`    // oldest first
	Challenged    time.Time     `json:"challenged,omitzero"` // see stepup.go

	// These are a Provider's. Upstream is its refresh token, sealed under the code,
	// and then under the family's secret.
	Account   *Account  `json:"account,omitempty"`
	Upstream  []byte    `json:"upstream,omitempty"`
	Rechecked time.Time `json:"rechecked,omitzero"`
}

// A rotation is a recent use of a refresh token. That token and the salt give its successor.
type rotation struct {
	From string    `json:"from"`
	Salt string    `json:"salt"`
	At   time.Time `json:"at"`
}

type accessToken struct {
	Digest  string    `json:"digest"`
	Scopes  []string  `json:"scopes,omitempty"`
	Expires time.Time `json:"expires"`
}

const grantKeyPrefix = "grant:"

func (s *Server) owner(subject string) string { return digest(s.opts.Resource + "\n" + subject) }

// loadGrant returns nil unless this server has a live grant of that id. Servers may share a store.
func (s *Server) loadGrant(ctx context.Context, id string) (*stored[grant], error) {
	g, err := load[grant](ctx, s.records, grantKeyPrefix+id)
	if g == nil || g.value.Resource != s.opts.Resource {
		return nil, err
	}
	return g, nil
}

// changeGrant loads a grant, and saves it if change says so. If another request
// wrote meanwhile, it starts again.
func (s *Server) changeGrant(ctx context.Context, id string, change func(*stored[grant]) (save bool, _ error)) error {
	for range 20 {
		g, err := s.loadGrant(ctx, id)
		if err != nil {
			return err
		}
		if g == nil {
			return errDeadGrant
		}
		save, err := change(g)
		if err != nil || !save {
			return err
		}
		saved, err := g.save(ctx, s.records)
		if err != nil || saved {
			return err
		}
	}
	return errors.New("a grant keeps changing")
}

// endGrant finishes even if the client hangs up, as a thief would.
func (s *Server) endGrant(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	defer s.tokens.forgetAll()
	return s.records.Delete(ctx, key)
}
