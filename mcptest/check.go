package mcptest

import (
	"net/http"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount/internal/preflight"
	"github.com/mcpmount/mcpmount/openapi"
)

// CheckOptions configures Check. Nil is the default.
type CheckOptions struct {
	// Options say where the endpoint is, and who calls it.
	Options

	// Arguments gives values by an argument's name, or by TOOL.NAME: the text itself
	// for a string, and JSON for any other type. Check finds others in what it reads.
	Arguments map[string]string

	// Timeout is how long a call may take before it counts as endless. The default is 10 seconds.
	Timeout time.Duration

	// Tolerate lists kinds of fault that are only logged: "dead", "failed",
	// "differs", "websocket" or "endless".
	Tolerate []string
}

// A CheckReport is what Check found, as "mcpmount check --json" prints it.
type CheckReport = preflight.Report

// Check calls each tool of api that only reads, and that it can find arguments for,
// through the endpoint that h serves. It sends no write. The test fails for a dead
// route, a failure on valid input, a response that differs from the document, and a
// WebSocket or endless route. Other findings are logged.
func Check(t testing.TB, h http.Handler, api *openapi.API, opts *CheckOptions) *CheckReport {
	t.Helper()
	if opts == nil {
		opts = &CheckOptions{}
	}
	options := preflight.Options{Arguments: opts.Arguments, Timeout: opts.Timeout}
	for _, kind := range opts.Tolerate {
		options.Tolerate = append(options.Tolerate, preflight.Kind(kind))
	}
	check, err := preflight.New(api, options)
	if err != nil {
		t.Fatalf("mcptest: %v", err)
	}
	watched := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.ServeHTTP(w, r.WithContext(check.Watch(r.Context())))
	})
	report, err := check.Run(t.Context(), Connect(t, watched, &opts.Options).ClientSession)
	if err != nil {
		t.Fatalf("mcptest: %v", err)
	}
	for _, finding := range report.Findings {
		if finding.Fault {
			t.Errorf("mcptest: %v", finding)
		} else {
			t.Logf("mcptest: %v", finding)
		}
	}
	t.Logf("mcptest: %s", report.Summary())
	return report
}
