// Probe sets up an endpoint with whichever go-sdk it is built with, and prints its
// answers to a call in a known revision and to one in an unknown revision.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/middleware"
)

func main() {
	srv := mcp.NewServer(&mcp.Implementation{Name: "probe", Version: "1"}, nil)
	srv.AddTool(&mcp.Tool{Name: "probe", InputSchema: json.RawMessage(`{"type":"object"}`)}, answer)
	srv.AddReceivingMiddleware(middleware.Filter(func(context.Context, middleware.Item) bool { return true }))
	h := mcpmount.NewHandler(srv, nil)
	for _, version := range []string{"2026-07-28", "2099-01-01"} {
		body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"probe","_meta":{%q:%q,%q:{}}}}`,
			mcp.MetaKeyProtocolVersion, version, mcp.MetaKeyClientCapabilities)
		r := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "http://localhost/mcp", strings.NewReader(body))
		r.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {version}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"probe"},
		}
		w := httptest.NewRecorder()
		h.ServeHTTP(w, r)
		fmt.Println(version, w.Code, w.Body)
	}
}

// answer fills the field Novel, if this SDK's results have one.
func answer(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "probed"}}}
	if novel := reflect.ValueOf(result).Elem().FieldByName("Novel"); novel.IsValid() {
		novel.SetString("kept")
	}
	return result, nil
}
