package sdk

// This file reaches three private fields, for two things that the SDK has no way
// to do. Only scope rules, filters and the proxy need them.

import (
	"reflect"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// private returns a pointer to a private field of an addressable struct. It
// panics if there is none of that type, which CheckPrivate finds out first.
func private[T any](object reflect.Value, name string) *T {
	field := object.FieldByName(name)
	if field.Type() != reflect.TypeFor[T]() {
		panic("its field " + name + " has another type")
	}
	return (*T)(field.Addr().UnsafePointer())
}

// locked runs f under the server's lock, which the SDK holds while it applies middleware.
func (s *Server) locked(f func(server reflect.Value)) {
	s.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		f(reflect.ValueOf(s.Server).Elem())
		return next
	})
}

// ServerOf returns the server of a session. Middleware is told of no server.
func ServerOf(session *mcp.ServerSession) *mcp.Server {
	return *private[*mcp.Server](reflect.ValueOf(session).Elem(), "server")
}

// AddInnermost puts middleware below all other middleware, for the given methods.
// The SDK adds only on the outside, and middleware that was added earlier could
// send a request to another tool after the last check.
func (s *Server) AddInnermost(middleware mcp.Middleware, methods ...string) {
	s.locked(func(server reflect.Value) {
		field := server.FieldByName("receiveMethods")
		table := reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
		changed := reflect.MakeMap(table.Type()) // requests read the old one without the lock
		for method, info := range table.Seq2() {
			changed.SetMapIndex(method, info)
		}
		for _, method := range methods {
			info := reflect.New(table.Type().Elem()).Elem()
			info.Set(table.MapIndex(reflect.ValueOf(method)))
			handler := private[mcp.MethodHandler](info, "handleMethod")
			*handler = middleware(*handler)
			changed.SetMapIndex(reflect.ValueOf(method), info)
		}
		table.Set(changed)
	})
}

// EditOptions changes the options that the server was made with. The SDK takes
// handlers for subscriptions only at NewServer, and subscriptions/listen calls
// them directly, so no middleware can stand in for them.
func (s *Server) EditOptions(edit func(*mcp.ServerOptions)) {
	s.locked(func(server reflect.Value) { edit(private[mcp.ServerOptions](server, "opts")) })
}
