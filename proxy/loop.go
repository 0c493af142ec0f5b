package proxy

// Every request to an upstream lists in its _meta the proxies that it has passed,
// so a proxy knows one that has come round. Lists are not forwarded but copied,
// so to another proxy each feature shows such a list too.

import (
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
)

const (
	viaKey  = "io.github.mcpmount/via"
	maxHops = 16

	codeLoop = 508 // HTTP's Loop Detected
)

var errLoop = errors.New("proxy loop: it has been through this proxy before; an upstream leads back here")

func via(meta mcp.Meta) (ids []string) {
	listed, _ := meta[viaKey].([]any)
	for _, id := range listed {
		if id, ok := id.(string); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

func appendVia(members []byte, ids []string) []byte {
	members = append(members, `"`+viaKey+`":[`...)
	for _, id := range ids {
		members = append(rawjson.AppendString(members, id), ',')
	}
	members[len(members)-1] = ']'
	return members
}

func (p *Proxy) checkRoute(route []string) error {
	if len(route) >= maxHops || slices.Contains(route, p.id) {
		return &jsonrpc.Error{Code: codeLoop, Message: errLoop.Error()}
	}
	return nil
}

// marked returns a copy of f that names the proxies it has come through. it is
// nil for a feature of the app's own.
func (p *Proxy) marked(f sdk.Feature, it *item) sdk.Feature {
	route := []string{p.id}
	if it != nil {
		route = append(route, it.via...)
	}
	meta := mcp.Meta{viaKey: route}
	maps.Copy(meta, f.GetMeta())
	duplicate := reflect.New(reflect.TypeOf(f).Elem())
	duplicate.Elem().Set(reflect.ValueOf(f).Elem())
	f, _ = reflect.TypeAssert[sdk.Feature](duplicate)
	f.SetMeta(meta)
	return f
}
