// Package shorten cuts JSON down to a size, or to chosen fields, and says what
// it left out. What it keeps is copied as bytes, so numbers stay exact.
package shorten

import (
	"fmt"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// MinBytes is the smallest limit that leaves room for both a note and some data.
const MinBytes = 2000

// A Limit says how large a value may be.
type Limit struct {
	Bytes int // at least MinBytes

	// Argument names the tool argument that takes paths, or is empty if there is none.
	Argument string
}

// Apply returns what fields select of value. If that is too large, or a path
// matches nothing, it returns a report:
//
//	{"note":"…","omitted":[{"path":"items","shown":"20 of 900 items","rest":"items[20:]"}],"data":…}
func (l Limit) Apply(value rawjson.Checked, fields *Fields) rawjson.Checked {
	var notes []string
	var root view
	if fields != nil {
		s := rawjson.Scan(value)
		picked := pick(nil, &s, fields.root.view())
		missed := fields.unmatched()
		if len(missed) > 0 {
			notes = append(notes, fmt.Sprintf("Nothing in the result matches %s: %s.", l.Argument, clip(strings.Join(missed, ", "), 100)))
		}
		// The tool has run, so a mistaken selection must not cost its result.
		if len(missed) < len(fields.paths) {
			value, root = picked, fields.root.view()
		}
	}
	if len(notes) == 0 && len(value) <= l.Bytes {
		return value
	}
	if whole := l.report(notes, nil, 0); len(whole)+len(value)+len("}") <= l.Bytes {
		return append(append(whole, value...), '}')
	}

	notes = append(notes, fmt.Sprintf("This result has %d bytes and was shortened to fit in %d.", len(value), l.Bytes), l.advice())
	listRoom := min(l.Bytes/5, 1500)
	var f fitter
	data := f.fit(nil, value, l.Bytes-len(l.report(notes, nil, 0))-listRoom-len(`,"omitted":[],"moreOmitted":1000000000}`), place{view: root})
	return append(append(l.report(notes, f.omitted, listRoom), data...), '}')
}

func (l Limit) advice() string {
	const own = "narrow the call with the tool's own filters or paging"
	const again = " Calling again runs the tool again, so do not repeat a write."
	if l.Argument == "" {
		return "To get the rest, " + own + "." + again
	}
	return "To get the rest, " + own + ", or pass " + l.Argument + " with the paths you need, such as a \"rest\" below; add .name to a path to keep only that member." + again
}

// report returns a report up to its data, with as many omissions as fit in room.
func (l Limit) report(notes []string, omitted []omission, room int) []byte {
	dst := rawjson.AppendString([]byte(`{"note":`), strings.Join(notes, " "))
	if len(omitted) > 0 {
		dst = append(dst, `,"omitted":[`...)
		more := 0
		for _, o := range omitted {
			if l.Argument == "" {
				o.Rest = ""
			}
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
	}
	return append(dst, `,"data":`...)
}

func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "") + "…"
}
