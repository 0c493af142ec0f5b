package view

import (
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// A Rule matches the tools for which Tool, Tag and Lists all hold. One that matches
// no tool is an error.
type Rule struct {
	// Tool is a tool's name, with or without its prefix or namespace, or its
	// operationId. In it, * stands for any text.
	Tool string

	// Tag is one of the tags of its operation.
	Tag string

	// Lists keeps only the GET operations that return a list.
	Lists bool

	// Visibility says who may call the tools. Hosts enforce it, so it is no access control.
	Visibility Visibility
}

// A Visibility says who may call a tool. By default both the model and views may.
type Visibility string

// The visibilities. A client without views is not listed a tool that is AppOnly.
const (
	ModelOnly Visibility = "model"
	AppOnly   Visibility = "app"
)

// A candidate is a tool, as rules see it.
type candidate struct {
	names, tags []string
	operation   apps.Operation // zero if it comes from no document
	document    apps.Document
}

func candidateOf(p *pipeline.Pipeline, tool *mcp.Tool) candidate {
	c := candidate{names: p.Names(target.Tool, tool.Name), tags: pipeline.Tags(tool)}
	for _, document := range pipeline.SourcesOf[apps.Document](p) {
		if operation := document.OperationOf(tool.Name); operation != nil {
			c.names = append(c.names, operation.ID)
			c.operation = *operation
			c.document = document
		}
	}
	return c
}

func (c candidate) matches(r Rule) bool {
	isNamed := func(name string) bool { return pattern.Name(r.Tool, name) }
	return (r.Tool == "" || slices.ContainsFunc(c.names, isNamed)) &&
		(r.Tag == "" || slices.Contains(c.tags, r.Tag)) &&
		(!r.Lists || c.operation.IsList)
}

func checkRules(p *pipeline.Pipeline, rules []Rule, tools []*mcp.Tool) error {
	if len(rules) == 0 {
		return errors.New("a view needs a Rule that says which tools have it")
	}
	for _, r := range rules {
		switch {
		case r.Tool == "" && r.Tag == "" && !r.Lists:
			return errors.New(`a Rule is empty; {Tool: "*"} matches every tool`)
		case r.Visibility != "" && r.Visibility != ModelOnly && r.Visibility != AppOnly:
			return fmt.Errorf("the Visibility %q is neither ModelOnly nor AppOnly", r.Visibility)
		case !slices.ContainsFunc(tools, func(tool *mcp.Tool) bool { return candidateOf(p, tool).matches(r) }):
			return fmt.Errorf("the rule %+v matches no tool; add the tools first", r)
		}
	}
	return nil
}
