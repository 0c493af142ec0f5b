package search

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// arguments says where each argument of one of search's own tools goes.
type arguments struct {
	texts  map[string]*string
	counts map[string]*int
}

func (a arguments) read(req *mcp.CallToolRequest) error {
	given := req.Params.Arguments
	if len(given) == 0 || string(given) == "null" {
		return nil
	}
	s := rawjson.Scan(given)
	if s.Peek() != '{' {
		return fmt.Errorf("the arguments of %s must be an object", req.Params.Name)
	}
	for name := range s.Members() {
		if err := a.set(string(name), s.Value()); err != nil {
			return fmt.Errorf("invalid arguments for %s: %w", req.Params.Name, err)
		}
	}
	return s.End()
}

func (a arguments) set(name string, value []byte) error {
	text, count := a.texts[name], a.counts[name]
	switch {
	case text == nil && count == nil:
		known := append(slices.Sorted(maps.Keys(a.texts)), slices.Sorted(maps.Keys(a.counts))...)
		return fmt.Errorf("there is no argument %.100q; it has %q", name, known)
	case len(value) == 0 || string(value) == "null":
	case text != nil && value[0] != '"':
		return fmt.Errorf("%q must be a string", name)
	case text != nil:
		*text = string(rawjson.Unquote(value))
	default:
		if value[0] == '"' { // models also send digits in a string
			value = rawjson.Unquote(value)
		}
		number, err := strconv.ParseFloat(string(value), 64)
		if err != nil || math.IsNaN(number) {
			return fmt.Errorf("%q must be a whole number", name)
		}
		*count = int(max(0, min(number, 1<<30)))
	}
	return nil
}
