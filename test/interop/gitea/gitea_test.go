//go:build interop

// Package gitea_test mounts the API of a real Gitea.
package gitea_test

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testgitea"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/mcptest"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestGitea(t *testing.T) {
	g := testgitea.Start(t)
	g.Do(t, http.MethodPost, "/user/repos", `{"name":"notes","auto_init":true}`)
	doc, err := openapi.LoadURL(t.Context(), g.SpecURL)
	if err != nil {
		t.Fatal(err)
	}
	srv := testkit.NewServer(nil)
	if _, err := openapi.Mount(srv, doc, &openapi.Options{BaseURL: g.URL, BearerToken: g.Token, Logger: slog.New(slog.DiscardHandler)}); err != nil {
		t.Fatal(err)
	}
	client := mcptest.Connect(t, mcpmount.NewHandler(srv, nil), nil)
	if text := client.Call(t, "repoGet", `{"owner":"owner","repo":"notes"}`).Text(); !strings.Contains(text, `"full_name":"owner/notes"`) {
		t.Errorf("repoGet: %s", text)
	}
}
