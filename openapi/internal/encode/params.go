package encode

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// maxExpansion bounds how much longer than its JSON a nested value may become,
// as each of its leaves repeats all the keys above it.
const maxExpansion = 64

// pairs is a query or a form in the making.
type pairs struct {
	text     []byte
	reserved []oas.Param
}

func (q pairs) separate() pairs {
	if len(q.text) > 0 {
		q.text = append(q.text, '&')
	}
	return q
}

func (q pairs) name(name []byte) pairs {
	q.text = append(escape(q.separate().text, name, &keepUnreserved), '=')
	return q
}

// add writes one parameter.
func (q pairs) add(name string, e oas.Encoding, value []byte) (_ pairs, err error) {
	set := &keepUnreserved
	if e.AllowReserved {
		set = &keepReserved
	}
	switch {
	case !composite(value) || e.ContentType != "":
		q = q.name([]byte(name))
		q.text = escape(q.text, inMedia(e.ContentType, value), set)
	case e.Style == oas.Deep || e.Explode:
		var text []byte
		text, err = explodePairs(name, e, value, set, q.reserved)
		if len(text) > 0 {
			q = q.separate()
			q.text = append(q.text, text...)
		}
	default:
		var joined []byte
		joined, err = list{between: delimiter(e), set: set, inner: e.Inner}.join(value)
		q = q.name([]byte(name))
		q.text = append(q.text, joined...)
	}
	return q, err
}

func explodePairs(name string, e oas.Encoding, value []byte, set *charset, reserved []oas.Param) ([]byte, error) {
	var q pairs
	err := explode(name, e, value, func(key string, text []byte) error {
		if key != name && isReserved(reserved, oas.InQuery, key, name) {
			return errReserved(key)
		}
		q.text = escape(q.name([]byte(key)).text, text, set)
		return nil
	})
	return q.text, err
}

// isReserved reports whether key, which a member of the parameter own would
// have, is or lies within another parameter.
func isReserved(reserved []oas.Param, in, key, own string) bool {
	for _, p := range reserved {
		if p.In == in && p.Name != own && len(key) >= len(p.Name) && strings.EqualFold(key[:len(p.Name)], p.Name) &&
			(len(key) == len(p.Name) || (key[len(p.Name)] == '[' && !strings.HasPrefix(own, p.Name+"["))) {
			return true
		}
	}
	return false
}

func errReserved(key string) error {
	return fmt.Errorf("cannot set %.80q, which is another parameter", key)
}

