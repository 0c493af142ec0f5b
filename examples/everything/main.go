// Everything serves every feature of the protocol on every transport. Its
// tools, resources and prompts are the ones that the official conformance suite
// asks for, which is why their names begin with "test".
//
//	go run ./examples/everything [-listen ADDR | -stdio] [-redis URL]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	goredis "github.com/redis/go-redis/v9"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/cluster/redis"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the `address` to listen on")
	stdio := flag.Bool("stdio", false, "serve one client on standard input and output instead")
	redisURL := flag.String("redis", "", "the `URL` of a Redis server, to run as one of several replicas")
	flag.Parse()
	if err := run(*listen, *stdio, *redisURL); err != nil {
		log.Fatal(err)
	}
}

func run(listen string, stdio bool, redisURL string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	opts := &mcpmount.Options{WebSocket: true, LegacySSE: true}
	if redisURL != "" {
		config, err := goredis.ParseURL(redisURL)
		if err != nil {
			return err
		}
		client := goredis.NewClient(config)
		defer client.Close()
		opts.Cluster = redis.New(client, nil)
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "everything", Version: "1.0.0"}, &mcp.ServerOptions{
		Instructions:       "Each tool shows one feature of the protocol.",
		CompletionHandler:  complete,
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	h := mcpmount.NewHandler(srv, opts)
	addContentTools(srv)
	addSchemaTools(srv)
	addNotifyingTools(srv, h)
	addQuestions(srv)
	addResources(srv)
	addPrompts(srv)
	if err := addTasks(srv); err != nil {
		return err
	}
	if stdio {
		return h.Run(ctx, &mcp.StdioTransport{})
	}

	mux := http.NewServeMux()
	mux.Handle("/mcp", h)
	mux.Handle("/mcp/{$}", h) // some clients add the slash
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	fmt.Printf("MCP at http://%s/mcp\n", listener.Addr())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	return errors.Join(server.Shutdown(ctx), h.Shutdown(ctx))
}

func complete(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
	result := &mcp.CompleteResult{}
	for _, word := range []string{"paris", "park", "party", "test"} {
		if strings.HasPrefix(word, req.Params.Argument.Value) {
			result.Completion.Values = append(result.Completion.Values, word)
		}
	}
	return result, nil
}

// addTool adds a tool that takes an In and answers with text.
func addTool[In any](srv *mcp.Server, name, description string, answer func(context.Context, In) (string, error)) {
	mcp.AddTool(srv, &mcp.Tool{Name: name, Description: description},
		func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
			text, err := answer(ctx, in)
			return textResult(text), nil, err
		})
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// none is the input of a tool without arguments.
type none struct{}
