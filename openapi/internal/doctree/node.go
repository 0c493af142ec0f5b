// Package doctree reads a JSON or YAML document, and the files that it refers
// to, into one kind of tree that keeps key order and the digits of numbers.
package doctree

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A Kind is one of JSON's types.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// A Node is one value. Its methods take a nil Node for an absent value.
type Node struct {
	Kind Kind
	Key  string // its name or index in its parent; for a root, the file's location
	Text string // a scalar as it was written

	kids   []*Node
	index  map[string]int // of a large object
	parent *Node
}

// A Note tells of something in a document that was not taken as written.
type Note struct{ Where, Reason string }

// Is reports whether n is present and of that kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Get returns the member of an object, or nil.
func (n *Node) Get(key string) *Node {
	if n.Is(Object) {
		if i := n.find(key); i >= 0 {
			return n.kids[i]
		}
	}
	return nil
}

// Members returns the members of an object, in order.
func (n *Node) Members() []*Node {
	if !n.Is(Object) {
		return nil
	}
	return n.kids
}

// List returns the elements of an array. Any other value but null is a list of one.
func (n *Node) List() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == Array:
		return n.kids
	}
	return []*Node{n}
}

// Str returns a scalar's text, so that an unquoted 1.0 is "1.0".
func (n *Node) Str() string {
	if n == nil || n.Kind == Null {
		return ""
	}
	return n.Text
}

// Strings returns the texts of List.
func (n *Node) Strings() (texts []string) {
	for _, item := range n.List() {
		if text := item.Str(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Flag reads a boolean, also where it is quoted or spelt as in YAML 1.1.
func (n *Node) Flag() (value, ok bool) {
	switch strings.ToLower(n.Str()) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// True reports whether n is a flag that is set.
func (n *Node) True() bool {
	value, _ := n.Flag()
	return value
}

// Numeral returns a number, quoted or not, as JSON spells it. It returns "" for
// anything else, and for a number past float64, which clients cannot decode.
func (n *Node) Numeral() string {
	text := n.Str()
	f, notFloat := strconv.ParseFloat(text, 64)
	if text == "" || len(text) > 250 || math.IsInf(f, 0) || math.IsNaN(f) {
		return ""
	}
	if c := text[0]; c == '-' || c-'0' <= 9 {
		if checked, err := rawjson.Check([]byte(text)); err == nil {
			return string(checked)
		}
	}
	for _, base := range []int{10, 0} {
		if i, ok := new(big.Int).SetString(text, base); ok {
			return i.String()
		}
	}
	if notFloat == nil {
		return strconv.FormatFloat(f, 'g', -1, 64)
	}
	return ""
}

// AppendJSON appends n as compact JSON.
func (n *Node) AppendJSON(dst []byte) []byte {
	switch n.Kind {
	case Null:
		return append(dst, "null"...)
	case Bool:
		return strconv.AppendBool(dst, n.True())
	case Array, Object:
		brackets := "[]"
		if n.Kind == Object {
			brackets = "{}"
		}
		dst = append(dst, brackets[0])
		for i, kid := range n.kids {
			if i > 0 {
				dst = append(dst, ',')
			}
			if n.Kind == Object {
				dst = append(rawjson.AppendString(dst, kid.Key), ':')
			}
			dst = kid.AppendJSON(dst)
		}
		return append(dst, brackets[1])
	case Number:
		if numeral := n.Numeral(); numeral != "" {
			return append(dst, numeral...)
		}
	}
	return rawjson.AppendString(dst, n.Text)
}

var escapeToken = strings.NewReplacer("~", "~0", "/", "~1")

// Where returns the place of n as a $ref would name it.
func (n *Node) Where() string {
	var tokens []string
	for ; n.parent != nil; n = n.parent {
		tokens = append(tokens, escapeToken.Replace(n.Key))
	}
	tokens = append(tokens, n.Text+"#")
	slices.Reverse(tokens)
	return strings.Join(tokens, "/")
}

func (n *Node) root() *Node {
	for n.parent != nil {
		n = n.parent
	}
	return n
}

// put adds a member, or replaces the one with its key.
func (n *Node) put(kid *Node) {
	const indexFrom = 16
	if i := n.find(kid.Key); i >= 0 {
		n.kids[i] = kid
		return
	}
	n.kids = append(n.kids, kid)
	if len(n.kids) == indexFrom {
		n.index = make(map[string]int, max(cap(n.kids), 2*indexFrom))
		for i, k := range n.kids {
			n.index[k.Key] = i
		}
	} else if n.index != nil {
		n.index[kid.Key] = len(n.kids) - 1
	}
}

func (n *Node) find(key string) int {
	if n.index == nil {
		return slices.IndexFunc(n.kids, func(kid *Node) bool { return kid.Key == key })
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}
