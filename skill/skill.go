// Package skill serves Agent Skills: folders of instructions that teach a model
// an app's workflows, and that a client loads when it needs them (SEP-2640).
//
//	//go:embed all:skills
//	var files embed.FS
//
//	err := skill.Mount(srv, files)
//
// Each file is a resource, such as skill://refunds/SKILL.md, so scope rules and
// filters for resources apply to skills.
package skill

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"mime"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/ext/skills"
	"github.com/mcpmount/mcpmount/internal/pipeline"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// Mount serves each folder of fsys that has a SKILL.md, at any depth. It reads and
// checks them all now, and leaves out files and folders whose names begin with a
// dot. Call it before srv serves. After an error, srv is as it was.
func Mount(srv *mcp.Server, fsys fs.FS) error {
	if srv == nil || fsys == nil {
		return errors.New("skill: Mount needs a server and a file system")
	}
	found, err := readAll(fsys)
	if err == nil {
		err = register(srv, found)
	}
	if err != nil {
		return fmt.Errorf("skill: %w", err)
	}
	return nil
}

func register(srv *mcp.Server, found []*skill) error {
	server, err := pipeline.Of(srv)
	if err != nil {
		return err
	}
	server.Registering.Lock()
	defer server.Registering.Unlock()
	registered := server.Features(context.Background(), wire.ListResources)
	for _, s := range found {
		for _, f := range s.files {
			if registered[s.uri(f.name)] != nil {
				return fmt.Errorf("%s: the server already has %s", s.folder, s.uri(f.name))
			}
		}
	}
	var entries []*skills.Entry
	for _, s := range found {
		entry := &skills.Entry{URI: s.uri(skills.MainFile), Frontmatter: s.json}
		for _, f := range s.files {
			s.addResource(srv, f)
			digest := fmt.Sprintf("sha256:%x", sha256.Sum256(f.data))
			entry.Files = append(entry.Files, skills.File{URI: s.uri(f.name), Digest: digest, Size: len(f.data)})
		}
		entries = append(entries, entry)
	}
	skills.Add(server, func() []*skills.Entry { return entries })
	return nil
}

func (s *skill) uri(file string) string {
	segments := strings.Split(file, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return skills.Scheme + s.name + "/" + strings.Join(segments, "/")
}

func (s *skill) addResource(srv *mcp.Server, f file) {
	isText := utf8.Valid(f.data) && bytes.IndexByte(f.data, 0) < 0
	contents := mcp.ResourceContents{URI: s.uri(f.name), MIMEType: mediaType(f.name, isText)}
	if isText {
		contents.Text = string(f.data)
	} else {
		contents.Blob = f.data
	}
	resource := &mcp.Resource{URI: contents.URI, Name: path.Base(f.name), MIMEType: contents.MIMEType, Size: int64(len(f.data))}
	if f.name == skills.MainFile {
		resource.Name = s.name
		resource.Description = s.description
	}
	srv.AddResource(resource, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{new(contents)}}, nil
	})
}

func mediaType(name string, isText bool) string {
	extension := strings.ToLower(path.Ext(name))
	known, _, _ := strings.Cut(mime.TypeByExtension(extension), ";")
	switch {
	case extension == ".md":
		return "text/markdown"
	case known != "":
		return known
	case isText:
		return "text/plain"
	}
	return "application/octet-stream"
}
