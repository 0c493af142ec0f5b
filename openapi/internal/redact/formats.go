package redact

import (
	"bytes"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// A Format is a way in which a text puts values under names.
type Format uint8

// The formats.
const (
	Prose Format = iota // it has no names
	JSON                // also a stream of it, or a piece
	XML
	YAML
	CSV
	Form
)

// FormatOf goes by the media type of a text and, where that names no format, by its start.
func FormatOf(mediaType string, text []byte) Format {
	start := bytes.TrimSpace(text)
	switch {
	case len(start) == 0:
		return Prose
	case start[0] == '{', bytes.HasPrefix(start, []byte("[{")): // as from an export that has failed
		return JSON
	case mediaType == "text/csv", mediaType == "text/tab-separated-values":
		return CSV
	case start[0] == '[', strings.Contains(mediaType, "json"), mediaType == "text/event-stream":
		return JSON
	case strings.HasSuffix(mediaType, "xml"), mediaType == "text/plain" && start[0] == '<' && bytes.Contains(start, []byte("</")):
		return XML
	case strings.HasSuffix(mediaType, "yaml"):
		return YAML
	case mediaType == "application/x-www-form-urlencoded":
		return Form
	case isTable(text):
		return CSV
	}
	return Prose
}

// Hide returns text with its secret values replaced. s describes it, and may be nil.
func (r *Redactor) Hide(format Format, text []byte, s *schema.Schema) []byte {
	// What is known to be secret goes first and alone, so that no guess about a value around it can shield it.
	if r.names.Undeclared && (len(r.all) > 0 || r.names.InMaps) {
		known := *r
		known.names.Undeclared = false
		text = known.hideOnce(format, text, s)
	}
	return r.hideOnce(format, text, s)
}

func (r *Redactor) hideOnce(format Format, text []byte, s *schema.Schema) []byte {
	if r.inError { // a message in any format may quote a record
		text = r.inQuotedMembers(text)
		if format != JSON {
			text = r.inMembers(text)
		}
	}
	switch format {
	case JSON:
		return r.inURLs(r.inJSON(text, s))
	case XML:
		return r.inAttributes(r.inElements(text))
	case YAML:
		return r.inYAML(text)
	case CSV:
		return r.inCSV(text)
	case Form:
		return r.inForm(text)
	default:
		return text
	}
}

// An edit is a text with some parts replaced, from its start on.
type edit struct {
	text   []byte
	out    []byte // nil until something is replaced
	copied int    // how much of text is accounted for in out
	kept   int    // up to here, a value has been judged and stays
}

func (e *edit) replace(start, end int, with string) {
	e.out = append(e.out, e.text[e.copied:start]...)
	e.out = append(e.out, with...)
	e.copied = end
}

// hideIf replaces a value if it is secret. Either way each does not look into it, which keeps its time linear.
func (e *edit) hideIf(secret bool, start, end int, with string) {
	e.kept = end
	if secret {
		e.replace(start, end, with)
	}
}

// result is the text itself if nothing was replaced.
func (e *edit) result() []byte {
	if e.out == nil {
		return e.text
	}
	return append(e.out, e.text[e.copied:]...)
}

// each calls visit with the offset of each mark in the text, except in what is replaced or kept meanwhile.
func (e *edit) each(mark byte, visit func(at int)) {
	for from := 0; from < len(e.text); {
		next := bytes.IndexByte(e.text[from:], mark)
		if next < 0 {
			return
		}
		visit(from + next)
		from = max(from+next+1, e.copied, e.kept)
	}
}

// maxName is the longest name that is looked for in a text.
const maxName = 256

// before returns the text just ahead of an offset, in which a name may end.
func (e *edit) before(at int) []byte { return e.text[max(0, at-maxName):at] }

// afterSpace returns the first offset from at on that has no white space.
func (e *edit) afterSpace(at int) int { return len(e.text) - len(bytes.TrimLeft(e.text[at:], space)) }

const space = " \t\r\n"

// lastPart returns what follows the last of the separators in text.
func lastPart(text []byte, separators string) []byte {
	return text[bytes.LastIndexAny(text, separators)+1:]
}
