package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-chi/chi/v5"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The peers cannot mount a document, so their tools are written by hand, as
// cheaply as they can be: no validation, no headers carried over, plain JSON
// replies, and the route's bytes passed on as text and as structured content.

// A handTool turns arguments into a request.
type handTool struct {
	name, description, schema string
	request                   func(arguments []byte) (method, target string, body []byte, err error)
}

func handTools() []handTool {
	get := func(path string) func([]byte) (string, string, []byte, error) {
		return func(arguments []byte) (string, string, []byte, error) {
			var in struct {
				ID   json.Number `json:"id"`
				Lang string      `json:"lang"`
			}
			err := json.Unmarshal(arguments, &in)
			return http.MethodGet, path + in.ID.String() + "?lang=" + url.QueryEscape(in.Lang), nil, err
		}
	}
	tools := []handTool{
		{"get_item", "Get one item.\n\nHTTP: GET /items/{id}", getSchema, get("/items/")},
		{"get_order", "Get one order.\n\nHTTP: GET /orders/{id}", getSchema, get("/orders/")},
		{"list_items", "List the items.\n\nHTTP: GET /items", `{"type":"object","properties":{}}`, func([]byte) (string, string, []byte, error) {
			return http.MethodGet, "/items", nil, nil
		}},
		{"add_items", "Add items.\n\nHTTP: POST /items", `{"type":"object","properties":{"body":` + bodySchema + `}}`, func(arguments []byte) (string, string, []byte, error) {
			var in struct {
				Body json.RawMessage `json:"body"`
			}
			err := json.Unmarshal(arguments, &in)
			return http.MethodPost, "/items", in.Body, err
		}},
	}
	for i := range catalogue - len(tools) {
		name, path, summary := filler(i)
		tools = append(tools, handTool{name, summary + "\n\nHTTP: GET " + path, getSchema, get("/items/")})
	}
	return tools
}

// A backend performs a tool's request.
type backend func(*http.Request) ([]byte, error)

func (t handTool) call(ctx context.Context, api backend, arguments []byte) ([]byte, error) {
	method, target, body, err := t.request(arguments)
	if err != nil {
		return nil, err
	}
	r, err := http.NewRequestWithContext(context.WithValue(ctx, chi.RouteCtxKey, nil), method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return api(r)
}

type recorder struct {
	bytes.Buffer
	header http.Header
}

func (w *recorder) Header() http.Header { return w.header }
func (w *recorder) WriteHeader(int)     {}

// backendFor calls app in process or, if there is an upstream, calls that.
func backendFor(app http.Handler, upstream string) backend {
	if upstream == "" {
		return func(r *http.Request) ([]byte, error) {
			w := &recorder{header: http.Header{}}
			app.ServeHTTP(w, r)
			return w.Bytes(), nil
		}
	}
	base, _ := url.Parse(upstream) // made from a listener's address
	transport := &http.Transport{MaxIdleConnsPerHost: 100}
	return func(r *http.Request) ([]byte, error) {
		r.URL.Scheme = base.Scheme
		r.URL.Host = base.Host
		response, err := transport.RoundTrip(r)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return nil, fmt.Errorf("the API answered %s", response.Status)
		}
		return io.ReadAll(response.Body)
	}
}

// sdkEndpoint adds go-sdk's own handler for srv to r.
func sdkEndpoint(r chi.Router, srv *mcp.Server, stateless bool) http.Handler {
	r.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, &mcp.StreamableHTTPOptions{Stateless: stateless, JSONResponse: true}))
	return r
}

func sdkApp(listSize int, upstream string, stateless bool) http.Handler {
	r, srv := restApp(listSize), newServer()
	api := backendFor(r, upstream)
	for _, t := range handTools() {
		tool := &mcp.Tool{Name: t.name, Description: t.description, InputSchema: json.RawMessage(t.schema), Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
		srv.AddTool(tool, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			body, err := t.call(ctx, api, req.Params.Arguments)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(body)}}, StructuredContent: json.RawMessage(body)}, err
		})
	}
	addExtras(srv)
	return sdkEndpoint(r, srv, stateless)
}

func mcpgoApp(listSize int, upstream string) http.Handler {
	r := restApp(listSize)
	srv := mcpgoserver.NewMCPServer("shop", "1.0.0")
	api := backendFor(r, upstream)
	for _, t := range handTools() {
		tool := mcpgo.NewToolWithRawSchema(t.name, t.description, json.RawMessage(t.schema))
		tool.Annotations.ReadOnlyHint = new(true)
		srv.AddTool(tool, func(ctx context.Context, req mcpgo.CallToolRequest) (*mcpgo.CallToolResult, error) {
			body, err := t.call(ctx, api, req.Params.RawArguments)
			return &mcpgo.CallToolResult{Content: []mcpgo.Content{mcpgo.NewTextContent(string(body))}, RawStructuredContent: body}, err
		})
	}
	srv.AddResource(mcpgo.NewResource(noteURI, "note"), func(context.Context, mcpgo.ReadResourceRequest) ([]mcpgo.ResourceContents, error) {
		return []mcpgo.ResourceContents{mcpgo.TextResourceContents{URI: noteURI, MIMEType: "text/plain", Text: note}}, nil
	})
	srv.AddPrompt(mcpgo.NewPrompt("review"), func(_ context.Context, req mcpgo.GetPromptRequest) (*mcpgo.GetPromptResult, error) {
		return mcpgo.NewGetPromptResult("", []mcpgo.PromptMessage{mcpgo.NewPromptMessage(mcpgo.RoleUser, mcpgo.NewTextContent(note+req.Params.Arguments["topic"]))}), nil
	})
	r.Handle("/mcp", mcpgoserver.NewStreamableHTTPServer(srv))
	return r
}
