package shape

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A detail says how much a line tells.
type detail struct {
	levels int  // of objects whose members are named
	enum   int  // the most bytes of a list of values
	types  bool // else scalars are named alone
}

// details go from most to least.
var details = []detail{{4, 200, true}, {3, 120, true}, {2, 120, true}, {2, 50, true}, {2, 0, false}, {1, 120, true}, {1, 50, true}, {1, 0, false}}

// Signature returns the properties of s as a list of arguments, in at most limit bytes:
//
//	(owner, state?: "open"|"closed", page?: int, body: {title, labels?: int[]})
//
// A name alone is a string, unless there was no room for the types of scalars.
func (s *Shape) Signature(limit int) string {
	line := (&liner{limit: limit, marksOptional: true}).fit(s)
	if !strings.HasPrefix(line, "{") {
		return "()"
	}
	return "(" + strings.TrimSuffix(line[1:], "}") + ")"
}

// Line returns s in at most limit bytes, such as {id: int, tags: string[], owner: {…}}[].
// It does not tell which members are optional.
func (s *Shape) Line(limit int) string { return (&liner{limit: limit}).fit(s) }

type liner struct {
	detail
	limit         int
	marksOptional bool

	out    []byte
	visits int // since the last member
}

func (l *liner) fit(s *Shape) string {
	for _, l.detail = range details {
		l.out = l.out[:0]
		l.visits = 0
		l.value(s, 0)
		if len(l.out) <= l.limit {
			return string(l.out)
		}
	}
	const more = ", …"
	kept := strings.ToValidUTF8(string(l.out[:l.limit-len(more)-1]), "")
	if end := strings.LastIndex(kept, ", "); end > 0 {
		kept = kept[:end]
	}
	return kept + more + "}"
}

func (l *liner) write(text string) { l.out = append(l.out, text...) }

func (l *liner) value(s *Shape, level int) {
	l.visits++
	if s == nil || l.visits > maxVisits || len(l.out) > l.limit {
		l.write("any")
		return
	}
	s = s.merged()
	switch {
	case s.enum != nil && l.enum > 0:
		l.values(s.enum)
	case s.properties != nil:
		l.object(s, level)
	case s.choices != nil:
		l.alternatives(s.choices, level)
	case s.items != nil || slices.Equal(s.types, []string{"array"}):
		l.array(s.items, level)
	case s.additional != nil && level < l.levels:
		l.write("{*: ")
		l.value(s.additional, level+1)
		l.write("}")
	case s.encoding != "" && slices.Contains(s.types, "object"):
		l.write(s.encoding + "|{text}")
	case s.encoding != "":
		l.write(s.encoding)
	case s.types == nil:
		l.write("any")
	default:
		l.write(shortTypes.Replace(strings.Join(s.types, "|")))
	}
}

var shortTypes = strings.NewReplacer("integer", "int", "boolean", "bool", "object", "{…}")

func (l *liner) values(enum [][]byte) {
	start := len(l.out)
	for i, value := range enum {
		if i > 0 {
			l.write("|")
		}
		if len(l.out)-start+len(value) > l.enum {
			l.write("…")
			return
		}
		l.out = append(l.out, value...)
	}
}

func (l *liner) array(items *Shape, level int) {
	start := len(l.out)
	l.value(items, level)
	if item := l.out[start:]; slices.Contains(item, '|') && item[0] != '{' {
		l.out = append(slices.Insert(l.out, start, '('), ')')
	}
	l.write("[]")
}

func (l *liner) alternatives(choices []*Shape, level int) {
	var written []string
	for _, choice := range choices {
		before := len(l.out)
		if written != nil {
			l.write("|")
		}
		start := len(l.out)
		l.value(choice, level)
		if text := string(l.out[start:]); text == "null" || slices.Contains(written, text) {
			l.out = l.out[:before]
		} else {
			written = append(written, text)
		}
	}
	if written == nil {
		l.write("null")
	}
}

// object names the required members first, so that they are the last to be cut.
func (l *liner) object(s *Shape, level int) {
	if level >= l.levels {
		l.write("{…}")
		return
	}
	separator := "{"
	for _, required := range []bool{true, false} {
		for _, p := range s.properties {
			if len(l.out) <= l.limit && slices.Contains(s.required, p.name) == required {
				l.write(separator)
				l.member(p, required, level)
				separator = ", "
			}
		}
	}
	l.write("}")
}

func (l *liner) member(p property, required bool, level int) {
	if strings.ContainsFunc(p.name, func(r rune) bool { return !unicode.IsGraphic(r) || strings.ContainsRune(" ,:?{}()|", r) }) {
		l.write(strconv.Quote(p.name))
	} else {
		l.write(p.name)
	}
	if !required && l.marksOptional {
		l.write("?")
	}
	before := len(l.out)
	l.write(": ")
	l.visits = 0
	l.value(p.shape, level+1)
	if text := string(l.out[before+2:]); text == "string" || (!l.types && !strings.ContainsAny(text, "{[")) {
		l.out = l.out[:before]
	}
}
