package signin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Connection is one client's access to one user's account.
type Connection struct {
	ID         string
	ClientID   string
	ClientName string // the client's own claim, unless it is one of Options.Clients
	ReturnsTo  string // the host that got the access, or the scheme of a program
	Scopes     []string
	ReadOnly   bool
	Created    time.Time
	LastUsed   time.Time // to the minute; zero if never
}

// Connections lists the clients that a user has connected, newest first.
func (s *Server) Connections(ctx context.Context, subject string) ([]Connection, error) {
	found, err := s.grantsOf(ctx, subject)
	if err != nil {
		return nil, fmt.Errorf("signin: %w", err)
	}
	var connections []Connection
	for _, record := range found {
		g, err := decode[grant](&record)
		if err != nil {
			return nil, fmt.Errorf("signin: %w", err)
		}
		if v := &g.value; v.Family != "" {
			returnsTo, _ := destination(v.RedirectURI)
			connections = append(connections, Connection{
				ID: g.key[len(grantKeyPrefix):], ClientID: v.ClientID, ClientName: v.ClientName, ReturnsTo: returnsTo,
				Scopes: v.Scopes, ReadOnly: v.ReadOnly, Created: v.Created, LastUsed: v.LastUsed,
			})
		}
	}
	slices.SortFunc(connections, func(a, b Connection) int { return b.Created.Compare(a.Created) })
	return connections, nil
}

func isGrant(key string) bool { return strings.HasPrefix(key, grantKeyPrefix) }

// grantsOf returns a user's live grants, with those whose code is yet to be redeemed.
func (s *Server) grantsOf(ctx context.Context, subject string) ([]Record, error) {
	found, err := s.records.list(ctx, s.owner(subject))
	return slices.DeleteFunc(found, func(r Record) bool { return !isGrant(r.Key) || !time.Now().Before(r.Expires) }), err
}

// checkRoom keeps one user from filling the store. It ends no grant, as any may be in use.
func (s *Server) checkRoom(ctx context.Context, subject string) error {
	found, err := s.grantsOf(ctx, subject)
	if len(found) >= maxGrantsPerUser {
		return refuse("access_denied", "this account has %d connections, which is the limit; revoke some at %s", maxGrantsPerUser, s.address(appsPath))
	}
	return err
}

// Revoke ends the user's connection of this ID, if they have one. That holds at
// once on this replica, and within two seconds on the others.
func (s *Server) Revoke(ctx context.Context, subject, id string) error {
	return s.revokeWhere(ctx, subject, func(key string) bool { return key == grantKeyPrefix+id })
}

// RevokeAll is Revoke for all of a user's connections, and for sign-ins under
// way. Call it when a user is disabled, or changes their password.
func (s *Server) RevokeAll(ctx context.Context, subject string) error {
	return s.revokeWhere(ctx, subject, func(string) bool { return true })
}

func (s *Server) revokeWhere(ctx context.Context, subject string, chosen func(key string) bool) error {
	found, err := s.records.list(ctx, s.owner(subject))
	for _, record := range found {
		if chosen(record.Key) {
			err = errors.Join(err, s.endGrant(ctx, record.Key))
		}
	}
	if err != nil {
		return fmt.Errorf("signin: %w", err)
	}
	return nil
}

// isActive asks the app about a user, and ends the grants of one who is not.
func (s *Server) isActive(ctx context.Context, subject string) (bool, error) {
	if s.opts.Active == nil {
		return true, nil
	}
	active, err := s.opts.Active(ctx, subject)
	if err != nil {
		return false, fmt.Errorf("Options.Active: %w", err)
	}
	if !active {
		return false, s.RevokeAll(ctx, subject)
	}
	return true, nil
}
