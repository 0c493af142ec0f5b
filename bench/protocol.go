package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/openapi"
)

// ownTools returns a server with tools written on go-sdk, which runs unchanged behind either handler.
func ownTools() *mcp.Server {
	srv, one := newServer(), items(1)[0]
	type lookup struct {
		ID   int    `json:"id"`
		Lang string `json:"lang"`
	}
	mcp.AddTool(srv, &mcp.Tool{Name: smallTool}, func(context.Context, *mcp.CallToolRequest, lookup) (*mcp.CallToolResult, item, error) {
		return nil, one, nil
	})
	addRaw(srv, "progress", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		return smallWant, req.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: req.Params.GetProgressToken(), Progress: 1})
	})
	addRaw(srv, "ask", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		answer, err := call.Elicit[struct {
			SKU string `json:"sku"`
		}](ctx, call.Form{Key: "item", Message: "Which item?"})
		return answer.SKU, err
	})
	// The peer has no sealed state, so its version of ask does less.
	srv.AddTool(&mcp.Tool{Name: "ask_raw", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if answer, ok := req.Params.InputResponses["item"].(*mcp.ElicitResult); ok {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint(answer.Content["sku"])}}}, nil
		}
		return &mcp.CallToolResult{RequestState: "none", InputRequests: mcp.InputRequestMap{"item": &mcp.ElicitParams{
			Message: "Which item?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{"sku":{"type":"string"}},"required":["sku"]}`),
		}}}, nil
	})
	return srv
}

func addRaw(srv *mcp.Server, name string, answer func(context.Context, *mcp.CallToolRequest) (string, error)) {
	srv.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, err := answer(ctx, req)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, err
	})
}

func protocolScenarios() []scenario {
	ours := func(string) (http.Handler, error) { return mcpmount.NewHandler(ownTools(), nil), nil }
	sdk := func(stateless, plain bool) func(string) (http.Handler, error) {
		return func(string) (http.Handler, error) {
			srv := ownTools()
			return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return srv }, &mcp.StreamableHTTPOptions{Stateless: stateless, JSONResponse: plain}), nil
		}
	}
	pair := func(name string, theirs func(string) (http.Handler, error), dialOurs, dialTheirs dialer) scenario {
		return scenario{name: name, servers: []server{{name: "mcpmount", handler: ours, dial: dialOurs}, {name: "go-sdk", peer: true, handler: theirs, dial: dialTheirs}}}
	}
	small := toolCall(modern, smallTool, smallArguments, smallWant)
	progress := toolCall(modern, "progress", `{}`, "notifications/progress")
	progress.meta = `"progressToken":1`

	allTransports := func(string) (http.Handler, error) {
		r := restApp(0)
		srv, err := mountedServer(catalogue, &openapi.Options{Handler: r})
		r.Handle("/mcp", mcpmount.NewHandler(srv, &mcpmount.Options{WebSocket: true, LegacySSE: true}))
		return r, err
	}
	typed := pair("Typed mcp.AddTool tool", sdk(true, true), small.dial, small.dial)
	typed.charted = true
	return []scenario{
		typed,
		pair("Call with progress", sdk(true, false), progress.dial, progress.dial),
		pair("Elicitation, 2026-07-28", sdk(true, true), asking(modern, "ask"), asking(modern, "ask_raw")),
		pair("Elicitation, 2025-11-25", sdk(false, false), asking(legacy, "ask"), asking(legacy, "ask_raw")),
		{name: "300 B call, by transport", servers: []server{
			{name: "Streamable HTTP", handler: allTransports, dial: small.dial},
			{name: "WebSocket", handler: allTransports, dial: overSocket(small)},
			{name: "2024 HTTP+SSE", handler: allTransports, dial: overPipe},
		}},
	}
}

// A routine is a worker made of two functions.
type routine struct{ work, stop func() error }

func (r routine) do() error    { return r.work() }
func (r routine) Close() error { return r.stop() }

// between returns the text of b that follows before, up to one of the bytes in until.
func between(b []byte, before, until string) string {
	_, rest, _ := bytes.Cut(b, []byte(before))
	return string(rest[:max(0, bytes.IndexAny(rest, until))])
}

