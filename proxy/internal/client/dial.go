package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	clientInfo = `{"name":"` + wire.ProxyName + `","version":"1"}`

	// probeWait is how long a server has to answer server/discover. Some older
	// ones ignore what they do not know.
	probeWait = 2 * time.Second
)

// Dial connects in the newest revision and transport that the server has. ctx
// bounds only that.
func Dial(ctx context.Context, cfg Config) (*Conn, error) {
	c := newConn(cfg)
	var err error
	switch {
	case cfg.Session != nil:
		c.transport = sdkSession{cfg.Session}
		c.Server = *cfg.Session.InitializeResult()
		return c, c.ready(ctx)
	case cfg.Command != nil:
		err = c.start()
	case cfg.SSE:
		c.cfg.Older = true
		err = c.openEvents(ctx)
	default:
		c.transport = &streamable{Conn: c}
	}
	if err != nil {
		c.fail(err)
		return nil, err
	}
	err = c.handshake(ctx)
	if err == nil {
		return c, nil
	}
	exited := cfg.Command != nil && c.Err() != nil
	c.Close()

	status, _ := errors.AsType[*StatusError](err)
	switch {
	case exited && !cfg.Older: // some older servers die of the probe
		cfg.Older = true
		return Dial(ctx, cfg)
	case status != nil && !cfg.SSE && slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, status.Code):
		cfg.SSE = true
		if c, sseErr := Dial(ctx, cfg); sseErr == nil {
			return c, nil
		}
	}
	return nil, err
}

// Config returns the configuration with what Dial found out, for further sessions.
func (c *Conn) Config() Config {
	cfg := c.cfg
	cfg.Older = !c.Modern()
	cfg.AsksRoots = c.AsksRoots()
	return cfg
}

func (c *Conn) handshake(ctx context.Context) error {
	wasSilent := false
	if !c.cfg.Older {
		probe, cancel := context.WithTimeout(ctx, probeWait)
		defer cancel()
		err := c.discover(probe)
		wasSilent = probe.Err() != nil
		if err == nil {
			return c.ready(ctx)
		}
		if _, answered := errors.AsType[*StatusError](err); !answered && errors.Is(err, ErrNotSent) {
			return err
		}
	}
	err := c.initialize(ctx)
	if isRefused(err) && wasSilent && c.rediscover(ctx) {
		err = nil // it was slow to start, and has no older revision
	}
	if err != nil {
		return err
	}
	return c.ready(ctx)
}

// isRefused reports whether the server has answered, with an error.
func isRefused(err error) bool {
	_, answered := errors.AsType[*jsonrpc.Error](err)
	_, hasStatus := errors.AsType[*StatusError](err)
	return answered || hasStatus
}

// rediscover probes a server that has now woken up.
func (c *Conn) rediscover(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*probeWait)
	defer cancel()
	return c.discover(ctx) == nil
}

// tellsRoots reports whether the server may ask this connection for roots.
func (c *Conn) tellsRoots() bool {
	return !c.cfg.Shared && rawjson.Member(c.cfg.Capabilities, "roots") != nil
}

func (c *Conn) discover(ctx context.Context) error {
	c.Server.ProtocolVersion = wire.Modern
	var found struct {
		SupportedVersions []string                `json:"supportedVersions"`
		Capabilities      *mcp.ServerCapabilities `json:"capabilities"`
		Instructions      string                  `json:"instructions"`
		Meta              struct {
			Info json.RawMessage `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta"`
	}
	if err := request(ctx, c, &Request{Method: wire.Discover}, &found); err != nil {
		return err
	}
	if !slices.Contains(found.SupportedVersions, wire.Modern) {
		return fmt.Errorf("the server speaks %q", found.SupportedVersions)
	}
	c.Server.Capabilities = found.Capabilities
	c.Server.Instructions = found.Instructions
	c.Server.ServerInfo = serverInfo(found.Meta.Info)
	return nil
}

// serverInfo reads what a server says of itself. That is only ever shown, so a slip
// such as a number for its version costs the details, and not the connection.
func serverInfo(text []byte) (info *mcp.Implementation) {
	if len(text) == 0 || Decode(text, &info) == nil {
		return info
	}
	return &mcp.Implementation{Name: string(rawjson.Unquote(rawjson.Member(text, "name")))}
}

func (c *Conn) initialize(ctx context.Context) error {
	c.Server.ProtocolVersion = ""
	params := fmt.Appendf(nil, `"protocolVersion":%q,"capabilities":%s,"clientInfo":%s`, wire.LastOlder, c.cfg.Capabilities, clientInfo)
	var agreed struct {
		ProtocolVersion string                  `json:"protocolVersion"`
		Capabilities    *mcp.ServerCapabilities `json:"capabilities"`
		Instructions    string                  `json:"instructions"`
		Info            json.RawMessage         `json:"serverInfo"`
	}
	if err := request(ctx, c, &Request{Method: wire.Initialize, Params: params}, &agreed); err != nil {
		return err
	}
	version := agreed.ProtocolVersion
	if version > wire.LastOlder || !wire.Knows(version) {
		return fmt.Errorf("the server speaks only the revision %.40q, which is unknown", version)
	}
	c.Server = mcp.InitializeResult{ProtocolVersion: version, Capabilities: agreed.Capabilities, Instructions: agreed.Instructions, ServerInfo: serverInfo(agreed.Info)}
	if c.cfg.AsksRoots && c.tellsRoots() {
		c.roots.expect()
	}
	return c.transport.send(ctx, wire.Request(nil, wire.Initialized, nil))
}

// ready does what follows the handshake.
func (c *Conn) ready(ctx context.Context) error {
	if c.Server.Capabilities == nil {
		c.Server.Capabilities = &mcp.ServerCapabilities{}
	}
	if !c.Stateful() {
		c.http = c.cfg.HTTP // all callers use it, so it must keep no cookie of one
	}
	if c.listens() && c.cfg.Changed != nil {
		c.spawn(c.watch)
	}
	if c.Modern() || c.cfg.Session != nil {
		return nil
	}
	if s, ok := c.transport.(*streamable); ok {
		s.openStream(ctx)
	}
	if c.Server.Capabilities.Logging != nil { // each client's own level is applied on the way down
		_, _ = c.Call(ctx, &Request{Method: wire.SetLevel, Params: []byte(`"level":"debug"`)})
	}
	if c.tellsRoots() {
		ctx, cancel := context.WithTimeout(ctx, probeWait)
		defer cancel()
		_ = c.Ping(ctx) // a server that wants roots has asked by now, and the first call waits for them
	}
	return c.Err()
}

// request is Call for a result that is decoded.
func request[T any](ctx context.Context, c *Conn, r *Request, into *T) error {
	result, err := c.Call(ctx, r)
	if err == nil {
		err = Decode(result, into)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", r.Method, err)
	}
	return nil
}
