package main

import (
	"errors"
	"net/http"
	"sync"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

// sessionScenarios have more older clients take turns than the cache of sessions holds.
func sessionScenarios() []scenario {
	with := func(name string, clients int, opts *mcpmount.Options) server {
		return server{name: name, dial: takingTurns(clients), handler: func(string) (http.Handler, error) {
			r := restApp(0)
			srv, err := mountedServer(catalogue, &openapi.Options{Handler: r})
			r.Handle("/mcp", mcpmount.NewHandler(srv, opts))
			return r, err
		}}
	}
	return []scenario{{name: "300 B call, by older clients", memory: true, servers: []server{
		with("10 clients", 10, nil),
		with("20,000 clients", 20_000, nil),
		with("20,000 clients, with as many MaxSessions", 20_000, &mcpmount.Options{MaxSessions: 20_000}),
	}}}
}

// takingTurns opens so many sessions. Each call, on whichever connection, is that of the next one.
func takingTurns(clients int) dialer {
	request := toolCall(legacy, smallTool, smallArguments, smallWant)
	var once sync.Once
	waiting := make(chan []byte, clients) // a client makes one call at a time
	return func(addr string) (worker, error) {
		c, err := connect(addr)
		if err != nil {
			return nil, err
		}
		once.Do(func() {
			for err == nil && len(waiting) < clients {
				var session string
				session, err = request.initialize(c, addr)
				if err == nil && session == "" {
					err = errors.New("the server gave no session id")
				}
				waiting <- request.raw(addr, session, request.body(1))
			}
		})
		return routine{stop: c.Close, work: func() error {
			call := <-waiting
			defer func() { waiting <- call }()
			return c.expect(call, []byte(request.want))
		}}, err
	}
}
