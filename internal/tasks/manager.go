// Package tasks keeps the tool calls that outlive their requests.
//
// A task's record is in the cluster, so any replica can answer for it. A worker is a
// task whose handler runs on in one replica, which holds a lease meanwhile. A job is
// a task that an API or an upstream runs: it has no goroutine, and is polled when its
// client asks. Nothing here ever starts a task's work a second time.
package tasks

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/pipeline"
)

const (
	// A replica renews its lease so often. Its tasks have failed once it has not for leaseLife.
	leaseRenewal = 3 * time.Second
	leaseLife    = 15 * time.Second

	// clusterWait bounds a cluster operation that no client is waiting for.
	clusterWait = 5 * time.Second

	// maxNamed is how many tasks the error of Abort names. The log has them all.
	maxNamed = 10
)

// Config is what a Manager needs of its endpoint.
type Config struct {
	Pipeline *pipeline.Pipeline
	Cluster  cluster.Cluster
	Mail     inflight.Mail
	Logger   *slog.Logger
	MaxBytes int64 // of the tasks that this replica has stored
}

// A Manager keeps the tasks of one replica.
type Manager struct {
	Config
	replica string
	ledger  *ledger

	aborting context.Context // done once Shutdown has run out of time
	abort    context.CancelFunc

	leasing sync.Mutex // held while the lease is taken, so that no task is stored before it

	mu          sync.Mutex
	workers     map[string]*worker // by task id
	watches     map[ref]*watch
	stopLeasing context.CancelFunc // nil while there are no workers
}

// New returns a Manager. It has goroutines only while it has workers.
func New(config Config) *Manager {
	m := &Manager{Config: config, replica: rand.Text(), ledger: newLedger(config.MaxBytes), workers: map[string]*worker{}, watches: map[ref]*watch{}}
	m.aborting, m.abort = context.WithCancel(context.Background())
	return m
}

// An Exchange is the dispatcher's side of one request. It may be used after the reply.
type Exchange interface {
	// Run passes a tool call through the pipeline, as a request of its own that prepare may change.
	Run(ctx context.Context, params *mcp.CallToolParamsRaw, prepare func(*inflight.Request)) (mcp.Result, error)

	// Encode returns the JSON of a result, or else that of a JSON-RPC error.
	Encode(mcp.Result, error) (result, failure []byte)

	// Reserve counts a running task against the limits, and keeps the exchange usable, until release.
	Reserve() (release func(), err error)
}

func leaseKey(replica string) string    { return inflight.SharedKey(replica, "lease", replica) }
func mailAddress(replica string) string { return "tasks " + replica }

// enlist adds a worker, and takes the lease if it is the first.
func (m *Manager) enlist(ctx context.Context, w *worker) error {
	m.leasing.Lock()
	defer m.leasing.Unlock()
	m.mu.Lock()
	m.workers[w.ref.id] = w
	leased := m.stopLeasing != nil
	m.mu.Unlock()
	if leased {
		return nil
	}
	if err := m.renewLease(ctx); err != nil {
		m.dismiss(w)
		return err
	}
	leasing, stop := context.WithCancel(context.Background())
	m.mu.Lock()
	m.stopLeasing = stop
	m.mu.Unlock()
	go m.keepLease(leasing)
	go m.readMail(leasing, m.Mail.Open(mailAddress(m.replica)))
	return nil
}

func (m *Manager) dismiss(w *worker) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.workers, w.ref.id)
	if len(m.workers) == 0 && m.stopLeasing != nil {
		m.stopLeasing()
		m.stopLeasing = nil
	}
}

func (m *Manager) renewLease(ctx context.Context) error {
	_, err := cluster.Update(ctx, m.Cluster, leaseKey(m.replica), leaseLife, func([]byte) ([]byte, error) { return []byte("1"), nil })
	return err
}

func (m *Manager) keepLease(ctx context.Context) {
	ticker := time.NewTicker(leaseRenewal)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := m.renewLease(ctx); err != nil && ctx.Err() == nil {
			m.Logger.WarnContext(ctx, "mcpmount: the lease of this replica's tasks was not renewed", "error", err)
		}
	}
}

// readMail wakes the workers whose records another replica has changed.
func (m *Manager) readMail(ctx context.Context, box inflight.Mailbox) {
	defer box.Close()
	for ctx.Err() == nil {
		var id string
		message, err := box.Receive(ctx)
		if err != nil || json.Unmarshal(message, &id) != nil {
			continue
		}
		m.mu.Lock()
		w := m.workers[id]
		m.mu.Unlock()
		if w != nil {
			signal(w.urgent)
		}
	}
}

// wake tells a task's worker to read its record. If the mail is lost, it does so within recheckEvery.
func (m *Manager) wake(ctx context.Context, replica, id string) {
	message, _ := json.Marshal(id) // a string
	_ = m.Mail.Send(ctx, mailAddress(replica), message)
}

// isAlive reports whether a replica still runs its tasks.
func (m *Manager) isAlive(ctx context.Context, replica string) (bool, error) {
	if replica == m.replica {
		return true, nil
	}
	lease, err := m.Cluster.Get(ctx, leaseKey(replica))
	return lease != nil, err
}

// Abort ends the running tasks as failed, and returns an error that names them, or nil.
func (m *Manager) Abort() error {
	m.mu.Lock()
	workers := slices.Collect(maps.Values(m.workers))
	m.mu.Unlock()
	m.abort()
	if len(workers) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), clusterWait)
	defer cancel()
	var names []string
	for _, w := range workers {
		select {
		case <-w.recorded:
		case <-ctx.Done():
		}
		m.Logger.WarnContext(ctx, "mcpmount: shutdown ended a task", "task", w.ref.id, "tool", w.toolName(), "caller", w.caller.Name)
		names = append(names, fmt.Sprintf("%s (%s)", w.ref.id, w.toolName()))
	}
	if len(names) > maxNamed {
		names = append(names[:maxNamed], fmt.Sprintf("and %d more, which are in the log", len(names)-maxNamed))
	}
	return errors.New("mcpmount: shutdown ended these tasks: " + strings.Join(names, ", "))
}

// signal wakes whoever waits on c, which has room for one.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
