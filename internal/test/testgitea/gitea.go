// Package testgitea starts a real Gitea for a test, on loopback and offline.
// It needs the programs gitea and git on PATH, where .ci/run puts them.
package testgitea

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// User is the administrator that every Gitea has.
const User = "owner"

const config = `RUN_USER = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %s
ROOT_URL = %s/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
[migrations]
ALLOWED_DOMAINS = localhost
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// A Gitea runs until its test ends.
type Gitea struct {
	URL     string // its origin; the API is under /api/v1
	SpecURL string // its Swagger document
	Token   string // of User, with every scope
}

// Start returns an empty Gitea once it answers. That takes a few seconds.
func Start(t testing.TB) *Gitea {
	t.Helper()
	address := testkit.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	g := &Gitea{URL: "http://" + address, SpecURL: "http://" + address + "/swagger.v1.json"}
	home := t.TempDir()
	account, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(home, "app.ini")
	if err := os.WriteFile(file, fmt.Appendf(nil, config, account.Username, port, g.URL), 0o600); err != nil {
		t.Fatal(err)
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command("gitea", append([]string{"--config", file, "--work-path", home}, args...)...) //nolint:gosec // the arguments are ours
		cmd.Env = append(os.Environ(), "HOME="+home, "GITEA_I_AM_BEING_UNSAFE_RUNNING_AS_ROOT=true")
		return cmd
	}
	run := func(args ...string) string {
		output, err := command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("gitea %s: %v\n%s", strings.Join(args, " "), err, output)
		}
		return strings.TrimSpace(string(output))
	}
	run("migrate")
	run("admin", "user", "create", "--admin", "--username", User, "--email", User+"@example.com", "--random-password", "--must-change-password=false")
	output := run("admin", "user", "generate-access-token", "--username", User, "--scopes", "all", "--raw")
	g.Token = output[strings.LastIndexByte(output, '\n')+1:]

	web := command("web")
	web.Stderr = t.Output()
	web.WaitDelay = time.Second
	if err := web.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		defer time.AfterFunc(5*time.Second, func() { _ = web.Process.Kill() }).Stop()
		_ = web.Process.Signal(syscall.SIGTERM)
		_ = web.Wait()
	})
	g.await(t)
	return g
}

func (g *Gitea) await(t testing.TB) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		resp, err := http.Get(g.URL + "/api/v1/version")
		if err == nil {
			_ = resp.Body.Close()
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("Gitea did not start: %v", err)
		}
	}
}

// Do sends a request as User to a path under /api/v1, with a body of JSON or "".
// It returns the response's body, and fails the test unless the status is a success.
func (g *Gitea) Do(t testing.TB, method, path, body string) json.RawMessage {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, g.URL+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+g.Token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %s %s %v", method, path, resp.Status, answer, err)
	}
	return answer
}
