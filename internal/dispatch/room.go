package dispatch

import (
	"context"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
)

// preview is how much is sent of a result for which there is no room.
const preview = 2 << 10

// makeRoom reserves the bytes that result will take once encoded. If they cannot
// be had, it returns what the client gets instead, which keeps the outcome.
func (x *exchange) makeRoom(ctx context.Context, result mcp.Result) (mcp.Result, error) {
	size := inflight.Weigh(result)
	missing := size - x.Account.Held()
	if missing <= 0 {
		return result, nil
	}
	full := x.Account.Reserve(ctx, missing)
	if full == nil {
		return result, nil
	}
	called, isTool := result.(*mcp.CallToolResult)
	if !isTool {
		return nil, full
	}
	text := fmt.Sprintf("The tool has run, but its result of %d bytes was cut off because %v.", size, full)
	for _, block := range called.Content {
		if first, ok := block.(*mcp.TextContent); ok {
			text += " It began:\n\n" + strings.ToValidUTF8(first.Text[:min(len(first.Text), preview)], "")
			break
		}
	}
	return &mcp.CallToolResult{IsError: called.IsError, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
}

// errLargeBatch is the answer to the requests of a batch that come after its replies have filled their room.
var errLargeBatch = rpcError(jsonrpc.CodeInvalidRequest, "this request was not run, as the batch's earlier replies are too large; send it on its own")

// batchIsFull reports whether a batch's replies leave too little of the caller's share for another.
func (d *Dispatcher) batchIsFull(replies int) bool {
	return int64(replies) > d.host.Budget.PartyShare()/4
}
