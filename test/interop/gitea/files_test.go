//go:build interop

package gitea_test

import (
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testgitea"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestANestedFileIsWrittenAndRead(t *testing.T) {
	g := testgitea.Start(t)
	g.Do(t, http.MethodPost, "/user/repos", `{"name":"notes","auto_init":true}`)
	srv := testkit.NewServer(nil)
	doc := testkit.Must(openapi.LoadURL(t.Context(), g.SpecURL))
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{BaseURL: g.URL, BearerToken: g.Token, Logger: slog.New(slog.DiscardHandler)}))
	session := testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), testkit.Modern, nil, nil)
	call := func(tool, path, more string) string {
		return testkit.Text(testkit.Call(t, session, tool, fmt.Sprintf(`{"owner":"owner","repo":"notes","filepath":%q%s}`, path, more)))
	}
	const path, text = "config/prod env/app.yaml", "name: Zoë\n"
	content := base64.StdEncoding.EncodeToString([]byte(text))
	testkit.Contains(t, call("repoCreateFile", path, `,"body":{"content":"`+content+`"}`), `"path":"`+path+`"`)
	testkit.Contains(t, call("repoGetRawFile", path, ""), text)
	testkit.Contains(t, call("repoGetContents", "config/prod env", ""), `"name":"app.yaml"`)
	testkit.Contains(t, call("repoGetRawFile", "../../../../admin/users", ""), "nothing was sent")
}
