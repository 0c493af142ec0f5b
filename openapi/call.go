package openapi

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/preflight/probe"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// A tool is one compiled operation.
type tool struct {
	listed   *mcp.Tool
	ownName  string // before any prefix or renaming
	route    string // its method and path
	origin   string
	plan     *encode.Plan
	inApp    *appRoute // nil unless it is in process and its path has a value
	need     access.Need
	confirm  bool
	output   *schema.Schema    // nil unless it is listed
	response *schema.Schema    // nil unless the document has one
	unlisted []schema.Argument // its arguments, if they are too large to list whole
	settings *settings

	inputs    *inputs
	partial   *partialUpdate // nil unless it is one
	secrets   *secrets
	subject   func(context.Context, json.RawMessage) (string, error)
	sensitive bool

	taskMode  pipeline.TaskMode
	startsJob bool
}

func (t *tool) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	inv := inflight.Of(ctx, req)
	outer := t.outerHeader(inv)
	if inv == nil && req.Extra != nil && t.settings.Handler != nil {
		outer = req.Extra.Header
	}
	if err := t.joinTask(ctx, inv); err != nil {
		return nil, err
	}
	var resp *send.Response
	var err error
	if p := probe.From(ctx); p != nil {
		resp, err = t.probed(ctx, p, inv, outer, req.Params.Arguments)
	} else {
		resp, err = t.exchange(ctx, inv, outer, req.Params.Arguments, "")
	}
	if inv == nil || inv.Role == inflight.Twin {
		if read, ok := ctx.Value(readKey{t.listed.Name}).(*read); ok {
			read.note(t, resp, err)
		}
	}
	switch {
	case err == nil:
		result := t.result(inv, resp, inflight.Version(ctx, req) >= wire.Modern)
		if t.startsJob && !result.IsError && hasBegunJob(resp) {
			return t.followJob(ctx, inv, resp, result)
		}
		return result, nil
	case forModel(err):
		result := &mcp.CallToolResult{}
		result.SetError(err)
		return result, nil
	}
	return nil, err
}

// outerHeader returns the caller's headers, for an API in process. inv may be nil.
func (t *tool) outerHeader(inv *inflight.Invocation) http.Header {
	if inv == nil || t.settings.Handler == nil {
		return nil
	}
	return inv.Header
}

// forModel reports whether err is one that a model should read and act on.
func forModel(err error) bool {
	return errors.As(err, new(encode.Invalid)) || errors.As(err, new(*send.Failure))
}

func (t *tool) allow(ctx context.Context) error {
	if gate := access.From(ctx); gate != nil {
		return gate.Allow(t.need)
	}
	return nil
}

// exchange validates the arguments, and sends their request once it may. approved
// is a request that the person has agreed to already, or "". inv may be nil.
func (t *tool) exchange(ctx context.Context, inv *inflight.Invocation, outer http.Header, arguments []byte, approved string) (*send.Response, error) {
	if err := t.allow(ctx); err != nil {
		return nil, err
	}
	var space [16][]byte
	values, remark, err := t.bind(ctx, outer, arguments, space[:0])
	if err != nil {
		return nil, err
	}
	var req send.Request
	if err := t.encode(ctx, inv, values, &req); err != nil {
		return nil, err
	}
	if t.confirm {
		c := t.confirmation(slices.Clone(values), outer)
		if req.Uploads != nil { // a handle's file never changes, so it is still about the same request
			c.request += "\n\n" + strings.Join(req.Uploads, "\n")
		}
		if c.about != approved {
			if err := t.askApproval(ctx, inv, arguments, c); err != nil {
				return nil, err
			}
			// An older client's answer takes its time, in which Reload may have come.
			if current := t.settings.current(t.listed.Name); current == nil {
				return nil, send.NotSent("The tool was removed while the user was asked")
			} else if current != t {
				return current.exchange(ctx, inv, outer, arguments, c.about)
			}
		}
	}
	var resp *send.Response
	if t.partial != nil {
		resp, err = t.update(ctx, inv, outer, slices.Clone(values), req)
	} else {
		resp, err = t.send(ctx, outer, req)
	}
	if err == nil && remark != "" {
		resp.Remarks = append(resp.Remarks, remark)
		resp.Misleading = true
	}
	return resp, err
}

// bind validates the arguments, and appends their values to space with those that
// the app gives. The remark is for the result, and may be "".
func (t *tool) bind(ctx context.Context, outer http.Header, arguments []byte, space encode.Values) (_ encode.Values, remark string, _ error) {
	values, mayHaveUndeclared, err := t.plan.Bind(space, arguments, outer)
	if err != nil {
		return nil, "", err
	}
	if mayHaveUndeclared {
		remark = t.inputs.undeclaredRemark(values)
	}
	if err := t.complete(ctx, values); err != nil {
		return nil, "", err
	}
	if err := t.plan.Pin(ctx, values); err != nil {
		return nil, "", send.Unprepared(ctx, t.settings.Logger, "Pin of "+t.route, err)
	}
	return values, remark, nil
}

// encode writes the request for values into req, if it keeps to its route.
func (t *tool) encode(ctx context.Context, inv *inflight.Invocation, values encode.Values, req *send.Request) error {
	if err := t.plan.EncodeWithUploads(ctx, inv, req, values); err != nil {
		return err
	}
	return t.checkRoute(ctx, inv, req.Path)
}

// send returns the response as a model may see it.
func (t *tool) send(ctx context.Context, outer http.Header, req send.Request) (*send.Response, error) {
	resp, err := t.sendUnredacted(ctx, outer, req)
	if resp != nil {
		t.secrets.hide(resp)
	}
	return resp, err
}

func (t *tool) sendUnredacted(ctx context.Context, outer http.Header, req send.Request) (*send.Response, error) {
	resp, err := t.settings.target.Send(ctx, outer, req)
	if err != nil {
		return nil, err
	}
	resp.Path = req.Path
	if resp.Challenge != nil {
		err = challenge(ctx, resp)
	}
	return resp, err
}

// checkRoute refuses an escaped path that might reach another route of the app.
func (t *tool) checkRoute(ctx context.Context, inv *inflight.Invocation, path string) error {
	if t.inApp == nil {
		return nil
	}
	var outer *http.Request
	if inv != nil {
		outer = inv.HTTP
	}
	switch err := t.inApp.check(t.settings.host(outer), path); {
	case errors.Is(err, errDiverted):
		return t.plan.Diverted()
	case err != nil:
		t.settings.Logger.ErrorContext(ctx, "openapi: a call was refused", "route", t.route, "error", err)
		return send.NotSent("The server has no route for this tool")
	}
	return nil
}

// challenge passes a route's demand to sign in, or for more scope, on to the client.
func challenge(ctx context.Context, resp *send.Response) error {
	values := resp.Challenge
	message := "the API asks the caller to sign in"
	if resp.Status == http.StatusForbidden {
		message = "the API asks for more scope"
		if !slices.ContainsFunc(values, func(v string) bool { return strings.Contains(v, "insufficient_scope") }) {
			return nil
		}
	}
	if gate := access.From(ctx); gate != nil {
		values = gate.Challenge(values)
	}
	return &call.HTTPError{Status: resp.Status, Header: http.Header{"Www-Authenticate": values}, Message: statusLine(resp.Status) + ": " + message}
}
