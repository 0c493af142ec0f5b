package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// sdkSession is a session of go-sdk's client, which its owner closes.
type sdkSession struct{ session *mcp.ClientSession }

func (sdkSession) send(context.Context, []byte) error { return nil } // the SDK cancels and answers by itself
func (sdkSession) close()                             {}

func (t sdkSession) call(ctx context.Context, k *call, frame []byte) ([]byte, error) {
	s := t.session
	params := rawjson.Member(frame, "params")
	switch k.Method {
	case wire.ListTools:
		return typed(ctx, params, s.ListTools)
	case wire.ListPrompts:
		return typed(ctx, params, s.ListPrompts)
	case wire.ListResources:
		return typed(ctx, params, s.ListResources)
	case wire.ListTemplates:
		return typed(ctx, params, s.ListResourceTemplates)
	case wire.ListSkills:
		return typed(ctx, params, func(ctx context.Context, p *wire.ListSkillsParams) (*wire.ListSkillsResult, error) {
			listed, err := mcp.CallCustomMethod[*wire.ListSkillsParams, *wire.ListSkillsResult](ctx, s, wire.ListSkills, p)
			if err != nil { // which is no reason to drop the session: another client may not know the method
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "it needs a session of Proxy.NewClient: " + err.Error()}
			}
			return listed, nil
		})
	case wire.GetPrompt:
		return typed(ctx, params, s.GetPrompt)
	case wire.ReadResource:
		return typed(ctx, params, s.ReadResource)
	case wire.Complete:
		return typed(ctx, params, s.Complete)
	case wire.Subscribe:
		return typed(ctx, params, func(ctx context.Context, p *mcp.SubscribeParams) (struct{}, error) {
			return struct{}{}, s.Subscribe(ctx, p)
		})
	case wire.Unsubscribe:
		return typed(ctx, params, func(ctx context.Context, p *mcp.UnsubscribeParams) (struct{}, error) {
			return struct{}{}, s.Unsubscribe(ctx, p)
		})
	}
	return typed(ctx, params, func(ctx context.Context, p *mcp.CallToolParams) (*mcp.CallToolResult, error) {
		p.Arguments = json.RawMessage(rawjson.Member(params, "arguments"))
		return s.CallTool(ctx, p)
	})
}

func typed[P, R any](ctx context.Context, params []byte, method func(context.Context, *P) (R, error)) ([]byte, error) {
	var p P
	if err := json.Unmarshal(params, &p); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	result, err := method(ctx, &p)
	if errors.Is(err, mcp.ErrConnectionClosed) {
		return nil, mcp.ErrConnectionClosed // without the SDK's own JSON-RPC codes, which are not the server's
	}
	if err != nil {
		return nil, err
	}
	return rawjson.Append(nil, result)
}

// Relay takes what go-sdk's client received on its session. Callers share that, so
// a question is refused.
func (c *Conn) Relay(method string, params mcp.Params) error {
	if method == wire.Elicit || method == wire.Sample {
		return errShared
	}
	if !strings.HasPrefix(method, "notifications/") {
		return nil
	}
	encoded, err := rawjson.Append(nil, params)
	if err != nil {
		return err
	}
	c.receive(&wire.Message{Method: method, Params: encoded}, nil)
	return nil
}
