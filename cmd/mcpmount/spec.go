package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/mcpmount/mcpmount/openapi"
)

const ruleNotes = `
A RULE is one or more of method=DELETE, id=getPet, id~REGEXP, path=/admin/** and
tag=pets, joined by commas; all of them must hold.
`

const secretNotes = `
Environment:
  MCPMOUNT_BEARER_TOKEN      a bearer token for the API; --header and --query take ${NAME}
`

// specFlags are the flags that choose a document and its operations.
type specFlags struct {
	spec   string
	loader openapi.Loader
	opts   openapi.Options

	headers, query, pins, hidden, renames, overlays []string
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
	c.BoolVar(&f.opts.ReadOnly, "read-only", false, "keep only the operations that change nothing, and the upstreams' tools that say so")
	c.BoolVar(&f.opts.DisableSearch, "no-search", false, "list every tool; by default more than 128 tools or 100 KB are served by search")
	c.BoolVar(&f.opts.WholeResults, "whole-results", false, "leave results as they are; by default one over 40,000 bytes is shortened and kept")
	c.StringVar(&f.opts.Prefix, "prefix", "", "`TEXT` to put before each tool's name")
	c.IntVar(&f.opts.MaxNameLength, "max-name-length", 0, "shorten tool names to `N` characters, from 16 to 64")
	c.BoolVar(&f.opts.OutputSchema, "output-schema", false, "list the shape of each result")
	c.list(&f.opts.AllowSlashes, "allow-slashes", "a path parameter's `NAME`, whose values may span segments")
	c.list(&f.opts.EscapeSlashes, "escape-slashes", "a path parameter's `NAME`, whose slashes are sent as %2F")
	f.registerFitting(c)
	c.list(&f.renames, "rename", "give a tool another name, as `OLD=NEW`")
	c.list(&f.query, "query", "add this to the query of each request, as `NAME=VALUE`, such as 'api_key=${KEY}'")
	c.list(&f.opts.ShowHeaders, "show-header", "let the model see the response's header of this `NAME`")
	c.list(&f.pins, "pin", "give an argument, or a property such as body.owner, a fixed value, as `NAME=VALUE`, and hide it")
	c.list(&f.hidden, "hide", "hide the optional argument, or property such as body.role, of this `NAME`")
	c.list(&f.headers, "header", "send this `HEADER` to the API or upstream, such as 'X-Api-Key: ${KEY}'")
}

// registerTarget adds the flags of the commands that send requests.
func (f *specFlags) registerTarget(c command) {
	c.StringVar(&f.opts.BaseURL, "base-url", "", "the API's `URL`; by default the document's first absolute server")
	c.StringVar(&f.opts.BasePath, "base-path", "", "the `PATH` that replaces that of the document's server; / is none")
	c.IntVar(&f.opts.MaxResponseBytes, "max-response-bytes", 0, "cut a response off after `N` bytes (default 16 MiB)")
	c.DurationVar(&f.opts.Timeout, "timeout", 0, "give up on a call after this `DURATION` (default 10m, or half a minute without progress; 30m for an upstream)")
}

// registerServing adds the flags that need a client.
func (f *specFlags) registerServing(c command) {
	c.rules(&f.opts.Confirm, "confirm", "ask the person before the operations that match a `RULE`")
	c.rules(&f.opts.Resources, "as-resource", "also serve the GET operations that match a `RULE` as resources")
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
	f.opts.BearerToken = cmp.Or(f.opts.BearerToken, strings.TrimSpace(os.Getenv("MCPMOUNT_BEARER_TOKEN")))
	f.opts.Header, err = parseHeaders(f.headers)
	if err != nil {
		return nil, err
	}
	switch {
	case f.spec == "":
		return nil, misuse("--spec is needed: the file or URL of an OpenAPI document")
	case strings.HasPrefix(f.spec, "http://") || strings.HasPrefix(f.spec, "https://"):
		doc, err = f.loader.LoadURL(ctx, f.spec)
	default:
		doc, err = f.loader.LoadFile(ctx, f.spec)
	}
	if err == nil {
		doc, err = f.applyOverlays(doc)
	}
	if err != nil || len(f.pins)+len(f.hidden)+len(f.query)+len(f.renames) == 0 {
		return doc, err
	}
	return doc, f.customize(doc)
}

func parseHeaders(lines []string) (http.Header, error) {
	header := http.Header{}
	for _, line := range lines {
		name, value, ok := strings.Cut(line, ":")
		if !ok {
			return nil, misuse("--header takes 'Name: value'")
		}
		value, err := expand(value)
		if err != nil {
			return nil, fmt.Errorf("--header %s: %w", name, err)
		}
		header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return header, nil
}

// parsePairs reads the values of a flag that have the form NAME=VALUE.
func parsePairs(flag, form string, texts []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, text := range texts {
		name, value, ok := strings.Cut(text, "=")
		if !ok || name == "" {
			return nil, misuse("%s takes %s", flag, form)
		}
		value, err := expand(value)
		if err != nil {
			return nil, fmt.Errorf("%s %s: %w", flag, name, err)
		}
		pairs[name] = value
	}
	return pairs, nil
}
