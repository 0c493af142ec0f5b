package doctree

import (
	"errors"
	"slices"
	"strconv"
)

// FragmentLabel is how the place of a node in a fragment begins.
const FragmentLabel = "(fragment)"

// Fragment parses JSON or YAML that is no file of the document, though its $refs may lead there.
func (f *Files) Fragment(data []byte) (*Node, error) {
	root, _, err := parse(data)
	if err != nil {
		return nil, err
	}
	if root.Kind != Object {
		return nil, errors.New(`it must be an object, such as {"type":"integer"}`)
	}
	root.Key = f.Root.Key
	root.Text = FragmentLabel
	return root, nil
}

// Clone returns a copy of n that shares nothing with it.
func (n *Node) Clone() *Node {
	clone := &Node{Kind: n.Kind, Key: n.Key, Text: n.Text}
	for _, kid := range n.kids {
		if n.Kind == Object {
			clone.Set(kid.Key, kid.Clone())
		} else {
			clone.Append(kid.Clone())
		}
	}
	return clone
}

// Unshare gives each YAML alias in n a copy of its own, so that an edit changes one place.
func (n *Node) Unshare() {
	clone := n.Clone()
	n.kids = clone.kids
	n.index = clone.index
	for _, kid := range n.kids {
		kid.parent = n
	}
}

// Set adds a member to an object, or replaces the one with that key. kid has no other parent.
func (n *Node) Set(key string, kid *Node) {
	kid.Key = key
	kid.parent = n
	n.put(kid)
}

// Append adds an element to an array. kid has no other parent.
func (n *Node) Append(kid *Node) {
	kid.Key = strconv.Itoa(len(n.kids))
	kid.parent = n
	n.kids = append(n.kids, kid)
}

// Remove takes nodes out of their objects and arrays. None may be a root.
func Remove(nodes []*Node) {
	gone := map[*Node]bool{}
	parents := map[*Node]bool{}
	for _, n := range nodes {
		gone[n] = true
		parents[n.parent] = true
	}
	for parent := range parents {
		kept := slices.DeleteFunc(parent.kids, func(kid *Node) bool { return gone[kid] })
		parent.kids = nil
		parent.index = nil
		for _, kid := range kept {
			if parent.Kind == Object {
				parent.put(kid)
			} else {
				parent.Append(kid)
			}
		}
	}
}
