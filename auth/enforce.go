package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// A Rule says who may use some tools, prompts or resources.
type Rule struct {
	// Tools, Prompts and Resources are patterns for names and URIs, in which "*"
	// and a template's "{expression}" stand for any text. They match a name as it is
	// listed, and also without the Prefix of its document or the namespace of its upstream.
	Tools, Prompts, Resources []string

	// Scopes are all needed. With none, any verified caller will do.
	Scopes []string

	// Or lists other sets of scopes, each of which will do in place of Scopes.
	Or [][]string
}

// Enforce returns MCP middleware that applies every rule which matches a call,
// read, completion or subscription. A caller who falls short gets one 401 or 403
// that names all that is needed, before the handler runs. The rules also apply to
// where other middleware sends a request. Lists stay whole, so that a client can
// see what more scopes would give it.
//
// Where no Guard has seen the request, as over stdio, a rule refuses everyone. A
// pattern that matches nothing on the server is logged as an error. Enforce panics
// on a rule that cannot be right.
func Enforce(rules ...Rule) mcp.Middleware {
	pipeline.MustSupportChecks()
	e := &enforcer{rules: slices.Clone(rules)}
	for i, rule := range rules {
		ways, err := rule.alternatives()
		if err != nil {
			panic(fmt.Sprintf("auth: Enforce: rule %d: %v", i, err))
		}
		e.alternatives = append(e.alternatives, ways)
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		checkpoint := pipeline.NewCheckpoint(next, e.judge)
		unused := newUnusedPatterns(e.rules)
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			p := checkpoint.Pipeline(req)
			unused.look(ctx, p)
			result, err := checkpoint.Handle(ctx, method, req)
			if _, read := result.(*mcp.ReadResourceResult); read && len(e.matching(p, req)) > 0 {
				result = target.Private(result)
			}
			return result, err
		}
	}
}

// alternatives returns the sets of scopes of which one will do.
func (r Rule) alternatives() (ways [][]string, _ error) {
	if len(r.Tools)+len(r.Prompts)+len(r.Resources) == 0 {
		return nil, errors.New("it names no tool, prompt or resource")
	}
	if len(r.Scopes) > 0 || len(r.Or) == 0 { // no Scopes beside an Or must not admit everyone
		ways = [][]string{r.Scopes}
	}
	ways = append(ways, r.Or...)
	return ways, checkScopes(slices.Concat(ways...))
}

func (r Rule) patterns(kind target.Kind) []string {
	switch kind {
	case target.Tool:
		return r.Tools
	case target.Prompt:
		return r.Prompts
	}
	return r.Resources
}

type enforcer struct {
	rules        []Rule
	alternatives [][][]string // of each rule
}

// judge implements pipeline.Judge.
func (e *enforcer) judge(ctx context.Context, p *pipeline.Pipeline, req mcp.Request) (context.Context, error) {
	matched := e.matching(p, req)
	if len(matched) == 0 {
		return ctx, nil
	}
	outer := admissionOf(ctx)
	if outer == nil {
		return nil, errUnguarded
	}
	var scopes []string
	for _, i := range matched {
		scopes = union(scopes, outer.nearest(e.alternatives[i]))
	}
	if refused := outer.demand(scopes); refused != nil {
		return nil, outer.fail(refused)
	}
	markPrivate(ctx)
	inner := *outer
	inner.Context = ctx
	inner.required = union(outer.required, scopes)
	return &inner, nil
}

// matching returns the indexes of the rules that apply to req.
func (e *enforcer) matching(p *pipeline.Pipeline, req mcp.Request) (matched []int) {
	match := func(kind target.Kind, listed string) {
		names := namesOf(p, kind, listed)
		for i, rule := range e.rules {
			patterns := rule.patterns(kind)
			if !slices.Contains(matched, i) && slices.ContainsFunc(names, func(name string) bool { return pattern.AnyName(patterns, name) }) {
				matched = append(matched, i)
			}
		}
	}
	for kind, name := range target.All(req) {
		match(kind, name)
		if kind != target.Resource {
			continue
		}
		if tool := p.TwinOf(name); tool != "" {
			match(target.Tool, tool)
		}
	}
	return matched
}

// namesOf returns all that a rule may call a tool, prompt or resource.
func namesOf(p *pipeline.Pipeline, kind target.Kind, listed string) (names []string) {
	if kind != target.Resource {
		return p.Names(kind, listed)
	}
	for _, uri := range p.Names(kind, listed) {
		names = append(names, target.Spellings(uri)...)
	}
	return names
}
