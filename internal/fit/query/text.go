package query

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	defaultMatches = 50
	maxLineBytes   = 400
)

// decode replaces the base64 members at a path by their text.
func (a *Answer) decode(at string) error {
	if a.List != "" {
		at = strings.TrimPrefix(at, a.List+".")
	}
	p := parsePath(at)
	if at == a.List {
		p = nil
	}
	if p.find(a.Data) == nil && string(a.Data) != "[]" {
		return fmt.Errorf("decode: the result has no %.100q; %s", at, Describe(a.Data))
	}
	data, err := decoded(a.Data, p)
	if err != nil {
		return fmt.Errorf("decode: %.100q %w", at, err)
	}
	a.Data = data
	return nil
}

// decoded returns value with text in place of the base64 at p.
func decoded(value []byte, p path) (_ []byte, err error) {
	switch {
	case value[0] == '[':
		items := Items(value)
		for i, item := range items {
			items[i], err = decoded(item, p)
			if err != nil {
				return nil, err
			}
		}
		return Array(items), nil
	case value[0] == '{':
		dst := []byte("{")
		for name, member := range Members(value) {
			switch {
			case len(p) == 0: // a map of base64 values
				member, err = decoded(member, nil)
			case name == p[0]:
				member, err = decoded(member, p[1:])
			}
			if err != nil {
				return nil, err
			}
			dst = AppendMember(dst, name, member)
		}
		return append(dst, '}'), nil
	case len(p) > 0 || value[0] != '"':
		return value, nil
	}
	encoded := bytes.TrimRight(rawjson.Unquote(value), "=\r\n")
	encoding := base64.RawStdEncoding
	if bytes.ContainsAny(encoded, "-_") {
		encoding = base64.RawURLEncoding
	}
	text, err := encoding.AppendDecode(nil, encoded)
	if err != nil {
		return nil, errors.New("is not base64")
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("holds %d bytes that are not UTF-8 text", len(text))
	}
	return rawjson.AppendString(nil, string(text)), nil
}

func splitLines(text []byte) []string {
	return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
}

// cutLines keeps the lines of a text that Offset and Limit choose.
func (q *Query) cutLines(a *Answer) error {
	text := a.Data
	if len(q.Decode) == 1 && text[0] == '{' {
		text = At(text, strings.TrimPrefix(q.Decode[0], a.List+"."))
	}
	if len(text) == 0 || text[0] != '"' {
		return fmt.Errorf("offset and limit need a list or a text; name one in at: %s", Describe(a.Data))
	}
	lines := splitLines(rawjson.Unquote(text))
	a.Count("lines", len(lines))
	a.Data = rawjson.AppendString(nil, strings.Join(window(q, lines), "\n"))
	return nil
}

// A lineSearch writes matches as grep -n does: "12: a match" and "13- its context".
type lineSearch struct {
	*Query
	work    *meter
	matches int
	shown   int
	out     [][]byte
}

// searchLines replaces a.Data by the lines that match, in every text that it has.
func (q *Query) searchLines(work *meter, a *Answer) error {
	if a.Fields != nil {
		a.Data, _ = a.Fields.Pick(a.Data)
		a.Fields = nil
	}
	search := &lineSearch{Query: q, work: work}
	s := rawjson.Scan(a.Data)
	if err := search.walk(&s, nil); err != nil {
		return fmt.Errorf("grep: %w", err)
	}
	a.Count("matches", search.matches)
	a.Data = Array(search.out)
	if q.Count {
		a.Data = nil
	} else if search.shown < search.matches {
		a.Notes = append(a.Notes, fmt.Sprintf("%d of the matches are shown; offset and limit choose others.", search.shown))
	}
	return nil
}

func (l *lineSearch) walk(s *rawjson.Scanner, at []byte) error {
	switch s.Peek() {
	case '{':
		for name := range s.Members() {
			if err := l.walk(s, append(append(at, '.'), name...)); err != nil {
				return err
			}
		}
		return nil
	case '[':
		for i := range s.Elements() {
			if err := l.walk(s, append(strconv.AppendInt(append(at, '['), int64(i), 10), ']')); err != nil {
				return err
			}
		}
		return nil
	}
	text := s.Value()
	if text[0] == '"' {
		text = rawjson.Unquote(text)
	}
	l.search(splitLines(text), bytes.TrimPrefix(at, []byte(".")))
	return l.work.check()
}

func (l *lineSearch) search(lines []string, at []byte) {
	next, contextEnd := 0, 0 // the first line not yet written, and the first past the last match's context
	write := func(i int, mark string, around int) {
		line := fmt.Sprintf("%s:%d%s %s", at, i+1, mark, excerpt(strings.TrimSuffix(lines[i], "\r"), around))
		l.out = append(l.out, rawjson.AppendString(nil, strings.TrimPrefix(line, ":")))
		next = i + 1
	}
	for i, line := range lines {
		found := l.work.match(l.grep, strings.TrimSuffix(line, "\r"))
		if found != nil {
			l.matches++
		}
		switch {
		case found != nil && l.matches > l.Offset && l.shown < cmp.Or(l.Limit, defaultMatches):
			for before := max(next, i-l.Context); before < i; before++ {
				write(before, "-", 0)
			}
			write(i, ":", found[0])
			l.shown++
			contextEnd = i + 1 + l.Context
		case i < contextEnd:
			write(i, "-", 0)
		}
	}
}

// excerpt returns the part of a long line that is around an offset.
func excerpt(line string, around int) string {
	if len(line) <= maxLineBytes {
		return line
	}
	start := min(max(0, around-maxLineBytes/4), len(line)-maxLineBytes)
	end := start + maxLineBytes
	part := strings.ToValidUTF8(line[start:end], "")
	if start > 0 {
		part = "…" + part
	}
	if end < len(line) {
		part += "…"
	}
	return part
}
