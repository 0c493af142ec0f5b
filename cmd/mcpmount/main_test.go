package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const pets = "--spec=../../examples/petstore/openapi.yaml"

// execute returns the exit status, the output and the errors, between bars.
func execute(t *testing.T, input string, args ...string) string {
	t.Helper()
	var out, errs strings.Builder
	status := run(t.Context(), args, console{strings.NewReader(input), &out, &errs})
	return fmt.Sprint(status, "|", out.String(), "|", errs.String())
}

// serving runs serve until stop, which returns its exit status.
func serving(t *testing.T, args ...string) (url string, stop func() int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	lines, out := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, append([]string{"serve", "--listen=127.0.0.1:0"}, args...), console{nil, out, t.Output()})
		_ = out.Close()
	}()
	line, _ := bufio.NewReader(lines).ReadString('\n')
	stop = sync.OnceValue(func() int { cancel(); return testkit.Receive(t, status) })
	t.Cleanup(func() { stop() })
	return strings.TrimSpace(strings.TrimPrefix(line, "MCP at ")), stop
}

// echoAPI answers with what it was sent.
func echoAPI(t *testing.T) string {
	return "--base-url=" + testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/pets/404" {
			http.Error(w, "no such pet \x1b[31m", http.StatusNotFound)
			return
		}
		fmt.Fprint(w, r.Method, " ", r.URL, " ", r.Header.Get("Authorization"), " ", r.Header.Get("X-Key"))
	}))
}

func file(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file.json")
	testkit.Equal(t, "error", os.WriteFile(name, []byte(text), 0o600), nil)
	return name
}

