//go:build interop

package gitea_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testgitea"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// TestFilesGoAroundTheModel takes the steps of a model that has curl. With -v it prints what that reads.
func TestFilesGoAroundTheModel(t *testing.T) {
	g := testgitea.Start(t)
	g.Do(t, http.MethodPost, "/user/repos", `{"name":"notes","auto_init":true}`)
	g.Do(t, http.MethodPost, "/repos/owner/notes/issues", `{"title":"First"}`)
	srv := testkit.NewServer(nil)
	doc := testkit.Must(openapi.LoadURL(t.Context(), g.SpecURL))
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{BaseURL: g.URL, BearerToken: g.Token, Logger: slog.New(slog.DiscardHandler)}))
	h := mcpmount.NewHandler(srv, nil)
	defer func() { _ = h.Shutdown(t.Context()) }()
	session := testkit.Connect(t, testkit.Serve(t, h)+"/mcp", testkit.Modern, nil, nil)
	ask := func(tool, arguments string) string {
		text := testkit.Text(testkit.Call(t, session, tool, arguments))
		t.Logf("%s %s: %d bytes: %.2500s", tool, arguments, len(text), text)
		return text
	}
	call := func(tool, name, more string) string {
		return ask(tool, `{"name":"`+name+`","arguments":{"owner":"owner","repo":"notes",`+more+`}}`)
	}
	dir := t.TempDir()
	curl := func(arguments ...string) string {
		cmd := exec.CommandContext(t.Context(), "curl", append([]string{"-sS", "--fail-with-body", "--noproxy", "*"}, arguments...)...)
		cmd.Dir = dir
		return string(testkit.Must(cmd.Output()))
	}
	pdf := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(pdf)
	copy(pdf, "%PDF-1.7\n")
	if err := os.WriteFile(filepath.Join(dir, "report.pdf"), pdf, 0o600); err != nil {
		t.Fatal(err)
	}

	var link struct{ URL, Handle string }
	if err := json.Unmarshal([]byte(ask("upload_link", "{}")), &link); err != nil {
		t.Fatal(err)
	}
	testkit.Contains(t, curl("-F", "file=@report.pdf", link.URL), "Received report.pdf of 100000 bytes")
	testkit.Contains(t, ask("search_tools", `{"query":"attach a file to an issue"}`), `"issueCreateIssueAttachment"`)
	testkit.Contains(t, call("call_tool", "issueCreateIssueAttachment", `"index":1,"body":{"attachment":"`+link.Handle+`"}`), `"name":"report.pdf","size":100000`)

	testkit.Contains(t, ask("search_tools", `{"query":"create a file in a repository"}`), "content: base64|{text}")
	testkit.Contains(t, call("call_tool", "repoCreateFile", `"filepath":"a.txt","body":{"content":{"text":"Zoë\n"}}`), `"size":5`)
	testkit.Contains(t, call("call_tool", "repoCreateFile", `"filepath":"docs/kept.pdf","body":{"content":"`+link.Handle+`"}`), `"size":100000`)

	answer := call("call_read_tool", "repoGetRawFile", `"filepath":"docs/kept.pdf"`)
	curl("-OJ", regexp.MustCompile(`http://\S+`).FindString(answer))
	if !bytes.Equal(testkit.Must(os.ReadFile(filepath.Join(dir, "kept.pdf"))), pdf) || len(answer) > 1000 {
		t.Errorf("the download differs, or the model read %d bytes", len(answer))
	}
}
