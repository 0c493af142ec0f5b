package send

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/inflight"
)

// An Insert is a file that is read into a request's body as that is sent.
type Insert struct {
	At       int // in Request.Body
	File     *filelink.File
	InBase64 bool
}

// stream gives req the body of r with its inserts, if it has any. Reading it counts as progress.
func (c *collector) stream(req *http.Request, r *Request) {
	if r.Inserts == nil {
		return
	}
	req.ContentLength = r.length()
	text, inserts := r.Body, r.Inserts
	req.GetBody = func() (io.ReadCloser, error) {
		return &streamedBody{ctx: &c.ctx, onRead: c.noteSending, text: text, inserts: inserts}, nil
	}
	req.Body, _ = req.GetBody()
	if req.ContentLength == 0 {
		req.Body = http.NoBody
	}
}

// length returns that of the body with its inserts.
func (r *Request) length() int64 {
	length := int64(len(r.Body))
	for _, insert := range r.Inserts {
		size := insert.File.Size
		if insert.InBase64 {
			size = (size + 2) / 3 * 4
		}
		length += size
	}
	return length
}

// ReadInserts makes Body the whole body, for one that is yet to be changed. It counts
// against the bytes in flight of inv's caller, whose uploads they are.
func (r *Request) ReadInserts(ctx context.Context, inv *inflight.Invocation) error {
	if r.Inserts == nil {
		return nil
	}
	if err := inv.Account.Reserve(ctx, copies*int(r.length())); err != nil {
		return NotSent("This tool takes an upload in memory, and " + err.Error())
	}
	body := &streamedBody{ctx: ctx, onRead: inv.NoteProgress, text: r.Body, inserts: r.Inserts}
	defer body.Close()
	whole := make([]byte, r.length())
	if _, err := io.ReadFull(body, whole); err != nil {
		return NotSent("An upload could not be read")
	}
	r.Body, r.Inserts = whole, nil
	return nil
}

// A streamedBody has at most one file open, until it is closed or the request ends.
type streamedBody struct {
	ctx    context.Context
	onRead func()

	mu      sync.Mutex
	text    []byte
	sent    int // of text
	inserts []Insert
	current io.Reader // a piece of text, or a file
	release func()    // closes the file; nil if there is none
	closed  bool
}

func (b *streamedBody) Read(p []byte) (int, error) {
	b.onRead()
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return 0, http.ErrBodyReadAfterClose
	}
	for {
		if b.current != nil {
			n, err := b.current.Read(p)
			if err != io.EOF {
				return n, err
			} else if n > 0 {
				return n, nil
			}
		}
		if err := b.advance(); err != nil {
			return 0, err
		}
	}
}

// advance moves on to the next piece.
func (b *streamedBody) advance() error {
	b.closeFile()
	b.current = nil
	end := len(b.text)
	if len(b.inserts) > 0 {
		end = b.inserts[0].At
	}
	if b.sent < end {
		b.current = bytes.NewReader(b.text[b.sent:end])
		b.sent = end
		return nil
	}
	if len(b.inserts) == 0 {
		return io.EOF
	}
	file, err := b.inserts[0].File.Open()
	if err != nil {
		return err
	}
	stop := context.AfterFunc(b.ctx, func() { _ = file.Close() }) // a route need not close its body
	b.release = func() {
		stop()
		_ = file.Close()
	}
	b.current = file
	if b.inserts[0].InBase64 {
		b.current = &base64Reader{plain: file}
	}
	b.inserts = b.inserts[1:]
	return nil
}

func (b *streamedBody) closeFile() {
	if b.release != nil {
		b.release()
		b.release = nil
	}
}

func (b *streamedBody) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeFile()
	b.closed = true
	return nil
}

func (c *collector) noteSending() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress = time.Now()
	c.inv.NoteProgress()
}

// A base64Reader reads the base64 of another reader.
type base64Reader struct {
	plain   io.Reader
	chunk   [48 << 10]byte // a multiple of 3, so that only the last is padded
	encoded bytes.Buffer
}

func (r *base64Reader) Read(p []byte) (int, error) {
	if r.encoded.Len() == 0 {
		n, err := io.ReadFull(r.plain, r.chunk[:])
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return 0, err
		}
		r.encoded.Reset()
		r.encoded.Write(base64.StdEncoding.AppendEncode(r.encoded.AvailableBuffer(), r.chunk[:n]))
	}
	return r.encoded.Read(p)
}
