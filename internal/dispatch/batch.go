package dispatch

import (
	"context"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// handleBatch serves the messages in order. Batches left the protocol in 2025-06-18.
func (d *Dispatcher) handleBatch(ctx context.Context, in Input, batch []wire.Message, dst []byte) Reply {
	if err := d.checkBatch(in, batch); err != nil {
		return failure(dst, nil, err, false)
	}
	start, separator := len(dst), byte('[')
	for _, m := range batch {
		if m.Method == wire.Initialize || m.Meta.Version != nil {
			m.Reject("this request cannot be part of a batch")
		}
		var body []byte
		if m.IsRequest() && d.batchIsFull(len(dst)-start) {
			body = failure(append(dst, separator), m.ID, errLargeBatch, false).Body
		} else {
			body = d.handleOneOf(ctx, in, m, append(dst, separator))
		}
		if len(body) > len(dst)+1 {
			in.Account.Adjust(len(body) - len(dst))
			dst, separator = body, ','
		}
	}
	if len(dst) == start {
		return Reply{Status: http.StatusAccepted, Body: dst}
	}
	return Reply{Status: http.StatusOK, Body: append(dst, ']'), slot: d.slotOf(in.Caller)}
}

// handleOneOf appends the response to one message of a batch, if it gets one.
func (d *Dispatcher) handleOneOf(ctx context.Context, in Input, m wire.Message, dst []byte) []byte {
	in.Account = d.NewAccount(in.Caller)
	defer in.Account.Close()
	x := &exchange{d: d, in: in, msg: m}
	return x.handle(ctx, dst).Body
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
