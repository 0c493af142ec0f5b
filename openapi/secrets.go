package openapi

import (
	"bytes"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/redact"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

// secrets keeps the secret properties of one operation out of its results. A nil one has none.
type secrets struct {
	op       *oas.Operation
	redactor func() *redact.Redactor // made at the first call
}

// markedNames returns the properties that the schemas of some operations call secret.
func markedNames(operations ...*oas.Operation) (names []string) {
	seen := map[*schema.Schema]bool{}
	for _, op := range operations {
		if op.Body != nil {
			names = append(names, op.Body.Schema.SecretNames(seen)...)
		}
		for _, p := range op.Params {
			if p.Schema.Secret() {
				names = append(names, p.Name)
			}
		}
		for _, response := range op.Responses {
			names = append(names, response.Schema.SecretNames(seen)...)
		}
	}
	return names
}

func (c *compiler) newSecrets(op *oas.Operation) *secrets {
	named, inDocument := c.Redact, c.marked
	if len(named)+len(inDocument) == 0 && (c.Customize == nil || markedNames(op) == nil) {
		return nil
	}
	return &secrets{op: op, redactor: sync.OnceValue(func() *redact.Redactor {
		marked := markedNames(op)
		// A "password" that is marked elsewhere is one here too, and a "name" is not. A file is left whole.
		if !slices.ContainsFunc(op.Responses, func(r oas.Response) bool { return r.Schema.Binary() }) {
			for _, name := range inDocument {
				if sensitive.NamesCredential(name) {
					marked = append(marked, name)
				}
			}
		}
		return redact.New(named, marked)
	})}
}

// hide redacts the body of a response.
func (s *secrets) hide(resp *send.Response) {
	if s == nil || s.redactor() == nil || !s.redactor().MayHold(resp.Body) {
		return
	}
	p := readPayload(resp)
	start := bytes.TrimSpace(p.data)
	if !p.isText || len(start) == 0 {
		return
	}
	var hidden []byte
	switch {
	case p.isJSON, start[0] == '{', start[0] == '[', strings.Contains(p.mediaType, "json"), p.mediaType == "text/event-stream":
		hidden = s.redactor().JSON(p.data, s.op.ResponseSchema(resp.Status))
	case strings.HasSuffix(p.mediaType, "xml"):
		hidden = s.redactor().XML(p.data)
	default:
		return
	}
	if !bytes.Equal(hidden, p.data) {
		resp.Body = hidden
		resp.ContentType = p.mediaType + "; charset=utf-8"
	}
}

// echoed returns the secret property in a request's body that has the mark of redaction, or "".
func (s *secrets) echoed(body []byte) string {
	if s == nil || s.redactor() == nil {
		return ""
	}
	return s.redactor().Echoed(body)
}

// isNoPropertyName reports whether a name in Options.Redact is a pattern, a pointer or a list, which would hide nothing.
func isNoPropertyName(name string) bool {
	return slices.Contains(strings.Split(name, "."), "") || strings.HasPrefix(name, "$.") || name[0] == '/' || strings.ContainsAny(name, "*,[")
}
