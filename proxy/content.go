package proxy

import (
	"encoding/json"
	"unsafe"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// A block is an item of an upstream's content.
type block struct {
	raw []byte

	// Most blocks have a text and nothing else, and need no decoder.
	isPlainText bool
	text        []byte // a JSON string
}

// scanBlock consumes a block.
func scanBlock(s *rawjson.Scanner) (b block) {
	if s.Peek() != '{' {
		return block{raw: s.Value()}
	}
	start := s.Offset()
	var isText, hasMore bool
	for key := range s.Members() {
		isString := s.Peek() == '"'
		switch value := s.Value(); {
		case string(key) == "type" && string(value) == `"text"`:
			isText = true
		case string(key) == "text" && isString:
			b.text = value
		case string(value) != "null": // some servers write what is absent so
			hasMore = true
		}
	}
	b.raw = s.Since(start)
	b.isPlainText = isText && !hasMore
	return b
}

// content decodes a block, so that middleware sees the SDK's types, and puts
// its URI in the namespace.
func (u *upstream) content(given block) mcp.Content {
	if given.isPlainText {
		return &mcp.TextContent{Text: unquote(given.text)}
	}
	var b struct {
		Type        string            `json:"type"`
		Meta        mcp.Meta          `json:"_meta"`
		Annotations *mcp.Annotations  `json:"annotations"`
		Text        longText          `json:"text"`
		Data        []byte            `json:"data"`
		MIMEType    string            `json:"mimeType"`
		Resource    *resourceContents `json:"resource"`
		URI         string            `json:"uri"`
		Name        string            `json:"name"`
		Title       string            `json:"title"`
		Description string            `json:"description"`
		Size        *int64            `json:"size"`
		Icons       []mcp.Icon        `json:"icons"`
	}
	switch err := client.Decode(given.raw, &b); {
	case err != nil:
	case b.Type == "text":
		return &mcp.TextContent{Meta: b.Meta, Annotations: b.Annotations, Text: string(b.Text)}
	case b.Type == "image":
		return &mcp.ImageContent{Meta: b.Meta, Annotations: b.Annotations, Data: b.Data, MIMEType: b.MIMEType}
	case b.Type == "audio":
		return &mcp.AudioContent{Meta: b.Meta, Annotations: b.Annotations, Data: b.Data, MIMEType: b.MIMEType}
	case b.Type == "resource" && b.Resource != nil:
		b.Resource.URI = u.exposeLink(b.Resource.URI)
		return &mcp.EmbeddedResource{Meta: b.Meta, Annotations: b.Annotations, Resource: b.Resource.forSDK()}
	case b.Type == "resource_link":
		return &mcp.ResourceLink{
			Meta: b.Meta, Annotations: b.Annotations, URI: u.exposeLink(b.URI), MIMEType: b.MIMEType,
			Name: b.Name, Title: b.Title, Description: b.Description, Size: b.Size, Icons: b.Icons,
		}
	}
	return &otherContent{text: given.raw}
}

// A longText is a string that may have many escapes, over which the decoder is slow.
type longText string

func (t *longText) UnmarshalJSON(value []byte) error {
	if value[0] != '"' {
		return json.Unmarshal(value, new(string)) // null passes
	}
	*t = longText(unquote(value))
	return nil
}

// unquote returns the text of a JSON string in a reply, and copies no more than it must.
func unquote(value []byte) string {
	text := rawjson.Unquote(value)
	return unsafe.String(unsafe.SliceData(text), len(text)) //nolint:gosec // nothing writes to a reply
}

// resourceContents decodes those of the SDK.
type resourceContents struct {
	URI      string   `json:"uri"`
	MIMEType string   `json:"mimeType"`
	Text     longText `json:"text"`
	Blob     []byte   `json:"blob"`
	Meta     mcp.Meta `json:"_meta"`
}

func (c *resourceContents) forSDK() *mcp.ResourceContents {
	return &mcp.ResourceContents{URI: c.URI, MIMEType: c.MIMEType, Text: string(c.Text), Blob: c.Blob, Meta: c.Meta}
}

// otherContent is a block that the SDK has no type for, passed on as it came.
type otherContent struct {
	mcp.TextContent // for the interface's private method
	text            json.RawMessage
}

func (c *otherContent) MarshalJSON() ([]byte, error) { return c.text.MarshalJSON() }
