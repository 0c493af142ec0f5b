package send

// A file that is too long for memory goes to disk, and the model gets a link to it.

import (
	"bytes"
	"errors"
	"io"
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

	writer *filelink.Writer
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

// spill writes p to the response's file, and first moves the body there. It reports
// false if the response can have none.
func (c *collector) spill(p []byte) bool {
	r := &c.response
	if c.download == nil {
		if !c.config.Downloads || !c.inv.ForModel() || !r.isFile() {
			return false
		}
		links, err := files.LinksOf(&c.ctx, c.inv)
		if err != nil {
			return false
		}
		url, writer, err := links.Download(r.Label())
		if err != nil {
			return false
		}
		c.download = &Download{Links: links, URL: url, writer: writer}
		_, err = writer.Write(r.Body)
		r.Body = nil
		c.release()
		if err != nil {
			r.Cut = err.Error()
			return true
		}
	}
	if _, err := c.download.writer.Write(p); err != nil {
		r.Cut = err.Error()
	}
	return true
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
	if d == nil || r.Cut != "" || r.Failed || !r.isFile() {
		return
	}
	var err error
	d.File, err = d.writer.Commit()
	if err == nil && len(secrets) > 0 {
		err = checkFree(d.File, secrets)
	}
	if err != nil {
		r.Cut = err.Error()
		return
	}
	r.Download = d
}

// checkFree returns an error if f has one of secrets. Its link is then told to nobody.
func checkFree(f *filelink.File, secrets []secret) error {
	const chunk, overlap = 1 << 20, 64 << 10
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	spellings := replacements(secrets)
	window := make([]byte, chunk+overlap)
	for at := int64(0); at < f.Size; at += chunk {
		n, err := content.ReadAt(window, at)
		if err != nil && !errors.Is(err, io.EOF) {
			return errors.New("its file could not be read")
		}
		for pair := range slices.Chunk(spellings, 2) {
			if bytes.Contains(window[:n], []byte(pair[0])) {
				return errors.New("it is a file that holds a credential of the server's")
			}
		}
	}
	return nil
}
