package main

// registerLimits adds a flag for each of the endpoint's limits. The defaults are the library's.
func (f *serveFlags) registerLimits(c command) {
	c.IntVar(&f.concurrency, "concurrency", 0, "let each caller run `N` calls at once")
	h := &f.handler
	c.Int64Var(&h.MaxBodyBytes, "max-body-bytes", 0, "refuse a client's message of over `N` bytes (default 4 MiB)")
	c.Int64Var(&h.MaxBytesInFlight, "max-bytes-in-flight", 0, "hold at most `N` bytes of requests and results (default 256 MiB)")
	c.Int64Var(&h.MaxTaskBytes, "max-task-bytes", 0, "keep at most `N` bytes of tasks and their results (default 192 MiB)")
	c.IntVar(&h.MaxCalls, "max-calls", 0, "run at most `N` requests at once (default 16384)")
	c.IntVar(&h.MaxStreams, "max-streams", 0, "keep at most `N` streams open (default 65536)")
	c.IntVar(&h.MaxSubscriptions, "max-subscriptions", 0, "let a client subscribe to at most `N` resources (default 1024)")
	c.IntVar(&h.MaxSessions, "max-sessions", 0, "cache at most `N` clients' sessions (default 4096)")
	c.DurationVar(&h.KeepAlive, "keep-alive", 0, "write to an idle stream after this `DURATION` (default 15s)")
	c.DurationVar(&h.WriteTimeout, "write-timeout", 0, "drop a client that has not read for this `DURATION` (default 30s)")
	c.DurationVar(&h.State.TTL, "answer-timeout", 0, "give a person this `DURATION` to answer a question")
}
