package schema

// Where a schema takes bytes in base64, a client may also give {"text": …} or the
// handle of an upload.

import (
	"regexp"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/fit/files"
	"github.com/mcpmount/mcpmount/internal/fit/shape"
	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// UploadMark starts a handle that stands for a file, in a checked value. It is still the
// same JSON string, but its needless escape tells it from text that only quotes a handle.
const UploadMark = `"\u0075pload:`

// MarkedUpload matches such a handle, with its quotes.
var MarkedUpload = lazyregexp.New(regexp.QuoteMeta(UploadMark) + filelink.HandlePattern + `"`)

// settleBase64 also believes a description, as Go's generators give a string no format.
func (s *Schema) settleBase64() {
	said := s.format == "" && !s.encoded && shape.SaysBase64(s.Description)
	s.base64 = s.types&^Null == String && s.enum == nil && (s.base64 || s.binary || s.format == "byte" || s.format == "base64" || said)
	if s.base64 {
		s.free &^= String
	}
}

// standIn consumes the next value if it is text or a handle in place of base64. It
// also checks any other string if it can, as that may be too long to scan twice.
func (c *Checker) standIn(s *Schema) (_ *Fault, ok bool) {
	start := c.Offset()
	ahead := c.Scanner
	value := ahead.Value()
	if handle := files.Handle(value); handle != "" {
		c.Scanner = ahead
		c.edits = append(c.edits, edit{start, start + len(value), []byte(UploadMark + handle[len(filelink.HandlePrefix):] + `"`)})
		return nil, true
	}
	// An alternative that is such an object gets its turn first.
	if value != nil && value[0] == '{' && c.mode&Forgiving == 0 {
		return nil, false
	}
	encoded := files.TextInBase64(value)
	switch {
	case encoded != nil:
		c.Scanner = ahead
		return c.mended(s, encoded, start), true
	case value != nil && value[0] == '"' && s.standsAlone():
		c.Scanner = ahead
		return c.scalar(s, value, start), true
	}
	return nil, false
}
