package files

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/shape"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// maxHandle is more than a handle's length, in quotes and with escapes.
const maxHandle = 128

// Handle returns the handle that a JSON value is, or "".
func Handle(value []byte) string {
	if len(value) > maxHandle {
		return ""
	}
	if text := rawjson.Unquote(value); filelink.IsHandle(text) {
		return string(text)
	}
	return ""
}

// TextInBase64 returns, for the JSON value {"text": …}, its text in base64 as a JSON
// string. The value may itself be in a string. For any other value it returns nil.
func TextInBase64(value []byte) []byte {
	if bytes.HasPrefix(value, []byte(`"{`)) {
		value = rawjson.Unquote(value)
	}
	if !bytes.HasPrefix(value, []byte("{")) {
		return nil
	}
	s := rawjson.Scan(value)
	var text []byte
	for key := range s.Members() {
		if string(key) != "text" || text != nil || s.Peek() != '"' {
			return nil
		}
		text = s.Value()
	}
	if text == nil || s.End() != nil {
		return nil
	}
	return append(base64.StdEncoding.AppendEncode([]byte{'"'}, rawjson.Unquote(text)), '"')
}

// InBase64 returns an upload as a JSON string, for where it cannot be streamed. It
// counts against the caller's bytes in flight. The error goes after the name of an argument.
func InBase64(ctx context.Context, inv *inflight.Invocation, handle string) ([]byte, error) {
	f, err := Uploaded(inv, handle)
	if err != nil {
		return nil, err
	}
	size := base64.StdEncoding.EncodedLen(int(f.Size)) + len(`""`)
	if err := inv.Account.Reserve(ctx, size); err != nil {
		return nil, fmt.Errorf("names an upload of %d bytes, which this tool takes in memory: %v", f.Size, err) //nolint:errorlint // a tool error, and no status
	}
	content, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("names an upload, but %w", err)
	}
	defer content.Close()
	quoted := bytes.NewBuffer(append(make([]byte, 0, size), '"'))
	encoder := base64.NewEncoder(base64.StdEncoding, quoted)
	if _, err := io.Copy(encoder, content); err != nil {
		return nil, fmt.Errorf("names an upload that cannot be read")
	}
	_ = encoder.Close() // a Buffer takes all
	return append(quoted.Bytes(), '"'), nil
}

// fillIn returns arguments with base64 in place of each text and handle that stands where s takes bytes.
func fillIn(ctx context.Context, inv *inflight.Invocation, s *shape.Shape, arguments []byte) ([]byte, error) {
	f := &filler{in: rawjson.Scan(arguments), arguments: arguments, inBase64: func(handle string) ([]byte, error) { return InBase64(ctx, inv, handle) }}
	f.value(s, "")
	if f.err != nil || f.filled == nil || f.in.End() != nil {
		return arguments, f.err
	}
	return append(f.filled, arguments[f.copied:]...), nil
}

type filler struct {
	in        rawjson.Scanner
	arguments []byte
	inBase64  func(handle string) ([]byte, error)

	filled []byte // what stands for arguments[:copied]
	copied int
	err    error
}

func (f *filler) value(s *shape.Shape, name string) {
	switch first := f.in.Peek(); {
	case s == nil || f.err != nil:
		f.in.Value()
	case s.TakesBytes() && first != '[':
		f.replace(name)
	case first == '{':
		for key := range f.in.Members() {
			f.value(s.Property(string(key)), string(key))
		}
	case first == '[':
		for range f.in.Elements() {
			f.value(s.Items(), name)
		}
	default:
		f.in.Value()
	}
}

func (f *filler) replace(name string) {
	start := f.in.Offset()
	value := f.in.Value()
	with := TextInBase64(value)
	if handle := Handle(value); handle != "" {
		var err error
		with, err = f.inBase64(handle)
		if err != nil {
			f.err = fmt.Errorf("%.100q %w; the tool was not run", name, err)
		}
	}
	if with != nil {
		f.filled = append(append(f.filled, f.arguments[f.copied:start]...), with...)
		f.copied = start + len(value)
	}
}
