// Bench measures mcpmount over loopback, beside a bare net/http handler and the
// fastest Go peers. docs/performance.md gives the method and current figures.
// If MCPMOUNT_CORPUS names the folder of public documents, two of them are listed too.
//
//	go run . [-run REGEXP] [-rounds N] [-chart FILE]   CPU, throughput and p99
//	go run . -others                                   beside FastMCP and mcp-use
//	go run . -listeners 10000                          memory and broadcasts
//	go run . -tasks 10000                              memory for each waiting task
//	go run . -startup                                  the command's start
//	go run . -soak 1000000                             mixed calls beside open streams
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"time"
)

type settings struct {
	rounds  int
	round   time.Duration
	warmUp  time.Duration // at least one round
	conns   int
	procs   int
	profile string
}

func main() {
	var s settings
	pattern := flag.String("run", "", "measure only the scenarios whose names match this `regexp`")
	flag.IntVar(&s.rounds, "rounds", 15, "interleaved rounds for each server")
	flag.DurationVar(&s.round, "round", 120*time.Millisecond, "the length of a round")
	flag.IntVar(&s.conns, "conns", 8, "concurrent connections")
	flag.IntVar(&s.procs, "procs", 1, "GOMAXPROCS of each server")
	flag.StringVar(&s.profile, "profile", "", "write a CPU and a mutex profile of each scenario's first server, to `file` and file.mutex")
	chart := flag.String("chart", "", "draw the scenarios with a Go peer into this SVG `file`")
	listeners := flag.Int("listeners", 0, "measure this `number` of open streams instead")
	tasks := flag.Int("tasks", 0, "measure this `number` of waiting tasks instead")
	soak := flag.Int("soak", 0, "run this `number` of mixed calls instead, and check that nothing leaks")
	startup := flag.Bool("startup", false, "time the start of the command instead")
	others := flag.Bool("others", false, "measure FastMCP and mcp-use instead; it needs python-mcp and node in PATH, and npm ci in ./others")
	child := flag.String("serve", "", "serve one scenario's server; the benchmark starts itself so")
	upstream := flag.String("upstream", "", "with -serve, the `URL` of the scenario's upstream")
	flag.Parse()

	var err error
	switch {
	case *child != "":
		err = serveChild(*child, *upstream, s.profile)
	case *listeners > 0:
		err = measureListeners(s, *listeners)
	case *tasks > 0:
		err = measureTasks(s, *tasks)
	case *others:
		err = measureOthers(s)
	case *startup:
		err = measureStartup(s)
	case *soak > 0:
		err = runSoak(*soak)
	default:
		err = measureAll(s, *pattern, *chart)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func measureAll(s settings, pattern, chart string) error {
	match, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	var results []result
	for _, sc := range scenarios() {
		if sc.special || !match.MatchString(sc.name) {
			continue
		}
		if results == nil {
			fmt.Print(tableHead)
		}
		r, err := measure(s, sc)
		if err != nil {
			return fmt.Errorf("%s: %w", sc.name, err)
		}
		fmt.Print(r.rows())
		results = append(results, r)
	}
	if results == nil {
		return errors.New("no scenario matches -run")
	}
	if chart == "" {
		return nil
	}
	return os.WriteFile(chart, drawChart(results), 0o644) //nolint:gosec // a picture for the docs
}
