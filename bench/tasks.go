package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/task"
)

const taskCapabilities = `{"extensions":{"io.modelcontextprotocol/tasks":{}}}`

const taskSpec = `{"openapi":"3.1.0","info":{"title":"Work","version":"1"},"paths":{
	"/slow":{"get":{"operationId":"slow_route"}},
	"/quick":{"get":{"operationId":"quick_route"}},
	"/jobs":{"post":{"operationId":"start_job"}},
	"/jobs/{id}":{"get":{"operationId":"get_job","parameters":[{"name":"id","in":"path","required":true,"schema":{"type":"integer"}}]}}}}`

// taskApp has work that never ends: a tool, a route, and a job behind a 202.
func taskApp(string) (http.Handler, error) {
	wait := func(ctx context.Context) {
		task.Start(ctx)
		<-ctx.Done()
	}
	running := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"status":"running"}`)
	}
	r := chi.NewRouter()
	r.Get("/slow", func(_ http.ResponseWriter, r *http.Request) { wait(r.Context()) })
	r.Get("/quick", running)
	r.Get("/jobs/{id}", running)
	r.Post("/jobs", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/jobs/1")
		w.WriteHeader(http.StatusAccepted)
	})
	srv := mcp.NewServer(&mcp.Implementation{Name: "bench", Version: "1.0.0"}, nil)
	addRaw(srv, "slow_tool", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		wait(ctx)
		return "", ctx.Err()
	})
	doc, err := openapi.Load([]byte(taskSpec))
	if err != nil {
		return nil, err
	}
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: r, OptionalTasks: []openapi.Rule{{Path: "/quick"}}, Jobs: []openapi.Rule{{Path: "/jobs"}}})
	// All load comes from one address, which may hold a quarter of each limit.
	r.Handle("/mcp", mcpmount.NewHandler(srv, &mcpmount.Options{MaxCalls: 1 << 20, MaxTaskBytes: 4 << 30}))
	return r, err
}

// taskScenarios have no peer: neither go-sdk nor mcp-go has the extension.
func taskScenarios() []scenario {
	quick := toolCall(modern, "quick_route", "{}", "running")
	return []scenario{{name: "Tasks", servers: []server{
		{name: "a call from a client without tasks", handler: taskApp, dial: quick.dial},
		{name: "a call that might have become a task", handler: taskApp, dial: takingTasks(quick).dial},
		{name: "a poll of a running tool", handler: taskApp, dial: pollOf("slow_tool")},
		{name: "a poll of a 202 route", handler: taskApp, dial: pollOf("start_job")},
	}}}
}

func takingTasks(r mcpRequest) mcpRequest {
	r.capabilities = taskCapabilities
	return r
}

func startTask(c *connection, addr, tool string) (id string, _ error) {
	r := takingTasks(toolCall(modern, tool, "{}", ""))
	if err := c.expect(r.raw(addr, "", r.body(1)), []byte(`"resultType":"task"`)); err != nil {
		return "", err
	}
	var reply struct{ Result struct{ TaskID string } }
	err := json.Unmarshal(c.body.Bytes(), &reply)
	return reply.Result.TaskID, err
}

func pollOf(tool string) dialer {
	return func(addr string) (worker, error) {
		c, err := connect(addr)
		if err != nil {
			return nil, err
		}
		id, err := startTask(c, addr, tool)
		if err != nil {
			return c, err
		}
		r := takingTasks(mcpRequest{version: modern, method: "tasks/get", name: id, params: `"taskId":"` + id + `"`})
		return c, c.repeat(r.raw(addr, "", r.body(1)), `"status":"working"`)
	}
}

// measureTasks prints what each of so many waiting tasks holds, its record in the memory cluster included.
func measureTasks(s settings, count int) error {
	fmt.Printf("| %d waiting tasks of a | KB each | Goroutines each |\n|---|--:|--:|\n", count)
	for _, tool := range []string{"slow_tool", "slow_route", "start_job"} {
		if err := measureWaiting(s, tool, count); err != nil {
			return fmt.Errorf("%s: %w", tool, err)
		}
	}
	return nil
}

func measureWaiting(s settings, tool string, count int) error {
	sc := taskScenarios()[0]
	p, err := start(s, sc.name, sc.servers[0].name, "", "")
	if err != nil {
		return err
	}
	defer p.stop()
	c, err := connect(p.addr)
	if err != nil {
		return err
	}
	defer c.Close()
	empty, err := p.usage(true)
	for i := 0; i < count && err == nil; i++ {
		_, err = startTask(c, p.addr, tool)
	}
	if err != nil {
		return err
	}
	full, err := p.usage(true)
	fmt.Printf("| %s | %.1f | %.1f |\n", strings.ReplaceAll(tool, "_", " "),
		float64(full.heap-empty.heap)/1e3/float64(count), float64(full.goroutines-empty.goroutines)/float64(count))
	return err
}
