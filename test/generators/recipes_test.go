package generators

import (
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
	"github.com/mcpmount/mcpmount/test/generators/codegenapp"
	"github.com/mcpmount/mcpmount/test/generators/humaapp"
	"github.com/mcpmount/mcpmount/test/generators/swagapp"
)

// A step is a call and a part of its result's text.
type step struct {
	tool, arguments string
	fails           bool
	want            string
}

func run(t *testing.T, r chi.Router, load func() (*openapi.Document, error), steps ...step) {
	t.Helper()
	doc, err := load()
	if err != nil {
		t.Fatal(err)
	}
	report, err := openapi.Inspect(doc, &openapi.Options{Handler: r})
	if err != nil {
		t.Fatal(err)
	}
	for _, note := range report.Notes {
		if note.Kind != openapi.Excluded {
			t.Error(note)
		}
	}
	if err := mount(r, doc); err != nil {
		t.Fatal(err)
	}
	url := testkit.Serve(t, r) + "/mcp"
	testkit.Eras(t, func(t *testing.T, version string) {
		session := testkit.Connect(t, url, version, nil, testkit.Headers{"Authorization": "Bearer alice"})
		for _, s := range steps {
			result := testkit.Call(t, session, s.tool, s.arguments)
			if text := testkit.Text(result); result.IsError != s.fails || !strings.Contains(text, s.want) {
				t.Errorf("%s %s:\n got %s\nwant %s", s.tool, s.arguments, text, s.want)
			}
		}
	})
}

func TestSwag(t *testing.T) {
	run(t, swagapp.New(), fromSwag,
		step{"get_pets", `{"tags":["a","b"]}`, false, `["a","b"]`},
		step{"put_pets_id", `{"id":"9007199254740993","body":{"name":"Rex","owner":null}}`, false, `{"id":9007199254740993,"name":"Rex","owner":null}`},
		step{"put_pets_id", `{"id":1,"body":{"name":"Rex"}}`, false, `"owner":"unchanged"`},
		step{"put_pets_id", `{"id":1,"body":{}}`, true, `"body.name" is required`},
		step{"addPhoto", `{"id":1,"body":{"photo":{"data":"cGl4ZWxz","filename":"rex.png"}}}`, false, `{"rex.png":"pixels"}`},
	)
}

func TestOapiCodegen(t *testing.T) {
	run(t, codegenapp.New(), fromCodegen,
		step{"PutPet", `{"id":"9007199254740993","tags":["a,b","c d"],"filter":{"minAge":3},"X-Reason":"why not","theme":"dark","body":{"name":"Rex","friend":{"name":"Tom"}}}`, false,
			`{"id":9007199254740993,"params":{"tags":["a,b","c d"],"filter":{"minAge":3},"X-Reason":"why not","theme":"dark"},"pet":{"friend":{"name":"Tom"},"name":"Rex"}}`},
		step{"PutPet", `{"id":1,"body":{"name":"Rex","friend":{}}}`, true, `"body.friend.name" is required`},
	)
}

func TestHuma(t *testing.T) {
	r, api := humaapp.New()
	run(t, r, func() (*openapi.Document, error) { return fromHuma(api) },
		step{"put-pet", `{"body":{"name":"Rex","tags":null}}`, false, `"name":"Rex","tags":null}`},
		step{"put-pet", `{"body":{"name":"Rex","tags":["a","b"],"note":"bites"}}`, false, `"note":"bites"`},
		step{"put-pet", `{"body":{"name":"Rex","tags":[],"age":3}}`, true, `"body.age" is not a known property (there are name, note, tags)`},
		step{"get-pet", `{"tags":["a","b"]}`, false, `"name":"Rex"`},
		step{"get-pet", `{"tags":["a"]}`, true, "no pet has these tags"},
		step{"patch-pet", `{"body":{"name":"Tom","note":null}}`, false, `"name":"Tom","tags":["a","b"]}`},
	)
}
