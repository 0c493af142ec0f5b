package doctree

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// MaxBytes is the most that the files of one document may hold together.
const MaxBytes = 64 << 20

// ErrTooLarge is the error for a document past MaxBytes.
var ErrTooLarge = fmt.Errorf("it is larger than %d MiB", MaxBytes>>20)

const (
	maxFiles = 20_000
	maxHops  = 64
)

// Files is one document: its entry file, and those that $refs have led to.
type Files struct {
	Root  *Node
	Notes []Note

	open    func(location string) ([]byte, error)
	files   map[string]file
	anchors map[*Node]map[string]*Node // by root
	size    int
}

type file struct {
	root *Node
	err  error
}

// Read parses the entry file. A location is a URL or a slash-separated path;
// open reads another one, or says why it may not be read.
func Read(location string, data []byte, open func(location string) ([]byte, error)) (*Files, error) {
	f := &Files{open: open, files: map[string]file{}, anchors: map[*Node]map[string]*Node{}}
	root, err := f.parse(location, "", data)
	f.Root = root
	f.files[location] = file{root: root}
	return f, err
}

// parse reads a file that notes will call label.
func (f *Files) parse(location, label string, data []byte) (*Node, error) {
	f.size += len(data)
	if f.size > MaxBytes {
		return nil, ErrTooLarge
	}
	if ext := path.Ext(location); label != "" && (ext == ".md" || ext == ".txt") {
		text, err := decodeText(data)
		return &Node{Kind: String, Key: location, Text: string(text)}, err
	}
	root, repeated, err := parse(data)
	if err != nil {
		return nil, err
	}
	root.Key = location
	if root.Kind >= Array {
		root.Text = label
	}
	for _, n := range repeated {
		f.Notes = append(f.Notes, Note{n.Where(), "the key is repeated, and only its last value counts"})
	}
	return root, nil
}

// Follow returns what n refers to, or n itself if it has no $ref.
func (f *Files) Follow(n *Node) (*Node, error) {
	for range maxHops {
		ref := n.Get("$ref")
		if !ref.Is(String) {
			return n, nil
		}
		var err error
		n, err = f.Resolve(ref)
		if err != nil {
			return nil, err
		}
	}
	return nil, errors.New("its $refs go round in a circle")
}

// Prose returns a description, also where a $ref stands in its place.
func (f *Files) Prose(n *Node) string {
	n, _ = f.Follow(n)
	return strings.TrimSpace(strings.ReplaceAll(n.Str(), "\r\n", "\n"))
}

