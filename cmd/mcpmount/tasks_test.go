package main

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestCallWaitsForAJob(t *testing.T) {
	var polls atomic.Int32
	api := http.NewServeMux()
	api.HandleFunc("POST /exports", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/exports/1")
		w.WriteHeader(http.StatusAccepted)
	})
	api.HandleFunc("GET /exports/1", func(w http.ResponseWriter, _ *http.Request) {
		if polls.Add(1) == 1 {
			fmt.Fprint(w, `{"status":"queued"}`)
		} else {
			fmt.Fprint(w, "rows")
		}
	})
	source := []string{"--spec=../../examples/exports/openapi.yaml", "--base-url=" + testkit.Serve(t, api), "--job=method=POST"}
	testkit.Equal(t, "output", execute(t, "", append([]string{"call", "startExport", `{"product":"lamp"}`}, source...)...), "0|rows\n|queued\n")

	polls.Store(0)
	overdue := execute(t, "", append([]string{"call", "startExport", `{"product":"lamp"}`, "--max-task-duration=1ns"}, source...)...)
	testkit.Contains(t, overdue, "1||", "did not finish within 1ns")

	polls.Store(0)
	url, _ := serving(t, source...)
	testkit.Equal(t, "through an upstream", execute(t, "", "call", "--upstream="+url, "startExport", `{"product":"lamp"}`), "0|rows\n|queued\n")
}
