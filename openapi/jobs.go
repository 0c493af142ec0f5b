package openapi

// An operation that Options.Jobs names answers 202 and says where to ask how the
// work goes. Its task has no worker: each tasks/get asks once, as its own caller.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/status"
	"github.com/mcpmount/mcpmount/internal/tasks"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/openapi/internal/jobphase"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

const jobSource = "openapi "

// An error that may pass ends a task when this many polls in a row have it, which clients make so far apart.
const (
	maxFaults     = 3
	faultInterval = 2 * time.Second
)

// A jobHandle is all that is stored of a job.
type jobHandle struct {
	Status  link   `json:"status"`
	Monitor bool   `json:"monitor,omitempty"` // Status is from one of the monitorHeaders
	Result  string `json:"result,omitempty"`  // the Location beside such a header
	Started string `json:"started"`           // the path of the request that started it
	Seen    bool   `json:"seen,omitempty"`    // a poll has found the job
	Accepts bool   `json:"accepts,omitempty"` // the status route has answered 202, so its 200 is most likely the result
	Faults  int    `json:"faults,omitempty"`  // errors in a row that may pass
}

// FollowerOf implements pipeline.TaskSource.
func (s *settings) FollowerOf(job inflight.Job) inflight.Follower {
	if name, ok := strings.CutPrefix(job.Source, jobSource); ok {
		if t := s.current(name); t != nil {
			return follower{t}
		}
	}
	return nil
}

// followJob returns the outcome of a call that the API has accepted. inv may be nil.
func (t *tool) followJob(ctx context.Context, inv *inflight.Invocation, resp *send.Response, accepted *mcp.CallToolResult) (*mcp.CallToolResult, error) {
	monitor := shown(resp, monitorHeaders...)
	u, err := t.resolve(inv, resp.Path, cmp.Or(monitor, shown(resp, "Location")))
	var ask *linkCall
	if err == nil {
		ask, err = t.findLink(ctx, inv, u, resp.Path)
	}
	if err == nil {
		err = ask.allow(ctx, inv)
	}
	if err != nil {
		t.settings.Logger.WarnContext(ctx, "openapi: a job cannot be followed; add its status route to the document, as a GET operation that the caller may call", "route", t.route, "error", err)
		why, ok := errors.AsType[linkError](err)
		if !ok {
			why = errNotAllowed
		}
		return withRemark(inv, accepted, fmt.Sprintf("The work has begun, and must not be started again. Its status cannot be followed: %v.", why)), nil
	}

	handle := jobHandle{Status: ask.link, Monitor: monitor != "", Started: resp.Path}
	if result := shown(resp, "Location"); handle.Monitor && result != monitor && len(result) <= maxLink {
		handle.Result = result
	}
	job := handle.job(t, resp, readJobStatus(resp).Word)
	accepted = withRemark(inv, accepted, "The work has begun, and must not be started again. "+pollAdvice(ask, job.Interval))
	switch server := t.settings.pipeline; {
	case inv != nil && inv.Task != nil:
		return inv.Task.Follow(ctx, inv, job, accepted)
	case inv != nil && inv.Role == inflight.Invoked && (!server.IsHelper(inv.Parent.Tool) || inv.Parent.Tool == wire.QueryTool):
		// Code and questions get the same result whatever the client.
		return tasks.Await(ctx, inv, follower{t}, job, server.Tasks().MaxDuration)
	}
	return accepted, nil
}

// pollAdvice tells a model without tasks how to follow a job.
func pollAdvice(ask *linkCall, wait time.Duration) string {
	switch {
	case ask.Undocumented:
		return "Only a client with tasks can follow its status, as no tool of this server leads there."
	case wait > 0:
		return fmt.Sprintf("To learn how it goes, %s, in %v at the earliest.", ask.asCall(), wait.Round(time.Second))
	}
	return "To learn how it goes, " + ask.asCall() + "."
}

// withRemark adds a text for the model. Some clients show nothing but structured content if there is any.
func withRemark(inv *inflight.Invocation, result *mcp.CallToolResult, remark string) *mcp.CallToolResult {
	result.Content = append(result.Content, &mcp.TextContent{Text: remark})
	if inv.ForModel() {
		result.StructuredContent = nil
	}
	return result
}

// job describes the job after a response, which may be nil.
func (h jobHandle) job(t *tool, resp *send.Response, message string) inflight.Job {
	encoded, _ := json.Marshal(h) // strings
	job := inflight.Job{Source: jobSource + t.listed.Name, Handle: string(encoded), Message: message}
	if resp != nil {
		job.Interval = retryAfter(resp)
	}
	if job.Interval > 0 {
		job.NotBefore = time.Now().Add(job.Interval)
	}
	return job
}

