package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"
)

// A result holds the medians over the rounds, for each server of a scenario.
type result struct {
	scenario
	figures []figures
}

type figures struct {
	cpu   float64 // µs of the server's CPU for each request
	ratio float64 // of cpu to the first server's in the same round
	rate  float64 // requests a second, as fast as it goes
	p99   float64 // µs, at a rate that is the same for all; 0 for slow work
	peak  int     // MB of resident memory, if the scenario shows it
}

// A contestant is a running server with its connections.
type contestant struct {
	*process
	workers         []worker
	cpu, rate, p99s []float64
}

func enter(s settings, sc scenario, srv server, upstream, profile string) (*contestant, error) {
	p, err := srv.start(s, sc.name, upstream, profile)
	if err != nil {
		return nil, err
	}
	c := &contestant{process: p}
	for range s.conns {
		w, err := srv.dial(p.addr)
		if err != nil {
			c.leave()
			return nil, fmt.Errorf("%s: %w", srv.name, err)
		}
		c.workers = append(c.workers, w)
	}
	if _, err := c.load(max(s.round, s.warmUp), 0); err != nil {
		c.leave()
		return nil, fmt.Errorf("%s: %w", srv.name, err)
	}
	return c, nil
}

func (c *contestant) leave() {
	for _, w := range c.workers {
		_ = w.Close()
	}
	c.stop()
}

func measure(s settings, sc scenario) (result, error) {
	r, upstream := result{scenario: sc}, ""
	pacedRounds := (s.rounds + 2) / 3
	if sc.slow {
		s.conns = 1
		pacedRounds = 0
	}
	if sc.upstream != nil {
		p, err := start(s, sc.name, upstreamName, "", "")
		if err != nil {
			return r, err
		}
		defer p.stop()
		upstream = "http://" + p.addr
	}
	var field []*contestant
	for i, srv := range sc.servers {
		profile := s.profile
		if i > 0 {
			profile = ""
		}
		c, err := enter(s, sc, srv, upstream, profile)
		if err != nil {
			return r, err
		}
		defer c.leave()
		field = append(field, c)
	}

	// The machine drifts, so the servers take turns, in a new order each round.
	inTurns := func(rounds int, turn func(*contestant) error) error {
		for range rounds {
			for _, i := range rand.Perm(len(field)) { //nolint:gosec // an order of turns
				if err := turn(field[i]); err != nil {
					return fmt.Errorf("%s: %w", sc.servers[i].name, err)
				}
			}
		}
		return nil
	}
	if err := inTurns(s.rounds, func(c *contestant) error { return c.saturate(s.round) }); err != nil {
		return r, err
	}
	pace := math.Inf(1)
	for _, c := range field {
		pace = min(pace, median(c.rate)/2)
	}
	err := inTurns(pacedRounds, func(c *contestant) error {
		times, err := c.load(s.round, pace)
		if err == nil {
			slices.Sort(times)
			c.p99s = append(c.p99s, float64(times[len(times)*99/100].Microseconds()))
		}
		return err
	})
	if err != nil {
		return r, err
	}
	for _, c := range field {
		ratios := make([]float64, len(c.cpu))
		for round, cpu := range c.cpu {
			ratios[round] = cpu / field[0].cpu[round]
		}
		f := figures{cpu: median(c.cpu), ratio: median(ratios), rate: median(c.rate)}
		if !sc.slow {
			f.p99 = median(c.p99s)
		}
		if sc.memory {
			f.peak = c.peakMemory()
		}
		r.figures = append(r.figures, f)
	}
	return r, nil
}

func (c *contestant) saturate(length time.Duration) error {
	before, err := c.usage(false)
	if err != nil {
		return err
	}
	began := time.Now()
	times, err := c.load(length, 0)
	if err != nil {
		return err
	}
	c.rate = append(c.rate, float64(len(times))/time.Since(began).Seconds())
	after, err := c.usage(false)
	c.cpu = append(c.cpu, float64(after.cpu-before.cpu)/1e3/float64(len(times)))
	return err
}

// load works for length, at pace requests a second or flat out, and returns each latency.
func (c *contestant) load(length time.Duration, pace float64) ([]time.Duration, error) {
	var wg sync.WaitGroup
	times := make([][]time.Duration, len(c.workers))
	errs := make([]error, len(c.workers))
	began := time.Now()
	for i, w := range c.workers {
		wg.Go(func() {
			for n := i; errs[i] == nil && (n == i || time.Since(began) < length); n += len(c.workers) {
				if pace > 0 {
					time.Sleep(time.Until(began.Add(time.Duration(float64(n) / pace * 1e9))))
				}
				sent := time.Now()
				errs[i] = w.do()
				times[i] = append(times[i], time.Since(sent))
			}
		})
	}
	wg.Wait()
	return slices.Concat(times...), errors.Join(errs...)
}

func median(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// bestPeer returns the index of the cheapest peer, or -1.
func (r result) bestPeer() int {
	best := -1
	for i, srv := range r.servers {
		if srv.peer && (best < 0 || r.figures[i].ratio < r.figures[best].ratio) {
			best = i
		}
	}
	return best
}

const tableHead = "| Work | Server | CPU µs | × first | Requests/s | p99 µs |\n|---|---|--:|--:|--:|--:|\n"

func (r result) rows() string {
	var table strings.Builder
	for i, f := range r.figures {
		work := ""
		ratio := fmt.Sprintf("%.2f", f.ratio)
		if i == 0 {
			work, ratio = r.name, ""
		} else if i == r.bestPeer() {
			ratio = "**" + ratio + "**"
		}
		name := r.servers[i].name
		if f.peak > 0 {
			name += fmt.Sprintf(" (peak %d MB)", f.peak)
		}
		p99 := ""
		if f.p99 > 0 {
			p99 = fmt.Sprintf("%.0f", f.p99)
		}
		fmt.Fprintf(&table, "| %s | %s | %.1f | %s | %.0f | %s |\n", work, name, f.cpu, ratio, f.rate, p99)
	}
	return table.String()
}
