package schema

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"strconv"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A decimal is exactly 0.digits × 10^point. Zero has no digits.
type decimal struct {
	negative bool
	digits   []byte // without zeros at either end
	point    int
}

// parseDecimal reads a JSON number, keeping its digits in buf.
func parseDecimal(text, buf []byte) (d decimal) {
	fraction := false
	for i, c := range text {
		if c|0x20 == 'e' {
			exponent, _ := strconv.ParseInt(string(text[i+1:]), 10, 30) // clamps
			d.point += int(exponent)
			break
		}
		switch {
		case c == '-':
			d.negative = true
		case c == '.':
			fraction = true
		case c != '0' || len(buf) > 0:
			buf = append(buf, c)
			if !fraction {
				d.point++
			}
		case fraction:
			d.point--
		}
	}
	for len(buf) > 0 && buf[len(buf)-1] == '0' {
		buf = buf[:len(buf)-1]
	}
	d.digits = buf
	if len(buf) == 0 {
		return decimal{}
	}
	return d
}

func (d decimal) sign() int {
	if d.negative {
		return -1
	}
	return min(1, len(d.digits))
}

func (d decimal) compare(e decimal) int {
	return cmp.Or(cmp.Compare(d.sign(), e.sign()), d.sign()*cmp.Or(cmp.Compare(d.point, e.point), bytes.Compare(d.digits, e.digits)))
}

func (d decimal) whole() bool { return d.point >= len(d.digits) }

// appendInteger appends a whole decimal in plain digits.
func (d decimal) appendInteger(dst []byte) []byte {
	if d.negative {
		dst = append(dst, '-')
	}
	return append(append(dst, d.digits...), bytes.Repeat([]byte{'0'}, max(d.point, 1)-len(d.digits))...)
}

// multipleOf errs towards yes for numbers too long to divide quickly.
func (d decimal) multipleOf(e decimal) bool {
	shift := (d.point - len(d.digits)) - (e.point - len(e.digits))
	if len(d.digits) == 0 || len(d.digits) > 400 || shift > 400 {
		return true
	}
	if shift < 0 {
		return false
	}
	a, _ := new(big.Int).SetString(string(d.digits)+string(bytes.Repeat([]byte{'0'}, shift)), 10)
	b, _ := new(big.Int).SetString(string(e.digits), 10)
	return a.Mod(a, b).Sign() == 0
}

func plainInteger(number []byte) bool {
	for _, c := range number {
		if c == '.' || c > '9' {
			return false
		}
	}
	return true
}

// typeOf returns the type of a checked JSON value.
func typeOf(value []byte) Types {
	switch value[0] {
	case '"':
		return String
	case '{':
		return Object
	case '[':
		return Array
	case 't', 'f':
		return Boolean
	case 'n':
		return Null
	}
	return numberType(value)
}

func numberType(value []byte) Types {
	if plainInteger(value) {
		return Integer
	}
	if buf := [24]byte{}; parseDecimal(value, buf[:0]).whole() {
		return Integer
	}
	return Number
}

// canonical appends a form of a checked JSON value that is the same for equal values.
func canonical(dst, value []byte) []byte {
	switch typeOf(value) {
	case String:
		return append(append(dst, '"'), rawjson.Unquote(value)...)
	case Integer, Number:
		var buf [24]byte
		d := parseDecimal(value, buf[:0])
		dst = append(append(dst, "-0+"[d.sign()+1]), d.digits...)
		return strconv.AppendInt(append(dst, 'e'), int64(d.point), 10)
	case Array, Object:
		s := rawjson.Scan(value)
		return append(dst, canonicalNext(&s)...)
	}
	return append(dst, value...)
}

func canonicalNext(s *rawjson.Scanner) []byte {
	var parts [][]byte
	opening := s.Peek()
	switch opening {
	case '[':
		for range s.Elements() {
			parts = append(parts, canonicalNext(s))
		}
	case '{':
		for key := range s.Members() {
			parts = append(parts, append(rawjson.AppendString(nil, string(key)), canonicalNext(s)...))
		}
		slices.SortFunc(parts, bytes.Compare)
	default:
		if value := s.Value(); value != nil {
			return rawjson.AppendString(nil, string(canonical(nil, value)))
		}
	}
	return append(append([]byte{opening}, bytes.Join(parts, nil)...), opening+2)
}
