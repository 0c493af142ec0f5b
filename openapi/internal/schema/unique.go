package schema

import (
	"bytes"
	"hash/maphash"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// rememberedSize is the size from which the hash of an array or object is kept.
// Smaller ones are cheaper to hash again.
const rememberedSize = 128

// A hasher hashes the values of one JSON text, so that equal values hash alike.
// In a recursive schema, uniqueItems asks about a value once for each level above
// it. The hasher remembers large values, and so reads each once.
type hasher struct {
	seed  maphash.Seed
	known map[int]hashed // by offset
}

type hashed struct {
	sum   uint64
	after rawjson.Scanner
}

// A hashInput has a kind, which keeps an array and an object from hashing alike.
type hashInput struct {
	kind          byte
	first, second uint64
}

// next consumes a value and returns its hash.
func (h *hasher) next(s *rawjson.Scanner) uint64 {
	start := s.Offset()
	if known, ok := h.known[start]; ok {
		*s = known.after
		return known.sum
	}
	var sum uint64
	kind := s.Peek()
	switch kind {
	case '[':
		for range s.Elements() {
			sum = maphash.Comparable(h.seed, hashInput{kind, sum, h.next(s)})
		}
	case '{':
		for key := range s.Members() { // added up, as their order does not count
			sum += maphash.Comparable(h.seed, hashInput{':', maphash.Bytes(h.seed, key), h.next(s)})
		}
	default:
		value := s.Value()
		if value == nil {
			return 0
		}
		var buf [64]byte
		return maphash.Bytes(h.seed, canonical(buf[:0], value))
	}
	sum = maphash.Comparable(h.seed, hashInput{kind: kind, first: sum})
	if s.Offset()-start >= rememberedSize {
		h.known[start] = hashed{sum, *s}
	}
	return sum
}

// An itemSet holds the items of one array by their hashes.
type itemSet map[uint64][]byte

// repeats adds the item at which s stands to seen, and reports whether an equal one was there.
func (c *Checker) repeats(seen itemSet, s rawjson.Scanner) bool {
	if c.hasher == nil {
		c.hasher = &hasher{seed: maphash.MakeSeed(), known: map[int]hashed{}}
	}
	start := s.Offset()
	sum := c.hasher.next(&s)
	item, earlier := s.Since(start), seen[sum]
	seen[sum] = item
	return item != nil && earlier != nil && bytes.Equal(canonical(nil, earlier), canonical(nil, item))
}
