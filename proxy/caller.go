package proxy

import (
	"context"
	"errors"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// A caller is who sends one request, as far as an upstream is concerned.
type caller struct {
	inflight.Caller
	session      *mcp.ServerSession
	modern       bool
	capabilities []byte
	hasRoots     bool   // among its capabilities
	roots        string // the result for roots/list, if its session goes by that
	token        string // from CallerToken
	listens      bool   // the request is a subscription
}

// authorize identifies the caller and gets its token. The error is fit for the client.
func (u *upstream) authorize(ctx context.Context, r *inflight.Request) (*caller, error) {
	who := &caller{Caller: r.Caller, session: r.Session, modern: r.IsModern(), capabilities: declare(r.Capabilities(), false)}
	who.hasRoots = r.Capabilities().RootsV2 != nil
	if u.CallerToken == nil {
		return who, nil
	}
	token, err := u.CallerToken(ctx)
	if err == nil && token != "" {
		who.token = token
		return who, nil
	}
	if refusal, ok := errors.AsType[*call.HTTPError](err); ok {
		return nil, refusal
	}
	u.log.WarnContext(ctx, "proxy: CallerToken gave no token", "error", err)
	return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: u.title() + " has no credentials for this caller"}
}

// isAnonymous reports whether nothing tells the caller from others.
func (who *caller) isAnonymous() bool { return who.Key == "" && who.session.ID() == "" }

// A sessionKey is equal for requests that may use the same upstream session.
type sessionKey struct {
	caller, client      string // the caller's Key, and its client's session id
	token, capabilities string
	program, roots      string // what else tells 2026-07-28 clients apart
}

// sessionKey returns the key of a caller's session. A command runs once for all
// the clients of a caller, unless it is isolated.
func (u *upstream) sessionKey(who *caller) sessionKey {
	if u.runsPerCaller() && who.Key != "" {
		return sessionKey{caller: who.Key}
	}
	key := sessionKey{caller: who.Key, client: who.session.ID(), token: who.token, capabilities: string(who.capabilities), roots: who.roots}
	if declared := who.session.InitializeParams(); who.modern && declared != nil && declared.ClientInfo != nil {
		key.program = declared.ClientInfo.Name
	}
	return key
}

// passable is what the proxy can pass on, given a client that has it. Roots
// need a session of the client's own.
func passable(withRoots bool) *mcp.ClientCapabilities {
	caps := &mcp.ClientCapabilities{
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
		Sampling:    &mcp.SamplingCapabilities{Tools: &mcp.SamplingToolsCapabilities{}},
	}
	caps.AddExtension(apps.Extension, map[string]any{"mimeTypes": []string{apps.MediaType}})
	if withRoots {
		caps.RootsV2 = &mcp.RootCapabilities{}
	}
	return caps
}

// declare encodes a client's capabilities. Tasks are among them only for a request that can follow one.
func declare(caps *mcp.ClientCapabilities, withTasks bool) []byte {
	extensions := maps.Clone(caps.Extensions)
	if !withTasks {
		delete(extensions, wire.TasksExtension)
	}
	encoded, err := rawjson.Append(nil, struct {
		Elicitation  *mcp.ElicitationCapabilities `json:"elicitation,omitempty"`
		Sampling     *mcp.SamplingCapabilities    `json:"sampling,omitempty"`
		Roots        *mcp.RootCapabilities        `json:"roots,omitempty"`
		Extensions   mcp.Meta                     `json:"extensions,omitempty"`
		Experimental mcp.Meta                     `json:"experimental,omitempty"`
	}{caps.Elicitation, caps.Sampling, caps.RootsV2, extensions, caps.Experimental})
	if err != nil {
		return []byte("{}")
	}
	return encoded
}
