//go:build interop

package proxy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

// Two windows of one editor, and the reference file server, which opens what the roots name.
func TestEachWindowReadsItsOwnFolder(t *testing.T) {
	testkit.Eras(t, func(t *testing.T, version string) {
		_, url := mount(t, proxy.Upstream{Command: []string{"node", "node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", t.TempDir()}, Isolate: true})
		var folders [2]string
		var windows [2]*mcp.ClientSession
		for i := range windows {
			folders[i] = t.TempDir()
			testkit.Equal(t, "saving", os.WriteFile(filepath.Join(folders[i], "note"), []byte("the note"), 0o600), nil)
			client := mcp.NewClient(&mcp.Implementation{Name: "editor"}, nil)
			client.AddRoots(&mcp.Root{URI: "file://" + folders[i]})
			transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: bearer("ada")}
			windows[i] = testkit.Must(client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version}))
			defer windows[i].Close()
		}
		for i, window := range windows {
			read := func(folder string) string {
				return testkit.Text(testkit.Call(t, window, "ev_read_text_file", `{"path":"`+folder+`/note"}`))
			}
			testkit.Equal(t, "its first call", read(folders[i]), "the note")
			testkit.Equal(t, "the other's folder is refused", strings.Contains(read(folders[1-i]), "Access denied"), true)
		}
	})
}
