// Package sse holds the HTTP transports of MCP, as handlers to mount one by one.
//
// Most programs need none of them: a *mcpmount.Handler is itself an
// http.Handler that picks the transport. Use the pieces to give each its own
// path or middleware:
//
//	h := mcpmount.NewHandler(srv, nil)
//	r.Handle("/mcp", sse.Streamable(h))
//	r.Handle("/sse", sse.Events(h, "messages"))
//	r.Handle("/messages", sse.Messages(h))
//
// The pieces share the Handler's options, Host and Origin checks, limits,
// broadcasts and shutdown.
package sse

import "github.com/mcpmount/mcpmount/internal/transport"

// An Endpoint is a *mcpmount.Handler. No other type can be one.
type Endpoint interface{ transport.Endpoint }
