// Package shorten cuts JSON down to a size, or to chosen fields, and says what
// it left out. What it keeps is copied as bytes, so numbers stay exact.
package shorten

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// MinBytes is the smallest limit that leaves room for both a note and some data.
const MinBytes = 2000

// A Limit says how large a value may be, and what its report has besides.
type Limit struct {
	Bytes    int    // at least MinBytes
	Argument string // the tool argument that gave the fields

	Members      []string // of the report, such as `"count":3`
	Notes        []string // the most important first
	Handle       string   // of the result that the value came from
	AlwaysReport bool

	// Rest is called if the value must be shortened. It may be nil.
	Rest func() Rest
}

// A Rest says how to get what was left out.
type Rest struct {
	Advice string
	Handle string // of the whole value, if it was kept
	Bytes  int    // to shorten to, if that is less than the Limit's

	// List is an array within the value's own bytes whose Items have been counted
	// already, so that it is not read again. It may be nil.
	List  []byte
	Items int
}

// Apply returns what fields select of value. If that is too large, or there is
// something to say, it returns a report. A nil value gives one without data.
//
//	{"result":"…","note":"…","omitted":[{"path":"items","shown":"20 of 900 items","rest":"items[20:]"}],"data":…}
func (l Limit) Apply(value rawjson.Checked, fields *Fields) rawjson.Checked {
	var root view
	if fields != nil && value != nil {
		picked, missed := fields.Pick(value)
		if len(missed) > 0 {
			l.Notes = append(slices.Clip(l.Notes), fmt.Sprintf("Nothing in the result matches %s: %s.", l.Argument, clip(strings.Join(missed, ", "), 100)))
		}
		// The tool has run, so a mistaken selection must not cost its result.
		if len(missed) < len(fields.paths) {
			value, root = picked, fields.root.view()
		}
	}
	if !l.AlwaysReport && len(l.Notes) == 0 && len(value) <= l.Bytes {
		return value
	}
	note := clip(strings.Join(l.Notes, " "), l.Bytes/6)
	if value == nil {
		return append(l.head(note), '}')
	}
	if head := l.head(note); len(head)+len(`,"data":}`)+len(value) <= l.Bytes {
		return withData(head, value)
	}

	var rest Rest
	if l.Rest != nil {
		rest = l.Rest()
	}
	l.Handle = rest.Handle
	l.Bytes = cmp.Or(rest.Bytes, l.Bytes)
	head := l.head(strings.TrimSpace(fmt.Sprintf("%s This result has %d bytes and was shortened. %s", note, len(value), rest.Advice)))
	listRoom := min(l.Bytes/5, 1500)
	room := l.Bytes - len(head) - listRoom - len(`,"omitted":[],"moreOmitted":1000000000,"data":}`)
	f := fitter{list: rest.List, items: rest.Items}
	data := f.fit(nil, value, max(room, minShare), place{view: root})
	return withData(appendOmitted(head, f.omitted, listRoom), data)
}

// head returns the start of a report.
func (l Limit) head(note string) []byte {
	dst := append([]byte("{"), strings.Join(l.Members, ",")...)
	if l.Handle != "" {
		dst = rawjson.AppendString(appendName(dst, []byte("result")), l.Handle)
	}
	if note != "" {
		dst = rawjson.AppendString(appendName(dst, []byte("note")), note)
	}
	return dst
}

func withData(head, data []byte) []byte {
	return append(append(appendName(head, []byte("data")), data...), '}')
}

// appendOmitted appends as many omissions as fit in room, and counts the others.
func appendOmitted(dst []byte, omitted []omission, room int) []byte {
	dst = append(dst, `,"omitted":[`...)
	more := 0
	for _, o := range omitted {
		if len(o.Path) > room {
			more++
		} else if entry, _ := rawjson.Append(nil, o); len(entry) < room { // strings always encode
			dst = append(separate(dst), entry...)
			room = room - len(entry) - len(",")
		} else {
			more++
		}
	}
	dst = append(dst, ']')
	if more > 0 {
		dst = fmt.Appendf(dst, `,"moreOmitted":%d`, more)
	}
	return dst
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
