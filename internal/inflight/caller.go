package inflight

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Caller is whose a request is. Sessions, quotas, sealed state and upstream
// sessions all go by it.
type Caller struct {
	// Key tells the caller from every other. It is "" for an anonymous one.
	Key string

	// Name and Client are the caller and its OAuth client for a log, where they are verified.
	Name, Client string

	// Verified tells that the Key is no mere hash of credentials, which anyone
	// can make up. Unverified callers also share a limit with their Network.
	Verified bool

	// Network is where an unverified caller is: an IPv4 address, or the IPv6 /64
	// in which one host can choose freely. It is zero if unknown.
	Network netip.Addr
}

// A Party is who a quota belongs to: a caller or, if it is anonymous, all that
// are so at its Network.
type Party struct {
	Key     string
	Network netip.Addr
}

// Party returns whose quota c uses.
func (c Caller) Party() Party {
	if c.Key != "" {
		return Party{Key: c.Key}
	}
	return Party{Network: c.Network}
}

// String names the party in keys of the cluster.
func (p Party) String() string {
	if p.Key != "" {
		return p.Key
	}
	return "network " + p.Network.String()
}

// The one person behind stdio, or behind the command on loopback. A hook of
// Identify names that person by returning LocalUser.
const (
	LocalUser = "\x00local"
	localKey  = "local"
)

// Local returns the caller that LocalUser names.
func Local() *Caller { return &Caller{Key: localKey, Verified: true} }

// IsLocal reports whether c is the one person who uses the server.
func (c Caller) IsLocal() bool { return c.Key == localKey }

// Verified returns the caller of this name among those that realm vouches for.
func Verified(realm, name string) *Caller {
	return &Caller{Key: "verified " + realm + "\n" + name, Name: name, Verified: true}
}

// CallerKey is the context key under which whoever verifies a caller stores its *Caller.
type CallerKey struct{}

// Identify returns the caller of a request: the one that ctx has from package auth
// or go-sdk, else the one that hook names, else a hash of the credentials in r.
// hook may be nil, and so may r.
func Identify(ctx context.Context, r *http.Request, hook func(*http.Request) string) Caller {
	if caller, ok := ctx.Value(CallerKey{}).(*Caller); ok {
		return *caller
	}
	if info := auth.TokenInfoFromContext(ctx); info != nil && info.UserID != "" {
		return *Verified("go-sdk", info.UserID)
	}
	if r == nil {
		return Caller{}
	}
	if hook != nil {
		if name := hook(r); name == LocalUser {
			return *Local()
		} else if name != "" {
			return *Verified("app", name)
		}
	}
	network := Address(r)
	if network.Is6() {
		network = netip.PrefixFrom(network, 64).Masked().Addr()
	}
	return Caller{Key: hashCredentials(r), Network: network}
}

// CallerOf returns the caller of req, whoever runs the transport.
func CallerOf(ctx context.Context, req mcp.Request) Caller {
	if inv := Of(ctx, req); inv != nil {
		return inv.Caller
	}
	extra := req.GetExtra()
	if extra == nil || extra.Header == nil {
		if caller := Identify(ctx, nil, nil); caller.Key != "" {
			return caller
		}
		return Caller{Key: fmt.Sprintf("connection %p", req.GetSession()), Verified: true} // such as stdio
	}
	// In a session of the SDK's, ctx is that of initialize.
	if extra.TokenInfo != nil && extra.TokenInfo.UserID != "" && extra.TokenInfo != auth.TokenInfoFromContext(ctx) {
		return *Verified("go-sdk", extra.TokenInfo.UserID)
	}
	return Identify(ctx, &http.Request{Header: extra.Header}, nil)
}

// Address returns where r came from, or the zero Addr. r may be nil.
func Address(r *http.Request) netip.Addr {
	if r == nil {
		return netip.Addr{}
	}
	if both, err := netip.ParseAddrPort(r.RemoteAddr); err == nil {
		return both.Addr().Unmap()
	}
	addr, _ := netip.ParseAddr(r.RemoteAddr) // middleware such as RealIP leaves no port
	return addr.Unmap()
}

// Shares returns how much of a limit one party may hold, and how much all the
// unverified callers of one network.
func Shares(limit int64) (party, network int64) {
	party = (limit + 3) / 4
	return party, max(party, limit-party)
}
