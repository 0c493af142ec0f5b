package proxy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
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

	needsApproval bool
}

var errFiltered = errors.New("filtered out")

// interpret filters, checks and renames what an upstream has listed.
func (u *upstream) interpret(found source) *listing {
	l := &listing{source: found, listed: true, filtered: found.choice.resources != nil}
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
		return it.buildTool(l.choice, taken)
	case prompts:
		return it.buildPrompt(l.choice, taken)
	}
	return it.buildResource(k, l)
}

func (it *item) buildTool(chosen *choice, taken map[string]int) error {
	u, tool := it.upstream, &mcp.Tool{}
	if err := client.Decode(it.raw, tool); err != nil {
		return err
	}
	if chosen.tools != nil && !chosen.tools(tool) {
		return errFiltered
	}
	if string(rawjson.Member(rawjson.Member(it.raw, "execution"), "taskSupport")) == `"required"` {
		return errors.New("it runs only as a task, and tasks are not forwarded")
	}
	it.needsApproval = chosen.confirm != nil && chosen.confirm(tool)
	input, err := inputSchema(rawjson.Member(it.raw, "inputSchema"))
	if err != nil {
		return fmt.Errorf("its input schema %w", err)
	}
	tool.InputSchema = input
	if tool.OutputSchema != nil {
		output, err := repairSchema(rawjson.Member(it.raw, "outputSchema"))
		if err != nil {
			return fmt.Errorf("its output schema %w", err)
		}
		tool.OutputSchema = output
		if string(output) == "{}" { // which says nothing, and older clients refuse
			tool.OutputSchema = nil
		}
	}
	tool.Name = chosen.rename[it.original]
	if tool.Name == "" {
		tool.Name = u.exposeName(it.original, taken)
	}
	if !isASCII(it.original) && (tool.Annotations == nil || tool.Annotations.Title == "") {
		tool.Title = cmp.Or(tool.Title, it.original)
	}
	u.exposeMeta(tool.Meta)
	it.public, it.feature = tool.Name, tool
	it.add = func(srv *mcp.Server) {
		srv.AddTool(tool, u.callTool(it.original, wire.FindParamHeaders(input), it.needsApproval))
	}
	return nil
}

func (it *item) buildPrompt(chosen *choice, taken map[string]int) error {
	u, prompt := it.upstream, &mcp.Prompt{}
	if err := client.Decode(it.raw, prompt); err != nil {
		return err
	}
	if chosen.prompts != nil && !chosen.prompts(prompt) {
		return errFiltered
	}
	if slices.Contains(prompt.Arguments, nil) {
		return errors.New("an argument is null")
	}
	prompt.Name = u.exposeName(it.original, taken)
	if !isASCII(it.original) {
		prompt.Title = cmp.Or(prompt.Title, it.original)
	}
	it.public, it.feature = prompt.Name, prompt
	it.add = func(srv *mcp.Server) { srv.AddPrompt(prompt, u.getPrompt(it.original)) }
	return nil
}

func (it *item) buildResource(k kind, l *listing) error {
	u, set := it.upstream, &l.offered
	if l.filtered && !l.choice.resources(it.original) {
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
		err := client.Decode(it.raw, resource)
		resource.URI, it.feature = it.public, resource
		it.add = func(srv *mcp.Server) { srv.AddResource(resource, u.readResource) }
		return err
	}
	template := &mcp.ResourceTemplate{}
	err := client.Decode(it.raw, template)
	template.URITemplate, it.feature = it.public, template
	it.add = func(srv *mcp.Server) { srv.AddResourceTemplate(template, u.readResource) }
	return err
}
