//go:build interop

package jobs

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testgitea"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const (
	issueCount = 120
	logLines   = 4000
	fatalLine  = 3127

	settings = "[server]\nport = 8080\ntimeout = 30\n\n[database]\nhost = db.internal\npool = 10\n"
)

// An issue is as much of Gitea's as the jobs need.
type issue struct {
	Number   int
	Title    string
	State    string
	Comments int
	Labels   []struct{ Name string }
	Assignee *struct{}
}

// A repository is one copy of the data, and what is known of it from making it.
type repository struct {
	t     *testing.T
	gitea *testgitea.Gitea
	name  string

	issues  []issue
	release int
	manual  string // a file of 100 KB
}

// do sends a request for a path within the repository, and returns the response's body.
func (r *repository) do(method, path, body string, values ...any) string {
	return string(r.gitea.Do(r.t, method, "/repos/"+testgitea.User+"/"+r.name+path, fmt.Sprintf(body, values...)))
}

// gitea is one Gitea, with a repository for each set-up.
func gitea(t *testing.T) app {
	t.Helper()
	g := testgitea.Start(t)
	swagger := send(http.MethodGet, g.SpecURL, "")
	converted := inOpenAPI3(swagger)
	copies := 0
	return app{"Gitea", func(t *testing.T) ([]job, string, remoteAPI) {
		t.Helper()
		copies++
		r := &repository{t: t, gitea: g, name: fmt.Sprint("shop", copies)}
		r.seed()
		srv := testkit.NewServer(nil)
		testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(swagger))), &openapi.Options{BaseURL: g.URL, BearerToken: g.Token, Logger: slog.New(slog.DiscardHandler)}))
		return r.jobs(), testkit.Serve(t, mcpmount.NewHandler(srv, nil)) + "/mcp", remoteAPI{converted, g.URL + "/api/v1", g.Token}
	}}
}

// inOpenAPI3 converts Gitea's document for FastMCP, which reads no Swagger 2.0.
func inOpenAPI3(swagger string) []byte {
	doc := decode[openapi2.T](swagger)
	for _, path := range doc.Paths {
		for _, operation := range path.Operations() {
			for _, response := range operation.Responses.Map() {
				if strings.HasPrefix(response.Ref, "#/definitions/") { // a mistake of the document
					*response = openapi2.Response{Description: "A success", Schema: &openapi2.SchemaRef{Ref: response.Ref}}
				}
			}
		}
	}
	return testkit.Must(json.Marshal(testkit.Must(openapi2conv.ToV3(&doc))))
}

func (r *repository) seed() {
	type created struct{ ID int }
	r.gitea.Do(r.t, http.MethodPost, "/user/repos", fmt.Sprintf(`{"name":%q,"auto_init":true}`, r.name))
	labels := []string{"bug", "feature", "docs", "question"}
	ids := map[string]int{}
	for _, name := range labels {
		ids[name] = decode[created](r.do(http.MethodPost, "/labels", `{"name":%q,"color":"#cccccc"}`, name)).ID
	}
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n <= issueCount; n++ {
		label := labels[min(random.IntN(4), random.IntN(4))]
		title := fmt.Sprintf("%s in the %s, case %d", []string{"Error", "Delay", "Wrong total"}[n%3], []string{"cart", "checkout", "search", "invoice"}[n%4], n)
		if n%10 == 3 {
			title = "[stale] " + title
		}
		assignees := []string{}
		if random.IntN(3) == 0 {
			assignees = append(assignees, testgitea.User)
		}
		made := decode[issue](r.do(http.MethodPost, "/issues", `{"title":%q,"body":%q,"labels":[%d],"assignees":%s,"closed":%v}`,
			title, strings.Repeat("It happens on the second try. ", 1+random.IntN(8)), ids[label], encode(assignees), n%5 == 0))
		made.Comments = map[int]int{17: 4, 64: 3, 101: 2, 8: 1}[n]
		for range made.Comments {
			r.do(http.MethodPost, fmt.Sprintf("/issues/%d/comments", n), `{"body":"The same here."}`)
		}
		r.issues = append(r.issues, made)
	}
	var log strings.Builder
	for line := 1; line <= logLines; line++ {
		message := fmt.Sprintf("INFO request %d served in %d ms from the cache of the catalogue", line, random.IntN(90))
		if line == fatalLine {
			message = "FATAL the disk /dev/sdb1 is full"
		}
		fmt.Fprintf(&log, "2026-05-04T10:%02d:%02dZ %s\n", line/100, line%60, message)
	}
	for path, text := range map[string]string{"app.ini": settings, "server.log": log.String()} {
		r.do(http.MethodPost, "/contents/"+path, `{"content":%q}`, base64.StdEncoding.EncodeToString([]byte(text)))
	}
	r.release = decode[created](r.do(http.MethodPost, "/releases", `{"tag_name":"v1.0"}`)).ID

	pdf := []byte("%PDF-1.7\n")
	for len(pdf) < 100_000 {
		pdf = append(pdf, byte(random.UintN(256)))
	}
	r.manual = filepath.Join(r.t.TempDir(), "manual.pdf")
	if err := os.WriteFile(r.manual, pdf, 0o600); err != nil {
		r.t.Fatal(err)
	}
}
