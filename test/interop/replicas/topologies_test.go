//go:build interop

package replicas_test

import (
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpmount/mcpmount/cluster/redis"
	"github.com/mcpmount/mcpmount/internal/test/clustertest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// startNode starts a server with these lines of configuration, and returns its address.
func startNode(t *testing.T, config string, flags ...string) string {
	t.Helper()
	address, dir := testkit.FreeAddress(t), t.TempDir()
	_, port, _ := net.SplitHostPort(address)
	file := filepath.Join(dir, "redis.conf")
	testkit.Equal(t, "error", os.WriteFile(file, fmt.Appendf(nil, "bind 127.0.0.1\nport %s\ndir %s\n%s\n", port, dir, config), 0o600), nil)
	testkit.Start(t, address, append([]string{"redis-server", file}, flags...)...)
	return address
}

func startSentinel(t *testing.T) string {
	t.Helper()
	return startNode(t, "sentinel monitor main "+strings.Replace(startNode(t, ""), ":", " ", 1)+" 1", "--sentinel")
}

func startCluster(t *testing.T) (nodes []string) {
	t.Helper()
	for range 3 {
		_, busPort, _ := net.SplitHostPort(testkit.FreeAddress(t))
		nodes = append(nodes, startNode(t, "cluster-enabled yes\ncluster-port "+busPort))
	}
	output, err := exec.CommandContext(t.Context(), "redis-cli", append([]string{"--cluster-yes", "--cluster", "create"}, nodes...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, node := range nodes {
		client := connectRedis(t, node)
		testkit.Eventually(t, "the cluster is up", func() bool { return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok") })
	}
	return nodes
}

func TestEveryKindOfClientKeepsTheContract(t *testing.T) {
	for name, start := range map[string]func(*testing.T) func() goredis.UniversalClient{
		"Sentinel": func(t *testing.T) func() goredis.UniversalClient {
			sentinels := []string{startSentinel(t)}
			return func() goredis.UniversalClient {
				return goredis.NewFailoverClient(&goredis.FailoverOptions{MasterName: "main", SentinelAddrs: sentinels})
			}
		},
		"Cluster": func(t *testing.T) func() goredis.UniversalClient {
			nodes := startCluster(t)
			return func() goredis.UniversalClient { return goredis.NewClusterClient(&goredis.ClusterOptions{Addrs: nodes}) }
		},
		"Ring": func(t *testing.T) func() goredis.UniversalClient {
			shards := map[string]string{"a": startNode(t, ""), "b": startNode(t, "")}
			return func() goredis.UniversalClient { return goredis.NewRing(&goredis.RingOptions{Addrs: shards}) }
		},
		"a user without channels": func(t *testing.T) func() goredis.UniversalClient {
			address := startNode(t, "user app on >demo ~mcpmount:* resetchannels +@all -@pubsub")
			return func() goredis.UniversalClient {
				return goredis.NewClient(&goredis.Options{Addr: address, Username: "app", Password: "demo"})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			connect := start(t)
			a, b := connect(), connect()
			defer a.Close()
			defer b.Close()
			clustertest.Run(t, redis.New(a, nil), redis.New(b, nil))
		})
	}
}

func TestAReplicaThatMayNotListenSaysSo(t *testing.T) {
	address := startNode(t, "user app on >demo ~* +@all -@stream")
	client := goredis.NewClient(&goredis.Options{Addr: address, Username: "app", Password: "demo"})
	defer client.Close()
	log := make(testkit.LogLines, 100)
	defer redis.New(client, &redis.Options{Logger: slog.New(slog.NewTextHandler(log, nil))}).Subscribe(func([]byte) {}, func() {})()
	testkit.Contains(t, testkit.Receive(t, log), "cannot hear the others", "user")
}

func TestASnapshotBringsBackNoSpentApproval(t *testing.T) {
	store, dir := testkit.FreeAddress(t), t.TempDir()
	_, port, _ := net.SplitHostPort(store)
	start := func() testkit.Process {
		return testkit.Start(t, store, "redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", dir)
	}
	server := start()
	address := testkit.FreeAddress(t)
	testkit.Start(t, address, testkit.Build(t, "examples/everything"), "-listen", address, "-redis", "redis://"+store)
	wire := testkit.Wire{URL: "http://" + address + "/mcp", Version: testkit.Modern, Capabilities: `{"elicitation":{}}`}

	retry := approval(t, wire)
	testkit.Equal(t, "SAVE", connectRedis(t, store).Save(t.Context()).Err(), nil)
	testkit.Contains(t, wire.Request(t, "tools/call", retry).Result(), "state-ok")
	_ = server.Stop(syscall.SIGKILL)
	start()
	testkit.Eventually(t, "Redis is back", func() bool { return wire.Request(t, "tools/call", confirmCall).Status == 200 })
	testkit.Equal(t, "the replay's status", wire.Request(t, "tools/call", retry).Status, 400)
	testkit.Contains(t, wire.Request(t, "tools/call", approval(t, wire)).Result(), "state-ok")
}
