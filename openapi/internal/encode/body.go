package encode

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime"
	"mime/multipart"
	"net/textproto"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

const maxParts = 10_000

// body encodes a request's body that names no upload.
func body(b *oas.Body, value []byte, reserved []oas.Param) (contentType string, data []byte, err error) {
	return bodyAround(b, value, reserved, nil)
}

// bodyAround encodes a body but for the bytes of its uploads, which it notes in u.
func bodyAround(b *oas.Body, value []byte, reserved []oas.Param, u *uploads) (contentType string, data []byte, err error) {
	switch {
	case b.Kind == oas.JSON && !oas.IsJSON(b.ContentType):
		data, err = u.inJSON(inRecords(b.ContentType, value))
		return b.ContentType, data, err
	case b.Kind == oas.JSON:
		data, err = u.inJSON(value)
		return b.ContentType, data, err
	case b.Kind == oas.Text && u != nil:
		return b.ContentType, nil, u.asText(value)
	case b.Kind == oas.Text:
		data, err = inCharset(b.ContentType, plain(value))
		return b.ContentType, data, err
	case b.Kind == oas.Binary:
		f, err := readFile(value, b.FileTypes, u)
		u.insert(0, f.upload, false)
		return f.contentType, f.data, err
	case value[0] != '{':
		return "", nil, errors.New("must be an object: it is sent as a form")
	case b.Kind == oas.Multipart:
		return multipartBody(b, value, reserved, u)
	}
	value, err = u.inMemory(value)
	if err != nil {
		return "", nil, err
	}
	form, err := pairs{reserved: reserved}.addFields(b, value)
	return b.ContentType, form.text, err
}

// inRecords writes each item of an array on a line, if the media type has lines.
func inRecords(contentType string, value []byte) (data []byte) {
	start, ok := oas.RecordStart(contentType)
	if !ok || value[0] != '[' {
		return value
	}
	compact, _ := rawjson.Check(value)
	s := rawjson.Scan(compact)
	for range s.Elements() {
		data = append(data, start...)
		data = append(data, s.Value()...)
		data = append(data, '\n')
	}
	return data
}

func inCharset(contentType string, text []byte) ([]byte, error) {
	_, params, _ := mime.ParseMediaType(contentType)
	charset, unknown := htmlindex.Get(params["charset"])
	if unknown != nil {
		return text, nil
	}
	encoded, err := charset.NewEncoder().Bytes(text)
	if err != nil {
		return nil, fmt.Errorf("holds a character that %s does not have", params["charset"])
	}
	return encoded, nil
}

type partWriter struct {
	*multipart.Writer
	body     *bytes.Buffer
	uploads  *uploads
	reserved []oas.Param
	parts    int
	header   textproto.MIMEHeader // what the document adds to the parts of the field at hand
}

func multipartBody(b *oas.Body, value []byte, reserved []oas.Param, u *uploads) (contentType string, data []byte, err error) {
	buf := bytes.NewBuffer(make([]byte, 0, len(value)+1024))
	w := partWriter{Writer: multipart.NewWriter(buf), body: buf, uploads: u, reserved: reserved}
	for _, it := range items(value) {
		if err := w.field(b, string(it.key), it.value); err != nil {
			return "", nil, &fieldError{string(it.key), err}
		}
	}
	err = w.Close()
	essence := strings.Replace(oas.Essence(b.ContentType), "*", "form-data", 1)
	return essence + "; boundary=" + w.Boundary(), buf.Bytes(), err
}

func (w *partWriter) field(b *oas.Body, name string, value []byte) error {
	s := cmp.Or(b.Schema.Property(name), b.Schema.Additional())
	w.header = b.Fields[name].Header
	if takesFile, takesText := s.TakesFile(); takesFile {
		declared := b.Fields[name].FileTypes
		if own := s.MediaType(); declared == nil && oas.ValidMediaType(own) {
			declared = []string{own}
		}
		list := []item{{value: value}}
		if value[0] == '[' {
			list = items(value)
		}
		for _, it := range list {
			if err := w.fileOrText(name, declared, it.value, takesText); err != nil {
				return err
			}
		}
		return nil
	}
	value, err := w.uploads.inMemory(value)
	if err != nil {
		return err
	}
	switch e := b.Fields[name]; {
	case !e.Styled && value[0] == '[': // each item is a part, and the declared type is the item's
		for _, it := range items(value) {
			if err := w.value(name, e.ContentType, s, it.value); err != nil {
				return err
			}
		}
		return nil
	case !e.Styled || !composite(value):
		return w.value(name, e.ContentType, s, value)
	case e.Style == oas.Deep || e.Explode:
		return explode(name, e, value, func(key string, text []byte) error { return w.part(key, "", "", text) })
	default:
		text, err := list{between: string(e.Delimiter), inner: e.Inner}.join(value)
		return errors.Join(err, w.part(name, "", "", text))
	}
}

// value writes one part. Only JSON can hold an array or object, whatever type is declared.
func (w *partWriter) value(name, declared string, s *schema.Schema, value []byte) error {
	switch {
	case composite(value) && (declared == "" || strings.Contains(declared, "*")):
		declared = "application/json"
	case composite(value) && oas.IsMarkup(declared):
		return fmt.Errorf("must be a string: it is sent as %s", declared)
	case value[0] == '"' && oas.ValidMediaType(s.MediaType()): // the string is the document itself
		return w.part(name, "", cmp.Or(declared, s.MediaType()), plain(value))
	}
	return w.part(name, "", declared, inMedia(declared, value))
}

// fileOrText takes a bare string for text where the field may also be text.
func (w *partWriter) fileOrText(name string, declared []string, value []byte, takesText bool) error {
	if !isFile(value, takesText) {
		return w.part(name, "", "", plain(value))
	}
	f, err := readFile(value, declared, w.uploads)
	if err != nil {
		return err
	}
	err = w.part(name, cmp.Or(f.name, strings.TrimSuffix(name, "[]")+filelink.Extension(f.contentType)), f.contentType, f.data)
	w.uploads.insert(w.body.Len(), f.upload, false)
	return err
}

var quoteEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func (w *partWriter) part(name, filename, contentType string, data []byte) error {
	w.parts++
	if w.parts > maxParts {
		return fmt.Errorf("makes a form of more than %d parts", maxParts)
	}
	if len(name) > 1024 || strings.ContainsFunc(name, unicode.IsControl) {
		return errors.New("cannot be the name of a form's field")
	}
	if isReserved(w.reserved, oas.InQuery, name, "") {
		return errReserved(name)
	}
	disposition := `form-data; name="` + quoteEscaper.Replace(name) + `"`
	if filename != "" {
		disposition += `; filename="` + quoteEscaper.Replace(filename) + `"`
	}
	header := textproto.MIMEHeader{"Content-Disposition": {disposition}}
	maps.Copy(header, w.header)
	if contentType != "" && !strings.Contains(contentType, "*") {
		header.Set("Content-Type", contentType)
	}
	part, err := w.CreatePart(header)
	if err == nil {
		_, err = part.Write(data)
	}
	return err
}
