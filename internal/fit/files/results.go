package files

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/filelink"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// A binary of over linkedBytes becomes a link, as many clients would show a model its
	// base64. Models take pictures and sound, so those also stay, up to inlineMediaBytes.
	linkedBytes      = 4_000
	inlineMediaBytes = 1 << 20

	// MetaName is where a block of content has its file's name.
	MetaName = "mcpmount/filename"
)

// A binary is the bytes in a block of content.
type binary struct {
	filelink.Label
	data    []byte
	isMedia bool
}

func binaryOf(block mcp.Content) (b binary, ok bool) {
	var meta mcp.Meta
	switch block := block.(type) {
	case *mcp.ImageContent:
		b.Type, b.data, b.isMedia, meta = block.MIMEType, block.Data, true, block.Meta
	case *mcp.AudioContent:
		b.Type, b.data, b.isMedia, meta = block.MIMEType, block.Data, true, block.Meta
	case *mcp.EmbeddedResource:
		if block.Resource == nil {
			return b, false
		}
		b.Type, b.data, meta = block.Resource.MIMEType, block.Resource.Blob, block.Meta
		if name := path.Base(block.Resource.URI); path.Ext(name) != "" {
			b.Name = name
		}
	}
	name, _ := meta[MetaName].(string)
	b.Name = cmp.Or(name, b.Name)
	return b, len(b.data) > 0
}

// Caption returns the line that stands beside a file. Some clients show a model only text.
func Caption(label filelink.Label, size int64) *mcp.TextContent {
	named := ""
	if label.Name != "" {
		named = fmt.Sprintf(" called %.255q", label.Name)
	}
	return &mcp.TextContent{Text: fmt.Sprintf("The result is a file%s: %d bytes of %.100s.", named, size, cmp.Or(label.Type, "an unknown type"))}
}

// withCaptions returns a result that has a line for each binary, unless it has text already.
func withCaptions(result *mcp.CallToolResult) *mcp.CallToolResult {
	var captions []mcp.Content
	for _, block := range result.Content {
		if _, isText := block.(*mcp.TextContent); isText {
			return result
		}
		if b, ok := binaryOf(block); ok {
			captions = append(captions, Caption(b.Label, int64(len(b.data))))
		}
	}
	own := *result
	own.Content = slices.Concat(result.Content, captions)
	return &own
}

// Linked returns the blocks that stand for a file at url.
func (l *Links) Linked(url string, f *filelink.File, version string) []mcp.Content {
	blocks := []mcp.Content{&mcp.TextContent{Text: l.Offer(url)}}
	if version < wire.WithLinks {
		return blocks
	}
	return append(blocks, &mcp.ResourceLink{URI: url, Name: cmp.Or(f.Name, "file"+filelink.Extension(f.Type)), MIMEType: f.Type, Size: &f.Size})
}

func needsLink(block mcp.Content) bool {
	b, _ := binaryOf(block)
	return len(b.data) > linkedBytes
}

// WithLinks returns a result whose binaries have links, in place of the large ones.
// Where a link cannot be made, the bytes stay.
func WithLinks(ctx context.Context, inv *inflight.Invocation, result *mcp.CallToolResult) *mcp.CallToolResult {
	links, err := LinksOf(ctx, inv)
	if err != nil {
		return result
	}
	own := *result
	own.Content = nil
	var offers []mcp.Content
	for _, block := range result.Content {
		b, _ := binaryOf(block)
		url, f := links.keep(b)
		switch {
		case f == nil:
			own.Content = append(own.Content, block)
		case b.isMedia && len(b.data) <= inlineMediaBytes:
			own.Content = append(own.Content, block)
			offers = append(offers, &mcp.TextContent{Text: links.Offer(url)})
		default:
			offers = append(offers, links.Linked(url, f, inv.Version)...)
		}
	}
	own.Content = append(own.Content, offers...)
	return &own
}

// keep returns a link to b, or a nil File if it needs none or can have none.
func (l *Links) keep(b binary) (url string, _ *filelink.File) {
	if len(b.data) <= linkedBytes {
		return "", nil
	}
	url, w, err := l.Download(b.Label)
	if err != nil {
		return "", nil
	}
	defer w.Abort()
	if _, err := w.Write(b.data); err != nil {
		return "", nil
	}
	f, _ := w.Commit()
	return url, f
}
