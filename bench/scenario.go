package main

import (
	"net/http"
	"os/exec"
	"slices"
)

// A scenario is one piece of work, done by several servers.
type scenario struct {
	name    string
	servers []server // the first is ours; the others are compared with it

	charted bool // it is drawn beside its cheapest peer
	slow    bool // a request takes many milliseconds, so it gets one connection and no p99
	memory  bool // each server's peak memory is shown

	// upstream, if set, runs in a process of its own, whose CPU is not counted.
	upstream func() (http.Handler, error)

	special bool // it has a flag of its own, and is not in the default run
}

// A server is one contestant. It runs in a process of its own.
type server struct {
	name string
	peer bool // the cheapest peer is marked

	// handler builds it. upstream is the URL of the scenario's upstream, if any.
	handler func(upstream string) (http.Handler, error)

	// command, in place of handler, starts a server that is not written in Go.
	command func(upstream string) *exec.Cmd

	// dial opens one connection. Most are made by mcpRequest.dial.
	dial dialer
}

// A dialer connects to the server at addr.
type dialer func(addr string) (worker, error)

// A worker does the scenario's work once for each call of do, and checks the answer.
type worker interface {
	do() error
	Close() error
}

func scenarios() []scenario {
	return slices.Concat(callScenarios(), listScenarios(), protocolScenarios(), stdioScenarios(), sessionScenarios(), authScenarios(), signInScenarios(),
		searchScenarios(), resultScenarios(), invokeScenarios(), fileScenarios(), proxyScenarios(), taskScenarios(), othersScenarios(), []scenario{streamScenario()})
}
