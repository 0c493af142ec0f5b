package signin_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/auth/signin/storetest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func openFile(t *testing.T, path string) *signin.FileStore {
	store := testkit.Must(signin.OpenFile(path))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func onFile(t *testing.T) func(*signin.Options) {
	return func(o *signin.Options) { o.Store = openFile(t, filepath.Join(t.TempDir(), "grants.db")) }
}

func TestMemoryKeepsTheContract(t *testing.T) {
	store := storetest.Memory()
	storetest.Run(t, store, store)
}

func TestFileKeepsTheContract(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "grants.db")
	store := openFile(t, path)
	storetest.Run(t, store, store)
	testkit.Equal(t, "mode", testkit.Must(os.Stat(path)).Mode(), 0o600)
}
