package call_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

type order struct {
	Size  int     `json:"size" jsonschema:"how many"`
	Note  *string `json:"note,omitempty"`
	Admin bool    `json:"-"`
}

func askOrder(ctx context.Context, key string) (order, error) {
	return call.Elicit[order](ctx, call.Form{Key: key, Message: "How many for " + key + "?"})
}

// withTool returns a server with one tool, called "tool", that reports an error as a tool error.
func withTool(answer func(context.Context) (string, error)) *mcp.Server {
	srv := testkit.NewServer(nil)
	mcp.AddTool(srv, &mcp.Tool{Name: "tool"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ map[string]int) (*mcp.CallToolResult, any, error) {
		text, err := answer(ctx)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
	})
	return srv
}

// everywhere runs test in both eras, behind our handler and on the SDK's own transport.
func everywhere(t *testing.T, test func(t *testing.T, connect func(*mcp.Server, *mcp.ClientOptions) *mcp.ClientSession)) {
	t.Helper()
	testkit.Eras(t, func(t *testing.T, version string) {
		t.Run("HTTP", func(t *testing.T) {
			test(t, func(srv *mcp.Server, opts *mcp.ClientOptions) *mcp.ClientSession {
				srv.AddReceivingMiddleware(call.Middleware(nil)) // does nothing here
				return testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), version, opts, nil)
			})
		})
		t.Run("Server.Run", func(t *testing.T) {
			test(t, func(srv *mcp.Server, opts *mcp.ClientOptions) *mcp.ClientSession {
				srv.AddReceivingMiddleware(call.Middleware(nil))
				ours, theirs := mcp.NewInMemoryTransports()
				go srv.Run(t.Context(), ours) //nolint:errcheck // ends with the test
				return testkit.ConnectOver(t, theirs, version, opts)
			})
		})
	})
}

// answering returns a client that gives the answers in turn, and notes what it was asked.
func answering(asked *[]*mcp.ElicitParams, answers ...*mcp.ElicitResult) *mcp.ClientOptions {
	var mu sync.Mutex
	return &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{RootsV2: &mcp.RootCapabilities{}, Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}}},
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			mu.Lock()
			defer mu.Unlock()
			*asked = append(*asked, req.Params)
			return answers[min(len(*asked), len(answers))-1], nil
		},
		CreateMessageHandler: func(_ context.Context, req *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
			return &mcp.CreateMessageResult{Role: "assistant", Model: "echo", Content: req.Params.Messages[0].Content}, nil
		},
	}
}

func size(n int) *mcp.ElicitResult {
	return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"size": n}}
}

func TestOutcomes(t *testing.T) {
	everywhere(t, func(t *testing.T, connect func(*mcp.Server, *mcp.ClientOptions) *mcp.ClientSession) {
		var asked []*mcp.ElicitParams
		client := connect(withTool(func(ctx context.Context) (string, error) {
			answer, err := askOrder(ctx, "a")
			return fmt.Sprint(answer.Size, errors.Is(err, call.ErrDeclined), errors.Is(err, call.ErrCancelled)), nil
		}), answering(&asked, size(3), &mcp.ElicitResult{Action: "decline", Content: size(4).Content}, &mcp.ElicitResult{Action: "cancel"}))
		for _, want := range []string{"3 false false", "0 true false", "0 false true"} {
			testkit.Equal(t, "outcome", testkit.Text(testkit.Call(t, client, "tool", "{}")), want)
		}
		testkit.Equal(t, "derived schema", fmt.Sprint(asked[0].RequestedSchema),
			"map[properties:map[note:map[type:string] size:map[description:how many type:integer]] required:[size] type:object]")
	})
}

func TestManyQuestionsKeepTheirAnswers(t *testing.T) {
	everywhere(t, func(t *testing.T, connect func(*mcp.Server, *mcp.ClientOptions) *mcp.ClientSession) {
		var asked []*mcp.ElicitParams
		client := connect(withTool(func(ctx context.Context) (string, error) {
			first, firstErr := askOrder(ctx, "a")
			roots, rootsErr := call.Roots(ctx)
			sample, sampleErr := call.Sample(ctx, "echo", &mcp.CreateMessageWithToolsParams{MaxTokens: 9, Messages: []*mcp.SamplingMessageV2{{Role: "user", Content: []mcp.Content{&mcp.TextContent{Text: "hi"}}}}})
			if err := errors.Join(firstErr, rootsErr, sampleErr); err != nil {
				return "", err
			}
			second, err := askOrder(ctx, "b")
			if err != nil {
				return "", err
			}
			return fmt.Sprint(first.Size, second.Size, len(roots), " ", sample.Model), call.ElicitURL(ctx, "pay", "Pay here.", "https://example.com/pay")
		}), answering(&asked, size(1), size(2), &mcp.ElicitResult{Action: "accept"}))
		testkit.Equal(t, "result", testkit.Text(testkit.Call(t, client, "tool", "{}")), "1 2 0 echo")
		testkit.Equal(t, "questions", len(asked), 3)
		testkit.Equal(t, "page", asked[2].URL, "https://example.com/pay")
	})
}

