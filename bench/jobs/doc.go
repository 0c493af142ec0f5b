// Package jobs counts the calls and bytes that a dozen everyday jobs take, on a real
// Gitea and on the petstore. docs/jobs.md gives the method and current figures.
//
//	go test -tags interop -v ./jobs                                the table
//	go test -tags interop -v ./jobs -timeout 0 -run Model -model   serve the jobs to a model
package jobs
