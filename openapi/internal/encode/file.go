package encode

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"unicode"

	fastbase64 "github.com/segmentio/asm/base64"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// sniffBytes is how many http.DetectContentType looks at.
const sniffBytes = 512

// Strict refuses most words that were never encoded, such as "hello!" or "abc".
var (
	standardBase64 = fastbase64.RawStdEncoding.Strict()
	urlBase64      = base64.RawURLEncoding.Strict() // the fast one also takes "/"
)

// A file is a value of schema.File. Its bytes are either data or an upload.
type file struct {
	data              []byte
	upload            *filelink.File
	name, contentType string
}

// isFile tells a file from the other values that its field may take, such as text.
func isFile(value []byte, takesText bool) bool {
	if value[0] == '"' {
		return !takesText || files.Handle(value) != ""
	}
	if value[0] != '{' {
		return false
	}
	s := rawjson.Scan(value)
	for key := range s.Members() {
		if slices.Contains([]string{"data", "text", "filename", "contentType"}, string(key)) {
			return true
		}
		s.Value()
	}
	return string(value) == "{}"
}

// readFile decodes a file. declared are the types that the document allows it.
func readFile(value []byte, declared []string, u *uploads) (f file, err error) {
	var text []byte
	if value[0] == '{' {
		members := map[string][]byte{}
		for _, it := range items(value) {
			members[string(it.key)] = it.value
		}
		f.name = string(rawjson.Unquote(members["filename"]))
		f.contentType = string(rawjson.Unquote(members["contentType"]))
		text = rawjson.Unquote(members["text"])
		value = members["data"]
	}
	data := rawjson.Unquote(value)
	hasData := data != nil
	switch handle := files.Handle(value); {
	case hasData == (text != nil):
		err = errors.New(`must have either "text" or "data", which is base64 or the handle of an upload`)
	case !hasData:
		f.data = text
	case handle != "":
		f.upload, err = u.find(handle)
	default:
		err = f.decode(data)
	}
	if err != nil {
		return f, err
	}
	if f.upload != nil {
		f.name = cmp.Or(f.name, f.upload.Name)
	}
	if strings.ContainsFunc(f.name+f.contentType, unicode.IsControl) {
		return f, errors.New("has a control character in its filename or contentType")
	}
	if f.contentType == "" {
		f.contentType = typeAmong(declared, f.apparentType())
	} else if _, _, err := mime.ParseMediaType(f.contentType); err != nil {
		return f, errors.New("has a contentType that is no media type")
	}
	return f, nil
}

// decode reads base64, or a data URL that has it.
func (f *file) decode(text []byte) error {
	if rest, ok := bytes.CutPrefix(text, []byte("data:")); ok {
		if mediaType, data, ok := bytes.Cut(rest, []byte(";base64,")); ok {
			f.contentType = cmp.Or(f.contentType, string(mediaType))
			text = data
		}
	}
	decode := standardBase64.Decode
	if bytes.IndexByte(text, '-') >= 0 || bytes.IndexByte(text, '_') >= 0 { // far quicker than ContainsAny
		decode = urlBase64.Decode
	}
	text = bytes.TrimRight(text, "=\r\n")
	data := make([]byte, standardBase64.DecodedLen(len(text)))
	size, err := decode(data, text)
	f.data = data[:size]
	if err != nil {
		return errors.New(`must be the file's bytes in base64, {"text": …} or the handle of an upload`)
	}
	return nil
}

// apparentType returns the type that the file's name, its uploader or its bytes point to.
func (f *file) apparentType() string {
	byName := mime.TypeByExtension(path.Ext(f.name))
	if f.upload == nil {
		return cmp.Or(byName, http.DetectContentType(f.data))
	}
	var start []byte
	if content, err := f.upload.Open(); err == nil { // else sending it will fail
		defer content.Close()
		start, _ = io.ReadAll(io.LimitReader(content, sniffBytes))
	}
	return cmp.Or(byName, f.upload.Type, http.DetectContentType(start))
}

// typeAmong returns the declared type that found is one of, else the first.
func typeAmong(declared []string, found string) string {
	for _, contentType := range declared {
		if oas.Essence(contentType) == oas.Essence(found) {
			return contentType
		}
		if prefix, _, wild := strings.Cut(contentType, "*"); wild && strings.HasPrefix(found, prefix) {
			return found
		}
	}
	if len(declared) == 0 || strings.Contains(declared[0], "*") {
		return found
	}
	return declared[0]
}