func TestResourcesAndPromptsCanAsk(t *testing.T) {
	everywhere(t, func(t *testing.T, connect func(*mcp.Server, *mcp.ClientOptions) *mcp.ClientSession) {
		srv := testkit.NewServer(nil)
		srv.AddResource(&mcp.Resource{Name: "r", URI: "x://r"}, func(ctx context.Context, _ *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			answer, err := askOrder(ctx, "a")
			_, isTool := call.Tool(ctx)
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: fmt.Sprint(answer.Size, isTool)}}}, err
		})
		srv.AddPrompt(&mcp.Prompt{Name: "p"}, func(ctx context.Context, _ *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
			answer, err := askOrder(ctx, "a")
			return &mcp.GetPromptResult{Description: fmt.Sprint(answer.Size)}, err
		})
		client := connect(srv, answering(new([]*mcp.ElicitParams), size(7)))
		read, readErr := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "x://r"})
		prompt, promptErr := client.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: "p"})
		if err := errors.Join(readErr, promptErr); err != nil {
			t.Fatal(err)
		}
		testkit.Equal(t, "results", read.Contents[0].Text+" "+prompt.Description, "7 false 7")
	})
}

func TestFacts(t *testing.T) {
	everywhere(t, func(t *testing.T, connect func(*mcp.Server, *mcp.ClientOptions) *mcp.ClientSession) {
		client := connect(withTool(func(ctx context.Context) (string, error) {
			facts, _ := call.Client(ctx)
			tool, _ := call.Tool(ctx)
			text := strings.Join([]string{facts.Name, facts.Version, facts.Protocol, tool}, " ")
			for _, c := range []call.Capability{call.CanElicit, call.CanElicitURL, call.CanSample, call.CanSampleWithTools, call.CanListRoots} {
				text += fmt.Sprint(" ", call.Can(ctx, c))
			}
			return fmt.Sprint(text, " ", call.Progress(ctx, 1, 1, "")), nil
		}), answering(nil))
		testkit.Equal(t, "facts", testkit.Text(testkit.Call(t, client, "tool", "{}")),
			"test-client 2.0.0 "+client.InitializeResult().ProtocolVersion+" tool true true true false true false")
	})
}

func TestOverPlainREST(t *testing.T) {
	ctx := t.Context()
	call.Log(ctx, "error", "nobody hears this")
	_, isClient := call.Client(ctx)
	_, isTool := call.Tool(ctx)
	testkit.Equal(t, "signs of a client", call.Progress(ctx, 1, 2, "") || isClient || isTool || call.Can(ctx, call.CanElicit), false)
	testkit.Equal(t, "Notify", call.Notify(ctx, "acme/x", struct{}{}), nil)
	_, err := askOrder(ctx, "a")
	testkit.Equal(t, "Elicit", errors.Is(err, call.ErrCannotAsk), true)
}

func TestSendersPrecedeTheResultAndEndWithTheCall(t *testing.T) {
	kept := make(chan context.Context, 1)
	url := testkit.Serve(t, mcpmount.NewHandler(withTool(func(ctx context.Context) (string, error) {
		kept <- context.WithoutCancel(ctx)
		call.Log(ctx, "info", "two\nlines", slog.Int("level", 9), slog.Group("pet", "id", 7))
		return fmt.Sprint(call.Progress(ctx, 1, 4, "a quarter")), call.Notify(ctx, "acme/tick", map[string]int64{"n": 1<<53 + 1})
	}), nil))
	testkit.Eras(t, func(t *testing.T, version string) {
		reply := testkit.Wire{URL: url, Version: version}.Request(t, "tools/call", `"name":"tool","_meta":{"progressToken":"p","io.modelcontextprotocol/logLevel":"info"}`)
		testkit.Contains(t, string(reply.Expect("notifications/message").Params), `"data":{"message":"two\nlines","level":9,"pet":{"id":7}}`)
		testkit.Equal(t, "progress", string(reply.Expect("notifications/progress").Params), `{"progressToken":"p","message":"a quarter","progress":1,"total":4}`)
		testkit.Equal(t, "custom", string(reply.Expect("acme/tick").Params), `{"n":9007199254740993}`)
		testkit.Contains(t, reply.Result(), `"true"`)

		late := testkit.Receive(t, kept)
		_, err := call.Roots(late)
		testkit.Equal(t, "after the call", fmt.Sprint(call.Progress(late, 2, 4, ""), errors.Is(err, call.ErrCannotAsk)), "false true")
	})
	testkit.Contains(t, fmt.Sprint(call.Notify(t.Context(), "acme/tick", 7)), "must be a JSON object")
}

