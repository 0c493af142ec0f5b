// Package filelink keeps files in a temporary folder, and serves the links by which
// they are uploaded and downloaded. A link is its own credential, does one thing,
// and expires.
//
// A link has a token, which is never stored. The folder has these files for it, each
// named by its id, which is the expiry and a hash of the token:
//
//	ID.v1.link   what the link is for, in JSON
//	ID.v1.part   bytes on their way in
//	ID.v1.data   a line of JSON with the name and type, and then the bytes
package filelink

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

const (
	linkSuffix = ".v1.link"
	partSuffix = ".v1.part"
	dataSuffix = ".v1.data"

	tempPrefix = "mcpmount-files-"

	// linkCost is what a link counts for before it has bytes, which bounds their number.
	linkCost = 16 << 10
)

// Config is mcpmount.FileOptions with its defaults filled in.
type Config struct {
	Dir           string // "" for a temporary folder of the Store's own
	URL           string // of the endpoint; may be ""
	MaxBytes      int64
	MaxTotalBytes int64
	TTL           time.Duration
	Stall         time.Duration // how long a client may take for each stride
	Logger        *slog.Logger

	// Unavailable says why no link can be made, or is nil.
	Unavailable error

	// TrustsHost reports whether a link may name this Host.
	TrustsHost func(host string) bool
}

// A Store holds the files of one endpoint.
type Store struct {
	Config
	sweeps []*time.Timer

	mu      sync.Mutex
	dir     string            // "" while there is no temporary folder
	entries map[string]*entry // by id: what this replica has written
	used    map[string]int64  // by the name of a Quota
	swept   time.Time
}

// An Owner is who a link is made for.
type Owner struct {
	Key    string  // only a caller with this key may use an upload
	Quotas []Quota // what its bytes count against, besides the total
}

// A Quota is a part of the total.
type Quota struct {
	Name  string
	Bytes int64
}

// A link is what a ".link" file holds.
type link struct {
	Upload bool
	Owner  Owner // its names hashed, since they may be personal
	Name   string
}

type entry struct {
	quotas []Quota
	bytes  int64
	expiry *time.Timer
}

// New returns a Store. It writes no file until the first link is made.
func New(cfg Config) *Store {
	return &Store{Config: cfg, sweeps: sweepAfterStart(cfg.Dir, cfg.TTL), dir: cfg.Dir, entries: map[string]*entry{}, used: map[string]int64{}}
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:14])
}

// idOf returns the id of a token, which starts with the same expiry.
func idOf(token string) string {
	expiry, _, _ := strings.Cut(token, "-")
	return expiry + "-" + digest(token)
}

const idPattern = `[0-9a-z]{1,8}-[0-9a-f]{28}`

var (
	wholeID  = lazyregexp.New(`^` + idPattern + `$`)
	fileName = lazyregexp.New(`^(` + idPattern + `)\.v\d+\.[a-z]+$`)
)

func expiryOf(id string) time.Time {
	text, _, _ := strings.Cut(id, "-")
	seconds, _ := strconv.ParseInt(text, 36, 64)
	return time.Unix(seconds, 0)
}

func (s *Store) path(id, suffix string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dir == "" {
		return ""
	}
	return filepath.Join(s.dir, id+suffix)
}

// create makes a link, and returns its token.
func (s *Store) create(l link, life time.Duration) (token string, _ error) {
	token = strconv.FormatInt(time.Now().Add(life).Unix()+1, 36) + "-" + rand.Text()
	id := idOf(token)
	hashed := Owner{Key: digest(l.Owner.Key)}
	for _, q := range l.Owner.Quotas {
		hashed.Quotas = append(hashed.Quotas, Quota{digest(q.Name), q.Bytes})
	}
	l.Owner = hashed
	if err := s.charge(id, l.Owner, linkCost); err != nil {
		return "", err
	}
	encoded, _ := json.Marshal(l) // strings and numbers
	err := s.prepareFolder()
	if err == nil {
		err = os.WriteFile(s.path(id, linkSuffix), encoded, 0o600)
	}
	if err != nil {
		s.remove(id)
		return "", s.fault(err)
	}
	return token, nil
}

// find returns the link of an id, unless it is unknown or has expired.
func (s *Store) find(id string) (l link, ok bool) {
	if !wholeID.MatchString(id) || !time.Now().Before(expiryOf(id)) {
		return l, false
	}
	encoded, err := os.ReadFile(s.path(id, linkSuffix))
	return l, err == nil && json.Unmarshal(encoded, &l) == nil
}

var errFolder = errors.New("the server cannot use its folder for files; its log has the cause")

// fault logs an error that would show the server's paths, and returns one that does not.
func (s *Store) fault(err error) error {
	s.Logger.Error("mcpmount: the folder for files cannot be used; see Options.Files.Dir", "error", err)
	return errFolder
}

// A fullError says that a quota is used up.
type fullError string

func (e fullError) Error() string { return string(e) }

// charge counts bytes of a link until it expires. They may be negative.
func (s *Store) charge(id string, owner Owner, bytes int64) error {
	quotas := append([]Quota{{"", s.MaxTotalBytes}}, owner.Quotas...)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, q := range quotas {
		if bytes > 0 && s.used[q.Name]+bytes > q.Bytes {
			return fullError(fmt.Sprintf("there is no room for more files until older ones expire: the limit is %d bytes, from mcpmount.Options.Files.MaxTotalBytes", q.Bytes))
		}
	}
	e := s.entries[id]
	if e == nil {
		e = &entry{quotas: quotas, expiry: time.AfterFunc(time.Until(expiryOf(id)), func() { s.remove(id) })}
		s.entries[id] = e
	}
	s.count(e, max(bytes, -e.bytes))
	return nil
}

func (s *Store) count(e *entry, bytes int64) {
	e.bytes += bytes
	for _, q := range e.quotas {
		s.used[q.Name] += bytes
		if s.used[q.Name] == 0 {
			delete(s.used, q.Name)
		}
	}
}

// remove deletes a link and its file, and with the last of them a temporary folder.
func (s *Store) remove(id string) {
	for _, suffix := range []string{linkSuffix, partSuffix, dataSuffix} {
		_ = os.Remove(s.path(id, suffix)) // most links lack one of them
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[id]; e != nil {
		e.expiry.Stop()
		s.count(e, -e.bytes)
		delete(s.entries, id)
	}
	if len(s.entries) == 0 {
		s.dropTemporaryFolder()
	}
}

// Close stops the Store's timers, and deletes its temporary folder. What is in a
// folder that the app named stays, for other replicas and the next start.
func (s *Store) Close() {
	for _, timer := range s.sweeps {
		timer.Stop()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.entries {
		e.expiry.Stop()
	}
	clear(s.entries)
	clear(s.used)
	s.dropTemporaryFolder()
}
