package proxy

// The handlers of an upstream's tools, prompts and resources on the app's server.

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// invoked runs serve as the invocation of req. Where the SDK runs the transport
// there may be none yet.
func invoked[R mcp.Result](ctx context.Context, p *Proxy, method string, req mcp.Request, serve func(context.Context, *inflight.Invocation) (R, error)) (R, error) {
	if inv := inflight.Of(ctx, req); inv != nil {
		return serve(ctx, inv)
	}
	inv := p.host.Begin(ctx, req)
	result, err := inv.Run(inv, method, func(ctx context.Context, _ string, _ mcp.Request) (mcp.Result, error) {
		return serve(ctx, inv)
	})
	typed, _ := result.(R)
	return typed, err
}

func (u *upstream) callTool(name string, paramHeaders wire.ParamHeaders, needsApproval bool) mcp.ToolHandler {
	head := string(rawjson.AppendString([]byte(`"name":`), name)) + `,"arguments":`
	return func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		arguments, err := oneLine(req.Params.Arguments)
		if err != nil {
			return nil, invalid("the arguments are invalid: %v", err)
		}
		r := &client.Request{Method: wire.CallTool, Name: name, Params: append([]byte(head), arguments...), Header: paramHeaders.Header(arguments)}
		return invoked(ctx, u.proxy, r.Method, req, func(ctx context.Context, inv *inflight.Invocation) (*mcp.CallToolResult, error) {
			var got *result
			var err error
			if needsApproval {
				err = u.confirm(ctx, name, arguments)
			}
			if err == nil {
				got, err = u.forward(ctx, inv, req, r)
			}
			if err == nil && got.isTask() {
				return u.followTask(ctx, inv, got)
			}
			if err == nil {
				return u.toolResult(got, inv), nil
			}
			if _, unanswered := errors.AsType[*fault](err); !unanswered {
				return nil, err
			}
			failed := &mcp.CallToolResult{} // so that the model reads why
			failed.SetError(err)
			return failed, nil
		})
	}
}

// oneLine returns arguments without line breaks, which stdio cannot carry.
func oneLine(arguments []byte) ([]byte, error) {
	if len(arguments) == 0 || string(arguments) == "null" {
		return []byte("{}"), nil
	}
	return rawjson.Check(arguments)
}

func (u *upstream) getPrompt(name string) mcp.PromptHandler {
	return func(ctx context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		params := rawjson.AppendString([]byte(`"name":`), name)
		if req.Params.Arguments != nil {
			params = append(params, `,"arguments":`...)
			params, _ = rawjson.Append(params, req.Params.Arguments) // strings
		}
		r := &client.Request{Method: wire.GetPrompt, Name: name, Params: params}
		return invoked(ctx, u.proxy, r.Method, req, func(ctx context.Context, inv *inflight.Invocation) (*mcp.GetPromptResult, error) {
			got, err := u.forward(ctx, inv, req, r)
			if err != nil {
				return nil, err
			}
			return u.promptResult(got, inv.Version), nil
		})
	}
}

func (u *upstream) readResource(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	uri, ok := u.ownURI(req.Params.URI)
	if !ok || u.listing.Load().hides(uri) {
		return nil, mcp.ResourceNotFoundError(req.Params.URI)
	}
	r := &client.Request{Method: wire.ReadResource, Name: uri, Params: rawjson.AppendString([]byte(`"uri":`), uri)}
	return invoked(ctx, u.proxy, r.Method, req, func(ctx context.Context, inv *inflight.Invocation) (*mcp.ReadResourceResult, error) {
		got, err := u.forward(ctx, inv, req, r)
		if err != nil {
			return nil, err
		}
		// What is public to those who may call the upstream need not be so beyond them.
		hasCredentials := u.CallerToken != nil || u.config.Token != nil || len(u.config.Header) > 0
		isKnown := inv.HTTP != nil && inv.Caller.Key != ""
		read := u.readResult(got, !hasCredentials && !isKnown)
		return read, u.translateViews(ctx, req, read)
	})
}

// readUnlisted serves a URI that no resource or template of the server matches.
// A tool may link to one that its upstream does not list.
func (p *Proxy) readUnlisted(ctx context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	err := mcp.ResourceNotFoundError(req.Params.URI)
	for _, u := range p.claimants(req.Params.URI) {
		var result *mcp.ReadResourceResult
		result, err = u.readResource(ctx, req)
		if !isNotFound(err) {
			return result, err
		}
	}
	return nil, err
}

func isNotFound(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (answer.Code == jsonrpc.CodeInvalidParams || answer.Code == oldNotFound)
}

// complete forwards a completion to the upstream of the prompt or resource that it is for.
func (it *item) complete(ctx context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	u := it.upstream
	if !u.listing.Load().completes {
		return &mcp.CompleteResult{}, nil
	}
	ref := mcp.CompleteReference{Type: req.Params.Ref.Type}
	if ref.Type == "ref/prompt" {
		ref.Name = it.original
	} else {
		ref.URI = it.original
	}
	params, err := rawjson.Append(nil, &mcp.CompleteParams{Ref: &ref, Argument: req.Params.Argument, Context: req.Params.Context})
	if err != nil {
		return nil, err
	}
	r := &client.Request{Method: wire.Complete, Params: params[1 : len(params)-1]}
	return invoked(ctx, u.proxy, r.Method, req, func(ctx context.Context, inv *inflight.Invocation) (*mcp.CompleteResult, error) {
		got, err := u.forward(ctx, inv, req, r)
		if err != nil {
			return nil, err
		}
		return &mcp.CompleteResult{Meta: got.meta, Completion: got.completion}, nil
	})
}
