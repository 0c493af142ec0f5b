package send

// A file that is too long for memory goes to disk, and the model gets a link to it.

import (
	"bytes"
	"errors"
	"io"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// A Download is a response's body behind a link.
type Download struct {
	Links *files.Links
	URL   string
	File  *filelink.File // nil until it is whole

	writer  *filelink.Writer
	isStash bool // the body is not too long yet, and comes back unless it becomes so
}

// Label returns what the response calls its body.
func (r *Response) Label() filelink.Label {
	return filelink.Label{Name: filelink.NameIn(r.disposition), Type: r.ContentType}
}

// isFile reports whether the response is one that a person would save, and not read.
func (r *Response) isFile() bool {
	essence := oas.Essence(r.ContentType)
	isAttachment := strings.HasPrefix(strings.ToLower(r.disposition), "attachment")
	isData := essence == "" || oas.IsJSON(essence) || (oas.IsText(essence) && essence != "text/csv")
	return r.Status >= http.StatusOK && r.Status < http.StatusMultipleChoices && r.encodings == nil && (isAttachment || !isData)
}

// startDownload gives the response an empty file, and reports false if it can have none.
func (c *collector) startDownload() bool {
	if !c.config.Downloads || !c.inv.ForModel() || !c.response.isFile() {
		return false
	}
	links, err := files.LinksOf(&c.ctx, c.inv)
	if err != nil {
		return false
	}
	url, writer, err := links.Download(c.response.Label())
	if err != nil {
		return false
	}
	c.download = &Download{Links: links, URL: url, writer: writer}
	return true
}

// spill writes p to the response's file, and first moves the body there. It reports
// false if the response can have none.
func (c *collector) spill(p []byte) bool {
	if c.download == nil && !c.startDownload() {
		return false
	}
	r := &c.response
	c.download.isStash = false
	err := c.download.write(r.Body, p)
	r.Body = nil
	c.release()
	if err != nil {
		r.Cut = err.Error()
	}
	return true
}

func (d *Download) write(parts ...[]byte) error {
	for _, part := range parts {
		if len(part) == 0 {
			continue
		}
		if _, err := d.writer.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// stashFrom is how much of a file of unknown length is collected in memory.
const stashFrom = 2 << 20

// stash is spill for a file that may yet prove too long, so that it does not fill memory
// first. It changes no outcome: the bytes stay reserved, and when it reports false, as
// for a response that is cut, those before p are in the body again.
func (c *collector) stash(p []byte) bool {
	r := &c.response
	if len(r.Body) >= stashFrom && r.length < 0 && r.Cut == "" && !c.stashed {
		c.stashed = true
		if !c.startDownload() {
			return false
		}
		c.download.isStash = true
	}
	if c.download == nil {
		return false
	}
	if r.Cut != "" || c.download.write(r.Body, p) != nil {
		c.unstash(r.Size - len(p))
		return false
	}
	r.Body = nil
	return true
}

// unstash takes the body, of this size, back from its file, and deletes that.
func (c *collector) unstash(size int) {
	r := &c.response
	if r.Body == nil {
		var err error
		r.Body, err = c.download.writer.ReadBack(size)
		if err != nil {
			r.Cut = err.Error()
		}
	}
	c.download.writer.Abort()
	c.download = nil
}

// dropDownload deletes the file of a closed collector, unless keepDownload has kept it.
func (c *collector) dropDownload() {
	if c.download != nil {
		c.download.writer.Abort()
	}
}

// keepDownload gives the response its file, if that is whole and has no secret of the server's in it.
func (c *collector) keepDownload(secrets []secret) {
	r, d := &c.response, c.download
	if d != nil && d.isStash {
		c.unstash(r.Size)
		return
	}
	if d == nil || r.Cut != "" || r.Failed || !r.isFile() {
		return
	}
	var err error
	d.File, err = d.writer.Commit()
	if err == nil && len(secrets) > 0 {
		err = checkFree(d.File, secrets)
	}
	if err != nil {
		r.Withhold(err)
		return
	}
	r.Download = d
}

// checkFree returns an error if f has one of secrets.
func checkFree(f *filelink.File, secrets []secret) error {
	spellings := replacements(secrets)
	for piece, err := range pieces(f) {
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(spellings, 2) {
			if bytes.Contains(piece, []byte(pair[0])) {
				return errors.New("it is a file that holds a credential of the server's")
			}
		}
	}
	return nil
}

// Pieces yields the file in pieces that overlap. An error ends them.
func (d *Download) Pieces() iter.Seq2[[]byte, error] { return pieces(d.File) }

func pieces(f *filelink.File) iter.Seq2[[]byte, error] {
	const chunk, overlap = 1 << 20, 64 << 10
	unreadable := errors.New("its file could not be read")
	return func(yield func([]byte, error) bool) {
		content, err := f.Open()
		if err != nil {
			yield(nil, unreadable)
			return
		}
		defer content.Close()
		window := make([]byte, chunk+overlap)
		for at := int64(0); at < f.Size; at += chunk {
			n, err := content.ReadAt(window, at)
			if err != nil && !errors.Is(err, io.EOF) {
				yield(nil, unreadable)
				return
			}
			if !yield(window[:n], nil) {
				return
			}
		}
	}
}

// Withhold cuts the response off in place of its file, whose link is then told to nobody.
func (r *Response) Withhold(why error) {
	r.Download = nil
	r.Cut = why.Error()
}
