package call

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// A Form is a question for the person behind the client.
type Form struct {
	// Key names the question within the call.
	Key string

	// Message says what is asked, and why. An answer counts only for the very
	// same question, so keep what changes between runs, such as the time, out.
	Message string

	// Schema describes the fields: a flat object of strings, numbers, booleans
	// and choices. By default it is derived from the answer's struct type, by its
	// json and jsonschema tags; a field without omitempty is required.
	Schema *jsonschema.Schema
}

// Elicit asks the person to fill in a form, and returns the answer if they
// accept. An answer that does not fit the form is asked for again. For a plain
// yes or no, use struct{} as T.
//
// The error is ErrInputRequired, ErrDeclined, ErrCancelled or ErrCannotAsk when
// there is no answer. Forms pass through the client, so one that asks for a
// password or key is refused: use ElicitURL.
func Elicit[T any](ctx context.Context, form Form) (T, error) {
	var value, none T
	schema, err := formSchema(form.Schema, reflect.TypeFor[T]())
	if err != nil {
		return none, fmt.Errorf("call: form %q: %w", form.Key, err)
	}
	question := &mcp.ElicitParams{Mode: "form", Message: form.Message, RequestedSchema: schema.wire}
	err = elicit(ctx, form.Key, question, func(content map[string]any) error {
		filled := map[string]any{}
		maps.Copy(filled, content)
		if err := schema.Validate(filled); err != nil {
			return err
		}
		// Only what was asked for may reach T, which can have more fields.
		maps.DeleteFunc(filled, func(name string, _ any) bool { return schema.Schema().Properties[name] == nil })
		if err := schema.ApplyDefaults(&filled); err != nil {
			return err
		}
		encoded, err := json.Marshal(filled)
		if err != nil {
			return err
		}
		value = none
		return json.Unmarshal(encoded, &value)
	})
	if err != nil {
		return none, err
	}
	return value, nil
}

// ElicitURL asks the person to open a page, for what must not pass through the
// client: a password, a payment, a sign-in. It returns nil once they agree to
// open it, which says nothing of what they did there. Its errors are those of Elicit.
func ElicitURL(ctx context.Context, key, message, page string) error {
	if u, err := url.Parse(page); err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return fmt.Errorf("call: question %q: its page must be an absolute http or https URL", key)
	}
	question := &mcp.ElicitParams{Mode: "url", Message: message, URL: page}
	if inv := inflight.From(ctx); inv != nil && !inv.IsModern() {
		question.ElicitationID = rand.Text() // required until 2026-07-28
	}
	return elicit(ctx, key, question, func(map[string]any) error { return nil })
}

func elicit(ctx context.Context, key string, question *mcp.ElicitParams, accept func(content map[string]any) error) error {
	answer, err := ask(ctx, key, question, func(r *mcp.ElicitResult) error {
		switch r.Action {
		case "accept":
			return accept(r.Content)
		case "decline", "cancel":
			return nil
		}
		return fmt.Errorf("%.40q is no action", r.Action)
	})
	switch {
	case err != nil:
		return err
	case answer.Action == "decline":
		return ErrDeclined
	case answer.Action == "cancel":
		return ErrCancelled
	}
	return nil
}
