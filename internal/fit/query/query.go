// Package query answers a model's question about a result: it filters, sorts,
// counts, sums and groups a list, searches text by line, and decodes base64.
// Values are copied as bytes, so numbers stay exact.
package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	maxExpression = 2000 // bytes of a filter or a pattern
	maxPaths      = 16   // to sort by, or to decode
	maxContext    = 50   // lines
)

// A Spec is a question as the model puts it. Its zero value asks for everything.
type Spec struct {
	At     string   // the path of the list or text, if the result has several
	Decode []string // the paths of base64 members
	Fields []string // the paths to return, as package shorten has them

	Where string
	Sort  []string
	Group string
	Sum   string
	Count bool

	Grep    string
	Context int

	Offset, Limit int // of items, groups or lines; a Limit of 0 is none
}

// A Query is a checked Spec.
type Query struct {
	Spec
	filter *filter
	grep   *pattern
}

// Compile checks a Spec. It needs no data, so a mistake is found before a tool runs.
func Compile(spec Spec) (_ *Query, err error) {
	q := &Query{Spec: spec}
	switch {
	case len(spec.Where) > maxExpression || len(spec.Grep) > maxExpression:
		return nil, fmt.Errorf("where and grep may have %d bytes", maxExpression)
	case len(spec.Sort) > maxPaths || len(spec.Decode) > maxPaths:
		return nil, fmt.Errorf("sort and decode may have %d paths", maxPaths)
	case spec.Offset < 0 || spec.Limit < 0 || spec.Context < 0 || spec.Context > maxContext:
		return nil, fmt.Errorf("offset and limit cannot be negative, and context is from 0 to %d", maxContext)
	case spec.Grep != "" && (spec.Group != "" || spec.Sum != ""):
		return nil, errors.New("grep finds lines, which cannot be grouped or summed; choose items with where and search(@.name, 'pattern')")
	}
	if _, err := shorten.Parse(spec.Fields); err != nil {
		return nil, fmt.Errorf("fields: %w", err)
	}
	if spec.Where != "" {
		q.filter, err = compileFilter(spec.Where)
		if err != nil {
			return nil, fmt.Errorf("where: %w", err)
		}
	}
	if spec.Grep != "" {
		q.grep, err = compilePattern("(?i)" + spec.Grep)
		if err != nil {
			return nil, fmt.Errorf("grep: %w", err)
		}
	}
	return q, nil
}

func (q *Query) needsList() bool {
	return q.filter != nil || len(q.Sort) > 0 || q.Group != "" || q.Sum != "" || (q.Count && q.grep == nil)
}

func (q *Query) cuts() bool { return q.Offset > 0 || q.Limit > 0 }

// An Answer is what a Query found.
type Answer struct {
	Data    rawjson.Checked // nil if the figures say it all
	Fields  *shorten.Fields // what is yet to be picked of Data
	Figures []string        // members of a JSON object, such as `"count":3`
	Notes   []string

	// List is the path of the list that Data's items are from, if that lay within the result.
	List string
}

// Count adds a figure.
func (a *Answer) Count(name string, n int) {
	a.Figures = append(a.Figures, fmt.Sprintf("%q:%d", name, n))
}

// Run answers q about value. Its errors say what value has. list is nil, or
// FindList(value) if the caller has that already; its items may be reordered.
func (q *Query) Run(ctx context.Context, value rawjson.Checked, list *List) (*Answer, error) {
	a := &Answer{Data: value}
	if q.At != "" {
		found := parsePath(q.At).find(value)
		if len(found) == 0 {
			return nil, fmt.Errorf("at: the result has no %.100q; %s", q.At, Describe(value))
		}
		a.Data = found[0]
		if len(found) > 1 {
			a.Data = joinLists(found)
		}
		a.List = q.At
		list = nil
	}
	work := newMeter(ctx)
	cutsItems := q.cuts() && q.grep == nil && a.Data[0] != '"' && (len(q.Decode) == 0 || a.Data[0] == '[')
	if q.needsList() || cutsItems {
		if err := q.runOnList(work, a, list); err != nil {
			return nil, err
		}
	}
	if a.Data == nil {
		return a, nil
	}
	for _, path := range q.Decode {
		if err := a.decode(path); err != nil {
			return nil, err
		}
	}
	if q.grep == nil && q.cuts() && !q.needsList() && !cutsItems {
		return a, q.cutLines(a)
	}
	if err := q.chooseFields(a); err != nil {
		return nil, err
	}
	if q.grep != nil {
		return a, q.searchLines(work, a)
	}
	return a, nil
}

// chooseFields sets a.Fields. A path may start at the result, or at an item of its list.
func (q *Query) chooseFields(a *Answer) error {
	if len(q.Fields) == 0 {
		return nil
	}
	if q.Group != "" {
		a.Notes = append(a.Notes, "fields does not apply to groups.")
		return nil
	}
	paths := make([]string, len(q.Fields))
	for i, path := range q.Fields {
		path = strings.TrimPrefix(strings.TrimPrefix(path, "@."), "$.")
		paths[i] = strings.TrimPrefix(path, a.List+".")
	}
	missed, err := a.selectFields(paths)
	if len(missed) == len(paths) {
		if list := FindList(a.Data); list != nil && list.At != "" {
			for i, path := range paths {
				paths[i] = list.At + "." + path
			}
			missed, err = a.selectFields(paths)
		}
	}
	switch {
	case err != nil:
		return fmt.Errorf("fields: %w", err)
	case len(missed) == len(paths):
		return fmt.Errorf("fields: nothing matches %.200q; %s", strings.Join(q.Fields, ","), Describe(a.Data))
	case len(missed) > 0:
		a.Notes = append(a.Notes, "Of the members, "+Describe(a.Data)+".")
	}
	return nil
}

func (a *Answer) selectFields(paths []string) (missed []string, err error) {
	a.Fields, err = shorten.Parse(paths)
	if err != nil {
		return nil, err
	}
	_, missed = a.Fields.Pick(a.Data)
	return missed, nil
}

// window returns the part of all that Offset and Limit choose.
func window[T any](q *Query, all []T) []T {
	all = all[min(q.Offset, len(all)):]
	if q.Limit > 0 {
		all = all[:min(q.Limit, len(all))]
	}
	return all
}

// Describe says what there is to ask about in value.
func Describe(value []byte) string {
	switch value[0] {
	case '[':
		return describeItems(Items(value))
	case '{':
		text := "it has " + memberNames([][]byte{value})
		if list := FindList(value); list != nil && len(list.Items) > 0 {
			text += "; in " + list.At + ", " + describeItems(list.Items)
		}
		return text
	case '"':
		return "it is text, for grep, offset and limit"
	}
	return fmt.Sprintf("it is %.40s", value)
}

func describeItems(items [][]byte) string {
	if len(items) == 0 {
		return "the list is empty"
	}
	if names := memberNames(items); names != "" {
		return "the items have " + names
	}
	return fmt.Sprintf("the items are values such as %.40s", items[0])
}

// memberNames lists the members that the first objects have.
func memberNames(objects [][]byte) string {
	const mostObjects, mostBytes = 50, 600
	var names []string
	size := 0
	for _, object := range objects[:min(len(objects), mostObjects)] {
		for name := range Members(object) {
			if slices.Contains(names, name) {
				continue
			}
			size += len(name) + len(", ")
			if size > mostBytes {
				return strings.Join(append(names, "…"), ", ")
			}
			names = append(names, name)
		}
	}
	return strings.Join(names, ", ")
}
