package main

import (
	"net/http"
	"slices"
)

// A scenario is one piece of work, done by several servers.
type scenario struct {
	name    string
	servers []server // the first is ours; the others are compared with it

	// target is how many times less CPU than the best peer we aim for; 0 for no aim.
	target float64

	// upstream, if set, runs in a process of its own, whose CPU is not counted.
	upstream func() (http.Handler, error)

	special bool // it has a command of its own
}

// A server is one contestant. It runs in a process of its own.
type server struct {
	name string
	peer bool // the target is measured against the cheapest peer

	// handler builds it. upstream is the URL of the scenario's upstream, if any.
	handler func(upstream string) (http.Handler, error)

	// dial opens one connection. Most are made by mcpRequest.dial or restCall.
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
	return slices.Concat(callScenarios(), protocolScenarios(), stdioScenarios(), authScenarios(), searchScenarios(), resultScenarios(), proxyScenarios(), taskScenarios(), []scenario{streamScenario()})
}
