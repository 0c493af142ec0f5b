package client

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/wire"
)

// exitWait is how long a child has to exit after its input closes, and again
// after it is asked to terminate.
const exitWait = time.Second

// start runs the server as a child process, and speaks over its standard streams.
func (c *Conn) start() error {
	cmd := exec.Command(c.cfg.Command[0], c.cfg.Command[1:]...) //nolint:gosec // the command is the operator's
	stderr := &stderrLog{Conn: c}
	cmd.Env = c.cfg.Env
	cmd.Dir = c.cfg.Dir
	cmd.Stderr = stderr
	cmd.WaitDelay = exitWait / 10
	ownGroup(cmd)
	stdout, childOut, err := os.Pipe() // not StdoutPipe, which Wait closes with the last reply unread
	if err != nil {
		return err
	}
	defer childOut.Close()
	cmd.Stdout = childOut
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		_ = stdout.Close()
		return err
	}

	exited := make(chan struct{})
	frames := make(chan []byte)
	gone := func() bool {
		select {
		case <-exited:
			return true
		case <-time.After(exitWait):
			return false
		}
	}
	p := &pipe{Conn: c}
	p.write = func(ctx context.Context, frame []byte) error {
		select {
		case frames <- append(frame, '\n'):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-c.Done():
			return fmt.Errorf("%w: %w", ErrSessionLost, c.Err())
		}
	}
	p.stop = func() {
		_ = stdin.Close()
		if !gone() {
			terminate(cmd.Process)
			if !gone() {
				kill(cmd.Process)
			}
		}
	}
	c.transport = p

	c.spawn(func() {
		_ = cmd.Wait()    // ProcessState tells
		kill(cmd.Process) // what it started, such as the server behind npx
		close(exited)
		if stdout.SetReadDeadline(time.Now().Add(exitWait)) != nil { // in case something else holds the pipe
			time.AfterFunc(exitWait, func() { _ = stdout.Close() })
		}
	})
	c.spawn(func() {
		for {
			select {
			case frame := <-frames:
				_, _ = stdin.Write(frame) // the reader finds that it has exited
			case <-c.Done():
				return
			}
		}
	})
	c.spawn(func() {
		defer stdout.Close()
		p.readLines(bufio.NewReaderSize(stdout, 64<<10))
		if gone() {
			c.fail(fmt.Errorf("the process ended (%v)%s", cmd.ProcessState, stderr.lastWords()))
		}
		c.fail(errors.New("the process closed its output"))
	})
	return nil
}

func (p *pipe) readLines(in *bufio.Reader) {
	for {
		line, err := wire.ReadLine(in, p.cfg.MaxBytes)
		if errors.Is(err, wire.ErrLongLine) {
			p.take(line, tooLarge(p.cfg.MaxBytes))
			err = wire.SkipLine(in)
		} else if len(line) > 0 {
			p.take(line, nil)
		}
		if err != nil {
			return
		}
	}
}

// stderrLog logs what a child writes to standard error, and keeps the end of it.
type stderrLog struct {
	*Conn
	tailMu sync.Mutex
	tail   []byte
}

func (l *stderrLog) Write(text []byte) (int, error) {
	const kept = 512
	l.cfg.Logger.Debug("proxy: the upstream wrote to standard error", "text", string(bytes.TrimSpace(text)))
	l.tailMu.Lock()
	defer l.tailMu.Unlock()
	l.tail = append(l.tail, text...)
	l.tail = l.tail[max(0, len(l.tail)-kept):]
	return len(text), nil
}

func (l *stderrLog) lastWords() string {
	l.tailMu.Lock()
	defer l.tailMu.Unlock()
	if text := bytes.TrimSpace(l.tail); len(text) > 0 {
		return fmt.Sprintf(" after writing %q", text)
	}
	return ""
}
