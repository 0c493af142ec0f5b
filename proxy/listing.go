package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/skills"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

const maxPages = 1000

// A kind is one of the four things that a server lists.
type kind int

const (
	tools kind = iota
	prompts
	resources
	templates
	kindCount
)

var kinds = [kindCount]struct {
	noun, method string
	member, key  string // of the list in a result, and of an item's name
	remove       func(*mcp.Server, ...string)
}{
	tools:     {"tool", wire.ListTools, "tools", "name", (*mcp.Server).RemoveTools},
	prompts:   {"prompt", wire.ListPrompts, "prompts", "name", (*mcp.Server).RemovePrompts},
	resources: {"resource", wire.ListResources, "resources", "uri", (*mcp.Server).RemoveResources},
	templates: {"template", wire.ListTemplates, "resourceTemplates", "uriTemplate", (*mcp.Server).RemoveResourceTemplates},
}

func kindListedBy(method string) (_ kind, ok bool) {
	for k := range kindCount {
		if kinds[k].method == method {
			return k, true
		}
	}
	return 0, false
}

// A listing is what an upstream offered at one time. It never changes.
type listing struct {
	source
	items           [kindCount][]*item
	offered, hidden uriSet           // in the upstream's own spelling
	entries         []*skills.Entry  // its skills, with public URIs
	forViews        map[string]*item // the tools that its views may call, by their own names; nil if it has no view
	problems        []string
	listed          bool // false until the upstream has first answered
	filtered        bool
}

// A source is what a listing is made from.
type source struct {
	raw                        [kindCount][]json.RawMessage
	failures                   [kindCount]string
	reads, completes, notifies bool
	choice                     *choice

	skills        []json.RawMessage
	skillsFailure string
}

func (s *source) equal(other *source) bool {
	same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	for k := range kindCount {
		if !slices.EqualFunc(s.raw[k], other.raw[k], same) {
			return false
		}
	}
	if !slices.EqualFunc(s.skills, other.skills, same) || s.skillsFailure != other.skillsFailure {
		return false
	}
	return s.choice == other.choice && s.failures == other.failures && s.reads == other.reads && s.completes == other.completes && s.notifies == other.notifies
}

// hides reports whether a URI is out of the caller's reach. Under a filter, so
// is all that is not listed, as it may be another spelling of what is hidden.
func (l *listing) hides(uri string) bool {
	return !l.reads || (l.filtered && !l.offered.exact[uri] && (l.hidden.has(uri) || !l.offered.has(uri)))
}

// A uriSet holds resources and templates.
type uriSet struct {
	exact    map[string]bool
	patterns []*regexp.Regexp
}

func (s *uriSet) add(uri string) {
	if s.exact == nil {
		s.exact = map[string]bool{}
	}
	s.exact[uri] = true
}

func (s *uriSet) has(uri string) bool {
	return s.exact[uri] || slices.ContainsFunc(s.patterns, func(p *regexp.Regexp) bool { return p.MatchString(uri) })
}

// list fetches every list. It returns the current listing if nothing has changed.
func (u *upstream) list(ctx context.Context, conn *client.Conn) (*listing, error) {
	caps := conn.Server.Capabilities
	old := u.listing.Load()
	found := source{reads: caps.Resources != nil, notifies: caps.Resources != nil && caps.Resources.Subscribe}
	found.choice = u.choice.Load()
	found.completes = caps.Completions != nil || conn.Server.ProtocolVersion < "2025-03-26" // which had no such capability
	// Tools are always asked for. That checks its health, and a server that had
	// none at first has not declared them.
	for k, declared := range [kindCount]bool{true, caps.Prompts != nil, found.reads, found.reads} {
		if !declared {
			continue
		}
		var err error
		found.raw[k], err = u.pages(ctx, conn, kinds[k].method, kinds[k].member)
		answer, answered := errors.AsType[*jsonrpc.Error](err)
		switch {
		case err == nil:
		case !answered || answer.Code == mcp.CodeUnsupportedProtocolVersion || answer.Code == codeLoop || (kind(k) == tools && caps.Tools != nil):
			return nil, fmt.Errorf("%s: %w", kinds[k].method, err)
		case answer.Code != jsonrpc.CodeMethodNotFound && kind(k) != tools:
			found.raw[k] = old.raw[k]
			found.failures[k] = fmt.Sprintf("%s: %.200v", kinds[k].method, err)
		}
	}
	if err := u.listSkills(ctx, conn, &found); err != nil {
		return nil, err
	}
	if old.listed && found.equal(&old.source) {
		return old, nil
	}
	return u.interpret(found), nil
}

// pages fetches all of one list, which each page has under member.
func (u *upstream) pages(ctx context.Context, conn *client.Conn, method, member string) (items []json.RawMessage, _ error) {
	r := &client.Request{Method: method}
	seen := map[string]bool{}
	size := 0
	// In 2026-07-28 "" is a cursor like any other. Yet some servers write it for
	// none, and then refuse it or start over.
	afterEmpty := false
	for range maxPages {
		page, err := conn.Call(ctx, r)
		if answer, _ := errors.AsType[*jsonrpc.Error](err); afterEmpty && answer != nil && answer.Code == jsonrpc.CodeInvalidParams {
			return items, nil
		}
		if err != nil {
			return nil, err
		}
		size += len(page)
		if size > u.proxy.opts.MaxMessageBytes {
			return nil, fmt.Errorf("its pages have over %d bytes, the limit of proxy.Options.MaxMessageBytes", u.proxy.opts.MaxMessageBytes)
		}
		var more []json.RawMessage
		if list := rawjson.Member(page, member); list != nil && client.Decode(list, &more) != nil {
			return nil, fmt.Errorf("%q is no array", member)
		}
		if afterEmpty && (len(more) == 0 || (len(items) > 0 && bytes.Equal(more[0], items[0]))) {
			return items, nil
		}
		items = append(items, more...)
		next := rawjson.Unquote(rawjson.Member(page, "nextCursor"))
		cursor := string(next)
		afterEmpty = cursor == ""
		if next == nil || (afterEmpty && (!conn.Modern() || seen[cursor])) {
			return items, nil
		}
		if seen[cursor] {
			return nil, errors.New("its pages never end: a cursor came twice")
		}
		seen[cursor] = true
		r.Params = rawjson.AppendString([]byte(`"cursor":`), cursor)
	}
	return nil, fmt.Errorf("its pages never end: there are over %d", maxPages)
}
