package wire

import (
	"bufio"
	"bytes"
	"errors"
)

// ErrLongLine is the error of ReadLine for a line that is over its limit.
var ErrLongLine = errors.New("the line is too long")

// ReadLine returns a line in memory of its own, without its ending. A last line
// that has no ending comes with the reader's error. With ErrLongLine it returns
// the line's start, and leaves the rest for SkipLine.
func ReadLine(in *bufio.Reader, limit int) ([]byte, error) {
	var parts [][]byte
	for size := 0; ; {
		part, err := in.ReadSlice('\n')
		size += len(part)
		if size > limit {
			if err == nil {
				_ = in.UnreadByte() // the ending, for SkipLine to find
			}
			return append(parts, bytes.Clone(part))[0], ErrLongLine
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimRight(bytes.Join(append(parts, part), nil), "\r\n"), err
		}
		parts = append(parts, bytes.Clone(part))
	}
}

// SkipLine reads up to the next line.
func SkipLine(in *bufio.Reader) error {
	for {
		if _, err := in.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
