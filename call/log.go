package call

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Log sends a log message, if the client asked for that level: "debug", "info",
// "notice", "warning", "error", "critical", "alert" or "emergency". data is a text,
// an error, or any value that encodes as JSON. With attrs other than Logger, the
// client gets an object that has data under "message".
func Log[T any](ctx context.Context, level mcp.LoggingLevel, data T, attrs ...slog.Attr) {
	inv := live(ctx)
	if inv == nil {
		return
	}
	inv.NoteProgress()
	params := &mcp.LoggingMessageParams{Level: level}
	var members []slog.Attr
	for _, attr := range attrs {
		if name, ok := attr.Value.Any().(loggerName); ok {
			params.Logger = string(name)
		} else {
			members = append(members, attr)
		}
	}
	message := encodeData(data)
	params.Data = message
	if members != nil {
		params.Data = logObject(ctx, message, members)
	}
	_ = inv.Session.Log(ctx, params) // a log message may be lost
}

type loggerName string

// Logger returns the attribute by which Log names the part of the app that logs.
func Logger(name string) slog.Attr { return slog.Any("logger", loggerName(name)) }

// encodeData returns data as JSON, or else a text that says why not.
func encodeData[T any](data T) json.RawMessage {
	if failure, ok := any(data).(error); ok {
		return rawjson.AppendString(nil, fmt.Sprint(failure))
	}
	encoded, err := rawjson.Append(nil, data)
	if err != nil {
		return rawjson.AppendString(nil, "the log's data cannot be encoded: "+err.Error())
	}
	return encoded
}

func logObject(ctx context.Context, message json.RawMessage, attrs []slog.Attr) json.RawMessage {
	var buf bytes.Buffer
	var record slog.Record
	record.AddAttrs(attrs...)
	builtIn := 2 // level and message come first; the time is zero, and left out
	_ = slog.NewJSONHandler(&buf, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		builtIn--
		switch builtIn {
		case 1:
			return slog.Attr{}
		case 0:
			return slog.Any("message", message)
		}
		return a
	}}).Handle(ctx, record) // a Buffer takes every write
	return buf.Bytes()
}
