package proxy

// An upstream's skills. Their files are its resources, and pass as any others do.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/skills"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// listSkills adds the upstream's skills to found, if it has declared any. A
// refusal costs only the skills.
func (u *upstream) listSkills(ctx context.Context, conn *client.Conn, found *source) error {
	if !found.reads || conn.Server.Capabilities.Extensions[skills.Extension] == nil {
		return nil
	}
	listed, err := u.pages(ctx, conn, wire.ListSkills, "skills")
	if _, answered := errors.AsType[*jsonrpc.Error](err); answered {
		found.skillsFailure = fmt.Sprintf("%s: %.200v", wire.ListSkills, err)
		return nil
	}
	if err != nil {
		return fmt.Errorf("%s: %w", wire.ListSkills, err)
	}
	found.skills = listed
	return nil
}

// interpretSkills puts the skills in the namespace. It returns the resources with
// those of their files that the upstream left out, so that filters judge every file.
func (u *upstream) interpretSkills(l *listing) []json.RawMessage {
	if l.skillsFailure != "" {
		l.problems = append(l.problems, l.skillsFailure)
	}
	all := slices.Clip(l.raw[resources])
	listed := map[string]bool{}
	for _, raw := range all {
		listed[string(rawjson.Unquote(rawjson.Member(raw, "uri")))] = true
	}
	addFile := func(uri string, size int) {
		if !listed[uri] {
			listed[uri] = true
			raw, _ := json.Marshal(&mcp.Resource{URI: uri, Name: skills.BaseName(uri), Size: int64(size)}) // strings and a number
			all = append(all, raw)
		}
	}
	for _, raw := range l.skills {
		entry, err := decodeSkill(raw)
		if err != nil {
			l.problems = append(l.problems, fmt.Sprintf("skill %.100s: %.300v", rawjson.Member(raw, "uri"), err))
			continue
		}
		for i, file := range entry.Files {
			addFile(file.URI, file.Size)
			entry.Files[i].URI = u.exposeURI(file.URI)
		}
		addFile(entry.URI, 0)
		entry.URI = u.exposeURI(entry.URI)
		l.entries = append(l.entries, entry)
	}
	return all
}

func decodeSkill(raw json.RawMessage) (*skills.Entry, error) {
	entry := &skills.Entry{}
	if err := json.Unmarshal(raw, entry); err != nil {
		return nil, err
	}
	switch {
	case !strings.HasSuffix(entry.URI, "/"+skills.MainFile):
		return nil, errors.New("its URI must end in /" + skills.MainFile)
	case rawjson.Member(entry.Frontmatter, "name") == nil:
		return nil, errors.New("its frontmatter has no name")
	case entry.Files == nil && string(rawjson.Member(raw, "resources")) != skills.Dynamic:
		return nil, errors.New("it lists no files") // passing it on as dynamic would switch off the client's checks
	case slices.ContainsFunc(entry.Files, func(f skills.File) bool { return !strings.HasPrefix(f.URI, entry.Root()) }):
		return nil, errors.New("one of its files lies outside its folder")
	}
	return entry, nil
}

// skills returns those of all upstreams, less any that has lost a URI to another owner.
func (p *Proxy) skills() (entries []*skills.Entry) {
	for _, u := range p.sorted() {
		isForeign := func(f skills.File) bool {
			it := p.find(resources, f.URI)
			return it == nil || it.upstream != u
		}
		for _, entry := range u.listing.Load().entries {
			if !isForeign(skills.File{URI: entry.URI}) && !slices.ContainsFunc(entry.Files, isForeign) {
				entries = append(entries, entry)
			}
		}
	}
	return entries
}
