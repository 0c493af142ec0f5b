package rawjson

import (
	"bytes"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// unescaped gives the byte that a backslash and one character stand for, or 0.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Unquote returns the text of a checked JSON string, or nil if value is no
// string. The result may share memory with value.
func Unquote(value []byte) []byte {
	if len(value) < 2 || value[0] != '"' {
		return nil
	}
	if end := len(value) - 1; value[end] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return value[1:end:end]
	}
	text := make([]byte, 0, len(value))
	copied := 1
	for block := 1; block < len(value); block = max(copied, block+blockSize) {
		for mask := blockSpecials(value[block:]); mask != 0; mask = afterEscape(mask) {
			at := block + bits.TrailingZeros64(mask)
			if at < copied { // the second half of a surrogate pair
				continue
			}
			text = appendRun(text, value[copied:], at-copied)
			switch {
			case value[at] == '"' && skipSpace(value, at+1) == len(value):
				return text
			case value[at] != '\\' || at+1 == len(value):
				return nil
			case unescaped[value[at+1]] != 0:
				text = append(text, unescaped[value[at+1]])
				copied = at + len(`\n`)
			default:
				r, size := decodeUnicodeEscape(value[at:])
				if size == 0 {
					return nil
				}
				text = utf8.AppendRune(text, r)
				copied = at + size
			}
		}
	}
	return nil
}

// appendRun appends text[:n], and may overwrite dst's spare room.
func appendRun(dst, text []byte, n int) []byte {
	end := len(dst)
	if n > shortRun || len(text) < shortRun || cap(dst)-end < shortRun {
		return append(dst, text[:n]...)
	}
	*(*[shortRun]byte)(dst[end : end+shortRun]) = [shortRun]byte(text)
	return dst[:end+n]
}

// decodeUnicodeEscape reads the character that text starts with as \uXXXX, or as a
// surrogate pair of those. The size is 0 if there is none. Half a pair is U+FFFD.
func decodeUnicodeEscape(text []byte) (r rune, size int) {
	const escape = len(`\u0000`)
	r, ok := codeUnit(text)
	if !ok {
		return 0, 0
	}
	if !utf16.IsSurrogate(r) {
		return r, escape
	}
	second, ok := codeUnit(text[escape:])
	if pair := utf16.DecodeRune(r, second); ok && pair != utf8.RuneError {
		return pair, 2 * escape
	}
	return utf8.RuneError, escape
}

func codeUnit(text []byte) (unit rune, ok bool) {
	if len(text) < len(`\u0000`) || string(text[:2]) != `\u` {
		return 0, false
	}
	var pair [2]byte
	_, err := hex.Decode(pair[:], text[2:6])
	return rune(pair[0])<<8 | rune(pair[1]), err == nil
}
