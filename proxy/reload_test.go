package proxy_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/proxy"
)

func TestReload(t *testing.T) {
	kept := child(testkit.Legacy)
	g := mountOn(t, testkit.NewServer(nil), map[string]proxy.Upstream{"shop": kept, "gone": offering(t, "gone", "t"), "moved": offering(t, "old", "t")}, proxy.Options{})
	client := testkit.Connect(t, g.url, testkit.Modern, nil, as("ada"))
	process := say(t, client, "shop_process", "")

	contains(t, "a wrong configuration", g.Reload(t.Context(), map[string]proxy.Upstream{"shop": {}}), "exactly one")
	testkit.Equal(t, "upstreams after it", len(g.Status()), 3)

	kept.Tools = func(tool *mcp.Tool) bool { return tool.Name == "process" }
	testkit.Equal(t, "Reload", g.Reload(t.Context(), map[string]proxy.Upstream{"shop": kept, "moved": offering(t, "new", "t"), "added": offering(t, "added", "t")}), nil)
	eventually(t, "tools", func() string { return toolNames(t, client) }, "added_t moved_t shop_process")
	testkit.Equal(t, "the changed one", say(t, client, "moved_t", ""), "new:t")
	testkit.Equal(t, "the process of the unchanged one", say(t, client, "shop_process", ""), process)
}

func TestConfirm(t *testing.T) {
	pairs := [][2]string{{testkit.Modern, testkit.Legacy}, {testkit.Legacy, testkit.Modern}}
	for _, eras := range pairs {
		g := mount(t, proxy.Upstream{URL: testkit.Serve(t, endpoint(shop(eras[1]), eras[1])), Confirm: func(tool *mcp.Tool) bool { return tool.Name == "echo" }})
		client := testkit.Connect(t, g.url, eras[0], &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			if strings.Contains(req.Params.Message, `{"text":"yes\u202e"}`) {
				return &mcp.ElicitResult{Action: "accept"}, nil
			}
			return &mcp.ElicitResult{Action: "decline"}, nil
		}}, as("ada"))
		contains(t, "approved", say(t, client, "shop_echo", "yes\u202e"), `{"text":"yes`)
		contains(t, "declined", say(t, client, "shop_echo", "no"), "did not approve")
		testkit.Equal(t, "another tool", say(t, client, "shop_work", "no"), "no")
		result, err := testkit.Connect(t, g.url, eras[0], nil, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "shop_echo"})
		testkit.Equal(t, "it fails for a client that cannot ask", err != nil || result.IsError, true)
	}
}
