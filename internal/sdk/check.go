package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	module = "github.com/modelcontextprotocol/go-sdk"

	// TestedVersion is the newest go-sdk that this release was tested with.
	TestedVersion = "v1.9.1"

	// trialTime bounds a trial, as a changed SDK may leave one waiting.
	trialTime = 30 * time.Second
)

// A trial tells whether the SDK does something that we rely on.
type trial struct {
	reliance string
	holds    func(context.Context) bool
}

// Check returns an error unless the SDK's undocumented behaviour is as we need it.
var Check = sync.OnceValue(func() error {
	return run(
		trial{"middleware is handed the whole chain, and an empty server's chain runs a session's own server", chainsWork},
		trial{"a transport is asked about the server's revisions", versionsWork},
		trial{"a custom method keeps a value on a server", attachingWorks},
		trial{"a connection is told the context of the sender", sendingWorks},
		trial{"subscribe finds the request's id in its context", subscribingWorks},
		trial{"the request of a custom method can be taken back", decodingWorks},
		trial{"TokenInfo is found under a context key", tokenInfoWorks},
	)
})

// CheckPrivate is Check for ServerOf, AddInnermost and EditOptions too.
var CheckPrivate = sync.OnceValue(func() error {
	if err := Check(); err != nil {
		return err
	}
	return run(
		trial{"a session has its server, and a server its methods, in private fields", innermostWorks},
		trial{"a server has its options in a private field", optionsWork},
	)
})

func run(trials ...trial) error {
	for _, t := range trials {
		if !t.passes() {
			return fmt.Errorf("go-sdk %s does not work with this mcpmount, which was tested with go-sdk %s and relies on this: %s; upgrade mcpmount, or run `go get %s@%s`",
				linkedVersion(), TestedVersion, t.reliance, module, TestedVersion)
		}
	}
	return nil
}

func (t trial) passes() bool {
	ctx, cancel := context.WithTimeout(context.Background(), trialTime)
	defer cancel()
	passed := make(chan bool, 1)
	go func() {
		defer close(passed)
		defer func() { _ = recover() }() // a panic fails the trial
		passed <- t.holds(ctx)
	}()
	select {
	case ok := <-passed:
		return ok
	case <-ctx.Done():
		return false
	}
}

func linkedVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, dep := range info.Deps {
			if dep.Path == module && dep.Replace != nil {
				return fmt.Sprintf("%s (replaced by %s %s)", dep.Version, dep.Replace.Path, dep.Replace.Version)
			} else if dep.Path == module {
				return dep.Version
			}
		}
	}
	return "of an unknown version"
}

var errTrial = errors.New("the trial's own")

func refuseAll(mcp.MethodHandler) mcp.MethodHandler {
	return func(context.Context, string, mcp.Request) (mcp.Result, error) { return nil, errTrial }
}

// openOlder opens the session of an older client, whose messages go to write.
func (s *Server) openOlder(write func(context.Context, *jsonrpc.Request)) *Conn {
	facts := &mcp.InitializeParams{ProtocolVersion: wire.LastOlder}
	state := mcp.ServerSessionState{InitializeParams: facts, InitializedParams: &mcp.InitializedParams{}, NegotiatedProtocolVersion: wire.LastOlder}
	return s.Open("id", state, write, func() {})
}

func chainsWork(ctx context.Context) bool {
	s := Of(scratchServer(&mcp.ServerOptions{PageSize: 1}))
	for _, name := range []string{"a", "b"} {
		s.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
	}
	s.AddReceivingMiddleware(refuseAll)
	_, err := s.Chain()(ctx, wire.ListTools, &mcp.ListToolsRequest{Session: s.Idle})
	return errors.Is(err, errTrial) && len(s.Tools(ctx)) == 2 && s.Info().Name == "scratch"
}

func versionsWork(context.Context) bool {
	wanted := []string{wire.Modern, wire.WithBatches}
	return slices.Equal(Of(scratchServer(&mcp.ServerOptions{SupportedProtocolVersions: wanted})).Versions, wanted)
}

func attachingWorks(context.Context) bool {
	srv := scratchServer(nil)
	create := func() *int { return new(int) }
	first := Attached(Of(srv), create)
	return Attached(Of(srv), create) == first && Attached(Of(scratchServer(nil)), create) != first
}

func sendingWorks(ctx context.Context) bool {
	type key struct{}
	var heard []string
	s := Of(scratchServer(nil))
	conn := s.openOlder(func(ctx context.Context, msg *jsonrpc.Request) {
		if ctx.Value(key{}) != nil {
			heard = append(heard, msg.Method)
		}
	})
	defer conn.End()
	ctx = context.WithValue(ctx, key{}, true)
	_ = conn.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "debug"})
	Notify(ctx, s, conn.Session, wire.ToolsChanged, &mcp.ToolListChangedParams{})
	return slices.Equal(heard, []string{wire.Log, wire.ToolsChanged}) && conn.Session.InitializeParams() != nil
}

func subscribingWorks(ctx context.Context) bool {
	s := Of(scratchServer(&mcp.ServerOptions{SubscribeHandler: acceptSubscription, UnsubscribeHandler: acceptUnsubscription}))
	return s.subscribes(ctx)
}

func acceptSubscription(context.Context, *mcp.SubscribeRequest) error     { return nil }
func acceptUnsubscription(context.Context, *mcp.UnsubscribeRequest) error { return nil }

func (s *Server) subscribes(ctx context.Context) bool {
	id, _ := jsonrpc.MakeID("id")
	_, err := Bare(WithRequestID(ctx, id), wire.Subscribe, &mcp.SubscribeRequest{Session: s.Idle, Params: &mcp.SubscribeParams{URI: "a:b"}, ID: id})
	return err == nil
}

func decodingWorks(context.Context) bool {
	s := Of(scratchServer(nil))
	Attached(s, func() *int { return new(int) })
	conn := s.openOlder(func(context.Context, *jsonrpc.Request) {})
	defer conn.End()
	id, _ := jsonrpc.MakeID("id")
	req, err := conn.DecodeCustom(&jsonrpc.Request{ID: id, Method: attachedMethod, Params: json.RawMessage("{}")})
	return err == nil && req.GetID() == id
}

func tokenInfoWorks(ctx context.Context) bool {
	info := &auth.TokenInfo{}
	return auth.TokenInfoFromContext(context.WithValue(ctx, TokenInfoKey(), info)) == info
}

func innermostWorks(ctx context.Context) bool {
	s := Of(scratchServer(nil))
	s.AddInnermost(refuseAll, wire.CallTool)
	_, err := s.Chain()(ctx, wire.CallTool, &mcp.CallToolRequest{Session: s.Idle, Params: &mcp.CallToolParamsRaw{}})
	return errors.Is(err, errTrial) && ServerOf(s.Idle) == s.Server
}

func optionsWork(ctx context.Context) bool {
	s := Of(scratchServer(nil))
	s.EditOptions(func(opts *mcp.ServerOptions) { opts.SubscribeHandler = acceptSubscription })
	return s.subscribes(ctx)
}
