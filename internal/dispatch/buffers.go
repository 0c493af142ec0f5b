package dispatch

import (
	"math/bits"
	"sync"
)

// The sizes of pooled buffers are the powers of two from 4 KiB to 32 MiB.
const (
	smallestBuffer = 12
	largestBuffer  = 25
)

// buffers holds the memory of replies that have been sent. It is sorted by size,
// so that a short reply to a slow reader cannot hold on to a long one's.
type buffers [largestBuffer + 1]sync.Pool

// A buffer is memory from buffers.
type buffer struct{ bytes []byte }

// take returns an empty buffer with room for size bytes.
func (b *buffers) take(size int) *buffer {
	power := max(smallestBuffer, bits.Len(uint(size))) //nolint:gosec // a length
	if power > largestBuffer {
		return &buffer{make([]byte, 0, size)}
	}
	if pooled, ok := b[power].Get().(*buffer); ok {
		return pooled
	}
	return &buffer{make([]byte, 0, 1<<power)}
}

// giveBack takes a buffer that nothing uses any more. It may be nil.
func (b *buffers) giveBack(used *buffer) {
	if used == nil {
		return
	}
	if power := bits.Len(uint(cap(used.bytes))) - 1; power <= largestBuffer {
		b[power].Put(used)
	}
}

// reserve returns dst, which is the reply so far, with room for size more bytes.
func (x *exchange) reserve(dst []byte, size int) []byte {
	if cap(dst)-len(dst) >= size {
		return dst
	}
	larger := x.d.buffers.take(len(dst) + size)
	dst = append(larger.bytes, dst...)
	x.d.buffers.giveBack(x.buffer)
	x.buffer = larger
	return dst
}
