package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

const (
	soakCallers = 32
	soakStreams = 10_000

	// leftover is how much the heap may grow: maps and the runtime's tables do not shrink.
	leftover = 8 << 20
)

// runSoak makes mixed calls, with disconnects and clients that stop reading,
// beside open streams. Every reply must be its caller's own, and the server
// must end as it began.
func runSoak(calls int) error {
	sc := streamScenario()
	p, err := start(settings{procs: 2}, sc.name, sc.servers[0].name, "", "")
	if err != nil {
		return err
	}
	defer p.stop()
	// The runtime never frees the descriptors of goroutines and sockets, so the
	// start to return to is after the streams have been open once.
	fresh, err := p.usage(true)
	if err != nil {
		return err
	}
	warm, err := gather(p.addr, soakStreams)
	if err == nil {
		err = warm.broadcast()
	}
	warm.leave()
	if err != nil {
		return err
	}
	before, err := settle(p, fresh)
	if err != nil {
		return err
	}
	a, err := gather(p.addr, soakStreams)
	defer a.leave()
	if err != nil {
		return err
	}

	began := time.Now()
	var wg sync.WaitGroup
	errs := make([]error, soakCallers)
	stalled := make([][]*connection, soakCallers)
	for caller := range soakCallers {
		wg.Go(func() { stalled[caller], errs[caller] = soakCaller(p.addr, caller, calls/soakCallers) })
	}
	for range 5 {
		err = errors.Join(err, a.broadcast())
	}
	wg.Wait()
	if err := errors.Join(err, errors.Join(errs...)); err != nil {
		return err
	}
	took := time.Since(began)
	peak, err := p.usage(true)
	if err != nil {
		return err
	}

	// The stalled clients stay connected: the server must drop them by itself.
	a.leave()
	after, err := settle(p, fresh)
	fmt.Printf("%d calls in %v beside %d streams, with %d clients that stopped reading\n", calls, took.Round(time.Second), soakStreams, len(slices.Concat(stalled...)))
	fmt.Println("| | Heap and stacks, MB | Goroutines |\n|---|--:|--:|")
	for i, u := range []usage{fresh, before, peak, after} {
		fmt.Printf("| %s | %.1f | %d |\n", []string{"New", "Before, once streams have come and gone", "Streams open", "After"}[i], float64(u.heap)/1e6, u.goroutines)
	}
	if err == nil && (after.goroutines > before.goroutines || after.heap > before.heap+leftover) {
		err = errors.New("the server did not return to its start")
	}
	return err
}

// settle waits until the server has no more goroutines than when fresh, and one
// for the cached session that all its 2026-07-28 clients share.
func settle(p *process, fresh usage) (u usage, err error) {
	for range 60 {
		time.Sleep(time.Second)
		u, err = p.usage(true)
		if err != nil || u.goroutines <= fresh.goroutines+1 {
			return u, err
		}
	}
	return u, fmt.Errorf("%d goroutines are left, of %d at first", u.goroutines, fresh.goroutines)
}

func soakCaller(addr string, caller, calls int) (stalled []*connection, _ error) {
	random := rand.New(rand.NewPCG(7, uint64(caller))) //nolint:gosec // a mix of calls
	version := []string{modern, legacy}[caller%2]
	c, err := mcpRequest{version: version}.open(addr)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	ask, err := asking(version, "ask")(addr)
	if err != nil {
		return nil, err
	}
	defer ask.Close()

	for n := 1; n <= calls && err == nil; n++ {
		mark := fmt.Sprintf("caller-%d-call-%d.", caller, n)
		request := toolCall(version, "echo", `{"mark":"`+mark+`"}`, "")
		marks := 1
		switch dice := random.IntN(10_000); {
		case dice < 100: // disconnect mid-call, or stop reading a large reply
			var other *connection
			other, err = connect(addr)
			if err != nil {
				break
			}
			request = toolCall(version, "slow", `{}`, "")
			request.meta = `"progressToken":1`
			if dice == 0 {
				request = toolCall(version, "large", `{}`, "")
				stalled = append(stalled, other)
			}
			_, _, err = other.send(request.raw(addr, c.session, request.body(n)))
			if dice > 0 {
				_ = other.Close()
			}
		case dice < 600:
			err = ask.do()
		case dice < 3000:
			request.meta, marks = `"progressToken":1`, 2
			fallthrough
		default:
			_, err = c.exchange(request.raw(addr, c.session, request.body(n)))
			if reply := c.body.Bytes(); err == nil && (bytes.Count(reply, []byte(mark)) != marks || bytes.Count(reply, []byte("caller-")) != marks) {
				err = fmt.Errorf("%s got %.300s", mark, reply)
			}
		}
	}
	return stalled, err
}
