package openapi

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/redact"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

// secrets keeps the secret properties of one operation out of its results.
type secrets struct {
	op       *oas.Operation
	redactor func() *redact.Redactor // made at the first call
}

// markedNames returns the properties that the schemas of some operations call secret.
func markedNames(operations ...*oas.Operation) (names []string) {
	seen := map[*schema.Schema]bool{}
	isMarked := func(_ *schema.Schema, p schema.Property) bool { return p.Schema.Secret() }
	for _, op := range operations {
		if op.Body != nil {
			names = append(names, op.Body.Schema.FindNames(seen, isMarked)...)
		}
		for _, p := range op.Params {
			if p.Schema.Secret() {
				names = append(names, p.Name)
			}
		}
		for _, response := range op.Responses {
			names = append(names, response.Schema.FindNames(seen, isMarked)...)
		}
	}
	return names
}

// credentialNames returns the properties of op's responses that are credentials by their wording.
func credentialNames(op *oas.Operation) (names []string) {
	seen := map[*schema.Schema]bool{}
	for _, response := range op.Responses {
		names = append(names, response.Schema.FindNames(seen, sensitive.HoldsCredential)...)
	}
	return names
}

// newSecrets takes whether op is in AllowSensitive, and so may return credentials that nobody has marked.
func (c *compiler) newSecrets(op *oas.Operation, allowed bool) *secrets {
	given, inDocument := c.Redact, c.marked
	return &secrets{op: op, redactor: sync.OnceValue(func() *redact.Redactor {
		names := redact.Names{Given: given, Marked: markedNames(op)}
		names.InMaps = slices.ContainsFunc(op.Responses, func(r oas.Response) bool { return r.Schema.HasSecretMap() })
		if !allowed {
			names.Credentials = credentialNames(op)
		}
		// A "password" that is marked elsewhere is one here too, and a "name" is not. A file is left whole.
		if !slices.ContainsFunc(op.Responses, func(r oas.Response) bool { return r.Schema.Binary() }) {
			for _, name := range inDocument {
				if sensitive.NamesCredential(name) {
					names.Marked = append(names.Marked, name)
				}
			}
			names.Undeclared = !allowed
		}
		return redact.New(names)
	})}
}

// hide redacts the body of a response, and withholds a linked file that would need it.
func (s *secrets) hide(resp *send.Response) {
	if resp.Download != nil {
		if err := s.checkDownload(resp); err != nil {
			resp.Withhold(err)
		}
		return
	}
	if hidden, contentType := s.redacted(resp); hidden != nil {
		resp.ReplaceBody(hidden, contentType)
	}
}

// checkDownload looks at a file of text piece by piece, as at bodies that were cut off.
func (s *secrets) checkDownload(resp *send.Response) error {
	piece := &send.Response{Status: resp.Status, ContentType: resp.ContentType, Cut: "it is a piece"}
	for body, err := range resp.Download.Pieces() {
		if err != nil {
			return err
		}
		isFirst := piece.Body == nil
		piece.Body = body
		if isFirst && !readAsText(piece).isText {
			return nil
		}
		if hidden, _ := s.redacted(piece); hidden != nil {
			return errors.New("it is a file with secret properties, and too long to redact")
		}
	}
	return nil
}

// readAsText is readPayload, but finds text under any type, as CSV comes under Excel's.
func readAsText(resp *send.Response) payload {
	if p := readPayload(resp); p.isText {
		return p
	}
	return readPayload(&send.Response{Status: resp.Status, Body: resp.Body, Cut: resp.Cut})
}

// redacted returns the body of resp without its secrets, or nil if it has none.
func (s *secrets) redacted(resp *send.Response) (hidden []byte, contentType string) {
	r := s.redactor()
	failed := resp.Status >= http.StatusBadRequest || resp.Failed
	var mayHold bool
	if checked, hasName := r.CheckRecord(resp.Body); checked != nil {
		resp.NoteJSON(checked)
		mayHold = hasName || (failed && r.MayHold(resp.Body)) // a message may quote a record
	} else {
		mayHold = r.MayHold(resp.Body)
	}
	if !mayHold {
		return nil, ""
	}
	p := readAsText(resp)
	start := bytes.TrimSpace(p.data)
	if !p.isText || len(start) == 0 {
		return nil, ""
	}
	hidden = p.data
	switch {
	case p.isJSON, start[0] == '{', start[0] == '[', strings.Contains(p.mediaType, "json"), p.mediaType == "text/event-stream":
		hidden = r.JSON(p.data, s.op.ResponseSchema(resp.Status))
	case strings.HasSuffix(p.mediaType, "xml"):
		hidden = r.XML(p.data)
	case strings.HasSuffix(p.mediaType, "yaml"):
		hidden = r.YAML(p.data)
	case p.mediaType == "text/csv", p.mediaType == "text/tab-separated-values":
		hidden = r.CSV(p.data)
	case p.mediaType == "application/x-www-form-urlencoded":
		hidden = r.Form(p.data)
	case failed: // a message may quote a record
		hidden = r.InText(p.data)
	case redact.IsTable(p.data):
		hidden = r.CSV(p.data)
	}
	if failed {
		hidden = r.InStrings(hidden)
	}
	if bytes.Equal(hidden, p.data) {
		return nil, ""
	}
	return hidden, p.mediaType + "; charset=utf-8"
}

// values returns the secrets in a JSON record that has this schema.
func (s *secrets) values(record []byte, of *schema.Schema) []string {
	return s.redactor().Values(record, of)
}

// echoed returns the secret property in a request's body that has the mark of redaction, or "".
func (s *secrets) echoed(body []byte) string {
	var described *schema.Schema
	if s.op.Body != nil {
		described = s.op.Body.Schema
	}
	return s.redactor().Echoed(body, described)
}

// isNoPropertyName reports whether a name in Options.Redact is a pattern, a pointer or a list, which would hide nothing.
func isNoPropertyName(name string) bool {
	return slices.Contains(strings.Split(name, "."), "") || strings.HasPrefix(name, "$.") || name[0] == '/' || strings.ContainsAny(name, "*,[")
}

// noteMisspeltRedactions warns of a name in Redact that is a slip for a response's property.
// It is no error, as an API may return more than its document declares.
func (c *compiler) noteMisspeltRedactions() {
	if len(c.Redact) == 0 {
		return
	}
	var declared []string
	seen := map[*schema.Schema]bool{}
	for _, op := range c.doc.Operations {
		for _, response := range op.Responses {
			declared = append(declared, response.Schema.FindNames(seen, func(*schema.Schema, schema.Property) bool { return true })...)
		}
	}
	declared = slices.Compact(slices.Sorted(slices.Values(declared)))
	for _, path := range c.Redact {
		name := path[strings.LastIndexByte(path, '.')+1:]
		if slices.ContainsFunc(declared, func(other string) bool { return strings.EqualFold(name, other) }) {
			continue
		}
		if i := slices.IndexFunc(declared, func(other string) bool { return isSlip(name, other) }); i >= 0 {
			reason := fmt.Sprintf("Redact names %q, which no response declares; did you mean %q?", name, declared[i])
			c.note(Loosened, &oas.Operation{Where: "#"}, doctree.Note{Reason: reason})
		}
	}
}
