package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// An item is one feature of an upstream, ready for the server.
type item struct {
	upstream *upstream
	original string // its name, URI or template there
	public   string // and here
	raw      json.RawMessage
	via      []string // the proxies that it has come through
	feature  sdk.Feature
	add      func(*mcp.Server)
}

var errFiltered = errors.New("filtered out")

// interpret filters, checks and renames what an upstream has listed.
func (u *upstream) interpret(found source) *listing {
	l := &listing{source: found, listed: true, filtered: u.Resources != nil}
	found.raw[resources] = u.interpretSkills(l)
	for k := range kindCount {
		if found.failures[k] != "" {
			l.problems = append(l.problems, found.failures[k])
		}
		names := make([]string, len(found.raw[k]))
		taken := map[string]int{}
		for i, raw := range found.raw[k] {
			names[i] = string(rawjson.Unquote(rawjson.Member(raw, kinds[k].key)))
			taken[cleanName(names[i])]++
		}
		for i, raw := range found.raw[k] {
			it := &item{upstream: u, original: names[i], raw: raw}
			err := safely(func() error { return it.build(k, l, taken) })
			if err == nil {
				it.via = via(it.feature.GetMeta())
				delete(it.feature.GetMeta(), viaKey)
				if slices.Contains(it.via, u.proxy.id) {
					err = errLoop
				}
			}
			if err == nil {
				l.items[k] = append(l.items[k], it)
			} else if !errors.Is(err, errFiltered) {
				l.problems = append(l.problems, it.problem(k, err))
			}
		}
	}
	u.interpretViews(l)
	return l
}

func (it *item) problem(k kind, err error) string {
	return fmt.Sprintf("%s %.100q: %.300v", kinds[k].noun, it.original, err)
}

func (it *item) build(k kind, l *listing, taken map[string]int) error {
	if it.original == "" {
		return fmt.Errorf("it has no %s", kinds[k].key)
	}
	switch k {
	case tools:
		return it.buildTool(taken)
	case prompts:
		return it.buildPrompt(taken)
	}
	return it.buildResource(k, l)
}

func (it *item) buildTool(taken map[string]int) error {
	u, tool := it.upstream, &mcp.Tool{}
	if err := decode(it.raw, tool); err != nil {
		return err
	}
	if u.Tools != nil && !u.Tools(tool) {
		return errFiltered
	}
	if string(rawjson.Member(rawjson.Member(it.raw, "execution"), "taskSupport")) == `"required"` {
		return errors.New("it runs only as a task, and tasks are not forwarded")
	}
	input, err := objectSchema(rawjson.Member(it.raw, "inputSchema"))
	if err != nil {
		return fmt.Errorf("its input schema %w", err)
	}
	tool.InputSchema = input
	if tool.OutputSchema != nil {
		output := rawjson.Member(it.raw, "outputSchema")
		if err := checkSchema(output); err != nil {
			return fmt.Errorf("its output schema %w", err)
		}
		tool.OutputSchema = json.RawMessage(output)
	}
	tool.Name = u.Rename[it.original]
	if tool.Name == "" {
		tool.Name = u.exposeName(it.original, taken)
	}
	u.exposeMeta(tool.Meta)
	it.public, it.feature = tool.Name, tool
	it.add = func(srv *mcp.Server) { srv.AddTool(tool, u.callTool(it.original, wire.FindParamHeaders(input))) }
	return nil
}

// objectSchema returns an input schema with the type that the protocol demands
// of its root. Arguments are an object anyway, so adding it changes nothing.
func objectSchema(schema []byte) (json.RawMessage, error) {
	if schema == nil || string(schema) == "null" {
		schema = []byte("{}")
	}
	if err := checkSchema(schema); err != nil {
		return nil, err
	}
	declared := rawjson.Member(schema, "type")
	if string(declared) == `"object"` {
		return schema, nil
	}
	var types []string
	if declared != nil && (json.Unmarshal(declared, &types) != nil || !slices.Contains(types, "object")) {
		return nil, fmt.Errorf(`has the type %.40s, and must have "object"`, declared)
	}
	typed := []byte(`{"type":"object"`)
	s := rawjson.Scan(schema)
	for key := range s.Members() {
		if value := s.Value(); string(key) != "type" {
			typed = append(append(rawjson.AppendString(append(typed, ','), string(key)), ':'), value...)
		}
	}
	return append(typed, '}'), nil
}

// checkSchema refuses what makes clients drop the whole list of tools.
func checkSchema(schema []byte) error {
	var root struct {
		Properties map[string]json.RawMessage `json:"properties"`
		Required   []string                   `json:"required"`
	}
	if schema[0] != '{' || decode(schema, &root) != nil || string(rawjson.Member(schema, "properties")) == "null" || string(rawjson.Member(schema, "required")) == "null" {
		return errors.New(`must be an object, whose "properties" is an object and whose "required" is a list of names`)
	}
	for name, property := range root.Properties {
		if !slices.Contains([]byte("{tf"), property[0]) {
			return fmt.Errorf("has no schema for the property %.40q", name)
		}
	}
	return nil
}

func (it *item) buildPrompt(taken map[string]int) error {
	u, prompt := it.upstream, &mcp.Prompt{}
	if err := decode(it.raw, prompt); err != nil {
		return err
	}
	if u.Prompts != nil && !u.Prompts(prompt) {
		return errFiltered
	}
	if slices.Contains(prompt.Arguments, nil) {
		return errors.New("an argument is null")
	}
	prompt.Name = u.exposeName(it.original, taken)
	it.public, it.feature = prompt.Name, prompt
	it.add = func(srv *mcp.Server) { srv.AddPrompt(prompt, u.getPrompt(it.original)) }
	return nil
}

func (it *item) buildResource(k kind, l *listing) error {
	u, set := it.upstream, &l.offered
	if u.Resources != nil && !u.Resources(it.original) {
		set = &l.hidden
	}
	if k == resources {
		set.add(it.original)
	} else if template, err := uritemplate.New(it.original); err == nil {
		set.patterns = append(set.patterns, template.Regexp())
	}
	if set == &l.hidden {
		return errFiltered
	}

	it.public = u.exposeURI(it.original)
	if k == resources {
		resource := &mcp.Resource{}
		err := decode(it.raw, resource)
		resource.URI, it.feature = it.public, resource
		it.add = func(srv *mcp.Server) { srv.AddResource(resource, u.readResource) }
		return err
	}
	template := &mcp.ResourceTemplate{}
	err := decode(it.raw, template)
	template.URITemplate, it.feature = it.public, template
	it.add = func(srv *mcp.Server) { srv.AddResourceTemplate(template, u.readResource) }
	return err
}
