package openapi_test

import (
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const petSchema = `{"type":"object","required":["name"],"properties":{
	"id":{"type":"integer","minimum":0},"name":{"type":"string","maxLength":80},"status":{"type":"string","enum":["available","sold"]},
	"price":{"type":"number"},"tags":{"type":"array","items":{"type":"string"}},"owner":{"type":"object","properties":{"email":{"type":"string"}}}}}`

func pets(n int) string {
	const pet = `{"id":1234,"name":"Rex the third","status":"available","price":12.5,"tags":["dog","friendly"],"owner":{"email":"a@example.com"}}`
	return "[" + strings.Repeat(pet+",", n-1) + pet + "]"
}

// hotCalls are the calls whose cost matters most, with the allocations that each may make.
// chi's routing and the test's own request are among them.
var hotCalls = []struct {
	name, tool, arguments string
	allocations           float64
}{
	{"small", "get", `{"id":1234,"fields":"name,status","verbose":true}`, 27},
	{"98 KB result", "list", `{}`, 22},
	{"1 MB body", "add", `{"body":` + pets(8000) + `}`, 23},
}

func hotApp(t testing.TB) func(tool, arguments string) bool {
	small, large := []byte(`{"pets":`+pets(2)+`}`), []byte(`{"pets":`+pets(760)+`}`)
	answer := func(body []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}
	}
	r := chi.NewRouter()
	r.Get("/pets/{id}", answer(small))
	r.Get("/pets", answer(large))
	r.Post("/pets", answer(small))
	call := direct(t, load(t, paths(fmt.Sprintf(`
		"/pets/{id}":{"get":{"operationId":"get","parameters":[{"name":"id","in":"path","schema":{"type":"integer"}},
			{"name":"fields","in":"query","schema":{"type":"string"}},{"name":"verbose","in":"query","schema":{"type":"boolean"}}]}},
		"/pets":{"get":{"operationId":"list"},
			"post":{"operationId":"add","requestBody":{"content":{"application/json":{"schema":{"type":"array","items":%s}}}}}}`, petSchema))),
		openapi.Options{Handler: r, WholeResults: true})
	return func(tool, arguments string) bool {
		result := call(tool, arguments)
		return !result.IsError && result.StructuredContent != nil
	}
}

func TestAllocations(t *testing.T) {
	call := hotApp(t)
	for _, c := range hotCalls {
		// The count is the whole process's, so what other tests left running adds to some rounds.
		got := math.Inf(1)
		for range 40 {
			got = min(got, testing.AllocsPerRun(1, func() {
				if !call(c.tool, c.arguments) {
					t.Fatalf("%s failed", c.name)
				}
			}))
		}
		// The race detector empties pools and adds allocations of its own.
		if t.Log(c.name, got); got > c.allocations && !testkit.RaceDetector() {
			t.Errorf("%s: %v allocations, want at most %v", c.name, got, c.allocations)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	call := hotApp(b)
	for _, c := range hotCalls {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if !call(c.tool, c.arguments) {
					b.Fatal("the call failed")
				}
			}
		})
	}
}
