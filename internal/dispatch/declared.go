package dispatch

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// declare decodes what a client says of itself. client may be absent.
func declare(version string, capabilities, client []byte) (*mcp.InitializeParams, error) {
	// The SDK's own type cannot tell an empty roots capability from none.
	var caps struct {
		mcp.ClientCapabilities
		Roots *mcp.RootCapabilities `json:"roots"`
	}
	if len(capabilities) == 0 || capabilities[0] != '{' || json.Unmarshal(capabilities, &caps) != nil {
		return nil, rpcError(jsonrpc.CodeInvalidParams, "the client's capabilities are missing or invalid (%q in _meta, or \"capabilities\" in initialize)", mcp.MetaKeyClientCapabilities)
	}
	caps.RootsV2 = caps.Roots
	if caps.Roots != nil {
		caps.ClientCapabilities.Roots = *caps.Roots //nolint:staticcheck // the SDK fills it too
	}
	p := &mcp.InitializeParams{ProtocolVersion: version, Capabilities: &caps.ClientCapabilities}
	if client != nil && (client[0] != '{' || json.Unmarshal(client, &p.ClientInfo) != nil) {
		return nil, rpcError(jsonrpc.CodeInvalidParams, "the client's name and version are invalid (%q in _meta, or \"clientInfo\" in initialize)", mcp.MetaKeyClientInfo)
	}
	return p, nil
}

// A session id is sessionMark, a random token, a dot, and the base64url of the
// JSON array [version, capabilities, clientInfo]. It grants nothing: a client
// that forges one declares what it could have declared anyway.
const (
	sessionMark     = "v1."
	tokenLength     = 26 // of rand.Text
	maxSessionFacts = 768
	maxSessionID    = len(sessionMark) + tokenLength + 1 + maxSessionFacts*4/3
)

// sessionID packs p into an id. What does not fit is shed, least useful first.
func sessionID(token string, p *mcp.InitializeParams) string {
	caps := struct {
		mcp.ClientCapabilities
		Roots *mcp.RootCapabilities `json:"roots,omitempty"`
	}{*p.Capabilities, p.Capabilities.RootsV2}
	var client mcp.Implementation
	if p.ClientInfo != nil {
		client = *p.ClientInfo
	}
	var facts []byte
	for _, shed := range []func(){
		func() {},
		func() { client = mcp.Implementation{Name: clip(client.Name), Version: clip(client.Version)} },
		func() { caps.Experimental = nil },
		func() { caps.Extensions = nil },
		func() { client = mcp.Implementation{} },
	} {
		shed()
		facts, _ = rawjson.Append(nil, [...]any{p.ProtocolVersion, caps, client})
		if len(facts) <= maxSessionFacts {
			break
		}
	}
	return sessionMark + token + "." + base64.RawURLEncoding.EncodeToString(facts)
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), 128)], "") }

// sessionToken returns the random part of id, or "" if id is not one of ours.
func sessionToken(id string) string {
	const end = len(sessionMark) + tokenLength
	if len(id) <= end || len(id) > maxSessionID || id[end] != '.' || !strings.HasPrefix(id, sessionMark) {
		return ""
	}
	return id[len(sessionMark):end]
}

// sessionFacts unpacks an id, or returns nil.
func sessionFacts(id string) *mcp.InitializeParams {
	if sessionToken(id) == "" {
		return nil
	}
	packed, err := base64.RawURLEncoding.DecodeString(id[len(sessionMark)+tokenLength+1:])
	var facts []json.RawMessage
	if err != nil || json.Unmarshal(packed, &facts) != nil || len(facts) != 3 {
		return nil
	}
	version := string(rawjson.Unquote(facts[0]))
	if version == "" || version >= wire.Modern {
		return nil
	}
	p, _ := declare(version, facts[1], facts[2])
	return p
}

// sessionKey names an older client's session wherever state is kept. It holds
// the caller, so one caller never reaches another's with the same id.
func sessionKey(caller, token string) string { return token + caller }

func keyCaller(key string) string { return key[tokenLength:] }
