package tasks

// A job ends at the poll that finds it done. If no client makes that poll, the
// replica that began it tells the audit log that its end is unknown.

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"
)

// A watch waits for the task of a job to expire.
type watch struct {
	timer   *time.Timer
	reports []func()
}

// OnUnseenEnd implements inflight.Task.
func (w *worker) OnUnseenEnd(report func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unseenReports = append(w.unseenReports, report)
}

// watchJob is for a call that has ended, after it was handed over to a job.
func (w *worker) watchJob() {
	w.mu.Lock()
	reports := w.unseenReports
	w.mu.Unlock()
	if len(reports) == 0 {
		return
	}
	m, task := w.manager, w.ref // the timer must not hold on to the worker
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.watches[task] != nil {
		return
	}
	m.watches[task] = &watch{reports: reports, timer: time.AfterFunc(time.Until(w.record.Expires), func() {
		ctx, cancel := context.WithTimeout(context.Background(), clusterWait)
		defer cancel()
		m.settle(ctx, task)
	})}
}

// unwatch returns the reports of a task to the first who asks.
func (m *Manager) unwatch(task ref) []func() {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.watches[task]
	if w == nil {
		return nil
	}
	delete(m.watches, task)
	w.timer.Stop()
	return w.reports
}

// settle makes the reports of a task, unless some replica has seen its end.
func (m *Manager) settle(ctx context.Context, task ref) {
	reports := m.unwatch(task)
	if reports == nil {
		return
	}
	r, err := m.read(ctx, task)
	if r.Ended != "" || errors.Is(err, errUnknown) { // only a task whose end was fetched is dropped early
		return
	}
	for _, report := range reports {
		report()
	}
}

// Close reports the jobs that have not been seen to end, as this replica can no longer wait for that.
func (m *Manager) Close() {
	m.mu.Lock()
	watched := slices.Collect(maps.Keys(m.watches))
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), clusterWait)
	defer cancel()
	for _, task := range watched {
		m.settle(ctx, task)
	}
}