// nextData returns the data of a stream's next event.
func nextData(events *bufio.Reader) ([]byte, error) {
	for {
		line, err := events.ReadBytes('\n')
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok || err != nil {
			return data, err
		}
	}
}

func expectData(events *bufio.Reader, want string) error {
	data, err := nextData(events)
	if err == nil && !bytes.Contains(data, []byte(want)) {
		err = fmt.Errorf("the event lacks %q: %.300s", want, data)
	}
	return err
}

// asking calls a tool that asks one question, and answers it.
func asking(version, tool string) dialer {
	const answer = `{"action":"accept","content":{"sku":"` + smallWant + `"}}`
	request := toolCall(version, tool, `{}`, "")
	return func(addr string) (worker, error) {
		c, err := request.open(addr)
		if err != nil {
			return nil, err
		}
		first := request.raw(addr, c.session, request.body(1))
		if version == modern {
			return routine{stop: c.Close, work: func() error {
				if err := c.expect(first, []byte("input_required")); err != nil {
					return err
				}
				retry := request
				retry.params += `,"inputResponses":{"item":` + answer + `},"requestState":"` + between(c.body.Bytes(), `"requestState":"`, `"`) + `"`
				return c.expect(retry.raw(addr, "", retry.body(2)), []byte(smallWant))
			}}, nil
		}
		side, err := connect(addr)
		events := bufio.NewReader(nil)
		return routine{stop: func() error { return errors.Join(c.Close(), side.Close()) }, work: func() error {
			_, body, err := c.send(first)
			if err != nil {
				return err
			}
			events.Reset(body)
			question, err := nextData(events)
			if err == nil {
				_, err = side.exchange(request.raw(addr, c.session, `{"jsonrpc":"2.0","id":`+between(question, `"id":`, ",")+`,"result":`+answer+`}`))
			}
			if err == nil {
				err = expectData(events, smallWant)
			}
			_, drainErr := io.Copy(io.Discard, events)
			return errors.Join(err, drainErr)
		}}, err
	}
}

func overSocket(request mcpRequest) dialer {
	return func(addr string) (worker, error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		socket, _, err := websocket.Dial(ctx, "ws://"+addr+"/mcp", &websocket.DialOptions{Subprotocols: []string{"mcp"}}) //nolint:bodyclose // the socket owns it
		message := []byte(request.body(1))
		return routine{stop: func() error { cancel(); return socket.CloseNow() }, work: func() error {
			if err := socket.Write(ctx, websocket.MessageText, message); err != nil {
				return err
			}
			_, reply, err := socket.Read(ctx)
			if err == nil && !bytes.Contains(reply, []byte(request.want)) {
				err = fmt.Errorf("the reply lacks %q: %.300s", request.want, reply)
			}
			return err
		}}, err
	}
}

func overPipe(addr string) (worker, error) {
	stream, err := connect(addr)
	if err != nil {
		return nil, err
	}
	_, body, err := stream.send(rawRequest("GET", addr, "/mcp", map[string]string{"Accept": "text/event-stream"}, ""))
	if err != nil {
		return nil, err
	}
	events := bufio.NewReader(body)
	endpoint, err := nextData(events)
	if err != nil {
		return nil, err
	}
	c, err := connect(addr)
	if err != nil {
		return nil, err
	}
	post := func(message, want string) error {
		_, err := c.exchange(rawRequest("POST", addr, "/mcp"+string(bytes.TrimSpace(endpoint)), map[string]string{"Content-Type": "application/json"}, message))
		if err == nil && c.closing { // a slow call was accepted early
			_ = c.Close()
			c, err = connect(addr)
		}
		if err != nil {
			return err
		}
		return expectData(events, want)
	}
	message := toolCall(legacy, smallTool, smallArguments, "").body(1)
	return routine{stop: func() error { return errors.Join(c.Close(), stream.Close()) }, work: func() error { return post(message, smallWant) }},
		post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":`+clientInfo+`}}`, "serverInfo")
}
