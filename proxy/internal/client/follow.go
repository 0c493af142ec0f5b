package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// listens reports whether changes come by subscriptions/listen requests of ours.
func (c *Conn) listens() bool { return c.cfg.Session == nil && c.Modern() }

// A listener is the Receiver of a subscriptions/listen request.
type listener func(method string)

func (l listener) Notify(method string, _ []byte) { l(method) }

func (listener) Ask(context.Context, string, []byte) ([]byte, error) {
	return nil, errors.New("this stream only listens")
}

func (c *Conn) listen(ctx context.Context, token string, wanted *mcp.NotificationSubscriptions, l listener) error {
	params, _ := rawjson.Append([]byte(`"notifications":`), wanted) // booleans and strings
	_, err := c.Call(ctx, &Request{Method: wire.Listen, Params: params, Receiver: l, Token: token})
	return err
}

// watch keeps a stream open for list changes. Either end of a gap in it counts as a change.
func (c *Conn) watch() {
	caps := c.Server.Capabilities
	wanted := &mcp.NotificationSubscriptions{
		ToolsListChanged:     caps.Tools != nil && caps.Tools.ListChanged,
		PromptsListChanged:   caps.Prompts != nil && caps.Prompts.ListChanged,
		ResourcesListChanged: caps.Resources != nil && caps.Resources.ListChanged,
	}
	if !wanted.ToolsListChanged && !wanted.PromptsListChanged && !wanted.ResourcesListChanged {
		return
	}
	for backoff := (Backoff{}); ; {
		_ = c.listen(c.ctx, "", wanted, func(string) { c.changed("") }) // the next listing finds out what is wrong
		c.changed("")
		if !Sleep(c.ctx, backoff.Next()) {
			return
		}
	}
}

type follower struct {
	uri     string
	updated chan struct{}
}

// updated wakes the followers of a resource, and of those that it is part of.
func (c *Conn) updated(uri string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.followers {
		if isWithin(uri, f.uri) {
			select {
			case f.updated <- struct{}{}:
			default:
			}
		}
	}
}

func isWithin(uri, whole string) bool {
	rest, ok := strings.CutPrefix(uri, whole)
	return ok && (rest == "" || strings.HasSuffix(whole, "/") || strings.ContainsAny(rest[:1], "/#?"))
}

// Follow subscribes to a resource until ctx is done or the subscription is
// lost. It calls ready once the server has agreed, and updated for each change.
func (c *Conn) Follow(ctx context.Context, uri, token string, ready, updated func()) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.ctx, cancel)()
	if c.listens() {
		return c.listen(ctx, token, &mcp.NotificationSubscriptions{ResourceSubscriptions: []string{uri}}, func(method string) {
			switch method {
			case wire.Acknowledged:
				ready()
			case wire.ResourceUpdated:
				updated()
			}
		})
	}

	f := &follower{uri, make(chan struct{}, 1)}
	c.mu.Lock()
	c.followers[f] = struct{}{}
	c.mu.Unlock()
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.followers, f)
	}()
	params := rawjson.AppendString([]byte(`"uri":`), uri)
	if _, err := c.Call(ctx, &Request{Method: wire.Subscribe, Params: params, Token: token}); err != nil {
		return fmt.Errorf("%s: %w", wire.Subscribe, err)
	}
	ready()
	for {
		select {
		case <-f.updated:
			updated()
		case <-ctx.Done():
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), postTimeout)
			_, err := c.Call(ctx, &Request{Method: wire.Unsubscribe, Params: params, Token: token})
			cancel()
			return err
		}
	}
}
