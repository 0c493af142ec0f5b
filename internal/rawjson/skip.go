package rawjson

// The skip functions return the end of a value or token, or the complement (^) of
// the offset at which it is wrong.

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// tooDeep is what skipValue returns for a value that nests too deeply.
const tooDeep = math.MinInt

// skipValue starts at a value that may have so many levels. c may be nil.
func skipValue(b []byte, i, levels int, c *compactor) int {
	var (
		closers [MaxDepth]byte
		n       int // open containers
		start   int // of the last key
	)
value:
	if i >= len(b) {
		return ^i
	}
	switch first := b[i]; first {
	case '"':
		i = plainRun(b, i+1)
		if i < len(b) && b[i] == '"' {
			i++
			goto after
		}
		i = skipString(b, i)
	case '{', '[':
		if n >= levels {
			return tooDeep
		}
		closers[n] = first + 2
		n++
		i++
		if i < len(b) && isSpace(b[i]) {
			i = c.skipSpace(b, i)
		}
		if i < len(b) && b[i] == first+2 {
			goto after
		}
		if first == '{' {
			goto key
		}
		goto value
	default:
		if isSpace(first) {
			i = c.skipSpace(b, i)
			goto value
		}
		i = skipLiteral(b, i)
	}
	if i < 0 {
		return i
	}
after:
	for n > 0 {
		switch {
		case i >= len(b):
			return ^i
		case b[i] == ',':
			i++
			if closers[n-1] == '}' {
				goto key
			}
			goto value
		case b[i] == closers[n-1]:
			i++
			n--
		case isSpace(b[i]):
			i = c.skipSpace(b, i)
		default:
			return ^i
		}
	}
	return i
key:
	if i >= len(b) || b[i] != '"' {
		i = c.skipSpace(b, i)
		if i >= len(b) || b[i] != '"' {
			return ^i
		}
	}
	start = i
	i = plainRun(b, i+1)
	if i+1 < len(b) && string(b[i:i+2]) == `":` {
		if c != nil && c.visitKey != nil {
			c.visitKey(b[start+1 : i])
		}
		i += 2
		goto value
	}
	i = skipString(b, i)
	if i < 0 {
		return i
	}
	if c != nil && c.visitKey != nil {
		c.visitKey(Unquote(b[start:i]))
	}
	i = c.skipSpace(b, i)
	if i >= len(b) || b[i] != ':' {
		return ^i
	}
	i++
	goto value
}

// A compactor copies a value as it is skipped, less its white space.
type compactor struct {
	out    []byte // nil until there has been white space
	room   int    // the capacity that out starts with
	copied int    // the offset up to which out stands for the text

	visitKey func(key []byte) // may be nil
}

// skipSpace also leaves the white space out of c, which may be nil.
func (c *compactor) skipSpace(b []byte, i int) int {
	end := skipIndent(b, i)
	if c == nil || end == i {
		return end
	}
	if c.out == nil {
		c.out = make([]byte, 0, c.room)
	}
	c.out = appendRun(c.out, b[c.copied:], i-c.copied)
	c.copied = end
	return end
}

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
	}
	return i
}

// skipIndent is skipSpace for where there may be much of it.
func skipIndent(b []byte, i int) int {
	for i < len(b) && isSpace(b[i]) {
		i++
		for i+8 <= len(b) && b[i] == ' ' {
			i += bits.TrailingZeros64(binary.LittleEndian.Uint64(b[i:])^ones*' ') / 8
		}
	}
	return i
}

// skipLiteral starts at a number, true, false or null.
func skipLiteral(b []byte, i int) int {
	switch b[i] {
	case 't':
		return skipWord(b, i, "true")
	case 'f':
		return skipWord(b, i, "false")
	case 'n':
		return skipWord(b, i, "null")
	}
	return skipNumber(b, i)
}

func skipWord(b []byte, i int, word string) int {
	if len(b)-i < len(word) || string(b[i:i+len(word)]) != word {
		return ^i
	}
	return i + len(word)
}

func skipNumber(b []byte, i int) int {
	if b[i] == '-' {
		i++
	}
	if i < len(b) && b[i] == '0' {
		i++
	} else if i = skipDigits(b, i); i < 0 {
		return i
	}
	if i < len(b) && b[i] == '.' {
		if i = skipDigits(b, i+1); i < 0 {
			return i
		}
	}
	if i < len(b) && b[i]|0x20 == 'e' {
		if i++; i < len(b) && (b[i] == '+' || b[i] == '-') {
			i++
		}
		return skipDigits(b, i)
	}
	return i
}

func skipDigits(b []byte, start int) int {
	i := start
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

// skipString starts inside a string.
func skipString(b []byte, i int) int {
	if i < len(b) && b[i] == '"' {
		return i + 1
	}
	for i < len(b) {
		block := i
		for mask := blockSpecials(b[block:]); mask != 0; {
			at := block + bits.TrailingZeros64(mask)
			mask = afterEscape(mask)
			switch {
			case b[at] == '"':
				return at + 1
			case b[at] != '\\' || at+1 == len(b):
				return ^at
			case unescaped[b[at+1]] != 0:
				i = at + len(`\n`)
			default:
				i = skipUnicodeEscape(b, at)
				if i < 0 {
					return i
				}
			}
		}
		i = max(i, block+blockSize)
	}
	return ^len(b)
}

// isHex is a table, as no processor can predict whether a digit or a letter comes next.
var isHex = func() (table [256]bool) {
	for _, c := range "0123456789abcdefABCDEF" {
		table[c] = true
	}
	return table
}()

// skipUnicodeEscape starts at a backslash that is not the last byte.
func skipUnicodeEscape(b []byte, start int) int {
	if b[start+1] != 'u' {
		return ^(start + 1)
	}
	end := start + len(`\u0000`)
	for i := start + len(`\u`); i < end; i++ {
		if i >= len(b) || !isHex[b[i]] {
			return ^i
		}
	}
	return end
}
