package skill

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// The limits of the Agent Skills specification, in characters.
const (
	maxName        = 64
	maxDescription = 1024
)

var (
	// frontmatterBlock takes the opening line too, so that errors count lines as the file does.
	frontmatterBlock = regexp.MustCompile(`(?s)\A\x{FEFF}?(---\r?\n.*?\n)---[ \t]*(?:\r?\n|\z)`)
	validName        = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
)

// A frontmatter is the YAML at the head of a SKILL.md.
type frontmatter struct {
	name, description string
	json              json.RawMessage // all of it
}

func parseFrontmatter(data []byte) (f frontmatter, err error) {
	if !utf8.Valid(data) {
		return f, errors.New("it is not UTF-8; save it in that encoding")
	}
	block := frontmatterBlock.FindSubmatch(data)
	if block == nil {
		return f, errors.New(`it must begin with a name and a description, in YAML between two "---" lines; the first has no blank line before it and no space after it`)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(block[1], &document); err != nil {
		return f, fmt.Errorf(`its frontmatter is not YAML (text with ": " in it needs quotes): %w`, err)
	}
	for _, root := range document.Content { // there is one, or none
		f.json, err = appendJSON(nil, root)
		if err != nil {
			return f, err
		}
	}
	name := rawjson.Member(f.json, "name")
	f.name = string(rawjson.Unquote(name))
	f.description = string(rawjson.Unquote(rawjson.Member(f.json, "description")))
	switch {
	case name != nil && name[0] != '"':
		return f, fmt.Errorf("YAML reads its name as %.80s, which is not text; put it in quotes", name)
	case !validName.MatchString(f.name) || len(f.name) > maxName:
		return f, fmt.Errorf("its name is %.80q, and must be text of 1 to %d lower-case letters (a to z), digits and single hyphens", f.name, maxName)
	case strings.TrimSpace(f.description) == "" || utf8.RuneCountInString(f.description) > maxDescription:
		return f, fmt.Errorf("its description must be text of 1 to %d characters that says when to use the skill", maxDescription)
	}
	return f, nil
}

// appendJSON converts YAML by the core schema of YAML 1.2. Clients read the file
// so, and drop a skill whose listed frontmatter differs. The library's own
// decoding would make a time of 2026-01-02, and 8 of 010.
func appendJSON(dst []byte, n *yaml.Node) (_ []byte, err error) {
	switch n.Kind {
	case yaml.ScalarNode:
		return appendScalar(dst, n)
	case yaml.MappingNode:
		return appendMapping(dst, n)
	case yaml.SequenceNode:
		dst = append(dst, '[')
		for i, item := range n.Content {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst, err = appendJSON(dst, item)
			if err != nil {
				return nil, err
			}
		}
		return append(dst, ']'), nil
	}
	return nil, fmt.Errorf("line %d: clients do not read YAML aliases; write the value out", n.Line)
}

func appendMapping(dst []byte, n *yaml.Node) (_ []byte, err error) {
	seen := map[string]bool{}
	dst = append(dst, '{')
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if key.Kind != yaml.ScalarNode || seen[key.Value] {
			return nil, fmt.Errorf("line %d: the key %q is given twice, or is not text", key.Line, key.Value)
		}
		seen[key.Value] = true
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(rawjson.AppendString(dst, key.Value), ':')
		dst, err = appendJSON(dst, n.Content[i+1])
		if err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

var (
	yamlKeyword  = regexp.MustCompile(`^(null|Null|NULL|true|True|TRUE|false|False|FALSE)$`)
	yamlDecimal  = regexp.MustCompile(`^[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?$`)
	yamlPrefixed = regexp.MustCompile(`^(0o[0-7]+|0x[0-9a-fA-F]+)$`)
	yamlInfinite = regexp.MustCompile(`^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`)
)

func appendScalar(dst []byte, n *yaml.Node) ([]byte, error) {
	switch text := n.Value; {
	case n.Style != 0: // it has quotes, or is a block
	case text == "" || text == "~":
		return append(dst, "null"...), nil
	case yamlKeyword.MatchString(text):
		return append(dst, strings.ToLower(text)...), nil
	case yamlPrefixed.MatchString(text):
		number, _ := new(big.Int).SetString(text, 0) // the pattern allows nothing else
		return number.Append(dst, 10), nil
	case yamlDecimal.MatchString(text) || yamlInfinite.MatchString(text):
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, fmt.Errorf("line %d: JSON has no number %s; put it in quotes", n.Line, text)
		}
		return rawjson.Append(dst, number)
	}
	return rawjson.AppendString(dst, n.Value), nil
}
