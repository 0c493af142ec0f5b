package query

// A filter is the logical expression of an RFC 9535 filter selector. The library
// parses and evaluates it. This file adds what the library leaves open: a bound on
// cost, errors for bad patterns, and exact comparison of long numbers.

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/registry"
	"github.com/theory/jsonpath/spec"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const filterExample = `write an RFC 9535 filter such as @.state=='open' && @.labels[?@.name=='bug'] && search(@.title,'(?i)crash')`

var (
	filterToken = lazyregexp.New(`(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|@(?:\.[\pL_][\pL\pN_]*)*|[\pL_][\pL\pN_]*\(?|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|\.\.|[=!<>]=|\S|\s+`)
	wrapped     = lazyregexp.New(`(?s)^\$?[\w.]*\[\?(.*)\]$`)
)

// node is a JSON value as the library takes it.
type node = any

type filter struct {
	text     string
	compiled *jsonpath.Path
	literals []literal // in ascending order
	paths    []string  // of the item's members that it names
	tested   []string  // those of which it only asks whether they exist
	readsAll bool      // it may look at members that it does not name

	// The state of one run.
	work     *meter
	patterns map[string]*pattern
	seen     map[float64]number // the long numbers of one item
	err      error
}

// A literal is a number in a filter, and the float that stands for it. Literals that
// would round to the same float get floats of their own, with room between them.
type literal struct {
	number
	standIn float64
}

