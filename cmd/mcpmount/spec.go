package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi"
)

const ruleNotes = `
A RULE is one or more of method=DELETE, id=getPet, id~REGEXP, path=/admin/** and
tag=pets, joined by commas; all of them must hold.
`

const secretNotes = `
Environment:
  MCPMOUNT_BEARER_TOKEN      a bearer token for the API; --header takes ${NAME} for others
`

// specFlags are the flags that choose a document and its operations.
type specFlags struct {
	spec   string
	loader openapi.Loader
	opts   openapi.Options

	headers, pins, hidden []string
}

func (f *specFlags) register(c command) {
	c.StringVar(&f.spec, "spec", "", "the OpenAPI or Swagger document: a `FILE` or URL, in JSON or YAML")
	c.list(&f.loader.RefOrigins, "ref-origin", "an `ORIGIN` from which a $ref may be fetched")
	c.list(&f.opts.Tags, "tag", "keep only the operations with this `TAG`")
	c.rules(&f.opts.Include, "include", "keep only the operations that match a `RULE`")
	c.rules(&f.opts.Exclude, "exclude", "drop the operations that match a `RULE`")
	c.rules(&f.opts.OptionalTasks, "task", "let slow calls of the operations that match a `RULE` become tasks")
	c.rules(&f.opts.RequiredTasks, "required-task", "run the operations that match a `RULE` only as tasks")
	c.rules(&f.opts.Jobs, "job", "follow the operations that match a `RULE` and answer 202, as tasks")
	c.BoolVar(&f.opts.ReadOnly, "read-only", false, "keep only the operations that change nothing")
	c.BoolVar(&f.opts.DisableSearch, "no-search", false, "list every tool; by default more than 128 tools or 100 KB are served by search")
	c.BoolVar(&f.opts.WholeResults, "whole-results", false, "leave results as they are; by default one over 40,000 bytes is shortened and kept")
	c.StringVar(&f.opts.Prefix, "prefix", "", "`TEXT` to put before each tool's name")
	c.IntVar(&f.opts.MaxNameLength, "max-name-length", 0, "shorten tool names to `N` characters, from 16 to 64")
	c.BoolVar(&f.opts.OutputSchema, "output-schema", false, "list the shape of each result")
	c.list(&f.opts.AllowSlashes, "allow-slashes", "a path parameter's `NAME`, whose values may span segments")
	c.list(&f.opts.EscapeSlashes, "escape-slashes", "a path parameter's `NAME`, whose slashes are sent as %2F")
	c.list(&f.pins, "pin", "give an argument a fixed value, as `NAME=VALUE`, and hide it")
	c.list(&f.hidden, "hide", "hide the optional argument of this `NAME`")
	c.list(&f.headers, "header", "send this `HEADER` to the API, such as 'X-Api-Key: ${KEY}'")
}

// registerTarget adds the flags of the commands that send requests.
func (f *specFlags) registerTarget(c command) {
	c.StringVar(&f.opts.BaseURL, "base-url", "", "the API's `URL`; by default the document's first absolute server")
	c.DurationVar(&f.opts.Timeout, "timeout", 0, "give up on a request to the API after this `DURATION`, such as 5s (default 30s)")
}

func (c command) rules(rules *[]openapi.Rule, name, usage string) {
	c.Func(name, usage+repeatable, func(text string) error {
		rule, err := parseRule(text)
		*rules = append(*rules, rule)
		return err
	})
}

// ruleField finds where each field of a rule begins, as a regexp may hold commas.
var ruleField = regexp.MustCompile(`(?:^|,\s*)(method=|id=|id~|path=|tag=)`)

func parseRule(text string) (rule openapi.Rule, err error) {
	starts := ruleField.FindAllStringSubmatchIndex(text, -1)
	if len(starts) == 0 || starts[0][0] != 0 {
		return rule, errors.New("a rule begins with method=, id=, id~, path= or tag=")
	}
	var pattern string
	fields := map[string]*string{"method=": &rule.Method, "id=": &rule.OperationID, "id~": &pattern, "path=": &rule.Path, "tag=": &rule.Tag}
	for i, at := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		name := text[at[2]:at[3]]
		value := text[at[1]:end]
		if value == "" || *fields[name] != "" {
			return rule, fmt.Errorf("%s needs one value; repeat the flag for another", name)
		}
		if name == "method=" && strings.Contains(value, ",") {
			return rule, fmt.Errorf("%q is no method; repeat the flag for another", value)
		}
		*fields[name] = value
	}
	if pattern != "" {
		rule.OperationIDRegexp, err = regexp.Compile(pattern)
	}
	return rule, err
}

// load reads the document, and completes f.opts from the flags and the environment.
func (f *specFlags) load(ctx context.Context) (doc *openapi.Document, err error) {
	f.opts.BearerToken = strings.TrimSpace(os.Getenv("MCPMOUNT_BEARER_TOKEN"))
	f.opts.Header = http.Header{}
	for _, header := range f.headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok {
			return nil, misuse("--header takes 'Name: value'")
		}
		value, err = expand(value)
		if err != nil {
			return nil, fmt.Errorf("--header %s: %w", name, err)
		}
		f.opts.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	switch {
	case f.spec == "":
		return nil, misuse("--spec is needed: the file or URL of an OpenAPI document")
	case strings.HasPrefix(f.spec, "http://") || strings.HasPrefix(f.spec, "https://"):
		doc, err = f.loader.LoadURL(ctx, f.spec)
	default:
		doc, err = f.loader.LoadFile(ctx, f.spec)
	}
	if err != nil || len(f.pins)+len(f.hidden) == 0 {
		return doc, err
	}
	return doc, f.customize(doc)
}

// customize applies --pin and --hide. A misspelt name must not leave an argument to the model.
func (f *specFlags) customize(doc *openapi.Document) error {
	changes := map[string]func(*openapi.Argument){}
	for _, name := range f.hidden {
		changes[name] = func(a *openapi.Argument) { a.Hidden = true }
	}
	for _, pin := range f.pins {
		name, value, ok := strings.Cut(pin, "=")
		if !ok {
			return misuse("--pin takes NAME=VALUE")
		}
		value, err := expand(value)
		if err != nil {
			return fmt.Errorf("--pin %s: %w", name, err)
		}
		changes[name] = func(a *openapi.Argument) { a.Pin = openapi.Constant(value) }
	}
	unused := maps.Clone(changes)
	f.opts.Customize = func(op *openapi.Operation) error {
		for _, a := range op.Arguments {
			for _, name := range []string{a.Name, a.Parameter} {
				if change := changes[name]; change != nil {
					change(a)
					delete(unused, name)
				}
			}
		}
		return nil
	}
	if _, err := openapi.Inspect(doc, &f.opts); err != nil || len(unused) == 0 {
		return err
	}
	return fmt.Errorf("--pin or --hide names %q, which no selected operation takes", slices.Sorted(maps.Keys(unused)))
}
