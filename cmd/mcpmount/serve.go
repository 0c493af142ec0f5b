package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster/redis"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/middleware"
)

// drainTime is how long running calls get after SIGTERM. Kubernetes kills after 30 seconds.
const drainTime = 25 * time.Second

const serveNotes = sourceNotes + loginNotes +
	"  MCPMOUNT_API_KEYS          keys that callers of /mcp may use: NAME:KEY,NAME:KEY\n" +
	"  MCPMOUNT_STATE_KEYS        secrets that seal questions, newest first; by default random\n"

type serveFlags struct {
	sourceFlags
	authFlags
	handler mcpmount.Options

	listen, redisURL, redisPrefix string
	stdio, search, audit          bool
	pinned                        []string
	budget, rate, concurrency     int
}

func (f *serveFlags) register(c command) {
	f.sourceFlags.register(c, (*specFlags).registerTarget, (*specFlags).registerServing)
	f.registerLimits(c)
	f.authFlags.register(c)
	c.list(&f.skills, "skills", "serve the skills in `DIR`: each folder that has a SKILL.md")
	c.StringVar(&f.listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	c.BoolVar(&f.stdio, "stdio", false, "serve one client on standard input and output, in place of HTTP")
	c.list(&f.handler.AllowedHosts, "allow-host", "a `HOST` to serve besides loopback names, as behind a proxy on this machine")
	c.list(&f.handler.AllowedOrigins, "allow-origin", "the `ORIGIN` of a web page that may call the endpoint")
	c.BoolVar(&f.handler.WebSocket, "websocket", false, "also serve WebSocket clients")
	c.BoolVar(&f.handler.LegacySSE, "legacy-sse", false, "also serve the 2024 HTTP+SSE transport")
	c.BoolVar(&f.handler.DisablePage, "no-page", false, "show browsers no page")
	c.BoolVar(&f.handler.Files.Disable, "no-file-links", false, "make no upload or download links, so that files travel in base64")
	c.StringVar(&f.handler.Files.Dir, "files-dir", "", "the `DIR` in which files wait behind their links; replicas must share one (default a temporary folder)")
	c.Int64Var(&f.handler.Files.MaxBytes, "max-file-bytes", 0, "limit a file behind a link to `N` bytes (default 100 MiB)")
	c.StringVar(&f.redisURL, "redis", "", "share state with other replicas through the Redis server, Sentinel or Cluster at this `URL`; ${NAME} is expanded")
	c.StringVar(&f.redisPrefix, "redis-prefix", "", "the `PREFIX` of this endpoint's keys in Redis (default mcpmount:)")
	c.BoolVar(&f.search, "search", false, "list a few small tools that search and call all others, however few those are")
	c.list(&f.pinned, "search-pin", "a `TOOL` that stays listed with --search")
	c.IntVar(&f.budget, "max-result-bytes", 0, "shorten the results of all tools, upstreams' too, past `N` bytes")
	c.IntVar(&f.rate, "rate-limit", 0, "allow each caller `N` calls a minute")
	c.BoolVar(&f.audit, "audit", false, "log a line for each call")
}

func serve(ctx context.Context, args []string, c console) error {
	var f serveFlags
	cmd := newCommand("serve", "Usage: mcpmount serve [--spec FILE] [--upstream [NAME=]URL]… [flags]\n\nServes the tools at /mcp until SIGINT or SIGTERM, and then lets running calls finish.\nSIGHUP reloads the documents and --config.", serveNotes)
	f.register(cmd)
	if _, err := cmd.parse(args, 0, c.out); err != nil {
		return err
	}
	if err := f.check(cmd); err != nil {
		return err
	}
	if err := f.resolve(cmd); err != nil {
		return err
	}
	logger := f.logger(c.err)
	f.handler.Logger = logger
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	defer f.close()
	srv, err := f.build(ctx, logger)
	if err != nil {
		return err
	}
	stopReloading := f.reloadOn(ctx, hangups, logger)
	defer stopReloading()
	if err := f.checkPinned(); err != nil {
		return err
	}
	if f.redisURL != "" {
		client, err := connectRedis(ctx, f.redisURL)
		if err != nil {
			return err
		}
		defer client.Close()
		f.handler.Cluster = redis.New(client, &redis.Options{Prefix: f.redisPrefix, Logger: logger})
		if _, err := f.handler.Cluster.Get(ctx, "probe"); err != nil {
			logger.Warn("what replicas share gets 503 until Redis answers", "error", err)
		}
	}
	if f.stdio {
		return f.serveStdio(ctx, srv, c)
	}
	return f.serveHTTP(ctx, srv, c)
}

// check refuses flags that would do nothing, as their user counts on them.
func (f *serveFlags) check(c command) error {
	overHTTP := c.first("listen", "issuer", "login", "resource", "allow-host", "allow-origin", "websocket", "legacy-sse")
	switch {
	case f.stdio && overHTTP != "":
		return misuse("%s applies to HTTP, and not to --stdio", overHTTP)
	case f.redisURL == "" && c.first("redis", "redis-prefix") != "":
		return misuse("give --redis a URL, such as redis://127.0.0.1:6379/0")
	case strings.Contains(strings.Join(slices.Concat(f.handler.AllowedHosts, f.handler.AllowedOrigins), ""), ","):
		return misuse("--allow-host and --allow-origin take one value; repeat the flag for another")
	}
	return f.authFlags.check(c)
}

// checkPinned finds a misspelt --search-pin. Upstreams may bring any tool later.
func (f *serveFlags) checkPinned() error {
	for _, name := range f.pinned {
		if f.gateway == nil && !slices.ContainsFunc(f.documents, func(d *document) bool { return d.hasTool(name) }) {
			return misuse(`--search-pin: there is no tool %q; "mcpmount tools" lists them`, name)
		}
	}
	return nil
}

// newHandler adds the middleware and makes the endpoint. The library panics on
// options that cannot be right; here they are the user's mistakes.
func (f *serveFlags) newHandler(srv *mcp.Server) (h *mcpmount.Handler, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = misuse("%s", flagNames.Replace(fmt.Sprint(cause)))
		}
	}()
	if f.budget != 0 {
		srv.AddReceivingMiddleware(middleware.Budget(&middleware.BudgetOptions{MaxBytes: f.budget}))
	}
	if f.rate != 0 {
		srv.AddReceivingMiddleware(middleware.RateLimit(f.rate, time.Minute, &middleware.RateOptions{AllTools: true, Cluster: f.handler.Cluster}))
	}
	if f.concurrency != 0 {
		srv.AddReceivingMiddleware(middleware.ConcurrencyLimit(f.concurrency, &middleware.LimitOptions{AllTools: true}))
	}
	if f.audit {
		srv.AddReceivingMiddleware(middleware.Audit(&middleware.AuditOptions{Logger: f.handler.Logger}))
	}
	if f.search || f.pinned != nil {
		middleware.Search(srv, &middleware.SearchOptions{Pinned: f.pinned})
	}
	for _, key := range listFromEnv("MCPMOUNT_STATE_KEYS") {
		f.handler.State.Keys = append(f.handler.State.Keys, []byte(key))
	}
	return mcpmount.NewHandler(srv, &f.handler), nil
}

