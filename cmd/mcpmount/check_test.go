package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/preflight"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

const shelfDocument = `{"swagger":"2.0","paths":{
	"/books":{"get":{"summary":"List the books","responses":{"200":{"schema":{"type":"array","items":{"$ref":"#/definitions/Book"}}}}}},
	"/books/{id}":{"parameters":[{"name":"id","in":"path","type":"integer"}],
		"get":{"summary":"Get a book","responses":{"200":{"schema":{"$ref":"#/definitions/Book"}}}},
		"put":{"summary":"Edit a book","parameters":[{"name":"body","in":"body","schema":{"$ref":"#/definitions/Book"}}]}},
	"/gone":{"get":{}},"/login":{"post":{}}},
	"definitions":{"Book":{"properties":{"id":{"type":"integer"},"title":{"type":"string","maxLength":4},"shelf":{"type":"string"},"isbn":{"type":"string"}}}}}`

func shelfAPI(t *testing.T) (spec, base string) {
	const book = `{"id":7,"title":"Emma","shelf":"a","isbn":null}`
	mux := http.NewServeMux()
	mux.HandleFunc("GET /books", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "["+book+"]") })
	mux.HandleFunc("GET /books/7", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, book) })
	mux.HandleFunc("PUT /books/7", func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(testkit.Must(io.ReadAll(r.Body))) })
	return "--spec=" + file(t, shelfDocument), "--base-url=" + testkit.Serve(t, mux)
}

func TestCheck(t *testing.T) {
	spec, base := shelfAPI(t)
	testkit.Contains(t, execute(t, "", "check", spec, base),
		"1|FAULT dead: GET /gone: HTTP 404", "left-out: POST /login: it signs in", "4 tools, of which 3 read; 3 called, 2 answered, 1 faults")
	testkit.Contains(t, execute(t, "", "check", spec, base, "--tolerate=dead"), "0|      dead: GET /gone")
	testkit.Contains(t, execute(t, "", "check", spec, base, "--tolerate=ded"), `2||mcpmount: "ded" is no kind of fault`)
	testkit.Contains(t, execute(t, "", "check", spec, base, "--arg=idd=1"), `2||mcpmount: no tool that reads takes the argument "idd"`)
	testkit.Contains(t, execute(t, "", "check", spec), "1||", "--base-url")
	testkit.Contains(t, execute(t, "", "check", spec, "--base-url=http://"+testkit.FreeAddress(t), "--tolerate=failed"), "1|FAULT", "nothing was checked")

	parts := strings.Split(execute(t, "", "check", spec, base, "--json", "--exclude=path=/gone"), "|")
	var report preflight.Report
	testkit.Equal(t, "the JSON", json.Unmarshal([]byte(parts[1]), &report), nil)
	testkit.Equal(t, "status and counts", fmt.Sprint(parts[0], report.Answered, report.Faults, len(report.Findings)), "02 0 2")
}

func TestFittingFlags(t *testing.T) {
	spec, base := shelfAPI(t)
	overlay := "--overlay=" + file(t, "overlay: 1.0.0\nactions:\n- target: $.paths['/gone']\n  remove: true\n")
	listed := execute(t, "", "tools", spec, overlay, "--short-names")
	testkit.Contains(t, listed, "list_books", "3 tools", "sensitive POST /login")
	testkit.Contains(t, execute(t, "", "tools", spec, "--allow-sensitive=path=/login"), "post_login", "5 tools")
	testkit.Contains(t, execute(t, "", "tools", spec, overlay, overlay), "1||mcpmount: --overlay ", "action 1 ($.paths['/gone']): it matches nothing")
	testkit.Contains(t, execute(t, "", "tools", spec, "--hide=body.shelv"), `no operation has the property "shelv"`)

	change := []string{"call", spec, base, "put_books_id", `{"id":7,"body":{"title":"Persuasion"}}`}
	testkit.Contains(t, execute(t, "", change...), "1||", "at most 4")
	testkit.Contains(t, execute(t, "", append(change, "--loosen=method=PUT", "--partial-update=method=PUT", "--pin=body.isbn=1", "--redact=shelf")...),
		`0|{"id":7,"title":"Persuasion","shelf":"[redacted]","isbn":"1"}`)
}
