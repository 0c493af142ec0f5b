package openapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/kindoc"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// A Document is an API description with all its references resolved. It may be
// mounted any number of times.
type Document struct {
	// Title, Version and Description are those of its info.
	Title, Version, Description string

	api     *oas.Document
	source  *documentSource
	swagger bool // it says that it is Swagger 2.0
}

// Load reads a document in JSON or YAML. Its $refs reach neither files nor the network.
func Load(spec []byte) (*Document, error) { return new(Loader).Load(context.Background(), spec) }

// LoadFile reads a document, and the files that it refers to by relative paths.
func LoadFile(name string) (*Document, error) {
	return new(Loader).LoadFile(context.Background(), name)
}

// LoadFS reads a document, and the files that it refers to within fsys.
func LoadFS(fsys fs.FS, name string) (*Document, error) {
	return new(Loader).LoadFS(context.Background(), fsys, name)
}

// LoadURL fetches a document, and nothing that it refers to.
func LoadURL(ctx context.Context, address string) (*Document, error) {
	return new(Loader).LoadURL(ctx, address)
}

// LoadOpenAPI3 takes kin-openapi's *openapi3.T, as oapi-codegen hands one over. It
// does not change t. The type is not named here, so that other programs do not link kin-openapi.
func LoadOpenAPI3(t json.Marshaler) (*Document, error) {
	spec, err := kindoc.Marshal(t)
	if err != nil {
		return nil, fmt.Errorf("openapi: the document: %w", err)
	}
	return Load(spec)
}

// A Loader is for documents that need the network.
type Loader struct {
	// RefOrigins lists the origins, such as "https://schemas.example.com", from
	// which a $ref may be fetched. By default there is none, not even the document's own.
	RefOrigins []string

	// Client fetches documents. The default gives up on one after 30 seconds.
	Client *http.Client
}

// Load is like the function Load.
func (l *Loader) Load(ctx context.Context, spec []byte) (*Document, error) {
	return l.read(ctx, "the document", "", bytes.Clone(spec), nil)
}

// LoadFile is like the function LoadFile.
func (l *Loader) LoadFile(ctx context.Context, name string) (*Document, error) {
	entry := filepath.ToSlash(filepath.Clean(name))
	return l.readLocal(ctx, entry, func(location string) (fs.File, error) {
		// The entry may be a pipe, but a $ref must not make us wait on one.
		if info, err := os.Stat(location); err == nil && location != entry && !info.Mode().IsRegular() {
			return nil, errors.New("it is no regular file")
		}
		return os.Open(location) //nolint:gosec // the user's own document names it
	})
}

// LoadFS is like the function LoadFS.
func (l *Loader) LoadFS(ctx context.Context, fsys fs.FS, name string) (*Document, error) {
	return l.readLocal(ctx, path.Clean(name), func(location string) (fs.File, error) {
		if !fs.ValidPath(location) {
			return nil, errors.New("it lies outside the file system that was given")
		}
		return fsys.Open(location)
	})
}

// LoadURL is like the function LoadURL.
func (l *Loader) LoadURL(ctx context.Context, address string) (*Document, error) {
	u, err := url.Parse(address)
	if err != nil || !doctree.IsURL(u.String()) {
		return nil, errors.New("openapi: the document's URL must start with http:// or https://")
	}
	label := origin(u) + u.EscapedPath() // the rest may be a secret
	spec, final, err := l.fetch(ctx, u.String(), func(*url.URL) error { return nil })
	if err != nil {
		return nil, fmt.Errorf("openapi: %s: %w", label, err)
	}
	return l.read(ctx, label, final, spec, nil)
}

func (l *Loader) readLocal(ctx context.Context, name string, open func(string) (fs.File, error)) (*Document, error) {
	local := func(location string) ([]byte, error) {
		f, err := open(location)
		if err != nil {
			return nil, err
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.Size() > doctree.MaxBytes {
			return nil, doctree.ErrTooLarge
		}
		return io.ReadAll(io.LimitReader(f, doctree.MaxBytes+1))
	}
	spec, err := local(name)
	if err != nil {
		return nil, fmt.Errorf("openapi: %s: %w", name, err)
	}
	return l.read(ctx, name, name, spec, local)
}

// read parses the entry file. local is nil where no file may be read.
func (l *Loader) read(ctx context.Context, label, location string, spec []byte, local func(string) ([]byte, error)) (*Document, error) {
	source := newSource(location, spec, func(location string) ([]byte, error) {
		if doctree.IsURL(location) {
			data, _, err := l.fetch(ctx, location, l.allowRef)
			return data, err
		}
		if local == nil {
			return nil, errors.New("a document from bytes reads no files; use LoadFile or LoadFS")
		}
		return local(location)
	})
	doc, err := source.document()
	err = cmp.Or(err, ctx.Err())
	if err != nil {
		return nil, fmt.Errorf("openapi: %s: %w", label, err)
	}
	return doc, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func (l *Loader) allowRef(u *url.URL) error {
	if !slices.ContainsFunc(l.RefOrigins, func(o string) bool { return strings.EqualFold(strings.TrimSuffix(o, "/"), origin(u)) }) {
		return fmt.Errorf("%s is not in Loader.RefOrigins", origin(u))
	}
	return nil
}

// fetch returns a document and where it was found. allow judges every hop.
func (l *Loader) fetch(ctx context.Context, address string, allow func(*url.URL) error) (data []byte, final string, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil {
		err = allow(req.URL)
	}
	if err != nil {
		return nil, "", err
	}
	req.Header.Set("Accept", "application/json, application/yaml, */*;q=0.8")
	client := *cmp.Or(l.Client, &http.Client{Timeout: 30 * time.Second})
	check := client.CheckRedirect
	client.CheckRedirect = func(next *http.Request, via []*http.Request) error {
		if err := allow(next.URL); err != nil {
			return err
		} else if check != nil {
			return check(next, via)
		} else if len(via) >= 10 {
			return errors.New("it redirects too often")
		}
		return nil
	}
	resp, err := client.Do(req)
	if whole, ok := errors.AsType[*url.Error](err); ok {
		return nil, "", whole.Err
	} else if err != nil {
		return nil, "", err
	}
	defer resp.Body.Close()
	switch {
	case resp.StatusCode != http.StatusOK:
		return nil, "", fmt.Errorf("the server answered %s", statusLine(resp.StatusCode))
	case resp.ContentLength > doctree.MaxBytes:
		return nil, "", doctree.ErrTooLarge
	}
	data, err = io.ReadAll(io.LimitReader(resp.Body, doctree.MaxBytes+1))
	return data, cmp.Or(resp.Request, req).URL.String(), err
}
