package preflight

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/preflight/probe"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// trust says how likely arguments are to name something that exists.
type trust int

const (
	guessed trust = iota // one is an example, or has only the right name
	likely               // they name records that exist, of which the operation reads a part
	certain              // they name the very record that it reads, or are the user's
)

// A candidate is a set of arguments for one call.
type candidate struct {
	values map[string]json.RawMessage // by name
	trust  trust
}

func (c candidate) json() string {
	text, _ := json.Marshal(c.values) // each is checked JSON
	return string(text)
}

func (c candidate) with(name string, value []byte, t trust) candidate {
	next := candidate{maps.Clone(c.values), min(c.trust, t)}
	next.values[name] = value
	return next
}

// given returns the user's value for an argument, or nil. Validation reads a string by its schema.
func (c *Check) given(op probe.Operation, a probe.Argument) []byte {
	for _, name := range []string{op.Tool + "." + a.Name, a.Name} {
		if text, ok := c.Arguments[name]; ok {
			return rawjson.AppendString(nil, text)
		}
	}
	return nil
}

// candidates returns sets of arguments for op, the best first, or else an argument that has no value.
func (c *Check) candidates(op probe.Operation, mayGuess bool) (found []candidate, missing string) {
	start := candidate{map[string]json.RawMessage{}, certain}
	for _, a := range op.Arguments {
		if value := c.given(op, a); value != nil {
			start.values[a.Name] = value
		}
	}
	found = []candidate{start}
	groups := groupsOf(op)
	for i, g := range groups {
		t := likely
		if i == len(groups)-1 && strings.HasSuffix(op.Path, "}") {
			t = certain
		}
		var next []candidate
		for _, partial := range found {
			next = append(next, c.known.complete(partial, g, t)...)
		}
		if next != nil {
			found = next[:min(len(next), maxAttempts*maxAttempts)]
		}
	}
	if len(groups) > 0 && !strings.HasSuffix(op.Path, "}") {
		for i := range found {
			found[i].trust = min(found[i].trust, likely)
		}
	}
	for _, a := range op.Arguments {
		if !a.Required || found[0].values[a.Name] != nil {
			continue
		}
		value, t := a.Sample, likely
		if !a.Sure {
			value, t = c.known.guess(a), guessed
		}
		if value == nil || (t == guessed && !mayGuess) {
			return nil, a.Name
		}
		for i := range found {
			found[i] = found[i].with(a.Name, value, t)
		}
	}
	return found, ""
}

// A group is the placeholders that name one record, as {owner} and {repo} do in /repos/{owner}/{repo}.
type group struct {
	collection string // the path before them
	arguments  []probe.Argument
}

func groupsOf(op probe.Operation) (groups []group) {
	segments := strings.Split(op.Path, "/")
	adjoins := false
	for i, segment := range segments {
		hasValue := strings.Contains(segment, "{")
		if hasValue && !adjoins {
			groups = append(groups, group{collection: strings.Join(segments[:i], "/")})
		}
		adjoins = hasValue
		for _, a := range op.Arguments {
			if a.InPath && slices.ContainsFunc([]string{"}", ":", "..."}, func(end string) bool { return strings.Contains(segment, "{"+a.Parameter+end) }) {
				last := &groups[len(groups)-1]
				last.arguments = append(last.arguments, a)
			}
		}
	}
	return groups
}