// explode gives each leaf of an array or object a name of its own.
func explode(name string, e oas.Encoding, value []byte, emit func(key string, text []byte) error) error {
	budget := maxExpansion*len(value) + 64<<10
	var deep func(key string, value []byte) error
	deep = func(key string, value []byte) error {
		budget -= len(key) + len(value)
		if budget < 0 {
			return errors.New("nests too deeply to be written as a form")
		}
		if !composite(value) {
			return emit(key, plain(value))
		}
		for i, it := range items(value) {
			inner := string(it.key)
			if value[0] == '[' {
				inner = strconv.Itoa(i)
			} else if strings.ContainsAny(inner, "[]") {
				return fmt.Errorf("cannot have the key %.80q: it holds a bracket", inner)
			}
			if err := deep(key+"["+inner+"]", it.value); err != nil {
				return err
			}
		}
		return nil
	}
	if e.Style == oas.Deep {
		return deep(name, value)
	}
	for _, it := range items(value) {
		var err error
		switch {
		case value[0] == '{' && it.value[0] == '[':
			err = explode(string(it.key), e, it.value, emit)
		case value[0] == '{':
			err = deep(string(it.key), it.value)
		case it.value[0] == '[' && e.Inner != 0:
			var text []byte
			text, err = (list{between: string(e.Inner)}).join(it.value)
			if err == nil {
				err = emit(name, text)
			}
		case budget < len(name):
			err = errors.New("has too many items to be written as a form")
		default:
			budget -= len(name)
			err = emit(name, plain(it.value))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// addFields writes each member of an object as a field of a form.
func (q pairs) addFields(b *oas.Body, value []byte) (_ pairs, err error) {
	for _, it := range items(value) {
		name := string(it.key)
		if isReserved(q.reserved, oas.InQuery, name, "") {
			return q, errReserved(name)
		}
		q, err = q.add(name, fieldEncoding(b, name, it.value), it.value)
		if err != nil {
			return q, &fieldError{name, err}
		}
	}
	return q, nil
}

// fieldEncoding applies the defaults: without a style, an array repeats its
// field and an object is JSON.
func fieldEncoding(b *oas.Body, name string, value []byte) oas.Encoding {
	e := b.Fields[name]
	if e.Styled {
		return e
	}
	if e.ContentType == "" && value[0] == '{' {
		e.ContentType = "application/json"
	} else if value[0] == '[' && !oas.IsJSON(e.ContentType) {
		e.ContentType = ""
	}
	e.Style, e.Explode = oas.Form, true
	return e
}

// addWhole writes a parameter that is the whole query.
func (q pairs) addWhole(p *oas.Param, value []byte) (pairs, error) {
	if value[0] == '{' && p.Content != nil && p.Content.Kind == oas.URLEncoded {
		return q.addFields(p.Content, value)
	}
	if value[0] == '"' && oas.Essence(p.ContentType) == "application/x-www-form-urlencoded" {
		return q.addWritten(bytes.TrimPrefix(plain(value), []byte("?")))
	}
	q = q.separate()
	q.text = escape(q.text, inMedia(p.ContentType, value), &keepUnreserved)
	return q, nil
}

// addWritten adds a query that is written out already, as in a=1&b=2.
func (q pairs) addWritten(query []byte) (pairs, error) {
	for pair := range bytes.SplitSeq(query, []byte("&")) {
		if len(pair) == 0 {
			continue
		}
		escaped := escape(nil, pair, &keepInFixedQuery)
		name, _, _ := strings.Cut(string(escaped), "=")
		name, _ = url.QueryUnescape(name)
		if isReserved(q.reserved, oas.InQuery, name, "") {
			return q, errReserved(name)
		}
		q = q.separate()
		q.text = append(q.text, escaped...)
	}
	return q, nil
}

func addHeader(fields []send.Field, a *Argument, value []byte) (_ []send.Field, err error) {
	e := a.Param.Encoding
	text := inMedia(e.ContentType, value)
	if composite(value) && e.ContentType == "" {
		l := list{between: string(e.Delimiter), inner: e.Inner}
		if e.Explode {
			l.assign = "="
		}
		text, err = l.join(value)
		if err != nil {
			return nil, err
		}
	}
	if bytes.ContainsFunc(text, func(r rune) bool { return (r < ' ' && r != '\t') || r == 0x7f }) {
		return nil, errors.New("must not hold a line break or another control character: it is a header")
	}
	return append(fields, send.Field{Name: a.header, Value: string(bytes.Trim(text, " \t")), Pinned: a.Pin != nil}), nil
}

// addCookies escapes only what a cookie cannot hold, as few servers decode one.
func addCookies(fields []send.Field, a *Argument, value []byte, reserved []oas.Param) ([]send.Field, error) {
	p, set := a.Param, keepInCookie
	add := func(name string, text []byte) error {
		escaped := escape(nil, text, &set)
		switch {
		case name != p.Name && (!oas.Token.MatchString(name) || isReserved(reserved, oas.InCookie, name, p.Name)):
			return fmt.Errorf("cannot set a cookie called %.80q", name)
		case p.Style == oas.Cookie && !bytes.Equal(escaped, text):
			return errors.New("holds a character that a cookie cannot")
		}
		fields = append(fields, send.Field{Name: name, Value: string(escaped), Pinned: a.Pin != nil})
		return nil
	}
	var err error
	switch {
	case !composite(value) || p.ContentType != "":
		err = add(p.Name, inMedia(p.ContentType, value))
	case p.Explode:
		err = explode(p.Name, p.Encoding, value, add)
	default:
		var joined []byte
		joined, err = (list{between: ",", set: &keepInCookie}).join(value)
		if err == nil {
			set.bytes[','] = true
			err = add(p.Name, joined)
		}
	}
	return fields, err
}
