package inflight

import (
	"context"
	"errors"
	"io"
	"slices"
)

// ErrTooLarge is the error of ReadAll for input that is over its limit.
var ErrTooLarge = errors.New("the input is too large")

// trustedSize is how much memory a declared size gets before its bytes arrive.
const trustedSize = 256 << 10

// ReadAll reads at most limit bytes, and charges the memory for them to a as it
// goes. size is how many there will be, or negative if that is unknown.
func (a *Account) ReadAll(ctx context.Context, r io.Reader, size, limit int64) ([]byte, error) {
	if size > limit {
		return nil, ErrTooLarge
	}
	var data []byte
	for {
		if len(data) == cap(data) {
			more := max(len(data), 512)
			if rest := int(size) - len(data) + 1; rest > 0 { // one more, to meet the end without growing
				more = min(rest, max(trustedSize, 16*len(data)))
			}
			if err := a.Reserve(ctx, more); err != nil {
				return nil, err
			}
			data = slices.Grow(data, more)
		}
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		switch {
		case int64(len(data)) > limit:
			return nil, ErrTooLarge
		case errors.Is(err, io.EOF):
			return data, nil
		case err != nil:
			return nil, err
		}
	}
}