// A follower reaches the jobs that one tool has started.
type follower struct{ *tool }

// A poll is one look at a job.
type poll struct {
	follower
	inv    *inflight.Invocation
	handle jobHandle
	latest *linkCall // whose response is the latest
}

// Poll implements inflight.Follower.
func (f follower) Poll(ctx context.Context, inv *inflight.Invocation, job inflight.Job) (inflight.JobState, error) {
	p := &poll{follower: f, inv: inv}
	if err := json.Unmarshal([]byte(job.Handle), &p.handle); err != nil {
		return inflight.JobState{}, err
	}
	ask, err := f.recheck(ctx, inv, p.handle.Status)
	if errors.Is(err, errNoTool) {
		err = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the task cannot be polled now: " + err.Error()}
	}
	if err != nil {
		return inflight.JobState{}, err
	}
	p.latest = ask
	resp, err := ask.send(ctx, inv)
	if state, is, err := p.inconclusive(resp, err); is {
		return state, err
	}
	return p.conclude(ctx, resp)
}

// inconclusive reports whether a request has told nothing of the job, and what follows from that.
func (p *poll) inconclusive(resp *send.Response, err error) (_ inflight.JobState, is bool, _ error) {
	switch {
	case forModel(err):
		return p.unseen(nil, "the API did not answer the latest poll"), true, nil
	case err != nil:
		return inflight.JobState{}, true, err
	case isPassing(resp.Status):
		return p.unseen(resp, "the API answered the latest poll with "+statusLine(resp.Status)), true, nil
	case resp.Broken:
		return p.unseen(resp, "the API broke off its answer to the latest poll"), true, nil
	case resp.Status == http.StatusUnauthorized || resp.Status == http.StatusForbidden || resp.Failed:
		return inflight.JobState{}, true, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the API refused the poll with " + statusLine(resp.Status) + "; the task goes on"}
	}
	return inflight.JobState{}, false, nil
}

func (p *poll) running(resp *send.Response, message string) inflight.JobState {
	return inflight.JobState{Job: p.handle.job(p.tool, resp, message)}
}

func (p *poll) unseen(resp *send.Response, message string) inflight.JobState {
	state := p.running(resp, message)
	state.Unseen = true
	return state
}

func (p *poll) ended(resp *send.Response, remark string) inflight.JobState {
	result := p.result(p.inv, resp, p.inv.IsModern())
	if remark != "" {
		result = withRemark(p.inv, result, remark)
	}
	return inflight.JobState{Result: result, Tool: p.latest.Tool, Need: p.latest.tool.need}
}

// conclude reads the answer of the status route.
func (p *poll) conclude(ctx context.Context, resp *send.Response) (inflight.JobState, error) {
	told := readJobStatus(resp)
	location := shown(resp, "Location")
	if mayPass(resp.Status, p.handle.Seen) && told.Phase != jobphase.Failed && p.handle.Faults+1 < maxFaults {
		p.handle.Faults++
		state := p.unseen(resp, "the API answered the latest poll with "+statusLine(resp.Status))
		state.Interval = max(state.Interval, faultInterval)
		return state, nil
	}
	p.handle.Seen = true
	p.handle.Faults = 0
	p.handle.Accepts = p.handle.Accepts || resp.Status == http.StatusAccepted
	if p.handle.Accepts && told.Inferred && !p.handle.Monitor { // the result's own members, such as those of a to-do
		told.Phase = jobphase.Unknown
	}
	switch {
	case resp.Status == http.StatusAccepted:
		if !p.handle.Monitor { // whose Location is that of the result
			p.move(ctx, resp, location)
		}
		return p.running(resp, told.Word), nil
	case resp.Status >= http.StatusBadRequest:
		return p.ended(resp, "This is the answer of the job's status route. Its work may have been done: check before you start it again."), nil
	case resp.Status >= http.StatusMultipleChoices:
		if isMove(resp.Status) && p.move(ctx, resp, location) {
			return p.unseen(resp, "the status route has moved"), nil
		}
		return p.fetchResult(ctx, resp, resp.Path, location)
	case told.Phase == jobphase.Running, told.Phase == jobphase.Unknown && p.handle.Monitor:
		return p.running(resp, told.Word), nil
	case told.Phase == jobphase.Cancelled:
		return inflight.JobState{Cancelled: true}, nil
	case told.Phase == jobphase.Failed:
		state := p.ended(resp, "")
		state.Result.IsError = true
		return state, nil
	case told.ResultAt != "":
		return p.fetchResult(ctx, resp, resp.Path, told.ResultAt)
	case p.handle.Result != "":
		return p.fetchResult(ctx, resp, p.handle.Started, p.handle.Result)
	case told.Phase == jobphase.Unknown:
		return p.ended(resp, "This was taken for the end of the job. If it says that the work goes on, do not start it again."+p.latest.toRepeat()), nil
	}
	return p.ended(resp, ""), nil
}

