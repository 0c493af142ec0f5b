package openapi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// TestCorpus mounts public documents. MCPMOUNT_CORPUS names a folder with an
// INDEX.tsv whose columns are name, entry file, version and number of operations.
func TestCorpus(t *testing.T) {
	folder := os.Getenv("MCPMOUNT_CORPUS")
	if folder == "" {
		t.Skip("MCPMOUNT_CORPUS is not set")
	}
	index, err := os.ReadFile(filepath.Join(folder, "INDEX.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		columns := strings.Split(line, "\t")
		t.Run(columns[0], func(t *testing.T) {
			doc, err := openapi.LoadFile(filepath.Join(folder, columns[1]))
			if err != nil {
				t.Fatal(err)
			}
			api := &recorder{}
			opts := openapi.Options{Handler: api, CompleteDocument: true, OutputSchema: true, AllowSensitive: []openapi.Rule{{Path: "/**"}}}
			report, call := inspect(t, doc, &opts), direct(t, doc, opts)
			same(t, "tools", strconv.Itoa(len(report.Tools)), columns[3])
			for _, note := range report.Notes {
				switch note.Kind {
				case openapi.Skipped:
					t.Error(note)
				case openapi.Loosened:
					t.Log(note)
				}
			}
			// Arguments that fit the listed schema must be sent. Made-up text fits no
			// pattern, and a shortened schema does not say all that is needed.
			for _, tool := range report.Tools {
				listed := checkPortable(t, tool)
				value := sample(listed.Schema(), listed.Schema(), 0)
				arguments, _ := json.Marshal(value)
				result := call(tool.Tool.Name, string(arguments))
				if sent := len(api.take()); result.IsError && listed.Validate(value) == nil && !shortened(report, tool) {
					t.Errorf("%s %s: %s", tool.Tool.Name, arguments, testkit.Text(result))
				} else if !result.IsError && sent != 1 {
					t.Errorf("%s sent %d requests", tool.Tool.Name, sent)
				}
			}
		})
	}
}

func shortened(report *openapi.Report, tool openapi.Tool) bool {
	for _, n := range report.Notes {
		if n.Kind == openapi.Shortened && n.Method == tool.Method && n.Path == tool.Path {
			return true
		}
	}
	return false
}

// sample makes up a value for s, with the optional properties of its first levels.
func sample(root, s *jsonschema.Schema, depth int) any {
	switch {
	case depth > 12:
		return nil
	case s.Ref != "":
		return sample(root, root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")], depth+1)
	case s.Enum != nil:
		return s.Enum[0]
	case s.AnyOf != nil && s.Properties == nil:
		return sample(root, s.AnyOf[0], depth)
	}
	switch append(s.Types, s.Type)[0] {
	case "object":
		object := map[string]any{}
		for name, property := range s.Properties {
			if depth < 3 || slices.Contains(s.Required, name) {
				object[name] = sample(root, property, depth+1)
			}
		}
		return object
	case "array":
		return []any{sample(root, s.Items, depth+1)}
	case "integer", "number":
		if s.Minimum != nil {
			return *s.Minimum
		}
		return 1.0
	case "boolean":
		return true
	}
	if s.Examples != nil && s.Pattern != "" {
		return s.Examples[0]
	}
	return "YWJj"
}

var (
	portableTool     = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)
	portableArgument = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
)

// checkPortable checks a tool against what clients are known to accept, and returns its input schema.
func checkPortable(t testing.TB, tool openapi.Tool) *jsonschema.Resolved {
	t.Helper()
	name := tool.Tool.Name
	if !portableTool.MatchString(name) {
		t.Errorf("the tool name %q is not portable", name)
	}
	if tool.Tool.OutputSchema != nil {
		checkListed(t, name, fmt.Sprintf("%s", tool.Tool.OutputSchema))
	}
	resolved := checkListed(t, name, inputSchema(tool))
	root := resolved.Schema()
	if root.Properties == nil || root.OneOf != nil || root.AnyOf != nil || root.AllOf != nil || root.Enum != nil || root.Not != nil {
		t.Errorf("%s: the root must be a plain object", name)
	}
	for argument, s := range root.Properties {
		if !portableArgument.MatchString(argument) || s.Ref != "" {
			t.Errorf("%s: the argument %q is not portable", name, argument)
		}
	}
	return resolved
}

func checkListed(t testing.TB, name, text string) *jsonschema.Resolved {
	t.Helper()
	var root jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &root); err != nil || root.Type != "object" || len(text) > 32_000 {
		t.Fatalf("%s: %v in a schema of %d bytes: %.500s", name, err, len(text), text)
	}
	resolved, err := root.Resolve(nil)
	if err != nil {
		t.Fatalf("%s: %v", name, err)
	}
	var walk func(value any)
	walk = func(value any) {
		s, ok := value.(map[string]any)
		if !ok {
			t.Errorf("%s: %v is no schema", name, value)
			return
		}
		if strings.Contains(fmt.Sprint(s["type"]), "array") && s["items"] == nil {
			t.Errorf("%s: an array has no items", name)
		}
		seen := map[string]bool{}
		for key, member := range s {
			list, _ := member.([]any)
			object, _ := member.(map[string]any)
			switch key {
			case "enum":
				for _, v := range list {
					if id := fmt.Sprintf("%T %#[1]v", v); seen[id] {
						t.Errorf("%s: %v is twice in an enum", name, v)
					} else {
						seen[id] = true
					}
				}
			case "properties", "$defs":
				for def, inner := range object {
					if walk(inner); key == "$defs" && !strings.Contains(text, `"#/$defs/`+def+`"`) {
						t.Errorf("%s: %s is defined and not used", name, def)
					}
				}
			case "anyOf", "allOf", "prefixItems":
				for _, inner := range list {
					walk(inner)
				}
			case "items", "additionalProperties":
				if member != false {
					walk(member)
				}
			}
		}
	}
	walk(exact(t, []byte(text)))
	return resolved
}
