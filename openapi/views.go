package openapi

// What the built-in view of package view learns from a document.

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

const (
	maxLabels     = 300
	maxLabelDepth = 3
)

// OperationOf implements apps.Document.
func (s *settings) OperationOf(name string) *apps.Operation {
	c := s.mounted.Load()
	t := c.byName[name]
	if t == nil {
		return nil
	}
	op, _ := t.plan.Source()
	found := &apps.Operation{ID: op.ID, Summary: op.Summary}
	if op.Method != http.MethodGet {
		return found
	}
	for _, other := range c.tools {
		if link := rowLink(t, other); link != nil {
			found.Opens = link
		}
		if rowLink(other, t) != nil {
			found.ListedBy = other.listed.Name
		}
	}
	found.IsList = returnsList(op) || (op.Output == nil && found.Opens != nil)
	return found
}

// returnsList reports whether a response is an array, or an object around an array of objects.
func returnsList(op *oas.Operation) bool {
	if op.Output.Types() == schema.Array {
		return true
	}
	if strings.HasSuffix(op.Path, "}") || op.Output.Property("id") != nil {
		return false // it is one thing, which has lists
	}
	for _, member := range op.Output.Members() {
		if member.Types() == schema.Array && member.Element().Types() == schema.Object {
			return true
		}
	}
	return false
}

var lastPlaceholder = lazyregexp.New(`^/\{([^{}/]+)\}/?$`)

// rowLink returns how item gets a row of list, as GET /pets/{id} does of GET /pets, or nil.
func rowLink(list, item *tool) *apps.Link {
	listOp, given := list.plan.Source()
	itemOp, needed := item.plan.Source()
	path := strings.TrimSuffix(listOp.Path, "/")
	below, isBelow := strings.CutPrefix(itemOp.Path, path)
	if !isBelow || listOp.Method != http.MethodGet || itemOp.Method != http.MethodGet {
		return nil
	}
	key := lastPlaceholder.FindStringSubmatch(below)
	if key == nil {
		return nil
	}
	link := &apps.Link{Tool: item.listed.Name, Collection: path[strings.LastIndex(path, "/")+1:], Inherited: map[string]string{}}
	link.Fields = keyFields(key[1], link.Collection)
	for _, a := range needed {
		if a.Hidden || !a.Required {
			continue
		}
		if a.Param == nil {
			return nil
		}
		if a.Param.In == oas.InPath && a.Param.Name == key[1] {
			link.Argument = a.Name
			continue
		}
		i := slices.IndexFunc(given, func(g encode.Argument) bool {
			return !g.Hidden && g.Param != nil && g.Param.In == a.Param.In && g.Param.Name == a.Param.Name
		})
		if i < 0 {
			return nil
		}
		link.Inherited[a.Name] = given[i].Name
	}
	if link.Argument == "" {
		return nil
	}
	return link
}

var punctuation = lazyregexp.New(`[^a-z0-9]`)

// keyFields returns the members of a row that may hold a path value. In /pets, petId
// may be "id". In /memberships, userId is not: that would open another's record.
func keyFields(parameter, collection string) []string {
	fold := func(name string) string { return punctuation.ReplaceAllString(strings.ToLower(name), "") }
	fields := []string{fold(parameter)}
	for _, suffix := range []string{"uuid", "id", "name", "slug", "number", "key", "code"} {
		noun, ok := strings.CutSuffix(fields[0], suffix)
		if ok && noun != "" && strings.HasPrefix(fold(collection), strings.TrimSuffix(noun, "y")) {
			return append(fields, suffix)
		}
	}
	return fields
}

// LabelsOf implements apps.Document. Paths pass through arrays, and the outer members come first.
func (s *settings) LabelsOf(name string) map[string]apps.Label {
	t := s.current(name)
	if t == nil {
		return nil
	}
	type object struct {
		prefix string
		schema *schema.Schema
	}
	op, _ := t.plan.Source()
	labels := map[string]apps.Label{}
	level := []object{{"", op.Output}}
	for range maxLabelDepth {
		var below []object
		for _, o := range level {
			for name, member := range o.schema.Element().Members() {
				title, description := member.Label(name)
				if title+description != "" && len(labels) < maxLabels {
					labels[o.prefix+name] = apps.Label{Title: title, Description: fmt.Sprintf("%.200s", description)}
				}
				below = append(below, object{o.prefix + name + ".", member})
			}
		}
		level = below[:min(len(below), maxLabels)]
	}
	return labels
}
