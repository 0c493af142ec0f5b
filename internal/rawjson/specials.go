package rawjson

// A special byte is one that a JSON string cannot hold as it is: a quote, a backslash
// or a control character. Finding them is most of this package's work, so it tests
// eight bytes at once. Flipping bit 1 of a byte turns '"' into ' ' and keeps control
// characters below it, so two tests find all three.

import (
	"encoding/binary"
	"math/bits"
)

const (
	ones  = 0x0101010101010101
	highs = 0x8080808080808080

	// blockSize is how many bytes a mask has bits for.
	blockSize = 64
)

// plainRun returns the offset of the first special byte from i on, or len(b). It is
// just small enough to be inlined, which makes a scan a tenth faster.
func plainRun(b []byte, i int) int {
	for ; i+8 <= len(b); i += 8 {
		if m := firstSpecial(binary.LittleEndian.Uint64(b[i : i+8])); m != 0 {
			return i + bits.TrailingZeros64(m)>>3
		}
	}
	for i < len(b) && b[i]^2 > ' ' && b[i] != '\\' {
		i++
	}
	return i
}

// firstSpecial returns a word whose lowest set bit lies in the first special byte
// of w. The higher ones mean nothing.
func firstSpecial(w uint64) uint64 {
	return (((w ^ ones*2) - ones*(' '+1)) | ((w ^ ones*'\\') - ones)) &^ w & highs
}

// blockSpecials returns a mask whose bit i is set if b[i] is special. Where they are
// many, as in JSON within a string, that is quicker than a plainRun to each.
func blockSpecials(b []byte) (mask uint64) {
	if len(b) >= blockSize {
		return wordSpecials(b) | wordSpecials(b[8:])<<8 | wordSpecials(b[16:])<<16 | wordSpecials(b[24:])<<24 |
			wordSpecials(b[32:])<<32 | wordSpecials(b[40:])<<40 | wordSpecials(b[48:])<<48 | wordSpecials(b[56:])<<56
	}
	for i := plainRun(b, 0); i < len(b); i = plainRun(b, i+1) {
		mask |= 1 << i
	}
	return mask
}

// afterEscape clears the lowest bit of a mask, and the bit of the byte after it, which
// a backslash escapes.
func afterEscape(mask uint64) uint64 {
	lowest := mask & -mask
	return mask &^ (lowest | lowest<<1)
}

// wordSpecials is blockSpecials for eight bytes.
func wordSpecials(b []byte) uint64 {
	const gather = 0x0002040810204081 // moves the high bit of byte i to bit 56+i
	w := binary.LittleEndian.Uint64(b)
	low := w &^ highs // so that no sum carries into the next byte
	aboveSpace := (low ^ ones*2) + ones*(0x7f-' ')
	noBackslash := (low ^ ones*'\\') + ones*0x7f
	return (highs &^ (aboveSpace&noBackslash | w)) * gather >> 56
}
