package inflight

// The app's own code gets a child's result whole. A handler often returns that
// result as its own, so its redacted form is kept, and put in its place for a model.

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Redaction is a text that the app's own code was given, and what a model may see of it.
type Redaction struct {
	Whole string `json:"whole"`
	Shown string `json:"shown"`
}

// NoteRedactions records texts of inv's result, in inv and its parents up to the
// first whose result is not for the app.
func (inv *Invocation) NoteRedactions(redactions ...Redaction) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	for i := inv; i != nil; i = i.Parent {
		i.redactions = append(i.redactions, redactions...)
		if !i.ForApp() {
			return
		}
	}
}

// Redacted returns inv's result without the secrets of what its handler passes on.
// inv may be nil.
func (inv *Invocation) Redacted(result mcp.Result) mcp.Result {
	if inv == nil || inv.ForApp() {
		return result
	}
	inv.mu.Lock()
	redactions := inv.redactions
	inv.redactions = nil
	inv.mu.Unlock()
	if redactions == nil {
		return result
	}
	var pairs []string
	slices.SortFunc(redactions, func(a, b Redaction) int { return len(b.Whole) - len(a.Whole) })
	for _, r := range redactions {
		pairs = append(pairs, r.Whole, r.Shown)
	}
	return replaceTexts(result, strings.NewReplacer(pairs...))
}

// replaceTexts returns a copy of result, whose handler may have kept it.
func replaceTexts(result mcp.Result, texts *strings.Replacer) mcp.Result {
	switch r := result.(type) {
	case *mcp.CallToolResult:
		if r == nil {
			return result
		}
		own := *r
		own.Content = slices.Clone(r.Content)
		for i, block := range own.Content {
			own.Content[i] = replaceInBlock(block, texts)
		}
		if structured, ok := r.StructuredContent.(json.RawMessage); ok {
			own.StructuredContent = json.RawMessage(texts.Replace(string(structured)))
		}
		return &own
	case *mcp.ReadResourceResult:
		if r == nil {
			return result
		}
		own := *r
		own.Contents = slices.Clone(r.Contents)
		for i, contents := range own.Contents {
			own.Contents[i] = replaceInContents(contents, texts)
		}
		return &own
	case *mcp.GetPromptResult:
		if r == nil {
			return result
		}
		own := *r
		own.Messages = slices.Clone(r.Messages)
		for i, message := range own.Messages {
			if message != nil {
				own.Messages[i] = new(*message)
				own.Messages[i].Content = replaceInBlock(message.Content, texts)
			}
		}
		return &own
	}
	return result
}

func replaceInBlock(block mcp.Content, texts *strings.Replacer) mcp.Content {
	if b, ok := block.(*mcp.TextContent); ok && b != nil {
		own := *b
		own.Text = texts.Replace(b.Text)
		return &own
	}
	if b, ok := block.(*mcp.EmbeddedResource); ok && b != nil {
		own := *b
		own.Resource = replaceInContents(b.Resource, texts)
		return &own
	}
	return block
}

func replaceInContents(contents *mcp.ResourceContents, texts *strings.Replacer) *mcp.ResourceContents {
	if contents == nil {
		return nil
	}
	own := *contents
	own.Text = texts.Replace(contents.Text)
	return &own
}
