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

// events reads server-sent events.
type events struct {
	in    *bufio.Reader
	limit int
	at    *position
}

func newEvents(body io.Reader, limit int, at *position) events {
	return events{bufio.NewReader(body), limit, at}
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
