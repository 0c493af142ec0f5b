package filelink

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// HandlePrefix starts the handle of an upload, and its id follows.
const HandlePrefix = "upload:"

// HandlePattern matches what follows HandlePrefix.
const HandlePattern = idPattern

var wholeHandle = lazyregexp.New(`^` + HandlePrefix + idPattern + `$`)

// IsHandle reports whether text has the form of a handle.
func IsHandle(text []byte) bool { return wholeHandle.Match(text) }

// A Label is what a file is called, and its media type. Either may be "".
type Label struct{ Name, Type string }

// A File is one that has been written in full.
type File struct {
	Label
	Size int64

	path  string
	start int64 // of its bytes
}

// A Reader reads a File.
type Reader struct {
	*io.SectionReader
	io.Closer
}

var errExpired = errors.New("the file has expired")

// Open returns the file's bytes.
func (f *File) Open() (*Reader, error) {
	opened, err := os.Open(f.path)
	if err != nil {
		return nil, errExpired
	}
	return &Reader{io.NewSectionReader(opened, f.start, f.Size), opened}, nil
}

// file returns nil if the link has no whole file.
func (s *Store) file(id string) *File {
	f := &File{path: s.path(id, dataSuffix)}
	opened, err := os.Open(f.path)
	if err != nil {
		return nil
	}
	defer opened.Close()
	head, _ := bufio.NewReader(opened).ReadBytes('\n')
	info, err := opened.Stat()
	if err != nil || json.Unmarshal(head, &f.Label) != nil {
		return nil
	}
	f.start = int64(len(head))
	f.Size = info.Size() - f.start
	return f
}

// NewUpload makes a link that takes one file, and returns its token and the file's handle. name may be "".
func (s *Store) NewUpload(owner Owner, name string) (token, handle string, _ error) {
	token, err := s.create(link{Upload: true, Owner: owner, Name: baseName(name)}, s.TTL)
	return token, HandlePrefix + idOf(token), err
}

// Uploaded returns the file of a handle to the caller who asked for its link. The error is for a model.
func (s *Store) Uploaded(ownerKey, handle string) (*File, error) {
	id := strings.TrimPrefix(handle, HandlePrefix)
	l, ok := s.find(id)
	if !ok || !l.Upload || l.Owner.Key != digest(ownerKey) {
		return nil, errors.New("names an upload that has expired or is not this caller's; get a new link")
	}
	f := s.file(id)
	if f == nil {
		return nil, errors.New("names an upload whose file has not arrived; send it to the link first")
	}
	return f, nil
}

// NewDownload makes a link to the bytes that are then written, and returns its token.
// delay is how long it may take to reach its client, after which it has its TTL.
func (s *Store) NewDownload(owner Owner, label Label, delay time.Duration) (token string, _ *Writer, _ error) {
	token, err := s.create(link{Owner: owner}, s.TTL+delay)
	if err != nil {
		return "", nil, err
	}
	id := idOf(token)
	l, _ := s.find(id)
	w, err := s.write(id, l, label)
	if err != nil {
		s.remove(id)
	}
	return token, w, err
}

// A Writer takes the bytes of a link's file. End it with Commit or Abort.
type Writer struct {
	store   *Store
	id      string
	link    link
	part    *os.File // nil once it has ended
	start   int64    // of the file's bytes in part
	written int64
}

var (
	errUsed     = errors.New("this link has taken its file already; ask for a new one to send another")
	errBusy     = errors.New("a file is being sent to this link already")
	errTooLarge = errors.New("the file is too large")
)

func (s *Store) tooLarge() error {
	return fmt.Errorf("%w: the limit is %d bytes, from mcpmount.Options.Files.MaxBytes", errTooLarge, s.MaxBytes)
}

// write begins the file of a link. The part is also a lock among replicas.
func (s *Store) write(id string, l link, label Label) (*Writer, error) {
	part, err := os.OpenFile(s.path(id, partSuffix), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil, errBusy
	} else if err != nil {
		return nil, s.fault(err)
	}
	w := &Writer{store: s, id: id, link: l, part: part}
	if s.file(id) != nil {
		w.Abort()
		return nil, errUsed
	}
	head, _ := json.Marshal(Label{baseName(label.Name), mediaType(label.Type)}) // strings
	head = append(head, '\n')
	w.start = int64(len(head))
	if _, err := part.Write(head); err != nil {
		w.Abort()
		return nil, s.fault(err)
	}
	return w, nil
}

// Write implements io.Writer. Its errors are fit for the client.
func (w *Writer) Write(p []byte) (int, error) {
	size := int64(len(p))
	if w.written+size > w.store.MaxBytes {
		return 0, w.store.tooLarge()
	}
	if time.Now().After(expiryOf(w.id)) {
		return 0, errExpired
	}
	if err := w.store.charge(w.id, w.link.Owner, size); err != nil {
		return 0, err
	}
	w.written += size
	if _, err := w.part.Write(p); err != nil {
		return 0, w.store.fault(err)
	}
	return len(p), nil
}

// ReadBack returns the first bytes that were written. Its errors are fit for the client.
func (w *Writer) ReadBack(size int) ([]byte, error) {
	data := make([]byte, size)
	if _, err := w.part.ReadAt(data, w.start); err != nil {
		return nil, w.store.fault(err)
	}
	return data, nil
}

// Commit makes the file whole, and returns it.
func (w *Writer) Commit() (*File, error) {
	err := w.part.Close()
	if err == nil {
		err = os.Rename(w.part.Name(), w.store.path(w.id, dataSuffix))
	}
	if err != nil {
		w.Abort()
		return nil, w.store.fault(err)
	}
	w.part = nil
	if f := w.store.file(w.id); f != nil {
		return f, nil
	}
	return nil, errExpired
}

// Abort drops what was written, unless Commit came first. An upload may then be tried again.
func (w *Writer) Abort() {
	if w.part == nil {
		return
	}
	_ = w.part.Close()
	_ = os.Remove(w.part.Name()) // it may have expired
	w.part = nil
	_ = w.store.charge(w.id, w.link.Owner, -w.written) // giving back never fails
	if !w.link.Upload {
		w.store.remove(w.id)
	}
}
