package redis

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxPause is the longest wait between attempts to read again.
	maxPause = time.Second

	// readWait is how long one read waits for a message. An answer after that time
	// shows that the connection is alive.
	readWait = time.Second
)

// A subscriber reads the stream of messages.
type subscriber struct {
	*store
	receive func([]byte)
	gap     func()

	// mu is held around receive and gap, so that neither runs once ctx is cancelled.
	mu  sync.Mutex
	ctx context.Context

	after  string // the id of the last message; "" until Redis has answered
	number int64  // and its number
}

// Subscribe returns once its first attempt has succeeded or failed, so that a
// replica that serves requests also hears of them.
func (s *store) Subscribe(receive func([]byte), gap func()) func() {
	ctx, cancel := context.WithCancel(context.Background())
	sub := &subscriber{store: s, receive: receive, gap: gap, ctx: ctx}
	go sub.run(sub.start())
	return func() {
		sub.mu.Lock()
		defer sub.mu.Unlock()
		cancel() // the read under way ends within readWait
	}
}

// start finds the end of the stream.
func (s *subscriber) start() error {
	reply, err := s.store.run(s.ctx, tailScript, s.eventKeys())
	if err != nil {
		return err
	}
	tail, err := reply.StringSlice()
	if err != nil {
		return err
	}
	s.after = tail[0]
	s.number, err = strconv.ParseInt(tail[1], 10, 64)
	return err
}

// run reads until the subscription is cancelled or the client closed. err is the
// outcome of the first attempt.
func (s *subscriber) run(err error) {
	for s.ctx.Err() == nil && !errors.Is(err, redis.ErrClosed) {
		if err == nil {
			err = s.read(readWait)
			continue
		}
		s.logger.Warn("mcpmount: this replica cannot hear the others through Redis, and keeps trying", "error", err)
		err = s.recover()
	}
}

// recover tries until it has caught up. The others may have failed to publish
// meanwhile, so that is a gap even if no message is missing.
func (s *subscriber) recover() (err error) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, maxPause) {
		select {
		case <-s.ctx.Done():
			return nil
		case <-time.After(pause/2 + rand.N(pause/2)): //nolint:gosec // jitter
		}
		if s.after == "" {
			err = s.start()
		} else {
			err = s.read(-1)
		}
		if err == nil {
			s.unlessCancelled(s.gap)
			s.logger.Info("mcpmount: this replica hears the others again")
		}
		if err == nil || errors.Is(err, redis.ErrClosed) {
			return err
		}
	}
}

// read delivers the messages that are there, or that come within wait if it is positive.
func (s *subscriber) read(wait time.Duration) error {
	began := time.Now()
	streams, err := s.client.XRead(s.ctx, &redis.XReadArgs{Streams: []string{s.eventKeys()[0], s.after}, Block: wait}).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	missed := time.Since(began) > wait+s.timeout // Redis stood still, and publishers gave up
	for _, stream := range streams {
		for _, entry := range stream.Messages {
			text, _ := entry.Values["number"].(string)
			number, _ := strconv.ParseInt(text, 10, 64)
			missed = missed || number != s.number+1
			s.after, s.number = entry.ID, number
			message, _ := entry.Values["message"].(string)
			s.unlessCancelled(func() { s.receive([]byte(message)) })
		}
	}
	if missed {
		s.unlessCancelled(s.gap)
	}
	return nil
}

func (s *subscriber) unlessCancelled(callback func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() == nil {
		callback()
	}
}
