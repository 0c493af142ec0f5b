package sdk

// This file reaches three private fields, for what the SDK has no way to do.

import (
	"context"
	"errors"
	"reflect"
	"sync"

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
	s.editMethods(func(table reflect.Value) {
		for _, method := range methods {
			info := reflect.New(table.Type().Elem()).Elem()
			info.Set(table.MapIndex(reflect.ValueOf(method)))
			handler := private[mcp.MethodHandler](info, "handleMethod")
			*handler = middleware(*handler)
			table.SetMapIndex(reflect.ValueOf(method), info)
		}
	})
}

func methodsOf(server reflect.Value) reflect.Value {
	field := server.FieldByName("receiveMethods")
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// editMethods replaces the table of methods with an edited copy, as requests read it without the lock.
func (s *Server) editMethods(edit func(table reflect.Value)) {
	s.locked(func(server reflect.Value) {
		table := methodsOf(server)
		changed := reflect.MakeMap(table.Type())
		for method, info := range table.Seq2() {
			changed.SetMapIndex(method, info)
		}
		edit(changed)
		table.Set(changed)
	})
}

// AddMethod is mcp.AddReceivingCustomMethod for a server that may be serving. That
// function writes to the table that requests read. method is no standard one.
func AddMethod[P interface {
	*T
	mcp.Params
}, R mcp.Result, T any](srv *mcp.Server, method string, handler func(context.Context, *mcp.ServerSession, P) (R, error)) {
	if !copyingWorks() {
		_ = mcp.AddReceivingCustomMethod(srv, method, handler)
		return
	}
	scratch := scratchServer(nil)
	_ = mcp.AddReceivingCustomMethod(scratch, method, handler)
	copyMethod(srv, scratch, method)
}

func copyMethod(to, from *mcp.Server, method string) {
	name := reflect.ValueOf(method)
	info := methodsOf(reflect.ValueOf(from).Elem()).MapIndex(name)
	(&Server{Server: to}).editMethods(func(table reflect.Value) { table.SetMapIndex(name, info) })
}

var copyingWorks = sync.OnceValue(trial{holds: func(ctx context.Context) bool {
	from, to := scratchServer(nil), Of(scratchServer(nil))
	_ = mcp.AddReceivingCustomMethod(from, attachedMethod, func(context.Context, *mcp.ServerSession, *mcp.ParamsBase) (*mcp.ResultBase, error) {
		return nil, errTrial
	})
	copyMethod(to.Server, from, attachedMethod)
	_, err := Bare(ctx, attachedMethod, &mcp.ServerRequest[*mcp.ParamsBase]{Session: to.Idle, Params: &mcp.ParamsBase{}})
	return errors.Is(err, errTrial)
}}.passes)

// EditOptions changes the options that the server was made with. The SDK takes
// handlers for subscriptions only at NewServer, and subscriptions/listen calls
// them directly, so no middleware can stand in for them.
func (s *Server) EditOptions(edit func(*mcp.ServerOptions)) {
	s.locked(func(server reflect.Value) { edit(private[mcp.ServerOptions](server, "opts")) })
}
