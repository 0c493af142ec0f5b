package signin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"

	"go.etcd.io/bbolt"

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

func TestFilesThatCannotBeOpened(t *testing.T) {
	folder := t.TempDir()
	text, foreign, busy := filepath.Join(folder, "text"), filepath.Join(folder, "foreign"), filepath.Join(folder, "busy")
	testkit.Equal(t, "error", os.WriteFile(text, bytes.Repeat([]byte("someone's notes\n"), 1000), 0o600), nil)
	db := testkit.Must(bbolt.Open(foreign, 0o600, nil))
	testkit.Equal(t, "error", db.Update(func(tx *bbolt.Tx) error {
		_, err := tx.CreateBucket([]byte("theirs"))
		return err
	}), nil)
	testkit.Equal(t, "error", db.Close(), nil)
	short := filepath.Join(folder, "short")
	testkit.Equal(t, "error", os.WriteFile(short, testkit.Must(os.ReadFile("testdata/v1.db"))[:20_000], 0o600), nil)
	for path, want := range map[string]string{short: "cut short", text: "cannot be opened as a store", foreign: "another program's", busy: "is open in another process"} {
		synctest.Test(t, func(t *testing.T) {
			if path == busy {
				openFile(t, busy)
			}
			before := testkit.Must(os.ReadFile(path))
			_, err := signin.OpenFile(path)
			testkit.Contains(t, fmt.Sprint(err), path, want)
			testkit.Equal(t, "unchanged", bytes.Equal(before, testkit.Must(os.ReadFile(path))), true)
		})
	}
}

func TestARecordOfANewerReleaseIsKept(t *testing.T) {
	a := newApp(t, watch)
	got := a.signIn("alice")
	record := testkit.Must(a.store().Get(t.Context(), a.store().keys[0]))
	record.Version++
	record.Value = []byte(`{"format":2,"data":[]}`)
	testkit.Must(a.store().Put(t.Context(), *record))
	a.refresh(got).is(503)
	testkit.Contains(t, a.log.String(), "from a newer release")
	testkit.Equal(t, "version", testkit.Must(a.store().Get(t.Context(), record.Key)).Version, record.Version)
}

// testdata/v1.db was written in version 1 of the format, at the time at which synctest's
// clock starts. v1.json has what its clients hold. Neither may ever change.
func TestVersion1StaysReadable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held map[string]string
		testkit.Equal(t, "error", json.Unmarshal(testkit.Must(os.ReadFile("testdata/v1.json")), &held), nil)
		path := filepath.Join(t.TempDir(), "grants.db")
		testkit.Equal(t, "error", os.WriteFile(path, testkit.Must(os.ReadFile("testdata/v1.db")), 0o600), nil)
		store := openFile(t, path)
		a := newApp(t, func(o *signin.Options) { o.Store = store })

		a.call(held["access"], "rename").is(200, "PUT by alice")
		a.browser("alice").open("/oauth/apps").is(200, "Zoë&#39;s client", "client.example", "1 Jan 2000, 00:00 UTC", "Change your notes")
		client := []string{"client_id", held["client_id"], "client_secret", held["client_secret"]}
		testkit.Equal(t, "successor", a.refresh(tokens{refresh: held["used_refresh"]}, client...).tokens().refresh, held["refresh"])
		a.refresh(tokens{refresh: held["refresh"]}, client[:2]...).is(401)
		a.works(a.refresh(tokens{refresh: held["refresh"]}, client...).tokens())

		a.call(held["read_only_access"], "rename").is(200, "only to read")
		a.works(a.refresh(tokens{refresh: held["read_only_refresh"]}, "client_id", documentID).tokens()) // by the kept document
		testkit.Equal(t, "scope", a.redeem(held["code"]).tokens().scope, "read")

		p := newProvider(t, someIssuer, func(o *signin.Options) { o.Store = store })
		p.issued = 1
		p.works(p.refresh(tokens{refresh: held["provider_refresh"]}).tokens())
		testkit.Equal(t, "the provider's refresh tokens", p.issued, 2)
	})
}
