package mcpmount_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// A file of unknown length goes to disk early, which must change nothing in its result.
func TestAFileThatComesInPieces(t *testing.T) {
	const key, mib = "the-key-of-the-server", 1 << 20
	table := []byte("first,line\n" + strings.Repeat("a,b\n", mib))
	for name, tt := range map[string]struct {
		mediaType  string
		sent       []byte
		maxBytes   int64
		breaksOff  bool
		wantOnDisk bool // while it comes
		want       []byte
		wantText   string
	}{
		"too long for memory":   {mediaType: "application/zip", sent: noise(17 * mib), wantOnDisk: true, want: noise(17 * mib)},
		"with a credential":     {mediaType: "application/zip", sent: append(noise(3*mib), key...), wantOnDisk: true, want: append(noise(3*mib), "[redacted]"...)},
		"too long for the disk": {mediaType: "application/zip", sent: noise(4 * mib), maxBytes: 3 * mib, want: noise(4 * mib)},
		"with no room at all":   {mediaType: "application/zip", sent: noise(4 * mib), maxBytes: mib, want: noise(4 * mib)},
		"a table":               {mediaType: "text/csv", sent: table, wantOnDisk: true, wantText: "All of it is kept"},
		"one that breaks off":   {mediaType: "text/csv", sent: table, breaksOff: true, wantOnDisk: true, wantText: "first,line"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			parts := func() int { return len(testkit.Must(filepath.Glob(filepath.Join(dir, "*.part")))) }
			route := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Content-Type", tt.mediaType)
				for piece := range slices.Chunk(tt.sent, 100_000) {
					_, _ = w.Write(piece)
				}
				testkit.Equal(t, "it is on disk", parts() == 1, tt.wantOnDisk)
				if tt.breaksOff {
					w.Header().Set(http.TrailerPrefix+"X-Error", "the disk failed")
				}
			})
			srv := testkit.NewServer(nil)
			testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(cabinetDocument))), &openapi.Options{Handler: route, Header: http.Header{"X-Api-Key": {key}}}))
			h := mcpmount.NewHandler(srv, &mcpmount.Options{Files: mcpmount.FileOptions{Dir: dir, MaxBytes: tt.maxBytes}})
			t.Cleanup(func() { _ = h.Shutdown(t.Context()) })

			result := testkit.Call(t, testkit.Connect(t, testkit.Serve(t, h), testkit.Modern, nil, nil), "blob", `{}`)
			text := testkit.Text(result)
			testkit.Contains(t, text, tt.wantText)
			var got []byte
			wantFiles := 0
			if url := linkInText.FindString(text); url != "" {
				_, got = fetch(t, http.MethodGet, url, "", nil) //nolint:bodyclose // fetch does
				wantFiles = 2                                   // the link and its bytes
			} else if file, ok := result.Content[0].(*mcp.EmbeddedResource); ok {
				got = file.Resource.Blob
			}
			if !bytes.Equal(got, tt.want) {
				t.Errorf("the file is %s, want %s; %.300s", summary(got), summary(tt.want), text)
			}
			testkit.Equal(t, "files in the folder", len(testkit.Must(os.ReadDir(dir))), wantFiles)
		})
	}
}