func TestLogTakesANameAndAnyData(t *testing.T) {
	url := testkit.Serve(t, mcpmount.NewHandler(withTool(func(ctx context.Context) (string, error) {
		call.Log(ctx, "info", []int64{1<<53 + 1}, call.Logger("db"))
		call.Log(ctx, "info", errors.New("no rows"), call.Logger("db"), slog.String("logger", "mine"))
		call.Log(ctx, "info", func() {})
		return "", nil
	}), nil))
	testkit.Eras(t, func(t *testing.T, version string) {
		reply := testkit.Wire{URL: url, Version: version}.Request(t, "tools/call", `"name":"tool","_meta":{"io.modelcontextprotocol/logLevel":"info"}`)
		testkit.Contains(t, string(reply.Expect("notifications/message").Params), `"data":[9007199254740993]`, `"logger":"db"`)
		testkit.Contains(t, string(reply.Expect("notifications/message").Params), `"data":{"message":"no rows","logger":"mine"}`, `"logger":"db"`)
		testkit.Contains(t, string(reply.Expect("notifications/message").Params), "cannot be encoded")
	})
}

func TestBadForms(t *testing.T) {
	field := func(name string, s jsonschema.Schema) error {
		_, err := call.Elicit[struct{}](t.Context(), call.Form{Key: "k", Schema: &jsonschema.Schema{Type: "object", Properties: map[string]*jsonschema.Schema{name: &s}}})
		return err
	}
	for _, name := range []string{"password", "newPassword", "API_KEY", "apikey", "client-secret", "token", "accessToken", "card_number", "CVV"} {
		testkit.Contains(t, fmt.Sprint(field(name, jsonschema.Schema{Type: "string"})), name, "ElicitURL")
	}
	testkit.Contains(t, fmt.Sprint(field("p", jsonschema.Schema{Type: "string", Title: "Your password"})), "ElicitURL")
	for _, name := range []string{"max_tokens", "secretary", "sort_key", "passport_country"} {
		testkit.Equal(t, name+" is fine", errors.Is(field(name, jsonschema.Schema{Type: "string"}), call.ErrCannotAsk), true)
	}
	testkit.Contains(t, fmt.Sprint(field("address", jsonschema.Schema{Type: "object"})), `"address" must be`)
	_, err := call.Elicit[string](t.Context(), call.Form{Key: "k"})
	testkit.Contains(t, fmt.Sprint(err), "use a struct")
	testkit.Contains(t, fmt.Sprint(call.ElicitURL(t.Context(), "k", "m", "javascript:alert(1)")), "http or https")
}

func TestConcurrentCallersHearOnlyTheirOwn(t *testing.T) {
	const callers = 200
	var together sync.WaitGroup
	together.Add(callers)
	srv := testkit.NewServer(nil)
	testkit.AddTool(srv, "tool", func(ctx context.Context, req *mcp.CallToolRequest) (string, error) {
		if req.Params.RequestState == "" {
			together.Done()
			together.Wait()
		}
		mark := string(req.Params.Arguments)
		call.Progress(ctx, 1, 1, mark)
		call.Log(ctx, "info", mark)
		answer, err := call.Elicit[struct {
			Mark string `json:"mark"`
		}](ctx, call.Form{Key: "k", Message: mark})
		return answer.Mark, err
	})
	url := testkit.Serve(t, mcpmount.NewHandler(srv, nil))
	var wg sync.WaitGroup
	for i := range callers {
		mark, version, heard := fmt.Sprintf(`{"caller":%d}`, i), []string{testkit.Modern, testkit.Legacy}[i%2], make(chan string, 1000)
		client := testkit.ConnectOver(t, &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: http.DefaultClient}, version, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { heard <- req.Params.Message },
			LoggingMessageHandler:       func(_ context.Context, req *mcp.LoggingMessageRequest) { heard <- fmt.Sprint(req.Params.Data) },
			ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				heard <- req.Params.Message
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"mark": mark}}, nil
			},
		})
		messages := 5 // a modern client's handler runs twice
		if version == testkit.Legacy {
			messages = 3
			testkit.Equal(t, "setting the level", client.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "info"}), nil)
		}
		wg.Go(func() {
			result, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "tool", Arguments: map[string]int{"caller": i}, Meta: mcp.Meta{"progressToken": 1, mcp.MetaKeyLogLevel: "info"}})
			if err != nil {
				t.Error(err)
				return
			}
			testkit.Equal(t, "result", testkit.Text(result), mark)
			for range messages {
				testkit.Equal(t, "message", testkit.Receive(t, heard), mark)
			}
			testkit.Equal(t, "further messages", len(heard), 0)
		})
	}
	wg.Wait()
}
