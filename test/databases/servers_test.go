//go:build unix

package databases_test

import (
	"database/sql"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// A database is an empty one of the test's own.
type database struct {
	dialect        signin.Dialect
	driver, source string
}

// connect returns a new pool, as each replica has.
func (d database) connect(t *testing.T) *sql.DB {
	db := testkit.Must(sql.Open(d.driver, d.source))
	t.Cleanup(func() { _ = db.Close() })
	testkit.Eventually(t, "the database answers", func() bool { return db.Ping() == nil })
	return db
}

// A host runs a server's programs in a folder, and not as root, which PostgreSQL refuses.
type host struct {
	*testing.T
	folder     string
	credential *syscall.Credential
}

func newHost(t *testing.T) host {
	h := host{T: t, folder: testkit.Must(os.MkdirTemp("", "database"))} // only its owner can reach a t.TempDir
	t.Cleanup(func() { _ = os.RemoveAll(h.folder) })
	if os.Getuid() == 0 {
		nobody := testkit.Must(user.Lookup("nobody"))
		uid, gid := testkit.Must(strconv.Atoi(nobody.Uid)), testkit.Must(strconv.Atoi(nobody.Gid))
		testkit.Equal(t, "error", os.Chown(h.folder, uid, gid), nil)
		h.credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	}
	return h
}

func (h host) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(name, args...)
	cmd.Dir = h.folder
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: h.credential}
	return cmd
}

func (h host) run(name string, args ...string) {
	if output, err := h.command(name, args...).CombinedOutput(); err != nil {
		h.Fatalf("%s: %v\n%s", name, err, output)
	}
}

func (h host) start(stop os.Signal, name string, args ...string) {
	cmd := h.command(name, args...)
	cmd.Stderr = h.Output()
	testkit.Equal(h, "error", cmd.Start(), nil)
	h.Cleanup(func() {
		_ = cmd.Process.Signal(stop)
		_ = cmd.Wait()
	})
}

func startPostgreSQL(t *testing.T) database {
	h, address := newHost(t), testkit.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	h.run("initdb", "--pgdata=data", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
	h.start(syscall.SIGQUIT, "postgres", "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", h.folder, "-c", "log_min_messages=fatal")
	return database{signin.PostgreSQL, "pgx", "postgres://test@" + address + "/postgres?sslmode=disable"}
}

func startMariaDB(t *testing.T) database {
	h := newHost(t)
	data, socket := "--datadir="+filepath.Join(h.folder, "data"), filepath.Join(h.folder, "socket")
	testkit.Equal(t, "error", h.command("mkdir", "-p", "data/app").Run(), nil) // an empty database, in latin1
	h.start(syscall.SIGKILL, "mariadbd", "--no-defaults", data, "--socket="+socket, "--skip-networking", "--skip-grant-tables", "--innodb-log-file-size=8M", "--log-error=log")
	return database{signin.MySQL, "mysql", "test@unix(" + socket + ")/app?clientFoundRows=true"}
}

// startSQLite sets no busy timeout, so that a writer who meets another fails at once.
func startSQLite(t *testing.T) database {
	return database{signin.SQLite, "sqlite", filepath.Join(t.TempDir(), "app.db")}
}
