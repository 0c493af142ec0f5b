package filelink_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func newStore(dir string) *filelink.Store {
	return filelink.New(filelink.Config{Dir: dir, MaxBytes: 50_000, MaxTotalBytes: 70_000, TTL: time.Hour, Stall: time.Minute, Logger: slog.Default()})
}

func put(s *filelink.Store, token, body string) int {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPut, "/mcp?mcp-file="+token, strings.NewReader(body)))
	return w.Code
}

func TestExpiryLeavesNothingBehind(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	synctest.Test(t, func(t *testing.T) {
		s := newStore("")
		for range 2 { // the second has room only if the first gave it back
			token, handle, _ := s.NewUpload(filelink.Owner{Key: "alice"}, "")
			testkit.Equal(t, "the upload", put(s, token, strings.Repeat("a", 50_000)), http.StatusCreated)
			if _, _, err := s.NewUpload(filelink.Owner{Key: "bob"}, ""); err == nil {
				t.Error("there was a link past the total")
			}
			time.Sleep(time.Hour - time.Second)
			testkit.Equal(t, "its size", testkit.Must(s.Uploaded("alice", handle)).Size, 50_000)

			time.Sleep(3 * time.Second)
			synctest.Wait()
			if _, err := s.Uploaded("alice", handle); err == nil || put(s, token, "") != http.StatusNotFound {
				t.Error("the handle or the link outlived its time")
			}
			testkit.Equal(t, "what is left", len(testkit.Must(os.ReadDir(temp))), 0)
		}
	})
}

func TestFilesOfAnEndedProcessAreSwept(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "the-apps-own.v1.data"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		ended, next := newStore(dir), newStore(dir)
		defer next.Close()
		token, handle, _ := ended.NewUpload(filelink.Owner{}, "")
		put(ended, token, "a")
		ended.Close()
		testkit.Equal(t, "after a restart, its size", testkit.Must(next.Uploaded("", handle)).Size, 1)
		time.Sleep(2 * time.Hour)
		_, _, _ = next.NewUpload(filelink.Owner{}, "")
		testkit.Equal(t, "the new link and the app's file", len(testkit.Must(os.ReadDir(dir))), 2)
	})
}

func TestARestartClearsTheTemporaryFolderWithoutANewLink(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	synctest.Test(t, func(t *testing.T) {
		left := filepath.Join(temp, "mcpmount-files-1")
		killed := newStore(left)
		token, _, _ := killed.NewUpload(filelink.Owner{}, "")
		put(killed, token, "a")
		killed.Close() // which leaves a folder that it was given
		testkit.Equal(t, "dating it by the test's clock", os.Chtimes(left, time.Now(), time.Now()), nil)

		defer newStore("").Close()
		time.Sleep(time.Hour - time.Second)
		testkit.Equal(t, "the files that are still good", len(testkit.Must(os.ReadDir(left))), 2)
		time.Sleep(5 * time.Minute)
		testkit.Equal(t, "what is left", len(testkit.Must(os.ReadDir(temp))), 0)
	})
}

func TestOneOfManyUploadsWins(t *testing.T) {
	dir := t.TempDir()
	replicas := []*filelink.Store{newStore(dir), newStore(dir)}
	defer replicas[0].Close()
	defer replicas[1].Close()
	token, handle, _ := replicas[0].NewUpload(filelink.Owner{}, "")
	var won atomic.Int64 // the sum of the winners' sizes
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			if put(replicas[i%2], token, strings.Repeat("a", i+1)) == http.StatusCreated {
				won.Add(int64(i + 1))
			}
		})
	}
	wg.Wait()
	testkit.Equal(t, "the size", testkit.Must(replicas[1].Uploaded("", handle)).Size, won.Load())
}
