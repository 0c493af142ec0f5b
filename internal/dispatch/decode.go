package dispatch

import (
	"encoding/json"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	segjson "github.com/segmentio/encoding/json"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// decode builds the SDK's request from the message.
func (x *exchange) decode() (mcp.Request, error) {
	switch x.msg.Method {
	case wire.CallTool:
		return decodeCall(x)
	case wire.ReadResource:
		return decodeRead(x)
	case wire.GetPrompt:
		return decodePrompt(x)
	case wire.Complete:
		return decode[mcp.CompleteParams](x)
	case wire.ListTools:
		return decode[mcp.ListToolsParams](x)
	case wire.ListPrompts:
		return decode[mcp.ListPromptsParams](x)
	case wire.ListResources:
		return decode[mcp.ListResourcesParams](x)
	case wire.ListTemplates:
		return decode[mcp.ListResourceTemplatesParams](x)
	case wire.Discover:
		return decode[mcp.DiscoverParams](x)
	case wire.Listen:
		if err := x.checkListenedTasks(); err != nil {
			return nil, err
		}
		return decode[mcp.SubscriptionsListenParams](x)
	case wire.GetTask, wire.UpdateTask, wire.CancelTask:
		return x.decodeTaskRequest()
	case wire.Ping:
		return decode[mcp.PingParams](x)
	case wire.SetLevel:
		return decode[mcp.SetLoggingLevelParams](x)
	case wire.Subscribe:
		return decode[mcp.SubscribeParams](x)
	case wire.Unsubscribe:
		return decode[mcp.UnsubscribeParams](x)
	case wire.Initialized:
		return decode[mcp.InitializedParams](x)
	case wire.Cancelled:
		return decode[mcp.CancelledParams](x)
	case wire.RootsChanged:
		return decode[mcp.RootsListChangedParams](x)
	case wire.Progress:
		return decode[mcp.ProgressNotificationParams](x)
	}
	req, err := x.session.DecodeCustom(&jsonrpc.Request{ID: x.id, Method: x.msg.Method, Params: x.msg.Params, Extra: &x.extra})
	if err != nil && decoderMessage.MatchString(err.Error()) {
		return nil, x.invalidParams(err)
	}
	return req, err
}

func (x *exchange) invalidParams(err error) error {
	return rpcError(jsonrpc.CodeInvalidParams, "invalid params for %s: %.200s", x.msg.Method, withoutGoTypes(err.Error()))
}

// params is a pointer to one of the SDK's parameter types.
type params[T any] interface {
	*T
	mcp.Params
}

func decode[T any, P params[T]](x *exchange) (mcp.Request, error) {
	var p P
	if x.msg.Params != nil {
		if err := unmarshalParams(x, x.msg.ParamsWithoutMeta(), &p); err != nil {
			return nil, err
		}
		p.SetMeta(x.meta())
	}
	return &mcp.ServerRequest[P]{Session: x.Session, Params: p, Extra: &x.extra, ID: x.id}, nil
}

func unmarshalParams[P mcp.Params](x *exchange, params []byte, p *P) error {
	// Matching names exactly keeps "Name" from overriding the "name" that was checked.
	if _, err := segjson.Parse(params, p, segjson.DontMatchCaseInsensitiveStructFields); err != nil {
		return x.invalidParams(err)
	}
	return nil
}

// request builds a request and its parameters in one allocation. The methods
// below use it when the first pass over the message has found all there is.
func request[T any, P params[T]](x *exchange, p T) mcp.Request {
	both := &struct {
		request mcp.ServerRequest[P]
		params  T
	}{params: p}
	both.request = mcp.ServerRequest[P]{Session: x.Session, Params: &both.params, Extra: &x.extra, ID: x.id}
	return &both.request
}

func decodeCall(x *exchange) (mcp.Request, error) {
	name := rawjson.Unquote(x.msg.Name)
	if x.msg.MoreParams || name == nil {
		return decode[mcp.CallToolParamsRaw](x)
	}
	return request(x, mcp.CallToolParamsRaw{Meta: x.meta(), Name: string(name), Arguments: json.RawMessage(x.msg.Arguments)}), nil
}

func decodeRead(x *exchange) (mcp.Request, error) {
	uri := rawjson.Unquote(x.msg.URI)
	if x.msg.MoreParams || uri == nil {
		return decode[mcp.ReadResourceParams](x)
	}
	return request(x, mcp.ReadResourceParams{Meta: x.meta(), URI: string(uri)}), nil
}

func decodePrompt(x *exchange) (mcp.Request, error) {
	name := rawjson.Unquote(x.msg.Name)
	var arguments map[string]string
	if x.msg.MoreParams || name == nil || (x.msg.Arguments != nil && json.Unmarshal(x.msg.Arguments, &arguments) != nil) {
		return decode[mcp.GetPromptParams](x)
	}
	return request(x, mcp.GetPromptParams{Meta: x.meta(), Name: string(name), Arguments: arguments}), nil
}

// meta returns the request's _meta. The map is the request's own; the client's
// facts in it were decoded once for the session.
func (x *exchange) meta() mcp.Meta {
	m := &x.msg.Meta
	if m.Object == nil {
		return nil
	}
	meta := maps.Clone(x.session.meta)
	if meta == nil {
		meta = mcp.Meta{}
	}
	for _, member := range m.Rest {
		meta[string(member.Key)] = decodeValue(member.Value)
	}
	return meta
}
