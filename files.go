package mcpmount

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/mcpmount/mcpmount/internal/filelink"
)

// FileOptions configures the links by which files are uploaded and downloaded.
type FileOptions struct {
	// Disable makes no links, so files pass through the model in base64.
	Disable bool

	// URL is the endpoint's public URL, from which links are made. The default is the
	// Resource of an auth.Guard, or else the URL of the request, if its Host is
	// loopback or one of AllowedHosts. With none of these there are no links.
	URL string

	// Dir is the folder that files wait in. The default is a temporary one. Replicas
	// need one that they share, and with a Cluster there are no links without it.
	Dir string

	// MaxBytes limits one file. The default is 100 MiB.
	MaxBytes int64

	// MaxTotalBytes limits the files that one replica holds. One caller may hold a
	// quarter. The default is 1 GiB, or ten times MaxBytes if that is more.
	MaxTotalBytes int64

	// TTL is how long a link, its file and its handle last. The default is an hour.
	TTL time.Duration
}

// fileStore returns nil if links are switched off. It panics on a wrong URL.
func (o *Options) fileStore(origins *originCheck) *filelink.Store {
	f := o.Files
	if f.Disable {
		return nil
	}
	if u, err := url.Parse(f.URL); f.URL != "" && (err != nil || u.Host == "" || u.RawQuery+u.Fragment != "" || (u.Scheme != "http" && u.Scheme != "https")) {
		panic(fmt.Sprintf(`mcpmount: Options.Files.URL is %q; want the endpoint's URL, such as "https://api.example.com/mcp"`, f.URL))
	}
	named := &originCheck{hosts: slices.DeleteFunc(slices.Clone(origins.hosts), func(host string) bool { return host == "*" })}
	cfg := filelink.Config{
		Dir: f.Dir, URL: f.URL,
		MaxBytes:   positive(f.MaxBytes, 100<<20),
		TTL:        positive(f.TTL, time.Hour),
		Stall:      o.transportConfig().WriteTimeout,
		Logger:     cmp.Or(o.Logger, slog.Default()),
		TrustsHost: func(host string) bool { return isLoopback(hostname(host)) || named.lists(host, hostname(host)) },
	}
	cfg.MaxTotalBytes = positive(f.MaxTotalBytes, max(1<<30, 10*cfg.MaxBytes))
	if o.Cluster != nil && f.Dir == "" {
		cfg.Unavailable = errors.New("the server has replicas, which need a shared folder in mcpmount.Options.Files.Dir")
	}
	return filelink.New(cfg)
}

// ServeLinks is middleware that serves h's file links, and passes all else on. A link
// is its own credential, so put this ahead of a login that covers the endpoint:
//
//	r.Use(h.ServeLinks, requireLogin)
//
// ExceptPage and package auth let links pass by themselves.
func (h *Handler) ServeLinks(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.files != nil && h.files.Has(r) {
			h.files.ServeHTTP(w, r)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

// servedLink answers r if it is for a link. Every transport and the page ask this
// first, so a request that has passed a login as a link reaches none of them.
func (h *Handler) servedLink(w http.ResponseWriter, r *http.Request) bool {
	switch {
	case !filelink.Requested(r):
		return false
	case h.files == nil:
		http.Error(w, "This server makes no file links.", http.StatusNotFound)
	default:
		h.files.ServeHTTP(w, r)
	}
	return true
}
