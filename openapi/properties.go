package openapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/reshape"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// editProperties applies what Customize did to the properties of the body.
func (in *inputs) editProperties(d *draft, edits []*Argument) error {
	body := &in.arguments[in.body]
	// An outer property comes first, so that its edit does not undo an inner one.
	slices.SortStableFunc(edits, func(a, b *Argument) int { return strings.Count(a.Parameter, ".") - strings.Count(b.Parameter, ".") })
	in.rules = &reshape.Rule{Schema: body.Schema}
	for _, edit := range edits {
		if err := in.editProperty(d, edit); err != nil {
			return fmt.Errorf("property %q: %w", edit.Parameter, err)
		}
	}
	return nil
}

func (in *inputs) editProperty(d *draft, edit *Argument) (err error) {
	path := propertyPath(in.whole, edit.Parameter)
	parent, name := path[:len(path)-1], path[len(path)-1]
	if outer, ok := in.whole.Find(parent); !ok || outer.Schema.Records().Types()&^schema.Object != 0 {
		return errors.New("the body has no object to hold it")
	}
	if edit.Name != "" && edit.Name != edit.Parameter {
		return errors.New("a property cannot be renamed")
	}
	p, _ := in.whole.Find(path)
	p.Name = name
	p.Required = edit.Required
	if edit.Schema != "" {
		p.Schema, err = d.compileSchema(edit.Schema)
		if err != nil {
			return err
		}
	}
	if edit.Description != "" {
		p.Schema = p.Schema.Described(edit.Description)
	}
	in.whole = in.whole.WithProperty(parent, p)

	rule := in.rules.At(path)
	rule.Schema = p.Schema
	rule.Hidden = edit.Hidden
	rule.Pin = edit.Pin
	if edit.ReadFrom != "" && !in.partial {
		return errors.New("ReadFrom is for a partial update, and no rule in PartialUpdates makes this one")
	}
	if edit.ReadFrom != "" {
		rule.ReadFrom = strings.Split(edit.ReadFrom, ".")
		in.readFrom = append(in.readFrom, edit)
	}
	if edit.Default != "" {
		value, err := defaultValue(p.Schema, edit)
		if err != nil {
			return err
		}
		if !in.partial { // there, what is not given keeps its stored value
			rule.Default = value
		}
		p.Schema = p.Schema.WithDefault(value)
		p.Required = false
	}
	if edit.Hidden && edit.Pin == nil && p.Required && !in.partial {
		return errors.New("it is required, so it cannot be hidden without a Pin")
	}
	if edit.Hidden || edit.Pin != nil {
		p.Schema = schema.Forbidden()
		p.Required = false
	}
	body := &in.arguments[in.body]
	body.Schema = body.Schema.WithProperty(parent, p)
	return nil
}

// complete checks the body against the app's rules for it, and fills in defaults and pinned properties.
func (t *tool) complete(ctx context.Context, values encode.Values) (err error) {
	in := t.inputs
	if in.body >= 0 && values[in.body] != nil {
		body, name := values[in.body], in.arguments[in.body].Name
		if in.rules != nil {
			if path := in.rules.Withheld(body); path != "" {
				return encode.Invalid{fmt.Sprintf("%.100q is not for you to set: leave it out", name+path)}
			}
		}
		if err := t.secrets.checkEcho(body); err != nil {
			return err
		}
	}
	for i, value := range in.defaults {
		if values[i] == nil {
			values[i] = value
		}
	}
	if in.rules != nil {
		values[in.body], err = in.rules.Fill(ctx, values[in.body])
		if err != nil {
			return send.Unprepared(ctx, t.settings.Logger, "Pin of "+t.route, err)
		}
	}
	return nil
}

// undeclaredRemark names what an API has likely ignored, so that its success misleads nobody.
func (in *inputs) undeclaredRemark(values encode.Values) string {
	const shown = 10
	if in.body < 0 || values[in.body] == nil {
		return ""
	}
	name := in.arguments[in.body].Name
	paths := in.whole.Undeclared(values[in.body], shown+1)
	if paths == nil {
		return ""
	}
	for i, path := range paths {
		paths[i] = fmt.Sprintf("%.100q", name+path)
	}
	if len(paths) > shown {
		paths[shown] = "and more"
	}
	return "Sent, but not in the API's schema, so it may have had no effect: " + strings.Join(paths, ", ") + "."
}
