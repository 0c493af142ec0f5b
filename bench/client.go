package main

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	modern = "2026-07-28"
	legacy = "2025-11-25"

	clientInfo   = `{"name":"bench","version":"1.0.0"}`
	capabilities = `{"elicitation":{"form":{}}}`

	// patience bounds every connection, so that a stuck server ends the run.
	patience = 20 * time.Minute
)

// An mcpRequest is one MCP request to /mcp, and how to tell a right answer.
type mcpRequest struct {
	version string
	method  string
	name    string            // the tool, prompt or URI
	params  string            // the members of params besides _meta
	meta    string            // more members of _meta
	header  map[string]string // more headers, such as Authorization
	query   string            // of the URL, with its "?"
	want    string            // text that the response must hold

	capabilities string // in place of the usual ones
}

// toolCall returns the request that calls a tool.
func toolCall(version, tool, arguments, want string) mcpRequest {
	return mcpRequest{version: version, method: "tools/call", name: tool, params: `"name":"` + tool + `","arguments":` + arguments, want: want}
}

func (r mcpRequest) body(id int) string {
	var meta, params []string
	if r.version == modern {
		meta = append(meta, `"io.modelcontextprotocol/protocolVersion":"`+modern+`","io.modelcontextprotocol/clientInfo":`+clientInfo+
			`,"io.modelcontextprotocol/clientCapabilities":`+cmp.Or(r.capabilities, capabilities))
	}
	if r.meta != "" {
		meta = append(meta, r.meta)
	}
	if r.params != "" {
		params = append(params, r.params)
	}
	if meta != nil {
		params = append(params, `"_meta":{`+strings.Join(meta, ",")+`}`)
	}
	return `{"jsonrpc":"2.0","id":` + strconv.Itoa(id) + `,"method":"` + r.method + `","params":{` + strings.Join(params, ",") + `}}`
}

// raw returns the HTTP request that carries body.
func (r mcpRequest) raw(addr, session, body string) []byte {
	header := map[string]string{"Content-Type": "application/json", "Accept": "application/json, text/event-stream", "Mcp-Protocol-Version": r.version, "Mcp-Session-Id": session}
	if r.version == modern {
		header["Mcp-Method"] = r.method
		header["Mcp-Name"] = r.name
	}
	maps.Copy(header, r.header)
	return rawRequest(http.MethodPost, addr, "/mcp"+r.query, header, body)
}

func (r mcpRequest) dial(addr string) (worker, error) {
	c, err := r.open(addr)
	if err != nil {
		return nil, err
	}
	return c, c.repeat(r.raw(addr, c.session, r.body(1)), r.want)
}

// open connects and, for an older client, initializes.
func (r mcpRequest) open(addr string) (*connection, error) {
	c, err := connect(addr)
	if err != nil || r.version == modern {
		return c, err
	}
	c.session, err = r.initialize(c, addr)
	return c, err
}

// initialize opens an older client's session, and returns its id.
func (r mcpRequest) initialize(c *connection, addr string) (session string, _ error) {
	header, err := c.exchange(r.raw(addr, "", r.initializeBody()))
	if err != nil {
		return "", err
	}
	session = header.Get("Mcp-Session-Id")
	_, err = c.exchange(r.raw(addr, session, `{"jsonrpc":"2.0","method":"notifications/initialized"}`))
	return session, err
}

func (r mcpRequest) initializeBody() string {
	return `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"` + r.version + `","capabilities":` + capabilities + `,"clientInfo":` + clientInfo + `}}`
}

func rawRequest(method, addr, path string, header map[string]string, body string) []byte {
	request := fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: bench\r\n", method, path, addr)
	for key, value := range header {
		if value != "" {
			request = fmt.Appendf(request, "%s: %s\r\n", key, value)
		}
	}
	return fmt.Appendf(request, "Content-Length: %d\r\n\r\n%s", len(body), body)
}

// A connection sends requests that are already bytes, so that the load costs
// less than the servers under it.
type connection struct {
	net.Conn
	in      *bufio.Reader
	session string
	closing bool         // the server has said that it closes the connection
	body    bytes.Buffer // of the last response

	request, want []byte // what do sends and expects
}

func connect(addr string) (*connection, error) {
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, in: bufio.NewReader(conn)}, conn.SetDeadline(time.Now().Add(patience))
}

// Close ends the connection's session, if it has one, as a client should.
func (c *connection) Close() error {
	if c.session != "" {
		_, _ = c.exchange(rawRequest(http.MethodDelete, c.RemoteAddr().String(), "/mcp", map[string]string{"Mcp-Session-Id": c.session}, "")) // some peers take no DELETE
	}
	return c.Conn.Close()
}

// send returns a response whose body is still to be read.
func (c *connection) send(request []byte) (http.Header, io.Reader, error) {
	if _, err := c.Write(request); err != nil {
		return nil, nil, err
	}
	response, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // it ends with the connection
	if err != nil {
		return nil, nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(response.Body)
		return nil, nil, fmt.Errorf("%s: %.300s", response.Status, text)
	}
	c.closing = response.Close
	return response.Header, response.Body, nil
}

func (c *connection) exchange(request []byte) (http.Header, error) {
	header, body, err := c.send(request)
	if err == nil {
		c.body.Reset()
		_, err = c.body.ReadFrom(body)
	}
	return header, err
}

// expect sends a request whose response must hold want.
func (c *connection) expect(request, want []byte) error {
	if _, err := c.exchange(request); err != nil {
		return err
	}
	if !bytes.Contains(c.body.Bytes(), want) {
		return fmt.Errorf("the response lacks %q: %.300s", want, c.body.Bytes())
	}
	return nil
}

// repeat sets what do does, and tries it.
func (c *connection) repeat(request []byte, want string) error {
	c.request, c.want = request, []byte(want)
	if err := c.do(); err != nil {
		return err
	}
	if bytes.Contains(c.body.Bytes(), []byte(`"isError":true`)) {
		return fmt.Errorf("the call failed: %.300s", c.body.Bytes())
	}
	return nil
}

func (c *connection) do() error { return c.expect(c.request, c.want) }
