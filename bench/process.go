package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// upstreamName stands for a scenario's upstream among its servers.
const upstreamName = "upstream"

// A process is a server in a child process. It reports its use of the machine
// on request, and ends when its standard input does.
type process struct {
	addr string
	cmd  *exec.Cmd
	in   io.WriteCloser
	out  *bufio.Reader

	scratch string // its temporary folder, which is deleted when it ends
}

type usage struct {
	cpu        time.Duration
	heap       int64 // live heap and stacks, in bytes
	goroutines int
}

func start(s settings, scenario, server, upstream, profile string) (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return launch(s, server, exec.Command(self, "-serve", scenario+"|"+server, "-upstream", upstream, "-profile", profile)) //nolint:gosec // this very program
}

func (srv server) start(s settings, scenario, upstream, profile string) (*process, error) {
	if srv.command != nil {
		return launch(s, srv.name, srv.command(upstream))
	}
	return start(s, scenario, srv.name, upstream, profile)
}

// launch starts a server, and waits until it has printed its address.
func launch(s settings, server string, cmd *exec.Cmd) (*process, error) {
	scratch, err := os.MkdirTemp("", "bench")
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, scratch: scratch}
	p.cmd.Env = append(cmd.Environ(), "GOMAXPROCS="+strconv.Itoa(s.procs), "TMPDIR="+scratch)
	p.cmd.Stderr = os.Stderr
	p.in, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	if _, err := fmt.Fscanln(p.out, &p.addr); err != nil {
		p.stop()
		return nil, fmt.Errorf("%s did not start: %w", server, err)
	}
	return p, nil
}

// usage asks the child. With collect it first runs the garbage collector, and measures memory.
func (p *process) usage(collect bool) (u usage, err error) {
	_, err = fmt.Fprintln(p.in, collect)
	if err == nil {
		_, err = fmt.Fscanln(p.out, &u.cpu, &u.heap, &u.goroutines)
	}
	return u, err
}

func (p *process) stop() {
	_ = p.in.Close()
	_ = p.cmd.Wait()
	_ = os.RemoveAll(p.scratch)
}

// peakMemory returns the most MB that the child has had resident, or 0 where there is no /proc.
// Getrusage would count this process's peak too, which a child inherits.
func (p *process) peakMemory() int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid))
	kib, _ := strconv.Atoi(strings.TrimSpace(between(status, "VmHWM:", "k")))
	return kib * 1024 / 1e6
}

func serveChild(name, upstream, profile string) error {
	slog.SetLogLoggerLevel(slog.LevelError) // not the advice on large catalogues
	h, err := findHandler(name, upstream)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go http.Serve(listener, h) //nolint:errcheck,gosec // loopback, and it ends with the process
	if profile != "" {
		stop, err := startProfile(profile)
		if err != nil {
			return err
		}
		defer stop()
	}
	runtime.GC()
	fmt.Println(listener.Addr())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var mem runtime.MemStats
		if lines.Text() == "true" {
			runtime.GC()
			runtime.GC() // pools take two
			runtime.ReadMemStats(&mem)
		}
		var used syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
			return err
		}
		fmt.Println(used.Utime.Nano()+used.Stime.Nano(), mem.HeapAlloc+mem.StackInuse, runtime.NumGoroutine())
	}
	return nil
}

func findHandler(name, upstream string) (http.Handler, error) {
	for _, sc := range scenarios() {
		if name == sc.name+"|"+upstreamName {
			return sc.upstream()
		}
		for _, srv := range sc.servers {
			if name == sc.name+"|"+srv.name {
				return srv.handler(upstream)
			}
		}
	}
	return nil, errors.New("no server is called " + name)
}

func startProfile(name string) (stop func(), err error) {
	cpu, err := os.Create(name) //nolint:gosec // the user names it
	if err != nil {
		return nil, err
	}
	mutex, err := os.Create(name + ".mutex") //nolint:gosec // likewise
	if err != nil {
		return nil, err
	}
	runtime.SetMutexProfileFraction(1)
	return func() {
		pprof.StopCPUProfile()
		_ = errors.Join(pprof.Lookup("mutex").WriteTo(mutex, 0), cpu.Close(), mutex.Close())
	}, pprof.StartCPUProfile(cpu)
}