// listFromEnv splits at commas and line ends. A space must not split: part of a
// caller's name would become a key.
func listFromEnv(name string) (items []string) {
	for item := range strings.SplitSeq(strings.ReplaceAll(os.Getenv(name), "\n", ","), ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// asLocalUser returns the context for a connection of the person who runs the command.
func asLocalUser(ctx context.Context) context.Context {
	return context.WithValue(ctx, inflight.CallerKey{}, inflight.Local())
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func (f *serveFlags) serveStdio(ctx context.Context, srv *mcp.Server, c console) error {
	h, err := f.newHandler(srv)
	if err != nil {
		return err
	}
	return untilSignal(ctx, func(alive context.Context) error {
		return h.Run(asLocalUser(alive), &mcp.IOTransport{Reader: io.NopCloser(c.in), Writer: nopCloser{c.out}})
	}, h.Shutdown)
}

func (f *serveFlags) serveHTTP(ctx context.Context, srv *mcp.Server, c console) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", f.health)
	signIn, closeStore, err := f.login.mount(mux, f.resource, f.documents, f.scopes, f.handler.Logger)
	if err != nil {
		return err
	}
	defer closeStore()
	guard, err := f.guard(ctx, signIn, f.handler.Logger)
	if err != nil {
		return err
	}
	address, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return misuse("--listen takes HOST:PORT, such as 127.0.0.1:8080: %w", err)
	}
	if !address.IP.IsLoopback() && guard == nil && !f.noAuth {
		return misuse("%s is beyond loopback, where anyone could call these tools; give --issuer or --login, set MCPMOUNT_API_KEYS, or say --no-auth", f.listen)
	}
	if address.IP.IsLoopback() && guard == nil && f.handler.AllowedHosts == nil {
		f.handler.Caller = func(*http.Request) string { return inflight.LocalUser }
	}
	if public, err := url.Parse(f.resource); err == nil && public.Host != "" && (address.IP.IsLoopback() || f.handler.AllowedHosts != nil) {
		f.handler.AllowedHosts = append(f.handler.AllowedHosts, public.Host)
	}
	h, err := f.newHandler(srv)
	if err != nil {
		return err
	}
	var endpoint http.Handler = h
	if guard != nil {
		guard.MountMetadata(mux)
		endpoint = guard.Middleware(h)
	}
	mux.Handle("/mcp", endpoint)
	mux.Handle("/mcp/{$}", endpoint) // some clients add the slash
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.out, "MCP at http://%s/mcp\n", listener.Addr())
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(f.handler.Logger.Handler(), slog.LevelWarn),
	}
	return untilSignal(ctx, func(context.Context) error { return server.Serve(listener) },
		func(ctx context.Context) error { return errors.Join(server.Shutdown(ctx), h.Shutdown(ctx)) })
}

// health answers anyone, so it names nothing. An upstream that is down is no reason
// to restart this server, so the status is 200 even then.
func (f *serveFlags) health(w http.ResponseWriter, _ *http.Request) {
	state := "ok"
	if f.absent() != nil {
		state = "degraded"
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	fmt.Fprintf(w, "{\"status\":%q}\n", state)
}

// untilSignal runs serve until it returns, or until ctx is done and shutdown has had its time.
func untilSignal(ctx context.Context, serve, shutdown func(context.Context) error) error {
	alive, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	served := make(chan error, 1)
	go func() { served <- serve(alive) }()
	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(alive, drainTime)
	defer cancel()
	if shutdown(drain) != nil {
		return fmt.Errorf("calls were still running after %v", drainTime)
	}
	return err
}
