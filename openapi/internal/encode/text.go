package encode

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// A charset says what needs no escape.
type charset struct {
	bytes   [256]bool
	escapes bool // those that the text has already
}

func keep(extra string) (c charset) {
	for _, b := range []byte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~" + extra) {
		c.bytes[b] = true
	}
	return c
}

func (c charset) andEscapes() charset {
	c.escapes = true
	return c
}

var (
	keepUnreserved = keep("")

	// Like net/url, so that a Go server has no RawPath to route by, but for ';',
	// at which other servers cut a segment.
	keepInSegment  = keep("$&+,:=@")
	keepInSegments = keep("$&+,:=@/")
	keepInListItem = keep("$&+:@")
	keepInTemplate = keep("$&+,:=@/;!'()*").andEscapes()

	// allowReserved, less the characters that would end the value.
	keepReservedInSegment  = keep("$&+,:=@!'()*").andEscapes()
	keepReservedInSegments = keep("$&+,:=@!'()*/").andEscapes()
	keepReserved           = keep(":/?@!$'()*,").andEscapes()
	keepInFixedQuery       = keep(":/?@!$'()*,&=+[]").andEscapes()
	keepInCookie           = keep("!#$%&'()*+/:<=>?@[]^`{|}")
)

// escape appends text with percent-encoding.
func escape(dst, text []byte, set *charset) []byte {
	const hex = "0123456789ABCDEF"
	for i, c := range text {
		if set.bytes[c] || (c == '%' && set.escapes && i+2 < len(text) && isHex(text[i+1]) && isHex(text[i+2])) {
			dst = append(dst, c)
		} else {
			dst = append(dst, '%', hex[c>>4], hex[c&15])
		}
	}
	return dst
}

func isHex(c byte) bool { return c-'0' <= 9 || c|0x20-'a' <= 5 }

func composite(value []byte) bool { return value[0] == '{' || value[0] == '[' }

// plain returns a string's text, and any other value as JSON.
func plain(value []byte) []byte {
	switch {
	case value[0] == '"':
		return rawjson.Unquote(value)
	case composite(value):
		value, _ = rawjson.Check(value)
	}
	return value
}

// inMedia returns a value as its media type writes it.
func inMedia(contentType string, value []byte) []byte {
	if value[0] == '"' && oas.IsJSON(contentType) {
		return value
	}
	return plain(value)
}

// An item is an element of an array, or a member of an object with its key.
type item struct{ key, value []byte }

// items returns what a checked array or object holds. No style can write null, so it is left out.
func items(value []byte) (list []item) {
	s := rawjson.Scan(value)
	add := func(key []byte) {
		if v := s.Value(); v[0] != 'n' {
			list = append(list, item{key, v})
		}
	}
	if value[0] == '[' {
		for range s.Elements() {
			add(nil)
		}
	} else {
		for key := range s.Members() {
			add(key)
		}
	}
	return list
}

// A list says how the items of an array or object are put together.
type list struct {
	between string   // items, as sent
	assign  string   // between a key and its value; by default the same
	set     *charset // nil for no escapes
	inner   byte     // between the items of a nested array
}

func (l list) join(value []byte) (dst []byte, err error) {
	for i, it := range items(value) {
		if i > 0 {
			dst = append(dst, l.between...)
		}
		if value[0] == '{' {
			dst, err = l.appendText(dst, it.key)
			if err != nil {
				return nil, err
			}
			dst = append(dst, l.assign...)
			if l.assign == "" {
				dst = append(dst, l.between...)
			}
		}
		text := plain(it.value)
		if it.value[0] == '[' && l.inner != 0 {
			text, err = (list{between: string(l.inner)}).join(it.value)
			if err != nil {
				return nil, err
			}
		}
		dst, err = l.appendText(dst, text)
		if err != nil {
			return nil, err
		}
	}
	return dst, nil
}

// appendText refuses text that nobody could tell from two items.
func (l list) appendText(dst, text []byte) ([]byte, error) {
	start := len(dst)
	if l.set == nil {
		dst = append(dst, text...)
	} else {
		dst = escape(dst, text, l.set)
	}
	if strings.Contains(string(dst[start:]), l.between) {
		return nil, fmt.Errorf("cannot have the item %.80q: it holds the character that separates items", string(text))
	}
	return dst, nil
}

// delimiter returns what stands between items in a URL.
func delimiter(e oas.Encoding) string {
	if e.Delimiter == ',' {
		return ","
	}
	return string(escape(nil, []byte{e.Delimiter}, &keepUnreserved))
}

// A fieldError is about one member of an argument.
type fieldError struct {
	key string
	err error
}

func (e *fieldError) Error() string { return e.key + " " + e.err.Error() }

func describe(name string, err error) string {
	if field, ok := errors.AsType[*fieldError](err); ok {
		name = fmt.Sprintf("%s.%.80s", name, field.key)
		err = field.err
	}
	return invalid(name, "%v", err)[0]
}
