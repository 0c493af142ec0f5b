package openapi

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/mcpmount/mcpmount/openapi/internal/redact"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// hide redacts the body of a response, and withholds a linked file that would need it.
func (s *secrets) hide(resp *send.Response) {
	r := s.redactor()
	if resp.Download != nil {
		if err := checkDownload(r, resp); err != nil {
			resp.Withhold(err)
		}
		return
	}
	if resp.Status >= http.StatusBadRequest || resp.Failed {
		r = r.ForError()
	}
	checked, isClean := r.CheckRecord(resp.Body)
	resp.NoteJSON(checked)
	if isClean || len(resp.Body) == 0 {
		return
	}
	p := readAsText(resp)
	if !p.isText {
		return
	}
	hidden := r.Hide(redact.FormatOf(p.mediaType, p.data), p.data, s.op.ResponseSchema(resp.Status))
	if !bytes.Equal(hidden, p.data) {
		resp.ReplaceBody(hidden, p.mediaType+"; charset=utf-8")
	}
}

// readAsText is readPayload, but finds text under any type, as CSV comes under Excel's.
func readAsText(resp *send.Response) payload {
	if p := readPayload(resp); p.isText {
		return p
	}
	return readPayload(&send.Response{Status: resp.Status, Body: resp.Body, Cut: resp.Cut})
}

var errSecretFile = errors.New("it is a file with secret properties, and too long to redact")

// checkDownload looks at a file piece by piece, in the format of the first.
func checkDownload(r *redact.Redactor, resp *send.Response) error {
	format := redact.Prose
	for piece, err := range resp.Download.Pieces() {
		if err != nil {
			return err
		}
		if format == redact.Prose {
			p := readAsText(&send.Response{Status: resp.Status, ContentType: resp.ContentType, Body: piece, Cut: "it is a piece"})
			if p.isText {
				piece = p.data
				format = redact.FormatOf(p.mediaType, piece)
			}
		}
		switch {
		case format == redact.CSV && r.HasSecretColumn(piece), format == redact.JSON && r.NeedsWhole():
			return errSecretFile
		case format == redact.CSV, format == redact.Prose: // the later pieces have no names
			return nil
		case !bytes.Equal(r.Hide(format, piece, nil), piece):
			return errSecretFile
		}
	}
	return nil
}
