package mcpmount_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

var (
	goBlock      = regexp.MustCompile("(?s)```go\n(.*?)```")
	code         = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([\w-]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\w -]`)
)

// filesWith returns the text of the project's files that have this extension.
func filesWith(t *testing.T, extension string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "node_modules" || entry.Name() == ".git") {
			return fs.SkipDir
		}
		if filepath.Ext(path) == extension {
			files[path] = strings.ReplaceAll(string(testkit.Must(os.ReadFile(path))), "\r\n", "\n")
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d %s files: %v", len(files), extension, err)
	}
	return files
}

func codeLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			lines = append(lines, strings.Join(words, " "))
		}
	}
	return lines
}

// TestDocSnippetsAreCompiled finds the lines of each Go block, in order, in one Go file.
func TestDocSnippetsAreCompiled(t *testing.T) {
	var sources [][]string
	for _, text := range filesWith(t, ".go") {
		sources = append(sources, codeLines(text))
	}
	for page, text := range filesWith(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			snippet := codeLines(block[1])
			if !slices.ContainsFunc(sources, func(source []string) bool {
				for _, line := range snippet {
					i := slices.Index(source, line)
					if i < 0 {
						return false
					}
					source = source[i+1:]
				}
				return true
			}) {
				t.Errorf("%s: no Go file has this snippet:\n%s", page, block[1])
			}
		}
	}
}

func TestDocLinksLeadSomewhere(t *testing.T) {
	pages := filesWith(t, ".md")
	for page, text := range pages {
		for _, link := range relativeLink.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), link[1]), link[2]
			if link[1] == "" {
				target = page
			}
			_, err := os.Stat(target)
			if err != nil || (anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			})) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}