func compileFilter(text string) (*filter, error) {
	text = strings.TrimPrefix(strings.TrimSpace(text), "?")
	if inner := wrapped.FindStringSubmatch(text); inner != nil {
		text = inner[1]
	}
	f := &filter{text: text, patterns: map[string]*pattern{}, seen: map[float64]number{}, readsAll: strings.Contains(text, `\`)}
	tokens := filterToken.FindAllString(text, -1)
	if err := f.inspect(slices.DeleteFunc(slices.Clone(tokens), func(t string) bool { return strings.TrimSpace(t) == "" })); err != nil {
		return nil, err
	}
	f.placeLiterals()
	for i, token := range tokens {
		if n, ok := literalOf(token); ok && (isLong(n) || f.standIn(n) != n.float) {
			tokens[i] = strconv.FormatFloat(f.standIn(n), 'e', -1, 64)
		}
	}
	if _, err := jsonpath.Parse("$[?" + strings.Join(tokens, "") + "]"); err != nil {
		return nil, fmt.Errorf("%.200w; %s", err, filterExample)
	}
	for i, token := range tokens {
		if token == "match(" || token == "search(" {
			tokens[i] = "bounded_" + token
		}
	}
	functions := registry.New()
	anyArguments := func([]spec.FuncExprArg) error { return nil } // the first Parse has checked them
	err := errors.Join(
		functions.Register("bounded_match", spec.FuncLogical, anyArguments, f.matcher(`\A(?:`, `)\z`)),
		functions.Register("bounded_search", spec.FuncLogical, anyArguments, f.matcher("", "")),
	)
	if err != nil {
		return nil, err
	}
	f.compiled, err = jsonpath.NewParser(jsonpath.WithRegistry(functions)).Parse("$[?" + strings.Join(tokens, "") + "]")
	return f, err
}

func literalOf(token string) (number, bool) {
	if token[0] == '"' {
		return number{}, false
	}
	return parseNumber([]byte(token))
}

// isLong reports whether another number might round to the same float.
func isLong(n number) bool { return len(n.text) > 15 }

// inspect refuses what could take more than linear time, and notes what the filter names.
func (f *filter) inspect(tokens []string) error {
	var open []string // brackets, parentheses and calls
	for i, token := range tokens {
		within := ""
		if len(open) > 0 {
			within = open[len(open)-1]
		}
		switch {
		case token == "$" || token == "..":
			return errors.New("$ and .. are not allowed; start each path at the item, with @")
		case token == "," && (within == "[" || within == ""):
			return errors.New("brackets take one selector; join conditions with || or &&")
		case token == "[" || (strings.HasSuffix(token, "(") && token[0] != '"' && token[0] != '\''):
			open = append(open, token)
		case token == "]" || token == ")":
			if within == "" {
				return fmt.Errorf("it closes a %s that was not opened", token)
			}
			open = open[:len(open)-1]
		case token == "@" && !slices.Contains(open, "["):
			f.readsAll = true
		case token[0] == '@' && !slices.Contains(open, "["):
			f.paths = append(f.paths, token)
			begins := i == 0 || slices.Contains([]string{"&", "|", "!", "("}, tokens[i-1])
			ends := i == len(tokens)-1 || slices.Contains([]string{"&", "|", ")"}, tokens[i+1])
			if begins && ends {
				f.tested = append(f.tested, token)
			}
		default:
			if n, ok := literalOf(token); ok {
				f.literals = append(f.literals, literal{number: n})
			}
		}
	}
	return nil
}

func above(x float64) float64 { return math.Nextafter(x, math.Inf(1)) }
func below(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }

func (f *filter) placeLiterals() {
	slices.SortFunc(f.literals, func(a, b literal) int { return a.compare(b.number) })
	f.literals = slices.CompactFunc(f.literals, func(a, b literal) bool { return a.compare(b.number) == 0 })
	least := math.Inf(-1)
	for i := range f.literals {
		f.literals[i].standIn = max(f.literals[i].float, least)
		least = above(above(f.literals[i].standIn))
	}
}

// standIn returns a float that compares with each literal's as n does with the literal.
func (f *filter) standIn(n number) float64 {
	i, found := slices.BinarySearchFunc(f.literals, n, func(l literal, n number) int { return l.compare(n) })
	if found {
		return f.literals[i].standIn
	}
	float := n.float
	if isLong(n) { // keep it apart from another number of the same item
		if other, clash := f.seen[float]; !clash {
			f.seen[float] = n
		} else if order := n.compare(other); order != 0 {
			float = math.Nextafter(float, math.Inf(order))
		}
	}
	if i > 0 {
		float = max(float, above(f.literals[i-1].standIn))
	}
	if i < len(f.literals) {
		float = min(float, below(f.literals[i].standIn))
	}
	return float
}

// matcher returns RFC 9535's match or search. The library's own compile the pattern
// for each item, and take a bad one for no match.
func (f *filter) matcher(before, after string) spec.Evaluator {
	const maxPatterns = 64
	asText := func(argument spec.PathValue) (text string, ok bool) {
		if value := spec.ValueFrom(argument); value != nil {
			text, ok = value.Value().(string)
		}
		return text, ok
	}
	return func(arguments []spec.PathValue) spec.PathValue {
		text, isText := asText(arguments[0])
		source, isPattern := asText(arguments[1])
		if !isText || !isPattern || f.err != nil {
			return spec.LogicalFalse
		}
		source = before + source + after
		if f.patterns[source] == nil {
			if len(f.patterns) == maxPatterns || len(source) > maxExpression {
				f.err = errTooCostly
			} else {
				f.patterns[source], f.err = compilePattern(source)
			}
		}
		return spec.Logical(f.err == nil && f.work.match(f.patterns[source], text) != nil)
	}
}

// keep returns the items that pass.
func (f *filter) keep(work *meter, items [][]byte) (kept [][]byte, _ error) {
	if err := f.checkLists(items); err != nil {
		return nil, err
	}
	f.work = work
	members := map[string]node{}
	list := []node{nil} // a filter selects from a list
	var root node = list
	for _, item := range items {
		clear(f.seen)
		list[0] = f.decodeItem(item, members)
		if len(f.compiled.Select(root)) > 0 {
			kept = append(kept, item)
		}
		if err := cmp.Or(f.err, work.check()); err != nil {
			return nil, fmt.Errorf("where: %w", err)
		}
	}
	return kept, nil
}

// checkLists refuses a path that goes through a list. Other paths of a query may do
// that, but in RFC 9535 it selects nothing, and the answer would be wrong without a word.
func (f *filter) checkLists(items [][]byte) error {
	const mostItems = 50
	for _, name := range f.paths {
		p := parsePath(name)
		for _, value := range items[:min(len(items), mostItems)] {
			for i := 0; i < len(p)-1 && value != nil; i++ {
				value = rawjson.Member(value, p[i])
				if value != nil && value[0] == '[' {
					list := "@." + strings.Join(p[:i+1], ".")
					return fmt.Errorf("where: %s is a list; test its items with %[1]s[?@.%s=='…'], or its size with length(%[1]s)", list, strings.Join(p[i+1:], "."))
				}
			}
		}
	}
	return nil
}

// decodeItem skips the members that the filter does not name. It empties members, and
// returns that for an object.
func (f *filter) decodeItem(item []byte, members map[string]node) node {
	s := rawjson.Scan(item)
	if f.readsAll || s.Peek() != '{' {
		return f.decode(&s)
	}
	clear(members)
	for name := range s.Members() {
		if strings.Contains(f.text, string(name)) {
			members[string(name)] = f.decode(&s)
		} else {
			s.Value()
		}
	}
	return members
}

// decode consumes a value.
func (f *filter) decode(s *rawjson.Scanner) node {
	switch s.Peek() {
	case '{':
		object := map[string]node{}
		for name := range s.Members() {
			object[string(name)] = f.decode(s)
		}
		return object
	case '[':
		array := []node{}
		for range s.Elements() {
			array = append(array, f.decode(s))
		}
		return array
	}
	switch value := s.Value(); value[0] {
	case '"':
		return string(rawjson.Unquote(value))
	case 't', 'f':
		return value[0] == 't'
	case 'n':
		return nil
	default:
		if n, ok := parseNumber(value); ok {
			return f.standIn(n)
		}
		f.err = fmt.Errorf("the number %.40s is too large to compare", value)
		return nil
	}
}

// doubts returns what may have made the filter answer another question than was meant.
func (f *filter) doubts(items [][]byte, matched int) (notes []string) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(f.paths))) {
		p := parsePath(name)
		if matched > 0 && !slices.Contains(f.tested, name) && anyHas(items, p) {
			continue
		}
		values := sample(items, p)
		switch {
		case len(values) == 0:
			return append(notes, fmt.Sprintf("No item has %s; %s.", name, describeItems(items)))
		case slices.Contains(f.tested, name) && (slices.Contains(values, "null") || slices.Contains(values, "false")):
			notes = append(notes, fmt.Sprintf("%s alone also holds where it is null or false; write %[1]s!=null or %[1]s==true to leave those out.", name))
		case matched == 0 && len(notes) < 3:
			notes = append(notes, fmt.Sprintf("%s has values such as %s.", name, strings.Join(values, ", ")))
		}
	}
	return notes
}

// sample returns a few of the values that items have at p, and null and false if any has them.
func sample(items [][]byte, p path) (values []string) {
	const most = 5
	for _, item := range items {
		for _, value := range p.find(item) {
			if len(values) >= most && value[0] != 'n' && value[0] != 'f' {
				continue
			}
			if text := fmt.Sprintf("%.60s", value); !slices.Contains(values, text) {
				values = append(values, text)
			}
		}
	}
	return values
}
