// Package reshape changes the JSON of a request's body: by the app's rules for
// its properties, and by merging it into a stored record.
package reshape

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// A Rule is what the app has said of a body or of one property, and of those within it.
type Rule struct {
	Hidden   bool
	Pin      func(context.Context) (string, error)
	Default  []byte
	ReadFrom []string // the path in the stored record, for Merge

	// Schema is that of the value, before anything in it was hidden.
	Schema *schema.Schema

	name   string
	within []*Rule
}

// At returns the rule at a path of names, and makes it if need be.
func (r *Rule) At(path []string) *Rule {
	for _, name := range path {
		next := r.of(name)
		if next == nil {
			member, _ := r.Schema.Records().Lookup([]byte(name))
			next = &Rule{name: name, Schema: member}
			r.within = append(r.within, next)
		}
		r = next
	}
	return r
}

// of returns the rule for a member, or nil. r may be nil.
func (r *Rule) of(name string) *Rule {
	if r != nil {
		if i := slices.IndexFunc(r.within, func(inner *Rule) bool { return inner.name == name }); i >= 0 {
			return r.within[i]
		}
	}
	return nil
}

// holds reports whether r, or a rule within it, passes test.
func (r *Rule) holds(test func(*Rule) bool) bool {
	return test(r) || slices.ContainsFunc(r.within, func(inner *Rule) bool { return inner.holds(test) })
}

func isPinned(r *Rule) bool   { return r.Pin != nil }
func isWithheld(r *Rule) bool { return r.Hidden || r.Pin != nil }

var separators = strings.NewReplacer("_", "", "-", "")

// Withheld returns the path of a hidden or pinned property that body gives, or "".
// Decoders take "Group_ID" for "groupId", and forms "owner[id]" for a nested
// member, so such spellings count too.
func (r *Rule) Withheld(body []byte) string {
	if isArray(body) {
		s := rawjson.Scan(body)
		for range s.Elements() {
			if path := r.Withheld(s.Value()); path != "" {
				return path
			}
		}
	}
	for _, m := range parseObject(body) {
		switch inner := r.of(m.name); {
		case inner == nil && !r.isOtherSpelling(m.name):
		case inner == nil || isWithheld(inner):
			return "." + m.name
		default:
			if path := inner.Withheld(m.value); path != "" {
				return "." + m.name + path
			}
		}
	}
	return ""
}

// isOtherSpelling reports whether a key, which has no rule, could set a withheld property.
func (r *Rule) isOtherSpelling(key string) bool {
	name := key
	if end := strings.IndexAny(key, "[."); end > 0 {
		name = key[:end]
	}
	name = separators.Replace(name)
	resembles := func(inner *Rule) bool {
		return strings.EqualFold(name, separators.Replace(inner.name)) && inner.holds(isWithheld)
	}
	if !slices.ContainsFunc(r.within, resembles) {
		return false
	}
	_, declared := r.Schema.Find([]string{key})
	return !declared
}

// Fill returns body, which may be nil, with the pinned properties and the defaults
// of those that it lacks. Its errors are the app's, and not for the model.
func (r *Rule) Fill(ctx context.Context, body []byte) ([]byte, error) {
	f := filler{ctx: ctx, pinned: map[*Rule][]byte{}}
	if body == nil && r.Schema.Types() != schema.Array && slices.ContainsFunc(r.within, func(inner *Rule) bool { return inner.Default != nil }) {
		body = []byte("{}")
	}
	filled := f.fill(r, body)
	return filled, f.err
}

type filler struct {
	ctx    context.Context
	pinned map[*Rule][]byte // each pin is asked once, however many items have it
	err    error
}

func (f *filler) fill(r *Rule, value []byte) []byte {
	if r.Pin != nil {
		return f.pin(r)
	}
	if value == nil {
		value = r.Default
	}
	// To leave out the object around a pinned property is no way around the pin.
	needsObject := r.Schema.Types() != schema.Array && r.holds(isPinned) && (value == nil || isNull(value))
	switch {
	case r.within == nil:
		return value
	case isArray(value):
		return mapItems(value, func(item []byte) []byte { return f.fill(r, item) })
	case !isObject(value) && !needsObject:
		return value
	}
	members := parseObject(value)
	for _, inner := range r.within {
		if filled := f.fill(inner, members.get(inner.name)); filled != nil {
			members.set(inner.name, filled)
		}
	}
	return members.json()
}

func (f *filler) pin(r *Rule) []byte {
	if f.err != nil || f.pinned[r] != nil {
		return f.pinned[r]
	}
	text, err := r.Pin(f.ctx)
	if err != nil {
		f.err = fmt.Errorf("property %q: %w", r.name, err)
		return nil
	}
	value, fault := r.Schema.Check(rawjson.AppendString(nil, text), schema.Forgiving)
	if fault != nil {
		f.err = fmt.Errorf("the pinned value of %s", fault.Describe(r.name))
	}
	f.pinned[r] = value
	return value
}
