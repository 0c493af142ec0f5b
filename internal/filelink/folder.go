package filelink

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// prepareFolder makes sure that there is a folder. Once in a while it also deletes
// the expired files of processes that have ended.
func (s *Store) prepareFolder() (err error) {
	s.mu.Lock()
	switch {
	case s.dir == "":
		s.dir, err = os.MkdirTemp("", tempPrefix)
	case s.Dir != "":
		err = os.MkdirAll(s.Dir, 0o700)
	}
	isDue := time.Since(s.swept) > s.TTL/4
	if isDue {
		s.swept = time.Now()
	}
	s.mu.Unlock()

	if isDue {
		sweepAll(s.Dir)
	}
	return err
}

// abandonedAfter is the time by which a process that runs has deleted what expired.
const abandonedAfter = time.Minute

// sweepAfterStart deletes what an earlier process has left, even if no link is made again:
// first what has expired, and later the rest. Many apps end without a Shutdown.
func sweepAfterStart(dir string, ttl time.Duration) []*time.Timer {
	sweep := func() { sweepAll(dir) }
	return []*time.Timer{time.AfterFunc(abandonedAfter, sweep), time.AfterFunc(ttl+2*abandonedAfter, sweep)}
}

// sweepAll sweeps the folder that the app named or, if that is "", all temporary ones.
func sweepAll(dir string) {
	if dir != "" {
		sweep(dir)
	} else {
		sweepTemporaryFolders()
	}
}

func (s *Store) dropTemporaryFolder() {
	if s.Dir == "" && s.dir != "" {
		_ = os.RemoveAll(s.dir) // a later sweep takes what is left
		s.dir = ""
	}
}

// sweep deletes the files of expired links, and reports whether there were some. Another replica may be faster.
func sweep(dir string) (found bool) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if match := fileName.FindStringSubmatch(file.Name()); match != nil && time.Now().After(expiryOf(match[1])) {
			_ = os.Remove(filepath.Join(dir, file.Name()))
			found = true
		}
	}
	return found
}

func sweepTemporaryFolders() {
	all, _ := os.ReadDir(os.TempDir())
	for _, folder := range all {
		if !folder.IsDir() || !strings.HasPrefix(folder.Name(), tempPrefix) {
			continue
		}
		info, err := folder.Info()
		dir := filepath.Join(os.TempDir(), folder.Name())
		if err == nil && time.Since(info.ModTime()) > abandonedAfter && sweep(dir) {
			_ = os.Remove(dir) // unless it has files that are still good
		}
	}
}
