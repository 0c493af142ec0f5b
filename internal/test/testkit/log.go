package testkit

import (
	"log/slog"
	"strings"
	"sync"
)

// A LogBuffer collects what a logger writes from any goroutine.
type LogBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *LogBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *LogBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// Logger returns one that writes text to b.
func (b *LogBuffer) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(b, nil)) }

// LogLines is a log that hands over each line.
type LogLines chan string

func (l LogLines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}
