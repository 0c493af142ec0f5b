//go:build interop

package gitea_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testgitea"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
)

// With -v, TestFit prints what is left out as sensitive, and all that the check finds.
func TestFit(t *testing.T) {
	g := testgitea.Start(t)
	g.Do(t, http.MethodPost, "/user/repos", `{"name":"notes","auto_init":true}`)
	g.Do(t, http.MethodPost, "/orgs", `{"username":"team"}`)
	const repo = "/repos/owner/notes"
	g.Do(t, http.MethodPost, repo+"/labels", `{"name":"bug","color":"#ff0000"}`)
	g.Do(t, http.MethodPost, repo+"/milestones", `{"title":"v1"}`)
	g.Do(t, http.MethodPost, repo+"/issues", `{"title":"First"}`)
	g.Do(t, http.MethodPost, repo+"/issues/1/comments", `{"body":"Seen."}`)
	g.Do(t, http.MethodPost, repo+"/releases", `{"tag_name":"v1"}`)
	g.Do(t, http.MethodPut, repo+"/topics", `{"topics":["go"]}`)

	doc := testkit.Must(openapi.LoadURL(t.Context(), g.SpecURL))
	doc = testkit.Must(doc.Overlay([]byte(`{"overlay":"1.1.0","actions":[{"target":"$.paths['/admin/cron'].get","update":{"x-mcp":false}}]}`)))
	srv := testkit.NewServer(nil)
	var writes []string
	api := testkit.Must(openapi.Mount(srv, doc, &openapi.Options{
		BaseURL: g.URL, BearerToken: g.Token, Logger: slog.New(slog.DiscardHandler),
		Redact: []string{"email"},
		Prepare: func(r *http.Request) error {
			if r.Method != http.MethodGet {
				writes = append(writes, r.Method+" "+r.URL.Path)
			}
			return nil
		},
		Customize: func(op *openapi.Operation) error {
			if op.Matches(openapi.Rule{OperationID: "createCurrentUserRepo"}) {
				op.Property("private").Pin = openapi.Constant("true")
			}
			return nil
		},
	}))
	h := mcpmount.NewHandler(srv, &mcpmount.Options{Logger: slog.New(slog.DiscardHandler)})

	t.Run("check", func(t *testing.T) {
		report := mcptest.Check(t, h, api, &mcptest.CheckOptions{Tolerate: []string{"dead", "differs"}})
		// These are Gitea's own: a route that is switched off, and a document that is wrong.
		testkit.Contains(t, fmt.Sprint(report.Findings), "dead: GET /nodeinfo", "differs: GET /user/settings: $: value must be an array")
		testkit.Equal(t, "writes", fmt.Sprint(writes), "[]")
		if report.Answered < report.Reads/2 {
			t.Errorf("want at least half of the reads answered: %s", report.Summary())
		}
	})

	client := mcptest.Connect(t, h, nil)
	t.Run("sensitive", func(t *testing.T) {
		var sensitive []string
		for _, note := range api.Report().Notes {
			if note.Kind == openapi.Sensitive {
				sensitive = append(sensitive, note.Method+" "+note.Path)
			}
		}
		for route, want := range map[string]bool{
			"POST /users/{username}/tokens": true, "POST /user/keys": true, "POST /user/emails": true, "POST /user/applications/oauth2": true,
			"PUT /user/actions/secrets/{secretname}": true, "PATCH /admin/users/{username}": true,
			"GET /user": false, "GET /user/keys": false, "DELETE /repos/{owner}/{repo}": false, "POST /repos/migrate": false,
		} {
			testkit.Equal(t, route, slices.Contains(sensitive, route), want)
		}
		_, err := client.Try(t.Context(), "userCreateOAuth2Application", `{"body":{"name":"a"}}`)
		testkit.Contains(t, fmt.Sprint(err), "unknown tool")
	})
	t.Run("redaction", func(t *testing.T) {
		testkit.Contains(t, string(g.Do(t, http.MethodGet, "/user", "")), "owner@example.com")
		testkit.Contains(t, client.Call(t, "userGetCurrent", nil).Text(), `"email":"[redacted]"`)
	})
	t.Run("a pinned property", func(t *testing.T) {
		refused := testkit.Must(client.Try(t.Context(), "createCurrentUserRepo", `{"body":{"name":"diary","private":false}}`))
		testkit.Equal(t, refused.Text(), refused.IsError, true)
		client.Call(t, "createCurrentUserRepo", `{"body":{"name":"diary"}}`)
		testkit.Contains(t, string(g.Do(t, http.MethodGet, "/repos/owner/diary", "")), `"private":true`)
	})
	t.Run("an undeclared property", func(t *testing.T) {
		result := client.Call(t, "issueEditIssue", `{"owner":"owner","repo":"notes","index":1,"body":{"name":"Renamed"}}`)
		testkit.Contains(t, result.Text(), `may have had no effect: "body.name"`)
		testkit.Equal(t, "renamed", strings.Contains(string(g.Do(t, http.MethodGet, repo+"/issues/1", "")), "Renamed"), false)
	})
	t.Run("a partial update", func(t *testing.T) {
		srv := testkit.NewServer(nil)
		testkit.Must(openapi.Mount(srv, doc, &openapi.Options{
			BaseURL: g.URL, BearerToken: g.Token, Logger: slog.New(slog.DiscardHandler),
			Include: []openapi.Rule{{Path: "/user/actions/variables/*"}}, PartialUpdates: []openapi.Rule{{OperationID: "updateUserVariable"}},
			Customize: func(op *openapi.Operation) error {
				if op.Method == http.MethodPut {
					op.Property("value").ReadFrom = "data"
				}
				return nil
			},
		}))
		g.Do(t, http.MethodPost, "/user/actions/variables/REGION", `{"value":"north"}`)
		mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil).Call(t, "updateUserVariable", `{"variablename":"REGION","body":{"name":"ZONE"}}`)
		var stored struct{ Data string }
		testkit.Equal(t, "the JSON", json.Unmarshal(g.Do(t, http.MethodGet, "/user/actions/variables/ZONE", ""), &stored), nil)
		testkit.Equal(t, "the value after a renaming", stored.Data, "north")
	})
}
