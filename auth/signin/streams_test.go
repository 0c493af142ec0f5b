package signin_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/coder/websocket"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestSocketsAndOlderStreamsEndWithTheirGrant(t *testing.T) {
	a := newApp(t, nil)
	token := a.signIn("alice").access
	url := testkit.Serve(t, a.guard.Middleware(mcpmount.NewHandler(a.srv, &mcpmount.Options{WebSocket: true}))) + "/mcp"
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()

	socket, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{ //nolint:bodyclose // the socket owns it
		Subprotocols: []string{"mcp"}, HTTPHeader: http.Header{"Authorization": {"Bearer " + token}},
	})
	testkit.Equal(t, "error", err, nil)
	defer socket.CloseNow()
	testkit.Equal(t, "error", socket.Write(ctx, websocket.MessageText, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami","_meta":{`+
		`"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`)), nil)
	_, answer, _ := socket.Read(ctx)
	testkit.Contains(t, string(answer), "GET by alice")
	stream := testkit.Wire{URL: url, Version: testkit.Legacy}.As(token).Initialize(t).Do(t, http.MethodGet, "")
	testkit.Equal(t, "status", stream.Status, http.StatusOK)

	testkit.Equal(t, "error", a.RevokeAll(ctx, "alice"), nil)
	_, _, err = socket.Read(ctx)
	for open := true; open; {
		_, open = stream.Line()
	}
	if err == nil || ctx.Err() != nil {
		t.Errorf("the socket gave %v, and the wait %v", err, ctx.Err())
	}
}
