package rank_test

import (
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

// searchable returns a client of all of a document's tools in search mode. None is ever called.
func searchable(t *testing.T, file string) *mcptest.Client {
	t.Helper()
	doc, err := openapi.LoadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	srv := testkit.NewServer(nil)
	opts := &openapi.Options{Handler: http.NotFoundHandler(), CompleteDocument: true, AllowSensitive: []openapi.Rule{{Path: "/**"}}, Logger: slog.New(slog.DiscardHandler)}
	if _, err := openapi.Mount(srv, doc, opts); err != nil {
		t.Fatal(err)
	}
	middleware.Search(srv, nil)
	return mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
}

// TestRelevance counts the model-labelled requests whose tool is in the top
// five. With -v it prints the counts, and the misses outside the held-out set.
func TestRelevance(t *testing.T) {
	corpus := os.Getenv("MCPMOUNT_CORPUS")
	if corpus == "" {
		t.Skip("MCPMOUNT_CORPUS names no folder of documents")
	}
	table, err := os.ReadFile("testdata/requests.tsv")
	if err != nil {
		t.Fatal(err)
	}
	placeholder := regexp.MustCompile(`\{[^}]*\}`)
	clients, asked, found := map[string]*mcptest.Client{}, map[string]int{}, map[string]int{}
	for line := range strings.Lines(string(table)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		columns := strings.Split(strings.TrimSpace(line), "\t")
		document, set, request, right := columns[0], columns[1], columns[2], strings.Split(columns[3], "|")
		if clients[document] == nil {
			clients[document] = searchable(t, filepath.Join(corpus, document))
		}
		var result struct{ Tools []struct{ Route string } }
		if err := clients[document].Call(t, "search_tools", fmt.Sprintf(`{"query":%q,"limit":5}`, request)).Decode(&result); err != nil {
			t.Fatal(err)
		}
		hit := slices.ContainsFunc(result.Tools, func(tool struct{ Route string }) bool {
			return slices.Contains(right, placeholder.ReplaceAllString(tool.Route, "{}"))
		})
		for _, group := range []string{set, set + " " + document} {
			asked[group]++
			if hit {
				found[group]++
			}
		}
		if !hit && set != "held-out" {
			t.Logf("%q wants %s, and got %v", request, right[0], result.Tools)
		}
	}
	for _, group := range slices.Sorted(maps.Keys(asked)) {
		t.Logf("%s: %d of %d", group, found[group], asked[group])
		if least := leastShare(group); float64(found[group]) < least*float64(asked[group]) {
			t.Errorf("%s is under %.0f%%", group, 100*least)
		}
	}
}

// leastShare is what a set, or one document's part of it, must not fall below.
func leastShare(group string) float64 {
	if strings.Contains(group, " ") {
		return 0.85
	}
	return 0.94
}
