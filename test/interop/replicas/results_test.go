//go:build interop

package replicas_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster/redis"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestAKeptResultIsOnEveryReplica(t *testing.T) {
	address := testkit.FreeAddress(t)
	store := startRedis(t, address)
	replica := func() *mcp.ClientSession {
		srv := testkit.NewServer(nil)
		testkit.AddTool(srv, "log", func(context.Context, *mcp.CallToolRequest) (string, error) {
			return strings.Repeat("all is well\n", 100_000) + "the disk is full", nil
		})
		srv.AddReceivingMiddleware(middleware.Budget(nil))
		handler := mcpmount.NewHandler(srv, &mcpmount.Options{Cluster: redis.New(connectRedis(t, address), nil)})
		return testkit.Connect(t, testkit.Serve(t, handler), testkit.Modern, nil, nil)
	}
	one, other := replica(), replica()
	var shortened struct{ Result string }
	testkit.Equal(t, "error", json.Unmarshal([]byte(testkit.Text(testkit.Call(t, one, "log", "{}"))), &shortened), nil)
	question := `{"result":"` + shortened.Result + `","grep":"disk"}`
	testkit.Equal(t, "the answer", testkit.Text(testkit.Call(t, other, "query_result", question)), `{"matches":1,"data":["100001: the disk is full"]}`)

	_ = store.Stop(os.Kill) // it ends with that signal
	testkit.Contains(t, testkit.Text(testkit.Call(t, other, "query_result", question)), "the store of results is unavailable")
	testkit.Contains(t, testkit.Text(testkit.Call(t, one, "log", "{}")), "It could not be kept", `"data":"all is well`)
}
