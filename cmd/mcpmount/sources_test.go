package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const petsFile = "../../examples/petstore/openapi.yaml"

// notes is an upstream whose tools answer with their name and the header X-Key.
func notes(t *testing.T) string {
	srv := testkit.NewServer(nil)
	for name, hints := range map[string]*mcp.ToolAnnotations{"read": {ReadOnlyHint: true}, "append": {DestructiveHint: new(false)}, "erase": nil} {
		srv.AddTool(&mcp.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran " + name + " " + req.Extra.Header.Get("X-Key")}}}, nil
			})
	}
	return testkit.Serve(t, mcpmount.NewHandler(srv, nil))
}

func toolNames(t *testing.T, list string) string {
	var listed struct{ Tools []struct{ Name string } }
	testkit.Equal(t, "decoding "+list, json.Unmarshal([]byte(list), &listed), nil)
	var names []string
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestToolsOfSeveralSources(t *testing.T) {
	upstream := "--upstream=n=" + notes(t)
	for want, args := range map[string][]string{
		"n_append n_erase n_read":   {upstream},
		"n_read":                    {upstream, "--read-only"},
		"append read":               {upstream, "--keep-names", "--exclude=hint=destructive"},
		"look n_erase":              {upstream, "--rename=n_read=look", "--n.include=id=look", "--n.include=id~^er"},
		"getPet listPets n_read":    {pets, upstream, "--read-only"},
		"getPet n_erase":            {pets, upstream, "--spec1.include=id=getPet", "--n.include=id=erase"},
		"a_getPet b_every b_getPet": {"--spec=a=" + petsFile, "--spec=b=" + petsFile, "--read-only", "--a.exclude=id=listPets", "--b.rename=listPets=b_every"},
	} {
		output := strings.Split(execute(t, "", append([]string{"tools", "--json"}, args...)...), "|")
		testkit.Equal(t, fmt.Sprint(args, output[2]), toolNames(t, output[1]), want)
	}
	testkit.Contains(t, strings.Join(strings.Fields(execute(t, "", "tools", upstream)), " "), "0|", "n_erase (upstream) destructive", "3 tools")
}

func TestMistakesAboutSourcesAreNamed(t *testing.T) {
	upstream := "--upstream=n=" + notes(t)
	locked := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	for want, args := range map[string][]string{
		`no --spec or upstream is called "m"`:   {"tools", upstream, "--m.read-only"},
		"--n.tag does not apply to an upstream": {"tools", upstream, "--n.tag=a"},
		"--shared applies to upstreams":         {"tools", pets, "--shared"},
		"--isolate applies to the commands":     {"tools", upstream, "--isolate"},
		"have no routes or tags":                {"serve", upstream, "--confirm=method=DELETE"},
		"--confirm id=erse matches no tool":     {"serve", upstream, "--confirm=id=erse"},
		"--rename red matches no tool":          {"tools", upstream, "--rename=red=x"},
		`--rename names ["getpet"]`:             {"tools", pets, "--rename=getpet=x"},
		`two documents have a tool`:             {"tools", pets, pets},
		"say whose it is, as --NAME.header":     {"tools", "--spec=a=" + petsFile, pets, "--header=X-Key: k"},
		"it takes debug, info, warn or error":   {"tools", pets, "--log-level=loud"},
		locked + "/mcp wants a sign-in":         {"tools", "--upstream=" + locked + "/mcp"},
		"after this DURATION (default 10m,":     {"serve", "--help"},
		`INFO msg="proxy: the upstream is up"`:  {"call", upstream, "--log-level=info", "n_read"},
	} {
		testkit.Contains(t, execute(t, "", args...), want)
	}
	for _, guard := range []string{"--confirm=method=DELETE", "--include=id=getPet", "--exclude=id~delete|erase", "--redact=name"} {
		testkit.Contains(t, execute(t, "", "serve", pets, upstream, guard), "2|", "would not cover the upstreams", "one of: spec1, n")
	}
	t.Setenv("MCPMOUNT_BEARER_TOKEN", "secret")
	testkit.Contains(t, execute(t, "", "tools", "--spec=a="+petsFile, pets), "would go to 2 APIs")
}

func TestEachSourceGetsItsOwnCredentials(t *testing.T) {
	t.Setenv("MCPMOUNT_TOKEN_A", "abc")
	t.Setenv("KEY", "k&y")
	url, _ := serving(t, "--spec=a="+petsFile, "--spec=b="+petsFile, "--upstream=n="+notes(t), "--upstream=m="+notes(t),
		echoAPI(t), "--b.header=X-Key: b", "--n.header=X-Key: ${KEY}")
	client := testkit.Connect(t, url, testkit.Modern, nil, nil)
	for tool, want := range map[string]string{"a_listPets": "GET /pets Bearer abc ", "b_listPets": "GET /pets  b", "n_read": "ran read k&y", "m_read": "ran read "} {
		testkit.Equal(t, tool, testkit.Text(testkit.Call(t, client, tool, "{}")), want)
	}
}

func TestAKeyInTheQuery(t *testing.T) {
	t.Setenv("KEY", "s3cret-key")
	spec := "--spec=" + file(t, `{"openapi":"3.0.0","paths":{"/a":{"get":{"operationId":"a","parameters":[
		{"name":"appid","in":"query","required":true,"schema":{"type":"string","minLength":8}},{"name":"q","in":"query"}]}}}}`)
	api := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, "query", r.URL.RawQuery, "q=x&appid=s3cret-key")
		w.Header().Set("X-Shelf", "top")
		fmt.Fprint(w, "next: ", r.URL)
	}))
	args := []string{"call", spec, "--base-url=" + api, "--query=appid=${KEY}", "--show-header=X-Shelf", "a", `{"q":"x"}`}
	called := execute(t, "", args...)
	dry := execute(t, "", append(args, "--dry-run")...)
	testkit.Contains(t, called, "0|", "next: /a?q=x", "X-Shelf: top")
	testkit.Contains(t, dry, "/a?q=x&appid=hidden")
	testkit.Equal(t, "the key shows", strings.Contains(called+dry, "s3cret"), false)
}

