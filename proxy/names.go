package proxy

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
	"github.com/mcpmount/mcpmount/internal/ext/skills"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/internal/pipeline/target"
)

// Clients take names of up to 64 letters, digits, _ and -.
const (
	maxName      = pattern.MaxName
	maxNamespace = 32
)

func isASCII(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII })
}

// cleanName returns name in the characters that clients take. Letters lose their
// accents. A name in another script keeps what it has of ASCII, and gains a hash.
func cleanName(name string) string {
	if isASCII(name) {
		return withUnderscores(name)
	}
	unaccented := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return r
	}, norm.NFKD.String(name))
	if isASCII(unaccented) {
		return withUnderscores(unaccented)
	}
	words := strings.FieldsFunc(withUnderscores(unaccented), func(r rune) bool { return r == '_' })
	return pattern.HashedName(cmp.Or(strings.Join(words, "_"), "x"), name, maxName)
}

func withUnderscores(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || ('0' <= r && r <= '9') || ('a' <= r && r <= 'z') || ('A' <= r && r <= 'Z') {
			return r
		}
		return '_'
	}, name)
}

// exposeName returns the name that clients know a tool or prompt by. taken has
// the upstream's own names, of which a cleaned one must not pose as another.
func (u *upstream) exposeName(name string, taken map[string]int) string {
	if u.namespace == "" {
		return name
	}
	clean := cleanName(name)
	if clean != name && taken[clean] > 1 {
		return pattern.HashedName(u.namespace+"_"+clean, name, maxName)
	}
	return pattern.FitName(u.namespace+"_"+clean, name, maxName)
}

func serverName(server *mcp.InitializeResult) string {
	if server.ServerInfo == nil {
		return ""
	}
	return strings.TrimSpace(server.ServerInfo.Name)
}

// A URI or template is namespaced by a prefix alone, so that any of them
// survives. Clients know views and skills by their schemes, so those stay in
// front. views.js has the same rule.
const proxyScheme = "proxy://"

// keptScheme returns the scheme of a view's or a skill's URI, or "".
func keptScheme(uri string) string {
	for _, scheme := range [...]string{apps.Scheme, skills.Scheme} {
		if strings.HasPrefix(uri, scheme) {
			return scheme
		}
	}
	return ""
}

func (u *upstream) exposeURI(uri string) string {
	if u.namespace == "" || uri == "" {
		return uri
	}
	if scheme := keptScheme(uri); scheme != "" {
		return scheme + u.namespace + "/" + uri[len(scheme):]
	}
	return proxyScheme + u.namespace + "/" + uri
}

// ownURI undoes exposeURI.
func (u *upstream) ownURI(public string) (uri string, ok bool) {
	if u.namespace == "" {
		return public, true
	}
	if scheme := keptScheme(public); scheme != "" {
		rest, ok := strings.CutPrefix(public, scheme+u.namespace+"/")
		return scheme + rest, ok
	}
	uri, ok = strings.CutPrefix(public, proxyScheme+u.namespace+"/")
	return uri, ok && uri != "" && keptScheme(uri) == "" // one spelling, for middleware to judge
}

// exposeLink is exposeURI, except for a web address that is no resource of the
// upstream's: the client fetches that itself.
func (u *upstream) exposeLink(uri string) string {
	if (strings.HasPrefix(uri, "https://") || strings.HasPrefix(uri, "http://")) && !u.listing.Load().offered.has(uri) {
		return uri
	}
	return u.exposeURI(uri)
}

// exposeMeta namespaces the keys by which a tool names its user interface.
func (u *upstream) exposeMeta(meta mcp.Meta) mcp.Meta {
	expose := func(in mcp.Meta, key string) {
		if uri, ok := in[key].(string); ok {
			in[key] = u.exposeLink(uri)
		}
	}
	ui, _ := meta["ui"].(map[string]any)
	expose(ui, "resourceUri")
	expose(meta, "ui/resourceUri")
	expose(meta, "openai/outputTemplate")
	return meta
}

// ownNames is the proxy as a pipeline.Source.
type ownNames struct{ *Proxy }

// OwnNames returns a name or URI as each upstream whose namespace it is in has it.
func (p ownNames) OwnNames(of target.Kind, listed string) (names []string) {
	for _, u := range p.sorted() {
		own, ok := strings.CutPrefix(listed, u.namespace+"_")
		if of == target.Resource {
			own, ok = u.ownURI(listed)
		}
		if ok && u.namespace != "" {
			names = append(names, own)
		}
	}
	k := map[target.Kind]kind{target.Tool: tools, target.Prompt: prompts, target.Resource: resources}[of]
	if it := p.find(k, listed); it != nil && it.original != listed && !slices.Contains(names, it.original) {
		names = append(names, it.original) // it was renamed, cleaned or shortened
	}
	return names
}

// TwinOf returns "", as no tool is known to serve an upstream's resource.
func (ownNames) TwinOf(string) string { return "" }
