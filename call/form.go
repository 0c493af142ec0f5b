package call

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

var (
	wordStart = lazyregexp.New(`([a-z0-9])([A-Z])`)
	separator = lazyregexp.New(`[^a-z0-9]+`)

	// secretName matches a field's name or title, in lower-case words.
	secretName = lazyregexp.New(`\b(pass(word|wd|phrase|code)s?|secret|credentials?|cv[cv]2?|(api|private|access|secret) ?keys?|` +
		`(api|auth|access|refresh|bearer|session) ?tokens?|card ?number)\b|^(token|pwd)$`)

	// derived holds the form of each answer type, since deriving one is slow.
	derived sync.Map // reflect.Type → *checkedForm
)

type checkedForm struct {
	*jsonschema.Resolved
	wire json.RawMessage
}

// formSchema checks the given schema, or derives one from the answer's type.
func formSchema(given *jsonschema.Schema, answer reflect.Type) (*checkedForm, error) {
	if given != nil {
		return checkForm(given.CloneSchemas())
	}
	cached, _ := derived.Load(answer)
	if form, ok := cached.(*checkedForm); ok {
		return form, nil
	}
	schema, err := jsonschema.ForType(answer, nil)
	if err != nil {
		return nil, err
	}
	schema.AdditionalProperties = nil
	dropNull(schema)
	for _, field := range schema.Properties {
		dropNull(field)
	}
	form, err := checkForm(schema)
	if err == nil {
		derived.Store(answer, form)
	}
	return form, err
}

// dropNull takes back the null that a Go pointer allows, which forms do not have.
func dropNull(s *jsonschema.Schema) {
	if types := slices.DeleteFunc(slices.Clone(s.Types), func(t string) bool { return t == "null" }); len(types) == 1 {
		s.Type, s.Types = types[0], nil
	}
}

func checkForm(schema *jsonschema.Schema) (*checkedForm, error) {
	if schema.Type != "object" {
		return nil, errors.New(`a form is an object: use a struct for the answer, or a Schema of type "object"`)
	}
	if schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{} // clients require the member
	}
	for name, field := range schema.Properties {
		if err := checkField(name, field); err != nil {
			return nil, fmt.Errorf("field %q %w", name, err)
		}
	}
	resolved, err := schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
	if err != nil {
		return nil, err
	}
	wire, err := json.Marshal(schema)
	return &checkedForm{resolved, wire}, err
}

func checkField(name string, field *jsonschema.Schema) error {
	switch {
	case field == nil:
		return errors.New("has no schema")
	case field.Type == "boolean":
		return nil // "reset_password: yes" gives nothing away
	case field.Format == "password" || namesSecret(name) || namesSecret(field.Title):
		return errors.New("asks for a secret, which must not pass through the client; use call.ElicitURL")
	case field.Type == "string" || field.Type == "number" || field.Type == "integer":
		return nil
	case field.Type == "array" && field.Items != nil && (field.Items.Enum != nil || field.Items.AnyOf != nil):
		return nil
	}
	return errors.New("must be a string, number or boolean, or an array whose Schema lists the choices")
}

func namesSecret(name string) bool {
	words := strings.ToLower(wordStart.ReplaceAllString(name, "$1 $2"))
	return secretName.MatchString(strings.TrimSpace(separator.ReplaceAllString(words, " ")))
}
