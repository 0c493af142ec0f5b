package openapi

// What the status and the headers of a response say of a job.

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/openapi/internal/jobphase"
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

// mayPass reports whether an error of the status route is believed only when it comes again.
// A 500 may be how the API says that the job has failed, and a 404 a store that lags.
func mayPass(status int, jobWasSeen bool) bool {
	return status == http.StatusInternalServerError || (status == http.StatusNotFound && !jobWasSeen)
}

// isMove reports whether a redirect stands for the same resource, and not for a result.
func isMove(status int) bool {
	return status == http.StatusMovedPermanently || status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

func readJobStatus(resp *send.Response) (s jobphase.Status) {
	switch p := readPayload(resp); {
	case p.isJSON:
		s = jobphase.OfJSON(p.data)
	case p.isText:
		s = jobphase.OfText(p.data)
	}
	if s.Phase <= jobphase.Unknown && retryAfter(resp) > 0 && resp.Status == http.StatusOK && (s.Word != "" || len(resp.Body) == 0) {
		s.Phase = jobphase.Running
	}
	return s
}