func TestCommandLine(t *testing.T) {
	for want, args := range map[string][]string{
		"2||mcpmount serves":                         {},
		"0|mcpmount serves":                          {"--help"},
		"0|Usage: mcpmount serve":                    {"help", "serve"},
		"0|mcpmount (devel)":                         {"version"},
		`2||mcpmount: there is no command "tool"`:    {"tool"},
		"2||mcpmount: --spec is needed":              {"tools", "--spec="},
		"nowhere.yaml":                               {"tools", "--spec=nowhere.yaml"},
		`2||mcpmount: unexpected argument "x"`:       {"tools", pets, "x"},
		"a rule begins with":                         {"tools", pets, "--exclude=DELETE"},
		"method= needs one value":                    {"tools", pets, "--exclude=method=PUT,method=DELETE"},
		`["limt"], which no selected operation`:      {"tools", pets, "--pin=limt=1"},
		"${NO_SUCH_KEY} is not set":                  {"tools", pets, "--header=X-Key: ${NO_SUCH_KEY}"},
		"2||mcpmount: there are no tools":            {"serve"},
		"--base-url":                                 {"serve", pets},
		"--tag applies to":                           {"serve", "--tag=a", "--upstream=http://127.0.0.1:1"},
		"or say --no-auth":                           {"serve", pets, echoAPI(t), "--listen=:0"},
		"--issuer and --resource go together":        {"serve", pets, echoAPI(t), "--issuer=https://login.invalid"},
		"mcpmount: --allow-origin has":               {"serve", pets, echoAPI(t), "--allow-origin=example.com"},
		"--redis takes a URL such as":                {"serve", pets, echoAPI(t), "--redis=localhost"},
		"2||mcpmount: the arguments must be a JSON":  {"call", pets, "getPet", "id=1"},
		`unknown tool "getpet"`:                      {"call", pets, echoAPI(t), "getpet"},
		`1||mcpmount: HTTP 404`:                      {"call", pets, echoAPI(t), "getPet", `{"id":404}`},
		`no such pet \x1b[31m`:                       {"call", pets, echoAPI(t), "getPet", `{"id":404}`},
		"0|GET /pets?limit=7":                        {"call", "listPets", pets, echoAPI(t), "--pin=limit=7"},
		`"text":"DELETE /pets/9007199254740993  "}]`: {"call", pets, echoAPI(t), "--json", "deletePet", "-"},
	} {
		testkit.Contains(t, execute(t, `{"id":9007199254740993}`, args...), want)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	api, down := echoAPI(t), "http://"+testkit.FreeAddress(t)
	for want, args := range map[string][]string{
		"given twice":                  {"tools", pets, "--prefix=a", "--prefix=b"},
		"a document goes after --spec": {"tools", file(t, "{}")},
		`"GET,PUT" is no method`:       {"tools", pets, "--include=method=GET,PUT"},
		"connection refused":           {"call", pets, "--base-url=" + down, "listPets"},
		`the upstream "u" is down`:     {"call", pets, api, "--upstream=u=" + down, "u_tool"},
		"--prefix applies to":          {"serve", "--prefix=a_", "--upstream=" + down},
		"--scope needs --issuer":       {"serve", pets, api, "--scope=read"},
		"give --redis a URL":           {"serve", pets, api, "--redis-prefix=a:"},
		"--websocket applies to HTTP":  {"serve", pets, api, "--stdio", "--websocket"},
		"repeat the flag for another":  {"serve", pets, api, "--allow-host=a.localhost,b.localhost"},
		`there is no tool "getpet"`:    {"serve", pets, api, "--search-pin=getPet", "--search-pin=getpet"},
		"--listen takes HOST:PORT":     {"serve", pets, api, "--listen=8080"},
		"--max-result-bytes is 10":     {"serve", pets, api, "--max-result-bytes=10"},
		"gets 503 until Redis answers": {"serve", pets, api, "--stdio", "--redis=redis" + down[len("http"):]},
	} {
		testkit.Contains(t, execute(t, "", args...), want)
	}
}

func TestArgumentsWithByteOrderMark(t *testing.T) {
	for _, saved := range []string{"\ufeff{\"id\":7}\r\n", "\xff\xfe{\x00\"\x00i\x00d\x00\"\x00:\x007\x00}\x00"} {
		testkit.Contains(t, execute(t, saved, "call", pets, echoAPI(t), "getPet", "-"), "0|GET /pets/7")
	}
}

func TestPartOfANameIsNoKey(t *testing.T) {
	t.Setenv("MCPMOUNT_API_KEYS", "quarterly-reporting bot: 0123456789abcdef,\r\nci:fedcba9876543210\n")
	url, _ := serving(t, pets, echoAPI(t))
	for key, status := range map[string]int{"quarterly-reporting": 401, "0123456789abcdef": 200, "fedcba9876543210": 200} {
		testkit.Equal(t, key, testkit.Wire{URL: url}.As(key).Request(t, "ping", "").Status, status)
	}
}

func TestTools(t *testing.T) {
	testkit.Contains(t, strings.Join(strings.Fields(execute(t, "", "tools", pets, "--strict", "--include=id~^(get|delete).{1,3}$,path=/pets/*")), " "),
		"0|TOOL ROUTE HINTS TOKENS getPet GET /pets/{id} read-only", "deletePet DELETE /pets/{id} destructive, idempotent", "2 tools, about")

	flawed := "--spec=" + file(t, `{"openapi":"3.0.0","paths":{"/a":{"get":{"operationId":"`+strings.Repeat("n", 50)+`","parameters":[{"name":"X-Id","in":"header"}]}}}}`)
	testkit.Contains(t, execute(t, "", "tools", flawed), "0|", `gemini: nnn`, `"X-Id" has a dot`, "vscode: nnn", "--max-name-length 46")
	testkit.Contains(t, execute(t, "", "tools", flawed, "--strict"), "1|", "2 of the findings")
	testkit.Contains(t, execute(t, "", "tools", flawed, "--strict", "--client=cursor")[:2], "0|")
	broken := "--spec=" + file(t, `{"openapi":"3.0.0","paths":{"/a":{"get":{"$ref":"#/nowhere"}},"/b":{"get":{}}}}`)
	testkit.Contains(t, execute(t, "", "tools", broken, "--strict"), "1|", "skipped GET /a", "get_b")
}

func TestJSONIsWhatServeLists(t *testing.T) {
	url, _ := serving(t, pets, echoAPI(t), "--whole-results")
	listed := testkit.Wire{URL: url, Version: testkit.Legacy}.Request(t, "tools/list", "").Result()
	testkit.Equal(t, "output", execute(t, "", "tools", pets, "--json"), "0|"+listed+"\n|")
}

func TestDryRunSendsNothingAndHidesSecrets(t *testing.T) {
	t.Setenv("MCPMOUNT_BEARER_TOKEN", "secret")
	api := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the API was called") }))
	got := execute(t, "", "call", pets, "--base-url="+api, "--header=X-Key: ${MCPMOUNT_BEARER_TOKEN}", "--dry-run", "updatePet", `{"id":2,"body":{"note":null}}`)
	testkit.Contains(t, got, "0|PATCH "+api+"/pets/2 HTTP/1.1\n", "Authorization: (hidden)", "X-Key: (hidden)", "\n\n"+`{"note":null}`)
	testkit.Equal(t, "the secret shows", strings.Contains(got, "secret"), false)
}

func TestServeWithKeysAndUpstreams(t *testing.T) {
	const key = "0123456789abcdef0123"
	t.Setenv("MCPMOUNT_API_KEYS", "ci:"+key)
	t.Setenv("MCPMOUNT_BEARER_TOKEN", "for-the-api")
	t.Setenv("MCPMOUNT_TOKEN_MY_DOCS", "for-the-upstream")
	upstream := testkit.NewServer(nil)
	testkit.AddTool(upstream, "who", func(_ context.Context, req *mcp.CallToolRequest) (string, error) {
		return "got " + req.Extra.Header.Get("Authorization"), nil
	})
	other := testkit.Serve(t, mcpmount.NewHandler(upstream, nil))
	config, _ := json.Marshal(map[string]map[string]map[string]string{"mcpServers": {"kept": {"url": other}}})
	url, _ := serving(t, pets, echoAPI(t), "--upstream=my-docs="+other, "--upstream="+other+"/?a=b", "--config="+file(t, string(config)), "--rate-limit=4")

	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	testkit.Equal(t, "without a key", wire.Request(t, "tools/list", "").Status, http.StatusUnauthorized)
	for call, want := range map[string]string{
		`"name":"getPet","arguments":{"id":1}`: "GET /pets/1 Bearer [redacted]", `"name":"my-docs_who"`: "got Bearer for-the-upstream", `"name":"who"`: `"got "`, `"name":"kept_who"`: `"got "`,
	} {
		testkit.Contains(t, wire.As(key).Request(t, "tools/call", call).Result(), want)
	}
	testkit.Equal(t, "a fifth call", wire.As(key).Request(t, "tools/call", `"name":"who"`).Status, http.StatusTooManyRequests)
}

func TestServeWithIssuer(t *testing.T) {
	issuer := testkit.Serve(t, http.NotFoundHandler())
	url, _ := serving(t, pets, echoAPI(t), "--issuer="+issuer, "--resource=https://api.example.com/mcp")
	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	testkit.Contains(t, wire.Request(t, "tools/list", "").Header.Get("Www-Authenticate"), "https://api.example.com/.well-known/oauth-protected-resource/mcp")
	metadata, _ := wire.At(strings.TrimSuffix(url, "/mcp")+"/.well-known/oauth-protected-resource/mcp").Do(t, http.MethodGet, "").Line()
	testkit.Contains(t, metadata, issuer)
}

func TestServeLetsCallsFinish(t *testing.T) {
	arrived, release := make(chan bool), make(chan bool)
	api := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		arrived <- true
		<-release
		fmt.Fprint(w, "finished")
	}))
	url, stop := serving(t, pets, "--base-url="+api, "--search")
	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	testkit.Contains(t, wire.Request(t, "tools/list", "").Result(), "search_tools")
	listen := wire.Request(t, "subscriptions/listen", `"notifications":{"toolsListChanged":true}`)
	listen.Next()
	go func() {
		<-arrived
		go stop()
		listen.Next() // the shutdown has begun
		close(release)
	}()
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"listPets"`).Result(), "finished")
	testkit.Equal(t, "exit status", stop(), 0)
}

func TestServeStdio(t *testing.T) {
	got := execute(t, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"getPet","arguments":{"id":3}}}`+"\n", "serve", "--stdio", pets, echoAPI(t))
	testkit.Contains(t, got, `0|{"jsonrpc":"2.0","id":1,"result":`, "GET /pets/3")
}
