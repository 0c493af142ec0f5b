package signin

// When a call needs more scopes, version 1 of the official TypeScript client
// refreshes its token, gets the same scopes, and gives up. It asks the person only
// if the refresh fails. So the one refresh that follows a challenge is refused. The
// grant goes on, and the same refresh works if it is sent again.

import (
	"context"
	"errors"
	"slices"
	"time"
)

// stepUpWindow is how soon after a challenge a refresh counts as the answer to it.
const stepUpWindow = 10 * time.Second

var errStepUp = refuse("invalid_grant", "a refresh cannot add the scopes that the last call needed; sign in again")

// challenged notes that a client is told to get scopes, if signing in could give it one more.
func (s *Server) challenged(ctx context.Context, token string, scopes []string) {
	parts := splitToken(token, accessPrefix, 2) // it has been verified
	err := s.changeGrant(ctx, parts[0], func(g *stored[grant]) (bool, error) {
		v := &g.value
		isNew := func(scope string) bool {
			_, exists := s.opts.Scopes[scope]
			return exists && !slices.Contains(v.Scopes, scope)
		}
		access := v.accessToken(parts[1])
		refreshIsDue := access == nil || time.Until(access.Expires) < s.opts.TokenLife/10
		if refreshIsDue || !slices.ContainsFunc(scopes, isNew) || time.Since(v.Challenged) < time.Second {
			return false, nil
		}
		v.Challenged = time.Now().UTC()
		return true, nil
	})
	if err != nil && !errors.Is(err, errDeadGrant) && ctx.Err() == nil {
		s.opts.Logger.WarnContext(ctx, "signin: a demand for more scopes could not be noted", "error", err)
	}
}

// takeChallenge reports whether a refresh now is the answer to a challenge, and forgets that.
func (g *grant) takeChallenge() bool {
	recent := time.Since(g.Challenged) < stepUpWindow
	g.Challenged = time.Time{}
	return recent
}
