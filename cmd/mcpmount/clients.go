package main

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi"
)

// A client has limits beyond those that every mounted tool keeps. They come from
// the vendors' code and from public reports, and they move. Zero is no limit.
type client struct {
	name           string
	maxTools       int
	maxName        int
	nameReason     string
	maxDescription int
	argument       *regexp.Regexp
}

var knownClients = []client{
	{name: "claude", maxDescription: 2048},
	{name: "cursor", maxName: 59 - len("mcpmount"), nameReason: "with the server's name it must stay under 60"},
	{name: "gemini", maxTools: 512, argument: regexp.MustCompile(`^[A-Za-z_]\w*$`)},
	{name: "openai", maxTools: 128},
	{name: "vscode", maxTools: 128, maxName: 64 - 18, nameReason: "it adds up to 18, and takes 64"},
}

func clientNames() (names []string) {
	for _, c := range knownClients {
		names = append(names, c.name)
	}
	return names
}

// refusals says what each of the chosen clients, or of all, would not take as it is.
// A long list is refused only if listsAll, as search otherwise stands in for it.
func refusals(tools []openapi.Tool, chosen []string, listsAll bool) (lines []string) {
	for _, c := range knownClients {
		if len(chosen) > 0 && !slices.Contains(chosen, c.name) {
			continue
		}
		if listsAll && c.maxTools > 0 && len(tools) > c.maxTools {
			lines = append(lines, fmt.Sprintf("%s: takes %d tools at most; select fewer, or leave out --no-search", c.name, c.maxTools))
		}
		for _, t := range tools {
			for _, why := range c.objections(t) {
				lines = append(lines, fmt.Sprintf("%s: %s: %s", c.name, t.Tool.Name, why))
			}
		}
	}
	return lines
}

func (c client) objections(t openapi.Tool) (why []string) {
	if n := len(t.Tool.Name); c.maxName > 0 && n > c.maxName {
		why = append(why, fmt.Sprintf("the name has %d characters, and %s; use --max-name-length %d", n, c.nameReason, c.maxName))
	}
	if n := len(t.Tool.Description); c.maxDescription > 0 && n > c.maxDescription {
		why = append(why, fmt.Sprintf("the description has %d bytes, and is cut at %d", n, c.maxDescription))
	}
	if c.argument != nil {
		schema, _ := rawjson.Append(nil, t.Tool.InputSchema) // it is JSON already
		s := rawjson.Scan(rawjson.Member(schema, "properties"))
		for name := range s.Members() {
			s.Value()
			if !c.argument.Match(name) {
				why = append(why, fmt.Sprintf("the argument %q has a dot, a dash or a leading digit", name))
			}
		}
	}
	return why
}
