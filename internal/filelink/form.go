package filelink

// This file is what a person meets: a form for a file, and the answers to it.

import (
	"errors"
	"fmt"
	"html"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/mcpmount/mcpmount/internal/page"
)

// A form is a multipart body that is being read.
type form struct {
	parts *multipart.Reader
	file  *multipart.Part
}

// openForm reads up to the first file.
func openForm(body io.Reader, contentType string) (*form, error) {
	_, params, _ := mime.ParseMediaType(contentType)
	f := &form{parts: multipart.NewReader(body, params["boundary"])}
	var err error
	f.file, err = f.nextFile()
	if err == nil && f.file == nil {
		err = errors.New("the form has no file; choose one, or use curl -F file=@PATH")
	}
	return f, err
}

// nextFile returns nil at the end of the form.
func (f *form) nextFile() (*multipart.Part, error) {
	for {
		part, err := f.parts.NextRawPart()
		switch {
		case err == io.EOF: // a form that is cut off gives an error that wraps io.EOF
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("the form cannot be read: %w", withoutAddresses(err))
		case part.FileName() != "":
			return part, nil
		}
	}
}

func (f *form) label() Label { return Label{f.file.FileName(), f.file.Header.Get("Content-Type")} }

func (f *form) checkRest() error {
	another, err := f.nextFile()
	if another != nil {
		return errors.New("a link takes one file, and the form has more")
	}
	return err
}

const headHTML = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>File</title>
<style>body{font:1rem/1.5 system-ui,sans-serif;max-width:32rem;margin:15vh auto;padding:0 1rem}input,button{font:inherit}</style>
`

const formHTML = `
<form method="post" enctype="multipart/form-data">
<p><input type="file" name="file" aria-label="File" required></p>
<p><button>Upload</button></p>
</form>`

func (s *Store) offerForm(w http.ResponseWriter, r *http.Request, l link) {
	text := fmt.Sprintf("This link takes one file of up to %.4g MB, for the conversation that it came from.", float64(s.MaxBytes)/1e6)
	if l.Name != "" {
		text += " It will be called " + l.Name + "."
	}
	if page.Requested(r) {
		writePage(w, http.StatusOK, text, true)
		return
	}
	answer(w, r, http.StatusOK, text+" Send it with curl -F file=@PATH")
}

// answer writes a sentence, as a page for a browser and else as text.
func answer(w http.ResponseWriter, r *http.Request, status int, text string) {
	text = strings.ToUpper(text[:1]) + text[1:] + "."
	if strings.Contains(r.Header.Get("Accept"), "text/html") {
		writePage(w, status, text, false)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text+"\n") //nolint:gosec // plain text, which is not sniffed
}

func writePage(w http.ResponseWriter, status int, text string, withForm bool) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	w.WriteHeader(status)
	body := `<p role="status">` + html.EscapeString(text) + "</p>"
	if withForm {
		body = "<h1>Upload a file</h1>\n" + body + formHTML
	}
	_, _ = io.WriteString(w, headHTML+"<main>\n"+body+"\n</main>\n") //nolint:gosec // the text is escaped
}
