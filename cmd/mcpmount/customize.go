package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi"
)

// customize applies --pin, --hide, --rename and --query. A misspelt name must not
// leave an argument to the model.
func (f *specFlags) customize(doc *openapi.Document) error {
	pins, badPin := parsePairs("--pin", "NAME=VALUE", f.pins)
	renames, badRename := parsePairs("--rename", "OLD=NEW", f.renames)
	query, badQuery := parsePairs("--query", "NAME=VALUE", f.query)
	if err := cmp.Or(badPin, badRename, badQuery); err != nil {
		return err
	}
	changes := map[string]func(*openapi.Argument){}
	for _, name := range f.hidden {
		changes[name] = func(a *openapi.Argument) { a.Hidden = true }
	}
	for name, value := range pins {
		changes[name] = func(a *openapi.Argument) { a.Pin = openapi.Constant(value) }
	}
	if len(query) > 0 {
		f.opts.Prepare = func(r *http.Request) error {
			r.URL.RawQuery = withQuery(r.URL.RawQuery, query)
			return nil
		}
	}

	unused := maps.Clone(changes)
	unrenamed := maps.Clone(renames)
	var properties []string // the names of the form body.PATH that are no argument's
	f.opts.Customize = func(op *openapi.Operation) error {
		for _, name := range properties {
			if property := op.Property(strings.TrimPrefix(name, "body.")); property != nil {
				changes[name](property)
				delete(unused, name)
			}
		}
		for _, name := range []string{op.Name, op.ID} {
			op.Name = cmp.Or(renames[name], op.Name)
			delete(unrenamed, name)
		}
		for _, a := range op.Arguments {
			for _, name := range []string{a.Name, a.Parameter} {
				if change := changes[name]; change != nil {
					change(a)
					delete(unused, name)
				}
			}
			if _, given := query[a.Parameter]; given && a.In == "query" {
				a.Required = false // Prepare sends it, which keeps it out of questions and results
				a.Hidden = true
			}
		}
		return nil
	}
	_, err := openapi.Inspect(doc, &f.opts)
	properties = slices.DeleteFunc(slices.Sorted(maps.Keys(unused)), func(name string) bool { return !strings.HasPrefix(name, "body.") })
	if err == nil && len(properties) > 0 {
		_, err = openapi.Inspect(doc, &f.opts)
	}
	switch {
	case err != nil:
		return err
	case len(unused) > 0:
		return fmt.Errorf("--pin or --hide names %q, which no selected operation takes", slices.Sorted(maps.Keys(unused)))
	case len(unrenamed) > 0:
		return fmt.Errorf("--rename names %q, which is no selected operation", slices.Sorted(maps.Keys(unrenamed)))
	}
	return nil
}

// withQuery sets parameters in a query, and leaves the others as they are spelt.
func withQuery(rawQuery string, set map[string]string) string {
	pairs := slices.DeleteFunc(strings.Split(rawQuery, "&"), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		name, _ = url.QueryUnescape(name)
		_, replaced := set[name]
		return replaced || pair == ""
	})
	for _, name := range slices.Sorted(maps.Keys(set)) {
		pairs = append(pairs, url.QueryEscape(name)+"="+url.QueryEscape(set[name]))
	}
	return strings.Join(pairs, "&")
}
