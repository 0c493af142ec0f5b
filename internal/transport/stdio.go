package transport

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/dispatch"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// Run serves one client over a transport of the SDK's, until the client leaves,
// ctx is done or the Dispatcher shuts down.
func (s *Server) Run(ctx context.Context, t mcp.Transport) error {
	// Only stdio is sure to be one person. A program may run others for anyone.
	connection := inflight.Caller{Key: "connection " + rand.Text(), Verified: true}
	var duplex dispatch.Duplex
	switch t := t.(type) {
	case *mcp.StdioTransport:
		duplex = s.newLines(os.Stdin, os.Stdout)
		connection = *inflight.Local()
	case *mcp.IOTransport:
		defer t.Reader.Close()
		defer t.Writer.Close()
		duplex = s.newLines(t.Reader, t.Writer)
	default:
		c, err := t.Connect(ctx)
		if err != nil {
			return err
		}
		defer c.Close()
		duplex = sdkDuplex{Connection: c}
	}
	caller := inflight.Identify(ctx, nil, nil)
	if caller.Key == "" {
		caller = connection
	}
	release, err := s.AdmitDuplex(ctx, caller)
	if err == nil {
		defer release()
		err = s.Serve(ctx, duplex, caller, nil)
	}
	if errors.Is(err, io.EOF) || dispatch.IsShutdown(err) {
		return nil
	}
	return err
}

// noLogin is the part of a dispatch.Duplex that has no credentials to check.
type noLogin struct{}

func (noLogin) Verify() (context.Context, error) { return nil, nil }

// lines is the framing of stdio: one message to a line. go-sdk's own reader
// decodes each message first, and ends the connection at one that is malformed.
type lines struct {
	noLogin
	in    *bufio.Reader
	limit int

	mu  sync.Mutex
	out *bufio.Writer
}

func (s *Server) newLines(in io.Reader, out io.Writer) *lines {
	const buffer = 64 << 10
	return &lines{in: bufio.NewReaderSize(in, buffer), out: bufio.NewWriterSize(out, buffer), limit: int(s.MaxBodyBytes)}
}

func (l *lines) Receive(ctx context.Context, account *inflight.Account) ([]byte, error) {
	for {
		line, err := wire.ReadLine(l.in, l.limit)
		switch {
		case errors.Is(err, wire.ErrLongLine):
			refusal := dispatch.Malformed("the message is larger than %d bytes, the limit of mcpmount.Options.MaxBodyBytes", l.limit)
			err = errors.Join(wire.SkipLine(l.in), l.Send(dispatch.Failure(refusal).Body))
		case len(bytes.TrimSpace(line)) > 0:
			if account.Reserve(ctx, len(line)) != nil { // it is read, and the dispatcher refuses it by its id
				account.Adjust(len(line))
			}
			return line, nil // the next read meets err again
		}
		if err != nil {
			return nil, err
		}
	}
}

func (l *lines) Send(message []byte) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(message) // Flush reports the error
	_ = l.out.WriteByte('\n')
	return l.out.Flush()
}

// sdkDuplex turns the SDK's messages into bytes and back.
type sdkDuplex struct {
	noLogin
	mcp.Connection
}

func (c sdkDuplex) Receive(ctx context.Context, account *inflight.Account) ([]byte, error) {
	msg, err := c.Read(ctx)
	if err != nil {
		return nil, err
	}
	message, err := jsonrpc.EncodeMessage(msg)
	account.Adjust(len(message))
	return message, err
}

func (c sdkDuplex) Send(frame []byte) error {
	var m wire.Message
	if _, err := wire.Parse(bytes.Clone(frame), &m); err != nil { // the connection may keep what it is given
		return err
	}
	id, _ := wire.ParseID(m.ID)
	if !m.IsResponse() {
		return c.Write(context.Background(), &jsonrpc.Request{ID: id, Method: m.Method, Params: m.Params})
	}
	return c.Write(context.Background(), wire.Response(id, m.Result, m.Error))
}
