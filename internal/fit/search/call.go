package search

// This file is call_tool and call_read_tool.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

func (s *Searcher) call(ctx context.Context, req *mcp.CallToolRequest, next mcp.MethodHandler) (mcp.Result, error) {
	params := *req.Params // with its progress token, answers and state
	var err error
	params.Name, params.Arguments, err = unwrapCall(req.Params)
	if err != nil {
		return failure(err), nil
	}
	inner := *req
	inner.Params = &params
	var result mcp.Result
	if tool := s.pipeline.Registry().ByName[params.Name]; tool != nil && !isForModel(tool) {
		err = &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "unknown tool"}
	} else {
		result, err = inflight.Delegate(ctx, inflight.Delegated, &inner, next)
	}
	// The name is an argument here, so a wrong one is the model's to mend.
	if rpc, ok := errors.AsType[*jsonrpc.Error](err); ok && rpc.Code == jsonrpc.CodeInvalidParams {
		if c, _, failed := s.visible(pipeline.AsLookup(ctx), req, next); failed == nil && c.find(params.Name) == nil {
			return c.unknown(params.Name), nil
		}
	}
	return result, err
}

// unwrapCall returns what a call was asked to call. The arguments stay bytes.
func unwrapCall(outer *mcp.CallToolParamsRaw) (name string, arguments json.RawMessage, err error) {
	s := rawjson.Scan(outer.Arguments)
	for key := range s.Members() {
		switch value := s.Value(); string(key) {
		case "name":
			name = string(rawjson.Unquote(value))
		case "arguments":
			arguments = value
		default:
			return "", nil, fmt.Errorf(`%s has no argument %.100q; the tool's own arguments go inside "arguments"`, outer.Name, key)
		}
	}
	if s.End() != nil || name == "" {
		return "", nil, errors.New(outer.Name + ` needs "name", the name of a tool`)
	}
	if text := rawjson.Unquote(arguments); len(text) > 0 { // models often send an object as a string
		checked, err := rawjson.Check(text)
		if err != nil {
			return "", nil, fmt.Errorf(`"arguments" must be an object: %w`, err)
		}
		arguments = json.RawMessage(checked)
	}
	switch {
	case arguments == nil, string(arguments) == "null", string(arguments) == `""`:
		return name, json.RawMessage("{}"), nil
	case arguments[0] != '{':
		return "", nil, errors.New(`"arguments" must be an object`)
	}
	return name, arguments, nil
}
