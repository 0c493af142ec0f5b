// Package jobphase reads how far a job is from the body of its status route.
// No standard covers that, so it goes by what job queues and APIs usually write.
package jobphase

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A Phase is how far a job is, by its own word.
type Phase uint8

// The phases. Those after Unknown are known.
const (
	Untold  Phase = iota // the body has no status
	Unknown              // it has a word that is not known
	Running
	Succeeded
	Failed
	Cancelled
)

// A Status is what a body tells.
type Status struct {
	Phase    Phase
	Word     string // as the API wrote it
	ResultAt string // a link to the result, or ""

	// Inferred tells that Phase is from more than a known word at the top of the body.
	Inferred bool
}

const (
	maxWord  = 100 // a longer text is no status
	maxDepth = 2   // as in JSON:API's data.attributes
)

// OfText reads a body that may be one bare word. Any other text is a result.
func OfText(text []byte) Status {
	if len(text) > maxWord {
		return Status{}
	}
	word := string(bytes.TrimSpace(text))
	if phase := known(word); phase != Unknown {
		return Status{Phase: phase, Word: word}
	}
	return Status{}
}

// OfJSON reads a body of valid JSON.
func OfJSON(body []byte) Status {
	if body[0] == '"' {
		return OfText(rawjson.Unquote(body))
	}
	return ofObject(body, maxDepth)
}

// ofObject believes an object's own status before that of one which it wraps.
func ofObject(object []byte, depth int) Status {
	m := readMembers(object)
	own := Status{Phase: m.phase(), Word: m.word, ResultAt: m.resultAt}
	own.Inferred = own.Phase != known(m.word)
	// An envelope's "success" is about the request for the status.
	isEnvelope := slices.Contains([]string{"success", "ok"}, plain(m.word)) && m.wrapsData
	if depth == 0 || m.wrapped == nil || (own.Phase != Untold && !isEnvelope) {
		return own
	}
	if inner := ofObject(m.wrapped, depth-1); inner.Phase != Untold {
		inner.Inferred = true
		return inner
	}
	return own
}

// members holds what the members of one object say.
type members struct {
	word       string
	ended      string // "true", "false" or ""
	hasError   bool
	unfinished bool // by a percentage, or as a Google operation
	resultAt   string
	wrapped    []byte // an object that may be the job
	wrapsData  bool
}

var (
	statusName    = lazyregexp.New(`^(job|task|operation|export|import|report|runtime|execution|processing|provisioning)?(status|state)$`)
	endedName     = lazyregexp.New(`^(is)?(done|completed?|finished|ready)$`)
	percentName   = lazyregexp.New(`^(progress|percent(age)?(completed?|done))$`)
	wrapperName   = lazyregexp.New(`^(data|attributes|properties|status|(job|task|operation|export|import|report)(status)?)$`)
	operationName = lazyregexp.New(`(^|/)operations/[^/]+$`)
)

// maxMembers bounds the work on an object that is a large result.
const maxMembers = 200

func readMembers(object []byte) (m members) {
	s := rawjson.Scan(object)
	if s.Peek() != '{' {
		return m
	}
	seen := 0
	for key := range s.Members() {
		m.add(plain(string(key)), s.Value())
		seen++
		if seen == maxMembers {
			break
		}
	}
	return m
}

func (m *members) add(name string, value []byte) {
	switch kind := value[0]; {
	case kind == '{' && name == "error":
		m.hasError = true
	case kind == '{' && m.wrapped == nil && wrapperName.MatchString(name):
		m.wrapped = value
		m.wrapsData = name == "data"
	case (kind == 't' || kind == 'f') && endedName.MatchString(name):
		m.ended = string(value)
	case kind == '"' && name == "resourcelocation":
		m.resultAt = string(rawjson.Unquote(value))
	case kind == '"' && name == "name": // proto3's JSON leaves out "done" while it is false
		m.unfinished = m.unfinished || operationName.Match(rawjson.Unquote(value))
	case kind == '"' && len(value) <= maxWord && statusName.MatchString(name):
		if m.word == "" || name == "status" {
			m.word = string(rawjson.Unquote(value))
		}
	case percentName.MatchString(name):
		percent, err := strconv.ParseFloat(string(value), 64)
		m.unfinished = m.unfinished || (err == nil && percent < 100 && percent != 1) // 1 may be the whole
	}
}

func (m *members) phase() Phase {
	phase := ofWord(m.word)
	switch {
	case phase > Unknown:
		return phase
	case m.ended == "true" && m.hasError:
		return Failed
	case m.ended == "true":
		return Succeeded
	case m.ended == "false", m.unfinished && !m.hasError:
		return Running
	}
	return phase
}

var betweenWords = strings.NewReplacer("_", "", "-", "", " ", "")

func plain(name string) string { return strings.ToLower(betweenWords.Replace(name)) }

// ofWord also goes by the form of a word that it does not know, such as "exporting rows" or "EXPORT_FAILED".
func ofWord(word string) Phase {
	if phase := known(word); phase != Unknown {
		return phase
	}
	parts := strings.FieldsFunc(strings.ToLower(word), func(r rune) bool { return r < 'a' || r > 'z' })
	isActivity := func(part string) bool {
		return strings.HasSuffix(part, "ing") && !slices.Contains([]string{"warning", "missing", "nothing", "existing"}, part)
	}
	switch {
	case len(parts) == 0:
		return Unknown
	case strings.HasSuffix(plain(word), "failed"):
		return Failed
	case known(parts[0]) != Unknown:
		return known(parts[0])
	case isActivity(parts[0]), strings.HasSuffix(plain(word), "inprogress"):
		return Running
	}
	return Unknown
}

func known(word string) Phase {
	switch plain(word) {
	case "":
		return Untold
	case "notstarted", "notready", "accepted", "submitted", "received", "requested", "queued", "enqueued", "inqueue", "scheduled", "deferred", "delayed",
		"pending", "waiting", "starting", "started", "running", "progress", "inprogress", "processing", "working", "busy", "paused",
		"retry", "retrying", "cancelling", "canceling":
		return Running
	case "succeeded", "partiallysucceeded", "success", "successful", "completed", "complete", "done", "finished", "ready":
		return Succeeded
	case "failed", "failure", "error", "errored", "timedout", "timeout", "expired":
		return Failed
	case "cancelled", "canceled", "aborted", "revoked":
		return Cancelled
	}
	return Unknown
}
