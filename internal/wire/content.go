package wire

import (
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The first revisions with these kinds of content.
const (
	withAudio = "2025-03-26"
	WithLinks = "2025-06-18"
)

// audioURI is that of audio which travels as an embedded resource, and so needs one.
const audioURI = "content://audio"

// ContentIn returns a block as a kind that the revision has. A client fails the
// whole result for one that it does not know.
func ContentIn(revision string, block mcp.Content) mcp.Content {
	switch c := block.(type) {
	case *mcp.AudioContent:
		if c != nil && revision < withAudio {
			sound := &mcp.ResourceContents{URI: audioURI, MIMEType: c.MIMEType, Blob: c.Data}
			return &mcp.EmbeddedResource{Meta: c.Meta, Annotations: c.Annotations, Resource: sound}
		}
	case *mcp.ResourceLink:
		if c != nil && revision < WithLinks {
			text := strings.TrimSpace(fmt.Sprintf("The resource %q is at %s\n%s", c.Name, c.URI, c.Description))
			return &mcp.TextContent{Meta: c.Meta, Annotations: c.Annotations, Text: text}
		}
	}
	return block
}
