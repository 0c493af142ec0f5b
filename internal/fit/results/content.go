package results

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// A content is a tool's result as one JSON value, and what stands beside that.
type content struct {
	value   rawjson.Checked // plain text is a string
	remarks []string        // short texts, such as a status or a Link header
	others  []mcp.Content   // the blocks that are no text
}

func textSize(result *mcp.CallToolResult) (size int) {
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok && text != nil {
			size += len(text.Text)
		}
	}
	return size
}

// split returns the texts of a result, and its other blocks.
func split(result *mcp.CallToolResult) (texts []string, others []mcp.Content) {
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok && text != nil {
			texts = append(texts, text.Text)
		} else {
			others = append(others, block)
		}
	}
	return texts, others
}

// contentOf reads a result. Its remarks take at most room bytes.
func contentOf(result *mcp.CallToolResult, structured rawjson.Checked, room int) (c content) {
	texts, others := split(result)
	c.others = others
	switch {
	case len(texts) > 0:
		c.value, c.remarks = resultValue(texts, structured, room)
	case structured != nil:
		c.value = structured
	default:
		c.value = rawjson.Checked("null")
	}
	return c
}

// structuredJSON returns structured content as compact JSON, or nil. inv may be nil.
func structuredJSON(inv *inflight.Invocation, content any) rawjson.Checked {
	raw, isRaw := content.(json.RawMessage)
	switch {
	case content == nil:
		return nil
	case isRaw && inv != nil && inv.Trusts(raw):
		return rawjson.Checked(raw)
	case !isRaw:
		raw, _ = rawjson.Append(nil, content) // the transport reports what cannot be encoded
	}
	checked, _ := rawjson.Check(raw)
	return checked
}

// mainText returns the text that is the result, among remarks that may be longer.
func mainText(texts []string, room int) string {
	if len(texts) == 2 && strings.HasPrefix(texts[1], "HTTP ") && len(texts[1]) <= room {
		return texts[0] // an operation's body, and then its status and headers
	}
	largest := slices.MaxFunc(texts, func(a, b string) int { return len(a) - len(b) })
	if first := texts[0]; len(largest) <= room && strings.IndexAny(first, "[{") == 0 && json.Valid([]byte(first)) {
		return first
	}
	return largest
}

// resultValue returns the value that stands for a result, and the remarks beside
// it, such as a status or a Link header, which take at most room bytes.
func resultValue(texts []string, structured rawjson.Checked, room int) (value rawjson.Checked, aside []string) {
	main := mainText(texts, room)
	rest := -len(main)
	for _, text := range texts {
		rest += len(text)
	}
	if rest <= room {
		at := slices.Index(texts, main)
		aside = slices.Concat(texts[:at], texts[at+1:])
		if main == string(structured) {
			return structured, aside
		}
		value = textJSON(main)
	} else {
		var items [][]byte
		for _, text := range texts {
			items = append(items, textJSON(text))
		}
		value = query.Array(items)
	}

	// JSON text of about the same size is the same thing, encoded again or wrapped.
	mirrored := value[0] != '"' && max(len(value), len(structured)) <= min(len(value), len(structured))*5/4+16
	switch {
	case structured == nil, mirrored:
		return value, aside
	case rest+len(main) <= room:
		return structured, texts
	}
	return fmt.Appendf(nil, `{"text":%s,"structured":%s}`, []byte(value), []byte(structured)), aside
}

// textJSON returns text as it is if it is JSON, and else as a string.
func textJSON(text string) rawjson.Checked {
	if checked, err := rawjson.Check([]byte(text)); err == nil {
		return checked
	}
	return rawjson.AppendString(nil, text)
}
