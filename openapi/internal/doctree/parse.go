package doctree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Aliases may add this much weight, about a byte of JSON each, to a file.
const maxAliasWeight = 32 << 20

var errTooDeep = fmt.Errorf("it nests deeper than %d levels", rawjson.MaxDepth)

type parser struct {
	repeated []*Node
	anchored map[*yaml.Node]*anchor
	weight   int // of what was read so far, with aliases expanded
	aliased  int // the share of that which aliases added
	deepest  int
}

type anchor struct {
	node           *Node
	weight, height int
}

func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err == nil && (!utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0) {
		err = errors.New("it is not UTF-8 text; save it as UTF-8")
	}
	return text, err
}

// parse reads JSON or YAML, and returns the members whose key came twice.
func parse(data []byte) (root *Node, repeated []*Node, err error) {
	text, err := decodeText(data)
	if err != nil {
		return nil, nil, err
	}
	var asJSON error
	if s := rawjson.Scan(text); s.Peek() == '{' || s.Peek() == '/' { // a comment before JSON gets JSON's error
		p, root := &parser{}, &Node{}
		p.json(&s, root)
		asJSON = s.End()
		if asJSON == nil {
			return root, p.repeated, nil
		} else if errors.Is(asJSON, rawjson.ErrTooDeep) {
			return nil, nil, asJSON
		}
	}
	p, root := &parser{anchored: map[*yaml.Node]*anchor{}}, &Node{}
	top, err := oneYAML(text)
	if err == nil {
		err = p.yaml(top, root, 0)
	}
	if err != nil && asJSON != nil {
		err = asJSON
	}
	return root, p.repeated, err
}

func (p *parser) json(s *rawjson.Scanner, n *Node) {
	switch s.Peek() {
	case '{':
		n.Kind = Object
		for key := range s.Members() {
			kid := &Node{Key: string(key), parent: n}
			p.json(s, kid)
			p.put(n, kid)
		}
	case '[':
		n.Kind = Array
		for i := range s.Elements() {
			kid := &Node{Key: strconv.Itoa(i), parent: n}
			p.json(s, kid)
			n.kids = append(n.kids, kid)
		}
	case '"':
		n.Kind = String
		n.Text = string(rawjson.Unquote(s.Value()))
	case 't', 'f':
		n.Kind, n.Text = Bool, string(s.Value())
	case 'n':
		s.Value()
	default:
		n.Kind, n.Text = Number, string(s.Value())
	}
}

// put adds a member. Of a repeated key the last value counts, but a path that is
// written twice, as people do for a second method, keeps the members of both.
func (p *parser) put(n, kid *Node) {
	const maxJoined = 64
	old := n.Get(kid.Key)
	if n.Key == "paths" && old.Is(Object) && kid.Kind == Object && len(old.kids) < maxJoined {
		both := &Node{Kind: Object, Key: kid.Key, parent: n}
		for _, member := range slices.Concat(old.kids, kid.kids) {
			p.put(both, member)
		}
		kid = both
	} else if old != nil {
		p.repeated = append(p.repeated, kid)
	}
	n.put(kid)
}

// The parser refuses this directive, though it reads the documents that have it.
var yaml12 = regexp.MustCompile(`\A(?:\s|#.*\n)*%YAML +1\.2`)

// oneYAML returns the only document of a stream that is not empty.
func oneYAML(text []byte) (top *yaml.Node, _ error) {
	if directive := yaml12.Find(text); directive != nil {
		text = slices.Concat(directive[:len(directive)-1], []byte("1"), text[len(directive):])
	}
	text, undo := joinSurrogates(text)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		switch err := decoder.Decode(&doc); {
		case errors.Is(err, io.EOF) && top == nil:
			return nil, errors.New("it is empty")
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, explain(err, text)
		case len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null":
		case top != nil:
			return nil, fmt.Errorf("a second YAML document starts at line %d; keep one in a file", doc.Line)
		default:
			top = doc.Content[0]
			if undo != nil {
				restoreSurrogates(top, undo)
			}
		}
	}
}

func (p *parser) yaml(y *yaml.Node, n *Node, depth int) (err error) {
	if depth > rawjson.MaxDepth {
		return errTooDeep
	}
	if y.Kind == yaml.AliasNode {
		return p.alias(y, n, depth)
	}
	weight, deepest := p.weight, p.deepest
	p.weight += 8 + len(n.Key) + len(y.Value)
	p.deepest = depth
	switch y.Kind {
	case yaml.MappingNode:
		err = p.mapping(y, n, depth)
	case yaml.SequenceNode:
		n.Kind = Array
		n.kids = make([]*Node, len(y.Content))
		for i := 0; i < len(y.Content) && err == nil; i++ {
			n.kids[i] = &Node{Key: strconv.Itoa(i), parent: n}
			err = p.yaml(y.Content[i], n.kids[i], depth+1)
		}
	default:
		n.Kind, n.Text = scalarKind(y), y.Value
	}
	if y.Anchor != "" {
		p.anchored[y] = &anchor{n, p.weight - weight, p.deepest - depth}
	}
	p.deepest, y.Content = max(p.deepest, deepest), nil // the two trees need not be in memory together
	return err
}

func scalarKind(y *yaml.Node) Kind {
	switch y.ShortTag() {
	case "!!null":
		return Null
	case "!!bool":
		return Bool
	case "!!int", "!!float":
		return Number
	}
	return String
}

// alias shares the anchor's children, but counts them as if it copied them:
// whatever walks the tree will.
func (p *parser) alias(y *yaml.Node, n *Node, depth int) error {
	a := p.anchored[y.Alias]
	if a == nil && y.Alias != nil && y.Alias.Kind == yaml.ScalarNode { // anchored as a key
		a = &anchor{node: &Node{Kind: scalarKind(y.Alias), Text: y.Alias.Value}, weight: len(y.Alias.Value)}
	}
	if a == nil {
		return fmt.Errorf("line %d: the YAML alias *%s lies inside its own anchor; use $ref for recursion", y.Line, y.Value)
	}
	p.weight += a.weight
	p.aliased += a.weight
	p.deepest = max(p.deepest, depth+a.height)
	if p.aliased > maxAliasWeight {
		return fmt.Errorf("line %d: its YAML aliases expand to more than %d MiB; use $ref for what repeats", y.Line, maxAliasWeight>>20)
	}
	if p.deepest > rawjson.MaxDepth {
		return errTooDeep
	}
	n.Kind = a.node.Kind
	n.Text = a.node.Text
	n.kids = a.node.kids
	n.index = a.node.index
	return nil
}

func (p *parser) mapping(y *yaml.Node, n *Node, depth int) error {
	n.Kind = Object
	n.kids = make([]*Node, 0, len(y.Content)/2)
	var merged []*Node
	for i := 0; i+1 < len(y.Content); i += 2 {
		key := y.Content[i]
		if key.Alias != nil {
			key = key.Alias
		}
		if key.Style == 0 && strings.HasPrefix(key.Value, noBreakSpace) { // it was meant to lie deeper
			return errMisplacedSpace(key.Line, noBreakSpace)
		}
		kid := &Node{Key: key.Value, parent: n}
		if err := p.yaml(y.Content[i+1], kid, depth+1); err != nil {
			return err
		}
		if key.ShortTag() == "!!merge" {
			merged = append(merged, kid.List()...)
		} else {
			p.put(n, kid)
		}
	}
	for _, source := range merged {
		for _, kid := range source.Members() {
			if n.Get(kid.Key) == nil {
				n.put(kid)
			}
		}
	}
	return nil
}
