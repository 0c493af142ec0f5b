package rawjson

import (
	"bytes"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// escaped gives the character that stands for a byte after a backslash, or 0.
var escaped = [256]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't'}

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, s string) []byte {
	text := unsafe.Slice(unsafe.StringData(s), len(s)) //nolint:gosec // only read
	if !ValidUTF8(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
	}
	dst = append(slices.Grow(dst, len(text)+len(text)/4+len(`""`)), '"')
	for ; len(text) >= len(window{}); text = text[blockSize:] {
		dst = slices.Grow(dst, len(escapedBlock{}))
		if n, ok := escapeBlock((*escapedBlock)(dst[len(dst):cap(dst)]), (*window)(text)); ok {
			dst = dst[:len(dst)+n]
		} else {
			dst = appendEscaped(dst, text[:blockSize])
		}
	}
	return append(appendEscaped(dst, text), '"')
}

func appendEscaped(dst, text []byte) []byte {
	const digits = "0123456789abcdef"
	for {
		plain := plainRun(text, 0)
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return dst
		}
		if c := text[plain]; escaped[c] != 0 {
			dst = append(dst, '\\', escaped[c])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&0xf])
		}
		text = text[plain+1:]
	}
}

// These have room for a whole block at any offset that escapeBlock can reach. So
// its copies have a fixed size, and need neither a call nor a check of bounds.
type (
	window       [2 * blockSize]byte
	escapedBlock [math.MaxUint8 + 1 + blockSize]byte
)

// shortRun is as long as most runs of text between two escapes.
const shortRun = 16

// escapeBlock is a quicker appendEscaped for the first block of text, and returns how
// long that has become. It fails if the block needs a \u escape.
func escapeBlock(out *escapedBlock, text *window) (size int, ok bool) {
	var n, copied uint8
	for mask := blockSpecials(text[:]); mask != 0; mask &= mask - 1 {
		at := uint8(bits.TrailingZeros64(mask)) % blockSize //nolint:gosec // at most 63
		if at-copied <= shortRun {
			*(*[shortRun]byte)(out[n:]) = [shortRun]byte(text[copied%blockSize:])
		} else {
			run := [blockSize]byte(text[copied%blockSize:]) // a copy without this step is a call
			*(*[blockSize]byte)(out[n:]) = run
		}
		n += at - copied
		letter := escaped[text[at]]
		if letter == 0 {
			return 0, false
		}
		out[n], out[n+1] = '\\', letter
		n += 2
		copied = at + 1
	}
	rest := [blockSize]byte(text[copied%blockSize:])
	*(*[blockSize]byte)(out[n:]) = rest
	return int(n + blockSize - copied), true
}