// Resolve returns the node that ref, the value of a $ref, names.
func (f *Files) Resolve(ref *Node) (*Node, error) {
	address, fragment, _ := strings.Cut(strings.TrimSpace(ref.Text), "#")
	root := ref.root()
	var candidates []*Node
	if address == "" {
		// A schema pasted into a document still means itself by "#".
		var around []*Node
		for n := ref.parent; n != nil && n != root; n = n.parent {
			if n.Get("$id").Is(String) || n.Get("$recursiveAnchor").True() {
				candidates = append(candidates, n)
			} else if fragment != "" && (n.Get("$defs") != nil || n.Get("definitions") != nil) {
				around = append(around, n)
			}
		}
		candidates = append(append(append(candidates, root), around...), f.Root)
	} else if named := f.named(root, address); named != nil {
		candidates = []*Node{named}
	} else {
		other, err := f.file(root.Key, address)
		if err != nil {
			return nil, fmt.Errorf("$ref %q cannot be read: %w", ref.Text, err)
		}
		candidates = []*Node{other}
	}
	decoded, _ := url.PathUnescape(fragment)
	for _, base := range candidates {
		if fragment == "" && base == f.Root {
			continue
		}
		n := f.find(base, fragment)
		if n == nil && decoded != "" && decoded != fragment {
			n = f.find(base, decoded)
		}
		if n != nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("$ref %q leads nowhere", ref.Text)
}

// IsAmbiguous reports whether several schemas have the $dynamicAnchor that ref names.
func (f *Files) IsAmbiguous(ref *Node) bool {
	_, anchor, _ := strings.Cut(ref.Text, "#")
	return f.named(ref.root(), repeatedAnchor+anchor) != nil
}

// repeatedAnchor is the prefix under which named keeps a $dynamicAnchor that came twice.
const repeatedAnchor = "##"

var unescapeToken = strings.NewReplacer("~1", "/", "~0", "~")

func (f *Files) find(n *Node, fragment string) *Node {
	if fragment == "" {
		return n
	}
	if fragment[0] != '/' {
		if named := cmp.Or(f.named(n.root(), n.Get("$id").Str()+"#"+fragment), f.named(n.root(), "#"+fragment)); named != nil {
			return named
		}
	}
	for token := range strings.SplitSeq(strings.TrimPrefix(fragment, "/"), "/") {
		if !n.Is(Array) {
			n = n.Get(unescapeToken.Replace(token))
		} else if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(n.kids) {
			n = n.kids[i]
		} else {
			return nil
		}
	}
	return n
}

// valueKeywords hold values, in which "$id" and "$anchor" name nothing.
var valueKeywords = []string{"enum", "const", "example", "examples"}

// named returns the schema of a file that has this $id, or this "#" and $anchor,
// which may follow the $id of the schema around it.
func (f *Files) named(root *Node, name string) *Node {
	names := f.anchors[root]
	if names == nil {
		names = map[string]*Node{}
		var walk func(n *Node, id string)
		walk = func(n *Node, id string) {
			id = cmp.Or(n.Get("$id").Str(), id)
			for _, kid := range n.kids {
				switch {
				case slices.Contains(valueKeywords, kid.Key) && n.Key != "properties":
				case kid.Kind != String:
					walk(kid, id)
				case kid.Key == "$id":
					names[path.Base(kid.Text)] = n
					names[strings.TrimSuffix(kid.Text, "#")] = n
				case kid.Key == "$anchor" || kid.Key == "$dynamicAnchor":
					if kid.Key == "$dynamicAnchor" && names["#"+kid.Text] != nil {
						names[repeatedAnchor+kid.Text] = n
					}
					names["#"+kid.Text] = cmp.Or(names["#"+kid.Text], n)
					names[id+"#"+kid.Text] = n
				}
			}
		}
		walk(root, "")
		f.anchors[root] = names
	}
	return names[name]
}

func (f *Files) file(from, address string) (*Node, error) {
	location, err := locate(from, address)
	if err != nil {
		return nil, err
	}
	known, ok := f.files[location]
	if !ok {
		if len(f.files) >= maxFiles || f.size > MaxBytes {
			return nil, fmt.Errorf("the document is past its limit of %d files or %d MiB", maxFiles, MaxBytes>>20)
		}
		var data []byte
		data, known.err = f.open(location)
		if known.err == nil {
			known.root, known.err = f.parse(location, address, data)
		}
		f.files[location] = known
	}
	return known.root, known.err
}

// IsURL reports whether a location is on the network.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "http://") || strings.HasPrefix(location, "https://")
}

// locate resolves address against the location of the file that holds it.
func locate(from, address string) (string, error) {
	to, err := url.Parse(strings.ReplaceAll(address, `\`, "/"))
	if err != nil {
		return "", errors.New("it is no valid URL")
	}
	if base, err := url.Parse(from); err == nil && IsURL(from) {
		to = base.ResolveReference(to)
	}
	switch {
	case IsURL(to.String()):
		return to.String(), nil
	case to.Scheme != "" || to.Host != "" || path.IsAbs(to.Path):
		return "", errors.New("a $ref takes a relative path or an http(s) URL")
	}
	return path.Join(path.Dir(from), to.Path), nil
}
