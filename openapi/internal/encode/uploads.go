package encode

// An upload stays on disk until the request is sent, wherever a body can take it as a stream.

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// maxUploads is how many one request may name.
const maxUploads = 100

// uploads resolves the handles of one request. A nil one leaves them as they are.
type uploads struct {
	ctx     context.Context
	inv     *inflight.Invocation // may be nil
	inserts []send.Insert
	named   []string // for a person who approves the request
}

// EncodeWithUploads is Encode for values that may name uploads of inv's caller. inv may be nil.
func (p *Plan) EncodeWithUploads(ctx context.Context, inv *inflight.Invocation, r *send.Request, values Values) (err error) {
	if !p.namesUploads(values) {
		return p.Encode(r, values)
	}
	u := &uploads{ctx: ctx, inv: inv}
	params := slices.Clone(values)
	var contentType string
	var data []byte
	for i, value := range values {
		a := &p.arguments[i]
		switch {
		case !p.namesUpload(a, value):
		case a.Param != nil:
			params[i], err = u.inMemory(value)
		default:
			params[i] = nil
			contentType, data, err = bodyAround(p.op.Body, value, p.reservedInForm, u)
		}
		if err != nil {
			return Invalid{describe(a.Name, err)}
		}
	}
	err = p.Encode(r, params)
	if contentType != "" {
		r.ContentType, r.Body, r.Inserts = contentType, data, u.inserts
	}
	r.Uploads = u.named
	return err
}

func (p *Plan) namesUploads(values Values) bool {
	for i, value := range values {
		if p.namesUpload(&p.arguments[i], value) {
			return true
		}
	}
	return false
}

// namesUpload also takes a handle that is the whole of a text body, such as CSV, for that file.
func (p *Plan) namesUpload(a *Argument, value []byte) bool {
	if a.Param == nil && p.op.Body.Kind == oas.Text {
		return files.Handle(value) != ""
	}
	return rawjson.ContainsQuoted(value, schema.UploadMark)
}

func (u *uploads) find(handle string) (*filelink.File, error) {
	if u == nil {
		return files.Uploaded(nil, handle)
	}
	if len(u.named) == maxUploads {
		return nil, fmt.Errorf("names more than %d uploads", maxUploads)
	}
	f, err := files.Uploaded(u.inv, handle)
	if err == nil {
		u.named = append(u.named, fmt.Sprintf("%s is the uploaded file %q, of %d bytes.", handle, f.Name, f.Size))
	}
	return f, err
}

// insert notes that an upload, which may be nil, belongs at an offset of the body.
func (u *uploads) insert(at int, f *filelink.File, inBase64 bool) {
	if f != nil {
		u.inserts = append(u.inserts, send.Insert{At: at, File: f, InBase64: inBase64})
	}
}

// asText makes an upload the whole of a text body.
func (u *uploads) asText(value []byte) error {
	f, err := u.find(files.Handle(value))
	u.insert(0, f, bytes.HasPrefix(value, []byte(schema.UploadMark)))
	return err
}

// inJSON returns JSON with an empty string for each upload, in which its base64 belongs.
func (u *uploads) inJSON(value []byte) ([]byte, error) {
	return u.replace(value, func(out []byte, handle string) ([]byte, error) {
		f, err := u.find(handle)
		u.insert(len(out)+len(`"`), f, true)
		return append(out, `""`...), err
	})
}

// inMemory returns JSON with the base64 of each upload, for what is yet to be escaped.
func (u *uploads) inMemory(value []byte) ([]byte, error) {
	return u.replace(value, func(out []byte, handle string) ([]byte, error) {
		if _, err := u.find(handle); err != nil {
			return nil, err
		}
		encoded, err := files.InBase64(u.ctx, u.inv, handle)
		return append(out, encoded...), err
	})
}

// replace returns JSON in which add has appended something in place of each marked handle.
func (u *uploads) replace(value []byte, add func(out []byte, handle string) ([]byte, error)) (out []byte, err error) {
	if u == nil {
		return value, nil
	}
	copied := 0
	for _, match := range schema.MarkedUpload.FindAllIndex(value, -1) {
		start, end := match[0], match[1]
		if start > 0 && value[start-1] == '\\' { // a quote within a string
			continue
		}
		out, err = add(append(out, value[copied:start]...), files.Handle(value[start:end]))
		if err != nil {
			return nil, err
		}
		copied = end
	}
	return append(out, value[copied:]...), nil
}
