package results

// This file reads the arguments of the helper tools. Models often send a list, an
// object or a number as a string, so those are taken too.

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A request is the arguments of a helper tool.
type request struct {
	query.Spec

	result    string
	tool      string
	arguments []byte
	each      [][]byte // nil if it was not given
	all       bool
}

// parseRequest takes the arguments that schema has.
func parseRequest(arguments []byte, schema string) (*request, error) {
	r := &request{arguments: []byte("{}")}
	if len(arguments) == 0 {
		return r, nil
	}
	compact, err := rawjson.Check(arguments)
	if err != nil {
		return nil, err
	}
	known := rawjson.Member([]byte(schema), "properties")
	for name, value := range query.Members(compact) {
		if rawjson.Member(known, name) == nil {
			return nil, fmt.Errorf(`there is no argument %.100q; %s. The tool's own go inside "arguments"`, name, query.Describe(known))
		}
		if string(value) == "null" || string(value) == `""` {
			continue
		}
		if err := r.set(name, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return r, nil
}

func (r *request) set(name string, value []byte) (err error) {
	texts := map[string]*string{"result": &r.result, "tool": &r.tool, "at": &r.At, "where": &r.Where, "group": &r.Group, "sum": &r.Sum, "grep": &r.Grep}
	paths := map[string]*[]string{"fields": &r.Fields, "sort": &r.Sort, "decode": &r.Decode}
	numbers := map[string]*int{"offset": &r.Offset, "limit": &r.Limit, "context": &r.Context}
	flags := map[string]*bool{"all": &r.all, "count": &r.Count}
	wanted := ""
	switch {
	case paths[name] != nil:
		*paths[name], err = parsePaths(value)
		return err
	case texts[name] != nil:
		wanted = "a string"
		err = json.Unmarshal(value, texts[name])
	case numbers[name] != nil:
		wanted = "a whole number"
		*numbers[name], err = strconv.Atoi(string(unwrap(value)))
	case flags[name] != nil:
		wanted = "true or false"
		*flags[name], err = strconv.ParseBool(string(unwrap(value)))
	case name == "arguments":
		wanted = "an object"
		r.arguments, err = parseObject(value)
	default:
		wanted = "a list of objects, each with arguments of the tool"
		r.each, err = parseObjects(value)
	}
	if err != nil {
		return fmt.Errorf("it must be %s, and not %.100s", wanted, value)
	}
	return nil
}

// unwrap returns the JSON that a string holds, and any other value as it is.
func unwrap(value []byte) []byte {
	if inner, err := rawjson.Check(rawjson.Unquote(value)); err == nil {
		return inner
	}
	return value
}

var errWrongType = errors.New("wrong type")

func parseObject(value []byte) ([]byte, error) {
	value = unwrap(value)
	if value[0] != '{' {
		return nil, errWrongType
	}
	return value, nil
}

func parseObjects(value []byte) (objects [][]byte, _ error) {
	value = unwrap(value)
	if value[0] != '[' {
		return nil, errWrongType
	}
	objects = [][]byte{}
	for _, item := range query.Items(value) {
		object, err := parseObject(item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

// parsePaths takes a list of paths, or a string with commas between them.
func parsePaths(value []byte) (paths []string, _ error) {
	if json.Unmarshal(unwrap(value), &paths) == nil {
		return paths, nil
	}
	if value[0] != '"' {
		return nil, fmt.Errorf(`it must be paths, such as "id,owner.name", and not %.100s`, value)
	}
	paths = strings.Split(string(rawjson.Unquote(value)), ",")
	for i, path := range paths {
		paths[i] = strings.TrimSpace(path)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" }), nil
}

// merge returns base with the members of over. Objects within are merged likewise.
func merge(base, over []byte) []byte {
	if len(base) == 0 || base[0] != '{' || over[0] != '{' {
		return over
	}
	added := map[string][]byte{}
	for name, value := range query.Members(over) {
		added[name] = value
	}
	merged := []byte("{")
	for name, value := range query.Members(base) {
		if added[name] != nil {
			value = merge(value, added[name])
			delete(added, name)
		}
		merged = query.AppendMember(merged, name, value)
	}
	for name, value := range query.Members(over) {
		if added[name] != nil {
			merged = query.AppendMember(merged, name, value)
		}
	}
	return append(merged, '}')
}

// without returns an object without the members that drop chooses.
func without(object []byte, drop func(name string) bool) []byte {
	rest := []byte("{")
	for name, value := range query.Members(object) {
		if !drop(name) {
			rest = query.AppendMember(rest, name, value)
		}
	}
	return append(rest, '}')
}
