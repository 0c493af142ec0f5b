//go:build unix

// Load measures loading and mounting each document of a corpus, and the largest
// JSON and YAML ones at ten times their size. Each run is a process of its own,
// so that its peak memory is its own.
//
//	go run ./load -corpus DIR
//
// DIR has an INDEX.tsv whose first two columns are a name and an entry file.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/openapi"
)

func main() {
	corpus := flag.String("corpus", os.Getenv("MCPMOUNT_CORPUS"), "the `folder` of documents")
	only := flag.String("only", "", "measure only the documents whose name has this `text`")
	rounds := flag.Int("rounds", 3, "runs of each document, of which the median is shown")
	one := flag.String("one", "", "load and mount this `file` in this process, and print raw figures")
	scale := flag.String("scale", "", "print this `file` at ten times its size")
	flag.Parse()
	var err error
	switch {
	case *one != "":
		err = mountOne(*one)
	case *scale != "":
		err = printScaled(*scale)
	case *corpus == "" || *rounds < 1:
		err = errors.New("give -corpus or set MCPMOUNT_CORPUS, with at least one round")
	default:
		err = measureAll(*corpus, *only, *rounds)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func mountOne(file string) error {
	start := time.Now()
	doc, err := openapi.LoadFile(file)
	if err != nil {
		return err
	}
	loaded := time.Now()
	srv := mcp.NewServer(&mcp.Implementation{Name: "load", Version: "1"}, nil)
	api, err := openapi.Mount(srv, doc, &openapi.Options{Handler: http.NotFoundHandler(), CompleteDocument: true, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	mounted := time.Now()
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	fmt.Printf("%d %d %d %d\n", len(api.Report().Tools), loaded.Sub(start), mounted.Sub(loaded), stats.HeapAlloc)
	return nil
}

type document struct {
	name, file string
	size       int64
}

type figures struct {
	tools            int
	load, mount, cpu time.Duration
	kept, peak       int64
}

func self(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...) //nolint:gosec // this program
	cmd.Stderr = os.Stderr
	return cmd
}

func measure(file string) (f figures, _ error) {
	cmd := self("-one", file)
	out, err := cmd.Output()
	if err != nil {
		return f, err
	}
	f.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	f.peak = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		f.peak <<= 10
	}
	_, err = fmt.Sscan(string(out), &f.tools, &f.load, &f.mount, &f.kept)
	return f, err
}

func readIndex(corpus, only string) (docs []document, _ error) {
	index, err := os.ReadFile(filepath.Join(corpus, "INDEX.tsv")) //nolint:gosec // the user names it
	if err != nil {
		return nil, err
	}
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		if columns := strings.Split(line, "\t"); len(columns) > 1 && strings.Contains(columns[0], only) {
			file := filepath.Join(corpus, columns[1])
			info, err := os.Stat(file) //nolint:gosec // likewise
			if err != nil {
				return nil, err
			}
			docs = append(docs, document{columns[0], file, info.Size()})
		}
	}
	slices.SortFunc(docs, func(a, b document) int { return cmp.Compare(a.size, b.size) })
	return docs, nil
}

func measureAll(corpus, only string, rounds int) error {
	docs, err := readIndex(corpus, only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mcpmount-load")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	largest := map[string]document{}
	for _, d := range docs {
		largest[filepath.Ext(d.file)] = d
	}
	for _, ext := range []string{".json", ".yaml"} {
		if d, ok := largest[ext]; ok {
			// In a process of its own: on Linux a child starts with its parent's peak.
			out, err := os.Create(filepath.Join(scratch, "scaled"+ext)) //nolint:gosec // our own folder
			if err != nil {
				return err
			}
			cmd := self("-scale", d.file)
			cmd.Stdout = out
			if err := errors.Join(cmd.Run(), out.Close()); err != nil {
				return err
			}
			info, err := os.Stat(out.Name())
			if err != nil {
				return err
			}
			docs = append(docs, document{d.name + " x10", out.Name(), info.Size()})
		}
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "document\tKB\ttools\tload ms\tmount ms\ttotal ms\tCPU ms\tpeak MB\tkept MB\t")
	for _, d := range docs {
		runs := make([]figures, rounds)
		for i := range runs {
			runs[i], err = measure(d.file)
			if err != nil {
				return fmt.Errorf("%s: %w", d.name, err)
			}
		}
		slices.SortFunc(runs, func(a, b figures) int { return cmp.Compare(a.load+a.mount, b.load+b.mount) })
		f := runs[rounds/2]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t\n", d.name, d.size/1e3, f.tools,
			f.load.Milliseconds(), f.mount.Milliseconds(), (f.load + f.mount).Milliseconds(), f.cpu.Milliseconds(), f.peak/1e6, f.kept/1e6)
	}
	return table.Flush()
}
