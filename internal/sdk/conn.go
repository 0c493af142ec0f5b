package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// A Conn is the transport and connection of a session that has no peer of its
// own. Requests bypass it, straight to the chain. It only hands what the server
// sends to write, and takes answers back.
type Conn struct {
	Session *mcp.ServerSession

	server   *Server
	id       string
	versions []string
	write    func(context.Context, *jsonrpc.Request)
	closed   func()
	inbox    chan jsonrpc.Message
	done     chan struct{}

	sequence  atomic.Int64
	decodings sync.Map // jsonrpc.ID → chan decoding
}

type connKey struct{}

// Open starts a session in the given state. write is called with the context of
// the sender, and closed when the session ends for whatever reason.
func (s *Server) Open(id string, state mcp.ServerSessionState, write func(context.Context, *jsonrpc.Request), closed func()) *Conn {
	c := &Conn{server: s, id: id, write: write, closed: closed, inbox: make(chan jsonrpc.Message), done: make(chan struct{})}
	state.LogLevel = "debug" // write filters, by the level of each call
	ctx := context.WithValue(context.Background(), connKey{}, c)
	c.Session, _ = s.Connect(ctx, c, &mcp.ServerSessionOptions{State: &state}) // fails only if c.Connect does
	return c
}

// Connect implements mcp.Transport.
func (c *Conn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

// SessionID implements mcp.Connection.
func (c *Conn) SessionID() string { return c.id }

// SupportsProtocolVersion implements mcp.ProtocolVersionSupporter. The SDK asks
// about each of the server's revisions when it connects.
func (c *Conn) SupportsProtocolVersion(version string) bool {
	known := wire.Knows(version)
	if known && c.server.Versions == nil {
		c.versions = append(c.versions, version)
	}
	return known
}

// Read implements mcp.Connection.
func (c *Conn) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-c.inbox:
		if msg != nil {
			return msg, nil
		}
	case <-c.done:
	}
	return nil, io.EOF
}

// Write implements mcp.Connection. It never fails, as one failure would end the
// session for all the requests that share it.
func (c *Conn) Write(ctx context.Context, msg jsonrpc.Message) error {
	switch msg := msg.(type) {
	case *jsonrpc.Response:
		c.decoded(msg.ID, decoding{err: msg.Error})
	case *jsonrpc.Request:
		c.write(ctx, msg)
	}
	return nil
}

// Close implements mcp.Connection. The SDK calls it, once and under its lock.
func (c *Conn) Close() error {
	close(c.done)
	c.closed()
	return nil
}

// End ends the session.
func (c *Conn) End() {
	c.Deliver(nil) // end of input, which fails unanswered questions; Close would wait for them
	_ = c.Session.Close()
}

// Deliver hands the server a message from the client.
func (c *Conn) Deliver(msg jsonrpc.Message) {
	select {
	case c.inbox <- msg:
	case <-c.done:
	}
}

// Pong answers a ping of the server's.
func (c *Conn) Pong(id jsonrpc.ID) {
	c.Deliver(&jsonrpc.Response{ID: id, Result: json.RawMessage("{}")})
}

type decoding struct {
	request mcp.Request
	err     error
}

// DecodeCustom builds the request for a method that the user added, whose
// parameter type only the SDK knows. The SDK would also run it, but in a
// goroutine of its own, where a panic kills the process. So it is given the
// message, and the outermost middleware takes the request back.
func (c *Conn) DecodeCustom(msg *jsonrpc.Request) (mcp.Request, error) {
	c.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		outermost := mcp.MethodHandler(interceptor(next).handle)
		if reflect.ValueOf(next).Pointer() == reflect.ValueOf(outermost).Pointer() {
			return next // it is outermost already
		}
		return outermost
	})
	clientsID := msg.ID
	msg.ID, _ = jsonrpc.MakeID(float64(c.sequence.Add(1)))
	result := make(chan decoding, 1)
	c.decodings.Store(msg.ID, result)
	c.Deliver(msg)
	select {
	case d := <-result:
		if d.err == nil && d.request != nil {
			reflect.ValueOf(d.request).Elem().FieldByName("ID").Set(reflect.ValueOf(clientsID))
		}
		return d.request, d.err
	case <-c.done:
		return nil, mcp.ErrConnectionClosed
	}
}

func (c *Conn) decoded(id jsonrpc.ID, d decoding) {
	waiter, _ := c.decodings.LoadAndDelete(id)
	if result, ok := waiter.(chan decoding); ok {
		result <- d
	}
}

type interceptor mcp.MethodHandler

func (next interceptor) handle(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
	if c, ok := ctx.Value(connKey{}).(*Conn); ok {
		c.decoded(req.GetID(), decoding{request: req})
		return nil, errors.New("intercepted") // goes nowhere
	}
	return next(ctx, method, req)
}
