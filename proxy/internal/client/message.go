package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

var byteOrderMark = []byte("\uFEFF")

// parse returns the one message of text, or those of its batch. With an error, it
// returns one message with as much as it could read.
func parse(text []byte) ([]wire.Message, error) {
	single := make([]wire.Message, 1)
	batch, err := wire.Parse(bytes.TrimPrefix(text, byteOrderMark), &single[0])
	switch {
	case err != nil:
		return single, fmt.Errorf("%w: %w", ErrBadReply, err)
	case batch != nil:
		return batch, nil
	}
	return single, nil
}

// outcome returns the result or the error of a response.
func outcome(m *wire.Message) ([]byte, error) {
	if m.Error == nil && IsEmptyArray(m.Result) {
		return []byte("{}"), nil
	}
	if m.Error == nil && len(m.Result) > 0 && m.Result[0] == '{' {
		return m.Result, nil
	}
	failure := &jsonrpc.Error{}
	if json.Unmarshal(m.Error, failure) == nil {
		return nil, failure
	}
	return nil, fmt.Errorf("%w: it holds neither a JSON-RPC result nor an error", ErrBadReply)
}

// number reads an id or token of ours, which some servers return as a string.
func number(value []byte) int64 {
	n, _ := strconv.ParseInt(strings.Trim(string(value), `"`), 10, 64)
	return n
}

// receive takes a request or notification of the server's. k is the call on
// whose own stream it came, or nil.
func (c *Conn) receive(m *wire.Message, k *call) {
	switch {
	case m.ID != nil:
		c.question(m, k)
	case m.Method == wire.Cancelled:
		c.withdraw(rawjson.Member(m.Params, "requestId"))
	case strings.HasSuffix(m.Method, "/list_changed"):
		c.changed(m.Method)
	case m.Method == wire.ResourceUpdated && !c.listens():
		c.updated(string(rawjson.Unquote(rawjson.Member(m.Params, "uri"))))
	case k != nil:
		if k.Receiver != nil {
			k.Receiver.Notify(m.Method, m.Params)
		}
	case m.Method == wire.Progress:
		id := number(rawjson.Member(m.Params, "progressToken"))
		c.calls.find(id).deliver(m)
	case m.Method == wire.ResourceUpdated || m.Method == wire.Acknowledged:
		id := number(rawjson.Member(m.Meta.Object, mcp.MetaKeySubscriptionID))
		c.calls.find(id).deliver(m)
	case !c.cfg.Shared:
		c.notifyCaller(m)
	}
}

// notifyCaller passes on a notification that names no call.
func (c *Conn) notifyCaller(m *wire.Message) {
	if running := c.calls.all(); running != nil {
		running[len(running)-1].deliver(m)
	} else if c.cfg.Standing != nil {
		c.cfg.Standing.Notify(m.Method, m.Params)
	}
}

func (c *Conn) changed(method string) {
	if c.cfg.Changed != nil {
		c.cfg.Changed(method)
	}
}
