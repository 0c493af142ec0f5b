package middleware

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// fitResult returns result, or a copy of it that keeps to limit and fields.
//
// Some clients show a model only the text and others only the structured
// content, so one value, which holds all that either had, is shortened and goes
// out in both forms. Images and other blocks stay as they are.
func fitResult(result *mcp.CallToolResult, structured rawjson.Checked, limit shorten.Limit, fields *shorten.Fields) *mcp.CallToolResult {
	if result.IsError {
		fields = nil // they were meant for the result that did not come
	}
	var texts []string
	size := 0
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); ok && text != nil {
			texts = append(texts, text.Text)
			size = size + len(text.Text)
		}
	}
	fits := max(size, len(structured)) <= limit.Bytes
	if size+len(structured) == 0 || (fields == nil && fits) {
		return result
	}
	value, aside := resultValue(texts, structured, limit.Bytes/8)
	if fits && value[0] == '"' && !fields.SelectsByPosition() {
		return result // plain text, such as the status of a response without a body, has no fields
	}
	for _, text := range aside {
		limit.Bytes -= len(text)
	}
	value = limit.Apply(value, fields)

	fitted := *result
	if structured != nil || !fits {
		fitted.StructuredContent = json.RawMessage(value)
	}
	fitted.Content = []mcp.Content{&mcp.TextContent{Text: string(value)}}
	for _, block := range result.Content {
		if text, ok := block.(*mcp.TextContent); !ok || text == nil {
			fitted.Content = append(fitted.Content, block)
		} else if len(aside) > 0 && aside[0] == text.Text {
			fitted.Content = append(fitted.Content, block)
			aside = aside[1:]
		}
	}
	return &fitted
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
	largest := slices.MaxFunc(texts, func(a, b string) int { return len(a) - len(b) })
	if first := texts[0]; len(largest) <= room && strings.IndexAny(first, "[{") == 0 && json.Valid([]byte(first)) {
		return first
	}
	return largest
}

// resultValue returns the value that stands for a result, and the remarks beside
// it, such as a status or a Link header, which take at most room bytes.
func resultValue(texts []string, structured rawjson.Checked, room int) (value rawjson.Checked, aside []string) {
	if len(texts) == 0 {
		return structured, nil
	}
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
		for _, text := range texts {
			value = append(append(value, ','), textJSON(text)...)
		}
		value = append(value, ']')
		value[0] = '['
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
