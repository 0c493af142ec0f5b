//go:build interop

package auth_test

import (
	"context"
	"net"
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/cluster/redis"
	"github.com/mcpmount/mcpmount/internal/test/testissuer"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestRateLimitHoldsAcrossReplicas(t *testing.T) {
	address, issuer := testkit.FreeAddress(t), testissuer.Start(t)
	_, port, _ := net.SplitHostPort(address)
	server := testkit.Start(t, address, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", t.TempDir())

	var replicas []testkit.Wire
	for range 3 {
		client := goredis.NewClient(&goredis.Options{Addr: address})
		t.Cleanup(func() { _ = client.Close() })
		guard, err := auth.New(&auth.Options{Resource: testissuer.Resource}, auth.JWT{Issuer: issuer.URL})
		check(t, err)
		srv := testkit.NewServer(nil)
		testkit.AddTool(srv, "send", func(context.Context, *mcp.CallToolRequest) (string, error) { return "sent", nil })
		srv.AddReceivingMiddleware(middleware.RateLimit(4, time.Hour, &middleware.RateOptions{Cluster: redis.New(client, nil)}))
		replicas = append(replicas, testkit.Wire{URL: testkit.Serve(t, guard.Middleware(mcpmount.NewHandler(srv, nil))), Version: testkit.Modern})
	}
	send := func(replica int, user string) int { // with a new token each time
		return replicas[replica%3].As(issuer.Token(user, "")).Request(t, "tools/call", `"name":"send"`).Status
	}
	for i, want := range []int{200, 200, 200, 200, 429, 429, 429} {
		testkit.Equal(t, "alice's status", send(i, "alice"), want)
	}
	testkit.Equal(t, "bob's status", send(0, "bob"), http.StatusOK)
	_ = server.Stop(syscall.SIGKILL)
	testkit.Equal(t, "the status with Redis down", send(1, "bob"), http.StatusServiceUnavailable)
}
