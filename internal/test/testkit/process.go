package testkit

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Build compiles one of this module's programs, such as "cmd/mcpmount", and returns its file.
func Build(t testing.TB, program string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(program))
	if output, err := exec.Command("go", "build", "-o", binary, "github.com/mcpmount/mcpmount/"+program).CombinedOutput(); err != nil { //nolint:gosec // tests name it
		t.Fatalf("building %s: %v\n%s", program, err, output)
	}
	return binary
}

// FreeAddress returns a loopback address on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// A Process is a program that runs until its test ends.
type Process struct {
	*os.Process
	wait func() error
}

// Start runs command, with PORT set to the port of address, and waits until it listens there.
func Start(t testing.TB, address string, command ...string) Process {
	t.Helper()
	_, port, _ := net.SplitHostPort(address)
	cmd := exec.Command(command[0], command[1:]...) //nolint:gosec // tests name it
	cmd.Env = append(os.Environ(), "PORT="+port)
	cmd.Stderr = t.Output()
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p := Process{cmd.Process, sync.OnceValue(cmd.Wait)}
	t.Cleanup(func() {
		defer time.AfterFunc(5*time.Second, func() { _ = p.Kill() }).Stop()
		_ = p.Stop(syscall.SIGTERM)
	})
	Eventually(t, command[0]+" listens on "+address, func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return p
}

// Stop sends a signal, and returns how the program then ended.
func (p Process) Stop(signal os.Signal) error {
	_ = p.Signal(signal) // it may have ended already
	return p.wait()
}
