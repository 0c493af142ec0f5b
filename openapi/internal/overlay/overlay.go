// Package overlay applies an OpenAPI Overlay, version 1.0 to 1.2, to a document's tree.
package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

// Apply changes the entry file of a document. After an error that is of no use.
func Apply(document *doctree.Files, text []byte) error {
	overlay, err := doctree.Read("", text, func(string) ([]byte, error) { return nil, errors.New("an overlay reads no other file") })
	if err != nil {
		return err
	}
	version := overlay.Root.Get("overlay").Str()
	actions := overlay.Root.Get("actions")
	switch {
	case version == "":
		return errors.New(`it is no overlay: it has no "overlay" at its top`)
	case !strings.HasPrefix(version, "1."):
		return fmt.Errorf("it declares version %.20q; Overlay 1.0 to 1.2 are supported", version)
	case !actions.Is(doctree.Array) || len(actions.List()) == 0:
		return errors.New(`its "actions" must be a list of at least one`)
	case len(overlay.Notes) > 0:
		return fmt.Errorf("the key at %s is repeated, so one of its values would be lost", overlay.Notes[0].Where)
	}
	document.Root.Unshare()
	t := &tree{root: document.Root, values: map[*doctree.Node]any{}}
	for i, action := range actions.List() {
		fields, err := fieldsOf(overlay, action)
		if err == nil {
			err = t.apply(action.Get("target").Str(), fields)
		}
		if err != nil {
			return fmt.Errorf("action %d (%s): %w", i+1, action.Get("target").Str(), err)
		}
	}
	return nil
}

// fieldsOf returns the action itself, or the fields of the reusable one that it refers to.
func fieldsOf(overlay *doctree.Files, action *doctree.Node) (*doctree.Node, error) {
	if action.Get("$ref") == nil {
		return action, nil
	}
	reusable, err := overlay.Follow(action)
	return reusable.Get("fields"), err
}

// A tree is a document, and the same as the Go values that JSONPath reads.
type tree struct {
	root   *doctree.Node
	values map[*doctree.Node]any // of the objects and arrays that have not changed since
	added  int                   // bytes of JSON
}

func (t *tree) apply(target string, action *doctree.Node) error {
	targets, err := t.find(target)
	if err != nil {
		return err
	}
	update, source := action.Get("update"), action.Get("copy")
	switch {
	case action.Get("remove").True() && slices.Contains(targets, t.root):
		return errors.New("the whole document cannot be removed")
	case action.Get("remove").True():
		doctree.Remove(targets)
		return nil
	case update != nil && source != nil:
		return errors.New(`it has both "update" and "copy"`)
	case update == nil && source == nil:
		return errors.New(`it has none of "update", "copy" and "remove: true"`)
	case source != nil:
		found, err := t.find(source.Str())
		if err == nil && len(found) > 1 {
			err = fmt.Errorf("it matches %d places, and must match one", len(found))
		}
		if err != nil {
			return fmt.Errorf("copy: %w", err)
		}
		update = found[0].Clone() // a target may lie within it
	}
	t.added += len(targets) * len(update.AppendJSON(nil))
	if t.added > doctree.MaxBytes {
		return fmt.Errorf("the overlay adds more than %d MiB", doctree.MaxBytes>>20)
	}
	for _, n := range targets {
		if n.Is(doctree.Array) && !update.Is(doctree.Array) {
			n.Append(update.Clone())
		} else if err := t.merge(n, update); err != nil {
			return err
		}
	}
	return nil
}

// find returns what a JSONPath selects, each node once, and takes it to be about to change.
func (t *tree) find(query string) (nodes []*doctree.Node, _ error) {
	path, err := jsonpath.Parse(query)
	if err != nil {
		return nil, fmt.Errorf("it is no JSONPath of RFC 9535, where a name with / or - is written as in $.paths['/pets']: %w", err)
	}
	for _, found := range path.SelectLocated(t.value(t.root)).Deduplicate() {
		n := t.root
		delete(t.values, n)
		for _, step := range found.Path {
			switch step := step.(type) {
			case spec.Name:
				n = n.Get(string(step))
			case spec.Index:
				n = n.List()[step]
			}
			delete(t.values, n)
		}
		nodes = append(nodes, n)
	}
	if nodes == nil {
		return nil, errors.New("it matches nothing in the document")
	}
	return nodes, nil
}

func (t *tree) value(n *doctree.Node) any {
	if known, ok := t.values[n]; ok {
		return known
	}
	switch n.Kind {
	case doctree.Null:
		return nil
	case doctree.Bool:
		return n.True()
	case doctree.Number:
		return json.Number(n.Numeral())
	case doctree.Object:
		members := make(map[string]any, len(n.Members()))
		for _, m := range n.Members() {
			members[m.Key] = t.value(m)
		}
		t.values[n] = members
		return members
	case doctree.Array:
		items := make([]any, len(n.List()))
		for i, item := range n.List() {
			items[i] = t.value(item)
		}
		t.values[n] = items
		return items
	}
	return n.Text
}

// merge joins objects member by member, concatenates arrays, and replaces anything else.
func (t *tree) merge(n, update *doctree.Node) error {
	delete(t.values, n)
	switch {
	case n.Kind < doctree.Array && update.Kind < doctree.Array:
		n.Kind = update.Kind
		n.Text = update.Text
	case update.Kind == doctree.Null: // a key that YAML leaves without a value
	case n.Kind != update.Kind:
		return fmt.Errorf("%s is %s, and the update has %s for it; remove it first", n.Where(), kindOf(n), kindOf(update))
	case n.Kind == doctree.Array:
		for _, item := range update.List() {
			n.Append(item.Clone())
		}
	default:
		for _, m := range update.Members() {
			if old := n.Get(m.Key); old == nil || old.Kind == doctree.Null {
				n.Set(m.Key, m.Clone())
			} else if err := t.merge(old, m); err != nil {
				return err
			}
		}
	}
	return nil
}

func kindOf(n *doctree.Node) string {
	switch n.Kind {
	case doctree.Object:
		return "an object"
	case doctree.Array:
		return "an array"
	}
	return "a plain value"
}
