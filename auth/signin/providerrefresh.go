package signin

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"golang.org/x/oauth2"
)

// errLoginEnded says that the provider, or the app, no longer accepts a grant's account.
var errLoginEnded = errors.New("the login behind the grant has ended")

// recheck asks the provider and the app about a grant's account. Only a clear no
// ends the grant: an outage must not.
func (l *providerLogin) recheck(r *http.Request, id string, g *grant, family string) error {
	s := l.server
	r = r.WithContext(context.WithoutCancel(r.Context())) // a new token of the provider's must not be lost
	account, err := l.renew(r, id, g, family)
	if !errors.Is(err, errLoginEnded) {
		err = errors.Join(err, l.readmit(r.Context(), account, g))
	}
	if errors.Is(err, errLoginEnded) {
		if err := s.endGrant(r.Context(), grantKeyPrefix+id); err != nil {
			return err
		}
		return errDeadGrant
	}
	if err != nil {
		s.opts.Logger.WarnContext(r.Context(), "signin: a login could not be checked again, so its grant goes on", "subject", g.Subject, "error", err)
	}
	return nil
}

// readmit demands that the account is still the same user, who may still grant the same.
func (l *providerLogin) readmit(ctx context.Context, account Account, g *grant) error {
	user, err := l.admit(ctx, account)
	if errors.Is(err, errNotAdmitted) {
		return errLoginEnded
	}
	if err != nil {
		return err
	}
	lost := func(scope string) bool { return user.Scopes != nil && !slices.Contains(user.Scopes, scope) }
	if user.Subject != g.Subject || slices.ContainsFunc(g.Scopes, lost) {
		return errLoginEnded
	}
	return nil
}

// renew uses the provider's refresh token, if there is one. It returns the newest
// account that is known, even with an error.
func (l *providerLogin) renew(r *http.Request, id string, g *grant, family string) (Account, error) {
	account := *g.Account
	refreshToken, err := unseal(family, g.Upstream)
	if refreshToken == "" {
		return account, err
	}
	info, err := l.describe(r)
	if err != nil {
		return account, err
	}
	token, err := l.config(info).TokenSource(l.withClient(r.Context()), &oauth2.Token{RefreshToken: refreshToken}).Token()
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok && (refused.ErrorCode == "invalid_grant" || refused.ErrorCode == gitHubBadRefresh) {
		return account, errLoginEnded
	}
	if err != nil {
		return account, withoutBody(err)
	}
	fresh, accountErr := l.account(r, token, "")
	if accountErr == nil && fresh.ID == account.ID {
		account = fresh
	}
	if errors.Is(accountErr, errNoIDToken) { // which a refresh need not give
		accountErr = nil
	}
	err = l.server.changeGrant(r.Context(), id, func(g *stored[grant]) (bool, error) {
		g.value.Account = &account
		g.value.Upstream = seal(family, token.RefreshToken)
		return true, nil
	})
	return account, errors.Join(accountErr, err)
}
