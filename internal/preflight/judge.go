package preflight

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/mcpmount/mcpmount/internal/preflight/probe"
)

// An attempt is one call and what came of it.
type attempt struct {
	probe.Response
	op        probe.Operation
	arguments candidate
	timeout   time.Duration
	failure   string // what the client was told, if the call failed
}

type verdict struct {
	kind   Kind
	detail string
}

func (a *attempt) succeeded() bool {
	return a.failure == "" && a.Status >= http.StatusOK && a.Status < http.StatusMultipleChoices && !a.TimedOut && !a.isWebPage()
}

// isWebPage reports whether a page came in place of JSON, as an app's front end answers any unknown path.
func (a *attempt) isWebPage() bool {
	return a.Status == http.StatusOK && a.op.WantsJSON && a.MediaType == "text/html" && !a.IsJSON
}

var (
	upgradeRefusal = regexp.MustCompile(`(?i)websocket|hijack|upgrade`)
	routerWords    = regexp.MustCompile(`(?i)not.?found|not.?allowed|not.?implemented|no (such )?route|cannot get|unknown (route|path|url)`)
	socketPath     = regexp.MustCompile(`(?i)/(ws|websockets?|socket|stream)(/|$)`)
)

func (a *attempt) wantsWebSocket() bool {
	switch a.Status {
	case http.StatusUpgradeRequired:
		return true
	case http.StatusBadRequest, http.StatusInternalServerError, http.StatusNotImplemented:
		// gorilla/websocket says no more than "Bad Request".
		return upgradeRefusal.Match(a.Body) || (a.Status == http.StatusBadRequest && socketPath.MatchString(a.op.Path))
	}
	return false
}

func (a *attempt) judge(ctx context.Context) []verdict {
	if !a.succeeded() {
		kind, detail := a.explainFailure()
		return []verdict{{kind, detail}}
	}
	var verdicts []verdict
	if a.Size > largeResult {
		verdicts = append(verdicts, verdict{Oversized, fmt.Sprintf("the response has %d bytes; give it a default page size", a.Size)})
	}
	if differences := a.differences(ctx); differences != nil {
		verdicts = append(verdicts, verdict{Differs, strings.Join(differences, "; ")})
	}
	return verdicts
}

func (a *attempt) explainFailure() (Kind, string) {
	const longest = 200
	said := a.failure
	if said == "" {
		said = "HTTP " + strconv.Itoa(a.Status)
	}
	said = strings.ToValidUTF8(said[:min(len(said), longest)], "")
	documented := slices.Contains(a.op.Statuses, strconv.Itoa(a.Status))
	switch {
	case a.TimedOut && a.Status != 0:
		return Endless, fmt.Sprintf("its response (%s) had not ended after %v; exclude it", a.MediaType, a.timeout)
	case a.TimedOut:
		return Endless, fmt.Sprintf("it had not answered after %v", a.timeout)
	case a.wantsWebSocket():
		return WebSocket, "it wants a WebSocket; exclude it. " + said
	case a.isWebPage():
		return Dead, "it answers with a web page, where the document says JSON"
	case a.Invalid:
		return Untried, "the values that were found do not suit it: " + said
	case a.isUnrouted(documented):
		return Dead, said
	case a.Status == http.StatusNotFound, a.Status == http.StatusGone, a.Status == http.StatusMethodNotAllowed:
		return Untried, "there is nothing to read with these arguments: " + said
	case a.Status == http.StatusForbidden, a.Status == http.StatusTooManyRequests:
		return Untried, "this caller was refused: " + said
	case a.Status >= http.StatusMultipleChoices && a.Status < http.StatusBadRequest:
		return Untried, "it redirects: " + said
	case a.Status < http.StatusInternalServerError && a.Status != http.StatusUnauthorized && a.arguments.trust == guessed:
		return Untried, "it refused arguments that were a guess: " + said
	case a.Status == 0 && a.failure == "":
		return Untried, "middleware answered in place of the API"
	}
	return Failed, said
}

// isUnrouted tells the refusal of a router from that of a route, which has looked for something.
func (a *attempt) isUnrouted(documented bool) bool {
	const ofNetHTTP = "404 page not found"
	generic := !a.IsJSON || routerWords.Match(a.Body)
	switch {
	case a.Status == http.StatusMethodNotAllowed || a.Status == http.StatusNotImplemented:
		return generic
	case a.Status != http.StatusNotFound || a.arguments.trust == guessed:
		return false
	case a.arguments.trust == certain:
		return generic && (!documented || !a.IsJSON)
	}
	return !documented && bytes.HasPrefix(a.Body, []byte(ofNetHTTP))
}

// differences returns where the response is not as the document says.
func (a *attempt) differences(ctx context.Context) []string {
	const mediaType, mostShown = "application/json", 5
	schema := a.op.Schema(a.Status)
	switch {
	case schema == nil || !a.op.WantsJSON || a.Cut || a.op.Method == http.MethodHead || a.Status == http.StatusNoContent:
		return nil
	case !a.IsJSON:
		return []string{fmt.Sprintf("the document says JSON, and the response is %d bytes of %s", a.Size, a.MediaType)}
	}
	declared := openapi3.NewResponse().WithJSONSchemaRef(kinSchemas{}.convert(schema))
	err := openapi3filter.ValidateResponse(ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{
			Request: &http.Request{Method: a.op.Method},
			Route:   &routers.Route{Spec: &openapi3.T{OpenAPI: "3.0.3"}, Operation: &openapi3.Operation{Responses: openapi3.NewResponses(openapi3.WithName("default", declared))}},
		},
		Status:  a.Status,
		Header:  http.Header{"Content-Type": {mediaType}},
		Body:    io.NopCloser(bytes.NewReader(a.Body)),
		Options: &openapi3filter.Options{MultiError: true},
	})
	found := slices.Compact(slices.Sorted(slices.Values(describe(err))))
	if len(found) > mostShown {
		found = append(found[:mostShown], fmt.Sprintf("and %d more", len(found)-mostShown))
	}
	return found
}

var index = regexp.MustCompile(`\.\d+\b`)

// describe lists the faults in err without their values, so that the items of a list share a line.
func describe(err error) (faults []string) {
	if failed, ok := err.(*openapi3filter.ResponseError); ok && failed.Err != nil { //nolint:errorlint // each level is taken apart
		err = failed.Err
	}
	if several, ok := err.(openapi3.MultiError); ok { //nolint:errorlint // likewise
		for _, one := range several {
			faults = append(faults, describe(one)...)
		}
		return faults
	}
	if fault, ok := errors.AsType[*openapi3.SchemaError](err); ok {
		place := strings.Join(append([]string{"$"}, fault.JSONPointer()...), ".")
		return []string{index.ReplaceAllString(place, "[*]") + ": " + fault.Reason}
	}
	if err != nil {
		return []string{err.Error()}
	}
	return nil
}
