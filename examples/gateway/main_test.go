package main

import (
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestGateway(t *testing.T) {
	address := testkit.FreeAddress(t)
	testkit.Start(t, address, testkit.Build(t, "examples/gateway"), "-listen", address)
	session := testkit.Connect(t, "http://"+address+"/mcp", testkit.Modern, nil, nil)
	for _, step := range []struct{ tool, arguments, want string }{
		{"get_order", `{"id":"7"}`, `"packed"`},
		{"warehouse_stock", `{"sku":"lamp"}`, `{"count":12}`},
		{"shipping_quote", `{"kilograms":2}`, `{"cents":700}`},
	} {
		testkit.Contains(t, testkit.Text(testkit.Call(t, session, step.tool, step.arguments)), step.want)
	}
}