// move takes a new status route, and reports whether there is one that can be followed.
func (p *poll) move(ctx context.Context, resp *send.Response, location string) bool {
	u, err := p.resolve(p.inv, resp.Path, location)
	if err != nil || u.RequestURI() == p.handle.Status.URI {
		return false
	}
	next, err := p.findLink(ctx, p.inv, u, p.handle.Started, resp.Path)
	if err != nil || next.allow(ctx, p.inv) != nil {
		return false
	}
	p.handle.Status = next.link
	return true
}

// fetchResult reads the result that a status points to. If it cannot, the status is the result.
func (p *poll) fetchResult(ctx context.Context, last *send.Response, base, reference string) (inflight.JobState, error) {
	u, err := p.resolve(p.inv, base, reference)
	var result *linkCall
	if err == nil {
		result, err = p.findLink(ctx, p.inv, u, p.handle.Started, last.Path)
	}
	if err == nil {
		err = result.allow(ctx, p.inv)
		if err != nil && status.Of(err) == nil { // a challenge lets the client gain the scope and poll again
			err = errNotAllowed
		}
	}
	if why, ok := errors.AsType[linkError](err); ok {
		return p.ended(last, fmt.Sprintf("The job has ended. Its result at %q was not fetched: %v.", reference, why)), nil
	}
	if err != nil {
		return inflight.JobState{}, err
	}
	p.latest = result
	resp, err := result.send(ctx, p.inv)
	if state, is, err := p.inconclusive(resp, err); is {
		return state, err
	}
	if resp.Status == http.StatusAccepted { // a further step of the job
		p.handle = jobHandle{Status: result.link, Started: p.handle.Started}
		return p.running(resp, ""), nil
	}
	if resp.Status >= http.StatusBadRequest {
		return p.ended(resp, "The job has ended, and this is the answer to the request for its result."+result.toRepeat()), nil
	}
	return p.ended(resp, ""), nil
}

// Answer implements inflight.Follower. A job has no questions.
func (follower) Answer(context.Context, *inflight.Invocation, inflight.Job, map[string]json.RawMessage) error {
	return nil
}

var jobCollection = lazyregexp.New(`(?i)(job|operation|task|queue|status)(s|es)?$`)

// isOnlyTheJob reports whether deleting at a status route can remove nothing but the job. The
// route may also be that of what the job works on, as /servers/7 after POST /servers/7/reboot.
func isOnlyTheJob(status, started string) bool {
	status = path.Clean(status)
	started = path.Clean(started)
	if strings.HasPrefix(started+"/", status+"/") || strings.HasPrefix(started, status+":") {
		return false
	}
	return path.Dir(status) == started || jobCollection.MatchString(path.Dir(status))
}

// Cancel implements inflight.Follower, with the first operation that the API has for it.
func (f follower) Cancel(ctx context.Context, inv *inflight.Invocation, job inflight.Job) (bool, error) {
	var handle jobHandle
	if err := json.Unmarshal([]byte(job.Handle), &handle); err != nil {
		return false, err
	}
	status, query, _ := strings.Cut(handle.Status.URI, "?")
	type way struct{ method, path string }
	ways := []way{{http.MethodPost, strings.TrimSuffix(status, "/") + "/cancel"}, {http.MethodPost, status + ":cancel"}}
	if isOnlyTheJob(status, handle.Started) {
		ways = append(ways, way{http.MethodDelete, status})
	}
	for _, w := range ways {
		u, err := url.ParseRequestURI(w.path + "?" + query)
		if err != nil {
			continue
		}
		stop, err := f.findCall(ctx, inv, w.method, u)
		if errors.Is(err, errNoTool) {
			continue
		}
		var resp *send.Response
		if err == nil {
			resp, err = stop.send(ctx, inv)
		}
		if err != nil {
			return false, err
		}
		return resp.Status < http.StatusMultipleChoices, nil
	}
	return false, nil
}
