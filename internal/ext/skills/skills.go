// Package skills serves the methods of the skills extension (SEP-2640), for
// package skill and for the proxy.
//
// A skill's files are ordinary resources, which their owner registers. What the
// methods answer is cut down to the caller's own resources/list, so middleware
// that hides a resource hides its skill too.
package skills

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// The names of the extension.
const (
	Extension = "io.modelcontextprotocol/skills"
	Scheme    = "skill://"
	MainFile  = "SKILL.md"

	List          = wire.ListSkills
	get           = "skills/get"
	readDirectory = "resources/directory/read"
)

// An Entry describes one skill.
type Entry struct {
	URI         string          `json:"uri"` // of its SKILL.md
	Frontmatter json.RawMessage `json:"frontmatter"`
	Files       Manifest        `json:"resources"`
	Meta        json.RawMessage `json:"_meta,omitempty"`
}

// Root returns the URI of the skill's folder, with a final slash.
func (e *Entry) Root() string { return strings.TrimSuffix(e.URI, MainFile) }

// Has reports whether a resource is one of the skill's files.
func (e *Entry) Has(uri string) bool {
	if !strings.HasPrefix(uri, e.Root()) {
		return false
	}
	return e.Files == nil || slices.ContainsFunc(e.Files, func(f File) bool { return f.URI == uri })
}

// A File is what a client checks a skill's file against.
type File struct {
	URI    string `json:"uri"`
	Digest string `json:"digest"`
	Size   int    `json:"size"`
}

// A Manifest lists every file of a skill. It is nil for a skill that is made on demand.
type Manifest []File

// Dynamic is the JSON of a nil Manifest.
const Dynamic = `"dynamic"`

// MarshalJSON implements json.Marshaler.
func (m Manifest) MarshalJSON() ([]byte, error) {
	if m == nil {
		return []byte(Dynamic), nil
	}
	return json.Marshal([]File(m))
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Manifest) UnmarshalJSON(text []byte) error {
	if string(text) == Dynamic {
		return nil
	}
	return json.Unmarshal(text, (*[]File)(m))
}

// A catalog holds all the skills of one server.
type catalog struct {
	server *pipeline.Pipeline

	mu      sync.Mutex
	sources []func() []*Entry
}

// Add serves the skills that source returns at the time of each request. Call it
// before the server serves.
func Add(server *pipeline.Pipeline, source func() []*Entry) {
	c := pipeline.Part(server, func() *catalog { return &catalog{server: server} })
	c.mu.Lock()
	c.sources = append(c.sources, source)
	isFirst := len(c.sources) == 1
	c.mu.Unlock()
	if !isFirst {
		return
	}
	srv := server.Server.Server
	srv.AddReceivingMiddleware(c.intercept)
	sdk.AddMethod(srv, List, c.list)
	sdk.AddMethod(srv, get, c.get)
	sdk.AddMethod(srv, readDirectory, c.readDirectory)
}

func (c *catalog) all() (entries []*Entry) {
	c.mu.Lock()
	sources := c.sources
	c.mu.Unlock()
	for _, source := range sources {
		entries = append(entries, source()...)
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.URI, b.URI) })
	return entries
}

// requestKey holds the request, which the SDK does not give to a custom method.
type requestKey struct{}

// intercept is middleware that declares the extension, once there is a skill.
func (c *catalog) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == List || method == get || method == readDirectory {
			ctx = context.WithValue(ctx, requestKey{}, req)
		}
		result, err := next(ctx, method, req)
		if err != nil || (method != wire.Initialize && method != wire.Discover) {
			return result, err
		}
		return ext.EditCapabilities(result, c.declare), nil
	}
}

func (c *catalog) declare(capabilities *mcp.ServerCapabilities) {
	if len(c.all()) > 0 {
		capabilities.AddExtension(Extension, map[string]any{"directoryRead": true})
	}
}
