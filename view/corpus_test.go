package view_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/view"
)

// TestCorpusListsStaySmall gives every list of a large public document the table. With -v it prints the sizes.
func TestCorpusListsStaySmall(t *testing.T) {
	corpus := os.Getenv("MCPMOUNT_CORPUS")
	if corpus == "" {
		t.Skip("MCPMOUNT_CORPUS names no folder of documents")
	}
	for _, file := range []string{"forgejo/swagger.v1.json", "kubernetes/swagger.json"} {
		srv := testkit.NewServer(nil)
		doc := testkit.Must(openapi.LoadFile(filepath.Join(corpus, file)))
		testkit.Must(openapi.Mount(srv, doc, &openapi.Options{BaseURL: "http://127.0.0.1:1", Logger: slog.New(slog.DiscardHandler)}))
		testkit.Equal(t, "error", view.Table(srv, view.Rule{Lists: true}), nil)
		host := connect(t, srv, testkit.Modern, showsViews)
		size := len(host.Request(t, "tools/list", "").Result())
		t.Logf("%s: the list has %d bytes", file, size)
		testkit.Equal(t, file+": views", viewsOf(t, host), "call_read_tool table")
		testkit.Equal(t, file+": the list is under 8 KB", size < 8000, true)
	}
}
