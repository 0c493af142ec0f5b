package client

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// A position is where an event stream can be resumed, and after how long.
type position struct {
	id    string
	retry time.Duration
}

// minPollWait is the least time between a stream's end and its resumption.
const minPollWait = 10 * time.Millisecond

// pollWait returns how long to wait before resuming a stream that began at from.
// A server that has set the time, or has sent something new, is healthy and polls.
func (at position) pollWait(from position, backoff *Backoff) time.Duration {
	if at.retry > 0 || at.id != from.id {
		*backoff = Backoff{}
		return max(at.retry, minPollWait)
	}
	return backoff.Next()
}

// events reads server-sent events.
type events struct {
	in    *bufio.Reader
	limit int
	at    *position
}

func newEvents(body io.Reader, limit int, at *position) events {
	return events{bufio.NewReader(&lineFeeds{Reader: body}), limit, at}
}

// lineFeeds ends each line in LF. An event stream may also have CR, or both.
type lineFeeds struct {
	io.Reader
	afterCR bool
}

func (r *lineFeeds) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if !r.afterCR && bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := p[:0]
	for _, c := range p[:n] {
		switch {
		case c == '\r':
			kept = append(kept, '\n')
		case c != '\n' || !r.afterCR:
			kept = append(kept, c)
		}
		r.afterCR = c == '\r'
	}
	return len(kept), err
}

// next returns the next event that has data. The data is the caller's to keep.
func (e events) next() (name string, data []byte, _ error) {
	name, id := "message", e.at.id
	for {
		line, err := wire.ReadLine(e.in, e.limit-len(data))
		if errors.Is(err, wire.ErrLongLine) {
			err = tooLarge(e.limit)
		}
		if err != nil {
			return "", nil, err
		}
		line = bytes.TrimPrefix(line, byteOrderMark)
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch {
		case len(line) == 0:
			e.at.id = id
			if len(data) > 0 {
				return name, data, nil
			}
			name = "message"
		case string(field) == "data" && len(data) == 0:
			data = value
		case string(field) == "data":
			data = append(append(data, '\n'), value...)
		case string(field) == "event" && len(value) > 0:
			name = string(value)
		case string(field) == "id":
			id = string(value)
		case string(field) == "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.at.retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}
