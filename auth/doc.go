// Package auth verifies who calls an MCP endpoint, as ordinary HTTP middleware.
//
//	guard, err := auth.New(&auth.Options{Resource: "https://api.example.com/mcp"},
//		auth.JWT{Issuer: "https://login.example.com"})
//	guard.MountMetadata(r)
//	r.With(guard.Middleware).Handle("/mcp", mcpmount.NewHandler(srv, nil))
//
// A [Guard] takes callers by [JWT], [Introspection], [APIKeys] or the app's own
// login ([Func]), and tells clients where to sign in. Behind it, [FromContext]
// gives the caller to tools, MCP middleware and REST handlers called in process.
// For an app without an issuer, package signin is one.
//
// Tools made from an OpenAPI document need the scopes of their operation.
// [Enforce] declares scopes for any tool, prompt or resource, and [Check] asks
// for them in a handler. [Guard.Exchange] gets tokens for other services.
package auth
