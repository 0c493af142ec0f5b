//go:build interop

package jobs

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

var (
	showCalls = flag.Bool("calls", false, "log each call and its result")
	forModel  = flag.Bool("model", false, "serve the jobs to a model until interrupted, and then check what it changed")
)

// A job is something that a user asks for, and the shortest ways that we know to do it.
type job struct {
	name, ask string

	// fitted uses the default tools, and plain has one tool for each operation and no
	// more. Both return the answer, if the job is a question.
	fitted, plain func(*script) string

	want  string
	state func() string // for a job that changes something: what the app's own API then says
}

// An app has the same data for each set-up.
type app struct {
	name string

	// start serves a fresh copy of the data. api is the base URL of its REST API.
	start func(t *testing.T) (jobs []job, mcpmountURL string, api remoteAPI)
}

// A remoteAPI is what FastMCP needs.
type remoteAPI struct {
	document       []byte // OpenAPI 3, as JSON
	baseURL, token string
}

func startFastMCP(t *testing.T, api remoteAPI) string {
	t.Helper()
	document := filepath.Join(t.TempDir(), "openapi.json")
	if err := os.WriteFile(document, api.document, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOKEN", api.token)
	t.Setenv("FASTMCP_CHECK_FOR_UPDATES", "off")
	address := testkit.FreeAddress(t)
	testkit.Start(t, address, "python-mcp", "fastmcp_server.py", document, api.baseURL)
	return "http://" + address + "/mcp"
}

// An outcome is one job under one set-up.
type outcome struct {
	cost
	failure string
}

func (o outcome) String() string {
	if o.failure != "" {
		return "not done"
	}
	return fmt.Sprintf("%d / %.1f / %.1f", o.calls, float64(o.read)/1000, float64(o.written)/1000)
}

func attempt(s *script, j job, way func(*script) string) (o outcome) {
	s.cost = cost{}
	defer func() {
		o.cost = s.cost
		switch cause := recover().(type) {
		case nil:
		case failedCall:
			o.failure = string(cause)
		default:
			panic(cause)
		}
	}()
	got := way(s)
	if j.state != nil {
		got = j.state()
	}
	if got != j.want {
		o.failure = fmt.Sprintf("got %.300q, want %.300q", got, j.want)
	}
	return o
}

func TestJobs(t *testing.T) {
	setups := []string{"Default", "`?tools=all&results=whole`", "FastMCP"}
	table := "\nCalls / KB read / KB written\n\n| Job | " + strings.Join(setups, " | ") + " |\n|---|--:|--:|--:|\n"
	for _, a := range []app{gitea(t), petstore(t)} {
		var names []string
		rows := map[string][]string{}
		note := func(name string, o outcome) {
			if rows[name] == nil {
				names = append(names, name)
			}
			rows[name] = append(rows[name], o.String())
		}
		for i, setup := range setups {
			t.Run(a.name+" "+setup, func(t *testing.T) {
				jobs, url, api := a.start(t)
				isPeer := setup == "FastMCP"
				if isPeer {
					url = startFastMCP(t, api)
				} else if i > 0 {
					url += strings.Trim(setup, "`")
				}
				s := newScript(t, url)
				s.isFastMCP = isPeer
				note(a.name+": the list of tools", outcome{cost: s.cost})
				var total outcome
				for _, j := range jobs {
					way := j.plain
					if i == 0 {
						way = j.fitted
					}
					o := attempt(s, j, way)
					note(j.name, o)
					switch {
					case o.failure == "":
						total.add(o.cost)
					case isPeer:
						t.Logf("%s: %.400s", j.name, o.failure)
					default:
						t.Errorf("%s: %s", j.name, o.failure)
					}
				}
				note("**"+a.name+": the jobs done**", total)
			})
		}
		for _, name := range names {
			table += "| " + name + " | " + strings.Join(rows[name], " | ") + " |\n"
		}
	}
	fmt.Println(table)
}

func TestModel(t *testing.T) {
	if !*forModel {
		t.Skip("it needs -model")
	}
	var all []job
	for _, a := range []app{gitea(t), petstore(t)} {
		jobs, url, _ := a.start(t)
		fmt.Printf("\n%s is at %s\n", a.name, url)
		for _, j := range jobs {
			fmt.Println("-", j.ask)
		}
		all = append(all, jobs...)
	}
	fmt.Printf("\nInterrupt process %d when the model is done.\n", os.Getpid())
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	<-ctx.Done()
	for _, j := range all {
		if j.state == nil {
			fmt.Printf("%s: the answer is %s\n", j.name, j.want)
		} else {
			testkit.Equal(t, j.name, j.state(), j.want)
		}
	}
}
