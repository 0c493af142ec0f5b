package openapi

// What a status route's response says of its job, in the usual conventions.

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// maxRetryAfter is the longest wait between polls that an API can ask for.
const maxRetryAfter = 15 * time.Minute

// monitorHeaders name a route that always answers 200, with the job's status in its body.
var monitorHeaders = []string{"Operation-Location", "Azure-Asyncoperation"}

// shown returns the first of the headers that a response has, or "".
func shown(resp *send.Response, names ...string) string {
	for _, name := range names {
		if i := slices.IndexFunc(resp.Shown, func(f send.Field) bool { return f.Name == name }); i >= 0 {
			return strings.TrimSpace(resp.Shown[i].Value)
		}
	}
	return ""
}

// hasBegunJob reports whether a response leaves the work under way. A PUT may answer 200 or 201 and name a monitor.
func hasBegunJob(resp *send.Response) bool {
	return resp.Status == http.StatusAccepted || shown(resp, monitorHeaders...) != ""
}

// retryAfter returns the wait that a response asks for, or 0.
func retryAfter(resp *send.Response) (wait time.Duration) {
	text := shown(resp, "Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if at, err := http.ParseTime(text); err == nil {
		wait = time.Until(at)
	}
	return min(max(wait, 0), maxRetryAfter)
}

// isPassing reports whether a status says nothing of the job, so that a later poll may do better.
func isPassing(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

// A phase is how far a job is, by its own word.
type phase uint8

const (
	phaseUntold phase = iota
	phaseUnknown
	phaseRunning
	phaseSucceeded
	phaseFailed
	phaseCancelled
)

// A jobStatus is what the body of a status response tells.
type jobStatus struct {
	phase    phase
	message  string
	resultAt string
}

func readJobStatus(resp *send.Response) (s jobStatus) {
	p := readPayload(resp)
	if !p.isJSON || p.data[0] != '{' {
		return s
	}
	var body struct {
		Status, State, Done, Error, ResourceLocation json.RawMessage
	}
	_ = json.Unmarshal(p.data, &body) // any object fits
	s.resultAt = string(rawjson.Unquote(body.ResourceLocation))
	s.message = string(rawjson.Unquote(body.Status))
	if s.message == "" {
		s.message = string(rawjson.Unquote(body.State))
	}
	s.phase = phaseOf(s.message)
	switch done := string(body.Done); {
	case s.phase > phaseUnknown:
	case done == "false":
		s.phase = phaseRunning
	case done == "true" && len(body.Error) > 0 && body.Error[0] == '{':
		s.phase = phaseFailed
	case done == "true":
		s.phase = phaseSucceeded
	}
	return s
}

var betweenWords = strings.NewReplacer("_", "", "-", "", " ", "")

func phaseOf(word string) phase {
	switch strings.ToLower(betweenWords.Replace(word)) {
	case "":
		return phaseUntold
	case "notstarted", "accepted", "submitted", "queued", "enqueued", "scheduled", "pending", "waiting", "starting", "started",
		"running", "inprogress", "processing", "working", "retrying", "cancelling", "canceling":
		return phaseRunning
	case "succeeded", "success", "successful", "completed", "complete", "done", "finished", "ready":
		return phaseSucceeded
	case "failed", "failure", "error", "errored", "timedout":
		return phaseFailed
	case "cancelled", "canceled", "aborted":
		return phaseCancelled
	}
	return phaseUnknown
}
