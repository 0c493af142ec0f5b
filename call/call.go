// Package call lets a handler talk to the client in the middle of a call, and run
// other tools.
//
// Its functions take the context of a tool, resource or prompt handler, or the
// request context of an ordinary REST handler. When that handler is reached over
// plain REST, the senders do nothing and the questions return ErrCannotAsk, so
// one handler serves both.
package call

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Progress reports how far the call has come. done must grow from one report to
// the next, and total is 0 when unknown. It returns false if the client did not
// ask for progress, so that work to measure it can be skipped. In a task, the report
// becomes the task's status.
func Progress(ctx context.Context, done, total float64, message string) bool {
	inv := live(ctx)
	inv.NoteProgress()
	if inv == nil || !mcp.HasParams(inv.Message) {
		return false
	}
	isStatus := inv.SetStatus(done, total, message)
	token := inv.Message.GetParams().GetMeta()["progressToken"]
	if token == nil {
		return isStatus
	}
	err := inv.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: done, Total: total, Message: message})
	return isStatus || err == nil
}

// Notify sends a notification of the app's own, ahead of the result. params must
// encode as a JSON object, or as null for none.
func Notify[T any](ctx context.Context, method string, params T) error {
	encoded, err := rawjson.Append(nil, params)
	switch {
	case strings.TrimSpace(method) == "":
		return errors.New("call: a notification needs a method")
	case err != nil:
		return fmt.Errorf("call: notification %q: %w", method, err)
	case string(encoded) == "null":
		encoded = nil
	case encoded[0] != '{':
		return fmt.Errorf("call: notification %q: its params are a %T, and must be a JSON object", method, params)
	}
	inv := live(ctx)
	if inv == nil {
		return nil
	}
	if inv.Link == nil {
		return errors.New("call: go-sdk cannot send a custom notification; serve the transport with mcpmount.Handler.Run")
	}
	return inv.Link.Notify(method, encoded)
}
