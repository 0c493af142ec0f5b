package call_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/cluster"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const checkoutAPI = `{"openapi":"3.0.3","info":{"title":"t","version":"1"},"paths":{
	"/order":{"post":{"operationId":"order"}},
	"/cancel":{"post":{"operationId":"cancel"}},
	"/pay":{"post":{"operationId":"pay","parameters":[{"name":"key","in":"query"}]}},
	"/ship":{"post":{"operationId":"ship"}}}}`

// A journal holds the writes and the questions, in order.
type journal struct {
	mu     sync.Mutex
	events []string
}

func (j *journal) add(event string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.events = append(j.events, event)
}

// checkout calls a composite tool on two replicas that take turns. Paying and
// shipping are confirmed, and the person answers with action.
func checkout(t *testing.T, version, action string, composite func(context.Context) error) (events, text string) {
	t.Helper()
	var log journal
	app := http.NewServeMux()
	for _, name := range []string{"order", "cancel", "pay", "ship"} {
		app.HandleFunc("POST /"+name, func(http.ResponseWriter, *http.Request) { log.add(name) })
	}
	opts := &mcpmount.Options{Cluster: cluster.NewMemory(), Logger: slog.New(slog.DiscardHandler)}
	var replicas [2]http.Handler
	for i := range replicas {
		srv := withTool(func(ctx context.Context) (string, error) { return "done", composite(ctx) })
		testkit.AddTool(srv, "flaky", func(context.Context, *mcp.CallToolRequest) (string, error) {
			log.add("flaky")
			return "", &call.HTTPError{Status: http.StatusBadGateway, Message: "no reply"}
		})
		confirm := []openapi.Rule{{Path: "/pay"}, {Path: "/ship"}}
		testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(checkoutAPI))), &openapi.Options{Handler: app, Confirm: confirm}))
		replicas[i] = mcpmount.NewHandler(srv, opts)
	}
	var turn atomic.Int32
	url := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { replicas[turn.Add(1)%2].ServeHTTP(w, r) }))
	client := testkit.Connect(t, url, version, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		log.add("?")
		return &mcp.ElicitResult{Action: action}, nil
	}}, nil)
	text = testkit.Text(testkit.Call(t, client, "tool", `{}`))
	return strings.Join(log.events, " "), text
}

func inTurn(tools ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, tool := range tools {
			if _, err := call.Invoke(ctx, tool, nil); err != nil {
				return err
			}
		}
		return nil
	}
}

func TestInvokeWritesOnceAndAsksOnce(t *testing.T) {
	const afterOrder = "calling again would repeat them: order."
	for name, c := range map[string]struct {
		composite              func(context.Context) error
		action, events, ending string
	}{
		"two questions":     {inTurn("order", "pay", "ship"), "accept", "order ? pay ? ship", "done"},
		"the same twice":    {inTurn("order", "order", "pay"), "accept", "order order ? pay", "done"},
		"a step declined":   {inTurn("order", "pay"), "decline", "order ?", afterOrder},
		"an unknown step":   {inTurn("order", "refund"), "accept", "order", afterOrder},
		"a step that broke": {inTurn("order", "flaky"), "accept", "order flaky", "order, flaky (which failed, and may have been done)."},
		"a failure that is put up with": {func(ctx context.Context) error {
			_, err := call.Invoke(ctx, "flaky", nil)
			if failed, ok := errors.AsType[*call.HTTPError](err); !ok || failed.Status != http.StatusBadGateway {
				return fmt.Errorf("unexpected: %w", err)
			}
			return inTurn("pay")(ctx)
		}, "accept", "flaky ? pay", "done"},
		"undoing on any error": {func(ctx context.Context) error {
			err := inTurn("order", "pay")(ctx)
			if err != nil {
				return errors.Join(err, inTurn("cancel")(ctx))
			}
			return nil
		}, "accept", "order ? pay", "done"},
		"a panic": {func(ctx context.Context) error { panic(fmt.Sprint(inTurn("order")(ctx))) }, "accept", "order", afterOrder},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Eras(t, func(t *testing.T, version string) {
				events, text := checkout(t, version, c.action, c.composite)
				testkit.Equal(t, "events", events, c.events)
				if !strings.HasSuffix(text, c.ending) {
					t.Errorf("got %q, want it to end in %q", text, c.ending)
				}
			})
		})
	}
}

func TestInvokeWithOtherArgumentsInALaterRound(t *testing.T) {
	events, text := checkout(t, testkit.Modern, "accept", func(ctx context.Context) error {
		if err := inTurn("order")(ctx); err != nil {
			return err
		}
		_, err := call.Invoke(ctx, "pay", map[string]string{"key": rand.Text()})
		return err
	})
	testkit.Equal(t, "events", events, "order ?")
	if !strings.Contains(text, "with other arguments") || !strings.HasSuffix(text, "repeat them: order.") {
		t.Errorf("got %q", text)
	}
}

func TestAFailureNamesTheStepsOfEarlierRounds(t *testing.T) {
	var rounds atomic.Int32
	_, text := checkout(t, testkit.Modern, "accept", func(ctx context.Context) error {
		if rounds.Add(1) > 1 {
			return errors.New("the database is down")
		}
		return inTurn("order", "pay")(ctx)
	})
	if !strings.HasSuffix(text, "repeat them: order.") {
		t.Errorf("got %q", text)
	}
}
