package filelink

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// stride is how much a client must send or read within Config.Stall.
const stride = 256 << 10

// ServeHTTP serves a link. It checks neither Host nor Origin, as the link is the
// only credential and no browser adds it by itself.
func (s *Store) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Robots-Tag", "noindex")
	header.Set("Referrer-Policy", "same-origin") // with none, a form's Origin is null, which an app may refuse
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")

	id := idOf(tokenOf(r))
	l, ok := s.find(id)
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch {
	case !ok:
		answer(w, r, http.StatusNotFound, "this link is unknown or has expired; ask for a new one")
	case reads && !l.Upload:
		s.download(w, r, id)
	case reads && s.file(id) != nil:
		answer(w, r, http.StatusConflict, errUsed.Error())
	case reads:
		s.offerForm(w, r, l)
	case l.Upload && (r.Method == http.MethodPut || r.Method == http.MethodPost):
		s.upload(w, r, id, l)
	case l.Upload:
		header.Set("Allow", "GET, HEAD, PUT, POST")
		answer(w, r, http.StatusMethodNotAllowed, "this link takes a file by PUT or POST")
	default:
		header.Set("Allow", "GET, HEAD")
		answer(w, r, http.StatusMethodNotAllowed, "this link is only for downloading")
	}
}

// inertTypes are those that no page can load as a script, a style or a document of this origin.
var inertTypes = lazyregexp.New(`^(application/(pdf|zip|gzip)|image/(png|jpeg|gif|webp)|text/csv|(audio|video)/[\w.-]+)(;|$)`)

func (s *Store) download(w http.ResponseWriter, r *http.Request, id string) {
	f := s.file(id)
	if f == nil {
		answer(w, r, http.StatusNotFound, errExpired.Error())
		return
	}
	content, err := f.Open()
	if err != nil {
		answer(w, r, http.StatusNotFound, err.Error())
		return
	}
	defer content.Close()
	contentType := "application/octet-stream"
	if inertTypes.MatchString(f.Type) {
		contentType = f.Type
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": cmp.Or(f.Name, "file"+Extension(f.Type))}))
	http.ServeContent(w, r, "", time.Time{}, struct {
		io.Reader
		io.Seeker
	}{s.paced(w, content), content})
}

// A pacedReader gives its connection more time with each stride, in place of the
// http.Server's timeouts, which a large file would outlast.
type pacedReader struct {
	io.Reader
	connection *http.ResponseController
	stall      time.Duration
	unread     int // of this stride
}

func (s *Store) paced(w http.ResponseWriter, r io.Reader) io.Reader {
	return &pacedReader{Reader: r, connection: http.NewResponseController(w), stall: s.Stall}
}

func (p *pacedReader) Read(into []byte) (int, error) {
	if p.unread <= 0 {
		p.unread = stride
		_ = p.connection.SetReadDeadline(time.Now().Add(p.stall)) // not every wrapper can
		_ = p.connection.SetWriteDeadline(time.Now().Add(2 * p.stall))
	}
	n, err := p.Reader.Read(into)
	p.unread -= n
	return n, err
}

// formOverhead is how much longer than its file a form may be.
const formOverhead = 64 << 10

func (s *Store) upload(w http.ResponseWriter, r *http.Request, id string, l link) {
	f, err := s.receive(w, r, id, l)
	if err == nil {
		answer(w, r, http.StatusCreated, fmt.Sprintf("received %s of %d bytes; the conversation can go on", cmp.Or(f.Name, "a file"), f.Size))
		return
	}
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close") // or net/http would wait for the rest before it answers
	}
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, errTooLarge), errors.As(err, new(*http.MaxBytesError)):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, errUsed), errors.Is(err, errBusy):
		status = http.StatusConflict
	case errors.As(err, new(fullError)):
		status = http.StatusInsufficientStorage
	case errors.Is(err, errFolder):
		status = http.StatusInternalServerError
	}
	answer(w, r, status, "nothing was stored: "+err.Error())
}

// receive stores the body of r or, if that is a form, its one file.
func (s *Store) receive(w http.ResponseWriter, r *http.Request, id string, l link) (*File, error) {
	if r.ContentLength > s.MaxBytes+formOverhead {
		return nil, s.tooLarge()
	}
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, errors.New("send the file as it is, without a Content-Encoding")
	}
	body := s.paced(w, http.MaxBytesReader(w, r.Body, s.MaxBytes+formOverhead))
	label := Label{NameIn(r.Header.Get("Content-Disposition")), r.Header.Get("Content-Type")}
	checkRest := func() error { return nil }
	if strings.HasPrefix(strings.ToLower(label.Type), "multipart/form-data") {
		form, err := openForm(body, label.Type)
		if err != nil {
			return nil, err
		}
		body, label, checkRest = form.file, form.label(), form.checkRest
	}
	label.Name = cmp.Or(l.Name, label.Name)
	into, err := s.write(id, l, label)
	if err != nil {
		return nil, err
	}
	defer into.Abort()
	if _, err := io.CopyBuffer(into, body, make([]byte, stride)); err != nil {
		return nil, withoutAddresses(err)
	}
	if err := checkRest(); err != nil {
		return nil, err
	}
	return into.Commit()
}

// withoutAddresses replaces the error of a connection, which names the server's own address.
func withoutAddresses(err error) error {
	if errors.As(err, new(*net.OpError)) {
		return errors.New("the connection stalled or broke")
	}
	return err
}
