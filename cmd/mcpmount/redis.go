package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"
)

// errRedisURL quotes nothing, as the URL may hold a password.
var errRedisURL = misuse("--redis takes a URL such as redis://127.0.0.1:6379/0; add ?addr=HOST:PORT for more nodes of a Cluster, or ?master_name=NAME for Sentinel")

// connectRedis returns a client for one server, for Sentinel or for Cluster. The
// URLs are those of go-redis.
func connectRedis(ctx context.Context, flag string) (goredis.UniversalClient, error) {
	address, err := expand(flag)
	if err != nil {
		return nil, fmt.Errorf("--redis: %w", err)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, errRedisURL
	}
	if parsed.Query().Has("master_name") {
		return connectSentinel(parsed)
	}
	if !parsed.Query().Has("addr") {
		config, err := goredis.ParseURL(address)
		if err != nil {
			return nil, errRedisURL
		}
		client := goredis.NewClient(config)
		if !isClusterNode(ctx, client) {
			return client, nil
		}
		_ = client.Close()
	}
	config, err := goredis.ParseClusterURL(address)
	if err != nil {
		return nil, errRedisURL
	}
	return goredis.NewClusterClient(config), nil
}

func isClusterNode(ctx context.Context, client *goredis.Client) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return strings.Contains(client.Info(ctx, "cluster").Val(), "cluster_enabled:1")
}

// connectSentinel takes the URL's user for that of the sentinels, and the query's
// username and password for those of the servers.
func connectSentinel(address *url.URL) (goredis.UniversalClient, error) {
	query := address.Query()
	failover := &goredis.FailoverOptions{MasterName: query.Get("master_name"), Username: query.Get("username"), Password: query.Get("password")}
	others := query["addr"]
	for _, name := range []string{"master_name", "username", "password", "addr"} {
		query.Del(name)
	}
	address.RawQuery = query.Encode()
	first, err := goredis.ParseURL(address.String())
	if err != nil || failover.MasterName == "" {
		return nil, errRedisURL
	}
	failover.SentinelAddrs = append([]string{first.Addr}, others...)
	failover.SentinelUsername = first.Username
	failover.SentinelPassword = first.Password
	failover.DB = first.DB
	if first.TLSConfig != nil {
		failover.TLSConfig = first.TLSConfig
		failover.TLSConfig.ServerName = "" // each server has a name of its own
	}
	return goredis.NewFailoverClient(failover), nil
}
