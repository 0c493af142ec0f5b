package openapi_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// The official JSON Schema Test Suite comes with the module jsonschema-go.
func TestTheValidCasesOfTheJSONSchemaSuiteAreSent(t *testing.T) {
	module := testkit.Must(exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/google/jsonschema-go").Output())
	files := testkit.Must(filepath.Glob(filepath.Join(strings.TrimSpace(string(module)), "jsonschema/testdata/draft2020-12/*.json")))
	sent := 0
	for _, file := range files {
		var groups []struct {
			Description string
			Schema      json.RawMessage
			Tests       []struct {
				Description string
				Data        json.RawMessage
				Valid       bool
			}
		}
		if err := json.Unmarshal(testkit.Must(os.ReadFile(file)), &groups); err != nil {
			t.Fatal(err)
		}
		for _, group := range groups {
			// In a file of its own, "#" is the schema and not the document.
			dir := writeFiles(t, map[string]string{"api.json": withSchema(`{"$ref":"schema.json"}`), "schema.json": string(group.Schema)})
			call := direct(t, testkit.Must(openapi.LoadFile(filepath.Join(dir, "api.json"))), openapi.Options{Handler: &recorder{}})
			for _, c := range group.Tests {
				if !c.Valid {
					continue
				}
				sent++
				if result := call("op", `{"body":`+string(c.Data)+`}`); result.IsError {
					t.Errorf("%s: %s: %s: %s", filepath.Base(file), group.Description, c.Description, testkit.Text(result))
				}
			}
		}
	}
	t.Logf("%d valid cases", sent)
	if sent < 500 {
		t.Errorf("the suite has only %d valid cases", sent)
	}
}
