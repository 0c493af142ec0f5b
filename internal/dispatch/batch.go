package dispatch

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// handleBatch serves the messages in order. Batches left the protocol in 2025-06-18.
func (d *Dispatcher) handleBatch(ctx context.Context, in Input, batch []wire.Message) Reply {
	if err := d.checkBatch(in, batch); err != nil {
		return Failure(err)
	}
	var body []byte
	for _, m := range batch {
		if m.Method == wire.Initialize || m.Meta.Version != nil {
			m.Reject("this request cannot be part of a batch")
		}
		var reply Reply
		if m.IsRequest() && d.batchIsFull(len(body)) {
			reply = failure(m.ID, errLargeBatch, false)
		} else {
			reply = d.handleOneOf(ctx, in, m)
		}
		if len(reply.Body) > 0 {
			in.Account.Adjust(len(",") + len(reply.Body))
			body = append(append(body, ','), reply.Body...)
		}
		d.buffers.giveBack(reply.buffer)
	}
	if body == nil {
		return Reply{Status: http.StatusAccepted}
	}
	body[0] = '[' // in place of the first comma
	return Reply{Status: http.StatusOK, Body: append(body, ']'), slot: d.slotOf(in.Caller)}
}

// handleOneOf serves one message of a batch.
func (d *Dispatcher) handleOneOf(ctx context.Context, in Input, m wire.Message) Reply {
	in.Account = d.NewAccount(in.Caller)
	defer in.Account.Close()
	x := &exchange{d: d, in: in, msg: m}
	return x.handle(ctx)
}

func (d *Dispatcher) checkBatch(in Input, batch []wire.Message) error {
	version := wire.WithBatches
	if in.Session != "" {
		facts, _, err := d.resume(in.Caller, in.Session)
		if err != nil {
			return err
		}
		version = facts.ProtocolVersion
	}
	if in.Streamable {
		version = max(version, in.HTTP.Header.Get(wire.HeaderVersion))
	}
	if version > wire.WithBatches || len(batch) == 0 {
		return malformed(jsonrpc.CodeInvalidRequest, "send one message at a time: only %s has batches, and none is empty", wire.WithBatches)
	}
	return nil
}
