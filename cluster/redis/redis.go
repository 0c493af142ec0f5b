// Package redis lets the replicas of an endpoint share state through Redis, so
// that any request may land on any of them.
package redis

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpmount/mcpmount/cluster"
)

// Options configures a Cluster. Nil, and the zero value of each field, is the default.
type Options struct {
	// Prefix begins every key. Endpoints that share a Redis database and are not
	// replicas of each other need different ones. The default is "mcpmount:".
	Prefix string

	// Timeout bounds each operation, whatever the client's own settings. The
	// default is 2 seconds.
	Timeout time.Duration

	// Logger is told when this replica stops hearing the others, and why. The
	// default is slog.Default().
	Logger *slog.Logger
}

// New returns a Cluster on client, which stays the caller's to close. It may be
// a client of one server, of Sentinel or of Cluster, or a Ring. Every key expires,
// and Redis needs no persistence. It needs Redis 6.2 or newer, and a user who may
// run scripts and INFO.
func New(client redis.UniversalClient, opts *Options) cluster.Cluster {
	if opts == nil {
		opts = &Options{}
	}
	return &store{
		client:  client,
		prefix:  cmp.Or(opts.Prefix, "mcpmount:") + "v2:",
		timeout: cmp.Or(max(opts.Timeout, 0), 2*time.Second),
		logger:  cmp.Or(opts.Logger, slog.Default()),
	}
}

type store struct {
	client  redis.UniversalClient
	prefix  string
	timeout time.Duration
	logger  *slog.Logger
}

// key returns the Redis key for name. The braces keep keys that begin with it on
// one node, so that a script can use them together.
func (s *store) key(name string) string { return s.prefix + "{" + name + "}" }

// run runs a script within the timeout. go-redis heeds a context while it dials
// or waits for a connection, but by default not while it reads; that goroutine
// then ends with the client's ReadTimeout.
func (s *store) run(ctx context.Context, script *redis.Script, keys []string, args ...any) (*redis.Cmd, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	done := make(chan *redis.Cmd, 1)
	go func() { done <- script.Run(ctx, s.client, keys, args...) }()
	select {
	case reply := <-done:
		switch err := reply.Err(); {
		case err == nil:
			return reply, nil
		case strings.Contains(err.Error(), "OOM command not allowed"):
			return nil, fmt.Errorf("%w: %w", cluster.ErrFull, err)
		default:
			return nil, fmt.Errorf("redis: %w", err)
		}
	case <-ctx.Done():
		return nil, fmt.Errorf("redis: %w", ctx.Err())
	}
}

// runOnce runs a script made by once, on key, and returns its number.
func (s *store) runOnce(ctx context.Context, script *redis.Script, keys []string, args ...any) (int64, error) {
	receipt := keys[0] + ":" + rand.Text()
	life := 2 * s.timeout // go-redis repeats nothing once the timeout has passed
	reply, err := s.run(ctx, script, append(keys, receipt), append(args, life.Milliseconds()+1)...)
	if err != nil {
		return 0, err
	}
	return reply.Int64()
}

func (s *store) Get(ctx context.Context, key string) ([]byte, error) {
	reply, err := s.run(ctx, getScript, []string{s.key(key)})
	if err != nil {
		return nil, err
	}
	value, err := reply.Text()
	if value == "" {
		return nil, err
	}
	return []byte(value), err
}

func (s *store) Swap(ctx context.Context, key string, old, value []byte, ttl time.Duration) (bool, error) {
	refused, err := s.runOnce(ctx, swapScript, []string{s.key(key)}, string(old), string(value), max(1, ttl.Milliseconds()))
	return refused == 0 && err == nil, err
}

func (s *store) Take(ctx context.Context, key string, interval time.Duration, burst int) (time.Duration, error) {
	wait, err := s.runOnce(ctx, takeScript, []string{s.key(key)}, max(1, interval.Microseconds()), burst)
	return time.Duration(wait) * time.Microsecond, err
}

func (s *store) Publish(ctx context.Context, message []byte) error {
	_, err := s.runOnce(ctx, publishScript, s.eventKeys(), string(message))
	return err
}

// eventKeys returns the keys of the stream of messages, and of their count.
func (s *store) eventKeys() []string { return []string{s.key("events"), s.key("events") + ":count"} }