func TestConfirmOnAnUpstream(t *testing.T) {
	url, _ := serving(t, "--upstream=n="+notes(t), "--confirm=hint=destructive")
	wire := testkit.Wire{URL: url, Version: testkit.Modern, Capabilities: `{"elicitation":{}}`}
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"n_erase"`).Result(), "input_required", `Call the tool \"erase\"`)
	testkit.Contains(t, wire.Request(t, "tools/call", `"name":"n_append"`).Result(), "ran append")
}

func TestLimits(t *testing.T) {
	arrived := make(chan bool)
	release := make(chan bool)
	api := testkit.Serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived <- true
		<-release
	}))
	url, _ := serving(t, pets, "--base-url="+api, "--concurrency=1", "--max-body-bytes=1000")
	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	testkit.Equal(t, "a large body", wire.Post(t, strings.Repeat(" ", 1001)).Status, http.StatusRequestEntityTooLarge)
	first := make(chan int)
	go func() { first <- wire.Request(t, "tools/call", `"name":"listPets"`).Status }()
	testkit.Receive(t, arrived)
	testkit.Equal(t, "a second call", wire.Request(t, "tools/call", `"name":"listPets"`).Status, http.StatusTooManyRequests)
	close(release)
	testkit.Equal(t, "the first", testkit.Receive(t, first), http.StatusOK)
}

func TestHealthAndReload(t *testing.T) {
	const (
		document = `{"openapi":"3.0.0","paths":{"/a":{"get":{"operationId":%q}}}}`
		servers  = `{"mcpServers":{%q:{"url":%q,"includeTools":["read"]}}}`
	)
	spec := file(t, fmt.Sprintf(document, "old"))
	config := file(t, fmt.Sprintf(servers, "down", "http://"+testkit.FreeAddress(t)))
	url, _ := serving(t, "--spec="+spec, echoAPI(t), "--config="+config, "--whole-results")
	wire := testkit.Wire{URL: url, Version: testkit.Modern}
	health := func() string {
		line, _ := wire.At(strings.TrimSuffix(url, "/mcp")+"/healthz").Do(t, http.MethodGet, "").Line()
		return line
	}
	reload := func(specText, configText, want string) {
		testkit.Equal(t, "saving", errors.Join(os.WriteFile(spec, []byte(specText), 0o600), os.WriteFile(config, []byte(configText), 0o600)), nil)
		testkit.Equal(t, "the signal", testkit.Must(os.FindProcess(os.Getpid())).Signal(syscall.SIGHUP), nil)
		testkit.Eventually(t, "the tools are "+want, func() bool { return toolNames(t, wire.Request(t, "tools/list", "").Result()) == want })
	}
	testkit.Contains(t, health(), `{"status":"degraded"}`)
	reload(fmt.Sprintf(document, "new"), fmt.Sprintf(servers, "a", notes(t)), "a_read new")
	testkit.Contains(t, health(), `{"status":"ok"}`)
	reload("{", fmt.Sprintf(servers, "b", notes(t)), "b_read new")
	reload(fmt.Sprintf(document, "newer"), "{", "b_read newer")
}

// reloading starts the sources of args, and returns a function that reloads them from a new --config.
func reloading(t *testing.T, servers string, args ...string) (*sourceFlags, func(servers string) error) {
	config := file(t, `{"mcpServers":{`+servers+`}}`)
	f := &sourceFlags{}
	c := newCommand("serve", "", "")
	f.register(c, (*specFlags).registerTarget)
	c.addScoped(args)
	testkit.Equal(t, "parsing", c.Parse(append(args, "--config="+config)), nil)
	testkit.Equal(t, "resolving", f.resolve(c), nil)
	testkit.Must(f.build(t.Context(), f.logger(io.Discard)))
	t.Cleanup(f.close)
	return f, func(servers string) error {
		testkit.Equal(t, "saving", os.WriteFile(config, []byte(`{"mcpServers":{`+servers+`}}`), 0o600), nil)
		return f.reload(t.Context())
	}
}

func TestAReloadDoesNotShedAnUpstreamsFlags(t *testing.T) {
	entry := fmt.Sprintf(`{"url":%q}`, notes(t))
	f, reload := reloading(t, `"a":`+entry+`,"b":`+entry, "--a.read-only")
	testkit.Contains(t, fmt.Sprint(reload(`"renamed":`+entry+`,"b":`+entry)), "--a.read-only names an upstream that is gone")
	testkit.Equal(t, "the first upstream", f.gateway.Status()[0].Name, "a")
	testkit.Equal(t, "removing it", reload(`"b":`+entry), nil)
	testkit.Equal(t, "upstreams", len(f.gateway.Status()), 1)
}

func TestAReloadBringsTheFirstUpstream(t *testing.T) {
	f, reload := reloading(t, "", pets, echoAPI(t))
	testkit.Equal(t, "reloading", reload(fmt.Sprintf(`"a":{"url":%q}`, notes(t))), nil)
	testkit.Equal(t, "its name", f.gateway.Status()[0].Name, "a")
}
