package openapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/redact"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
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

// values returns the secrets in a JSON record that has this schema.
func (s *secrets) values(record []byte, of *schema.Schema) []string {
	return s.redactor().Values(record, of)
}

// checkEcho refuses a request's body that has the mark of redaction in place of a secret.
func (s *secrets) checkEcho(body []byte) error {
	var described *schema.Schema
	if s.op.Body != nil {
		described = s.op.Body.Schema
	}
	name, found := s.redactor().Echoed(body, described)
	if !found {
		return nil
	}
	return encode.Invalid{fmt.Sprintf("%q has the text that stands in for its secret value, which that would overwrite", cmp.Or(name, "body"))}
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
