//go:build interop

package page_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestAPersonUsesFileLinks(t *testing.T) {
	srv := testkit.NewServer(nil)
	srv.AddReceivingMiddleware(middleware.Files())
	mcp.AddTool(srv, &mcp.Tool{Name: "echo"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		File string `json:"file" jsonschema:"In base64"`
	}) (*mcp.CallToolResult, any, error) {
		page := &mcp.ResourceContents{URI: "shop://a/page.html", MIMEType: "text/html", Blob: []byte(strings.Repeat(markup, 1000))}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: in.File}, &mcp.EmbeddedResource{Resource: page}}}, nil, nil
	})
	h := mcpmount.NewHandler(srv, nil)
	defer func() { _ = h.Shutdown(t.Context()) }()
	session := testkit.Connect(t, testkit.Serve(t, mcpmount.ExceptPage(locked)(h))+"/mcp", testkit.Modern, nil, testkit.Headers{"Authorization": "Bearer " + key})
	text := func(tool, arguments string) string { return testkit.Text(testkit.Call(t, session, tool, arguments)) }
	url := regexp.MustCompile(`http://[^"\s]+`)
	link := text("upload_link", "{}")

	node := exec.CommandContext(t.Context(), "node", "--test", "--test-reporter=spec", "files.test.js")
	node.Env = append(os.Environ(), "CHROMIUM="+testkit.Must(exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))),
		"UPLOAD="+url.FindString(link), "DOWNLOAD="+url.FindString(text("echo", `{"file":""}`)))
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	testkit.Contains(t, text("echo", `{"file":"`+regexp.MustCompile(`upload:[\w-]+`).FindString(link)+`"}`), "Wm/Dqw==")
}
