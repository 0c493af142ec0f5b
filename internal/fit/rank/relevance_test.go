package rank_test

import (
	"fmt"
	"log/slog"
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

// searchable returns a client of a document's tools in search mode. None is ever called.
func searchable(t *testing.T, file string) *mcptest.Client {
	t.Helper()
	doc, err := openapi.LoadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	srv := testkit.NewServer(nil)
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: http.NotFoundHandler(), Logger: slog.New(slog.DiscardHandler)}); err != nil {
		t.Fatal(err)
	}
	middleware.Search(srv, nil)
	return mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
}

// TestRelevance counts the model-labelled requests whose tool is in the top
// five. With -v it prints the counts, and the misses of the tuning half only.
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
		document, half, request, right := columns[0], columns[1], columns[2], strings.Split(columns[3], "|")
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
		for _, group := range []string{half, half + " " + document} {
			if asked[group]++; hit {
				found[group]++
			}
		}
		if !hit && half == "tuning" {
			t.Logf("%q wants %s, and got %v", request, right[0], result.Tools)
		}
	}
	for half, least := range map[string]int{"tuning": 54, "held-out": 54} {
		for document := range clients {
			t.Logf("%s %s: %d of %d", half, document, found[half+" "+document], asked[half+" "+document])
		}
		if found[half] < least {
			t.Errorf("%s: %d of %d, and the aim is %d", half, found[half], asked[half], least)
		}
	}
}
