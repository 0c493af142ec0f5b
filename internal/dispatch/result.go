package dispatch

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/sdk"
	"github.com/mcpmount/mcpmount/internal/wire"
)

var errNilItem = errors.New("it is nil, or holds a nil item")

// appendResult encodes a result without changing it: handlers may share one
// between requests. The common kinds are written directly, because the SDK's
// nested marshalers scan a large text three times.
func (x *exchange) appendResult(dst []byte, result mcp.Result) (_ []byte, err error) {
	if v := reflect.ValueOf(result); !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil()) {
		return dst, errNilItem
	}
	if task, ok := result.(*inflight.TaskResult); ok {
		return x.appendTask(dst, task)
	}
	result = withContentOf(x.Version, result)
	asking := inflight.AsksForInput(result)
	if called, ok := result.(*mcp.CallToolResult); ok && !asking && !x.modern && called.StructuredContent != nil {
		result, err = x.forOlderClient(called)
		if err != nil {
			return dst, err
		}
	}
	if asking {
		return x.appendQuestions(dst, result)
	}
	if !sdk.KnowsResults() {
		return x.appendOther(dst, result)
	}
	switch r := result.(type) {
	case *mcp.CallToolResult:
		dst, err = x.appendCalled(dst, r)
	case *mcp.ReadResourceResult:
		dst, err = appendList(append(dst, `{"contents":`...), r.Contents, appendContents)
		dst = x.appendCacheable(dst, r)
	case *mcp.GetPromptResult:
		dst, err = appendList(append(dst, `{"messages":`...), r.Messages, appendPromptMessage)
		dst = appendText(dst, `,"description":`, r.Description)
	case *mcp.ListToolsResult:
		dst, err = x.d.catalog.appendTools(append(dst, `{"tools":`...), x, r.Tools)
		dst = x.appendCacheable(appendText(dst, `,"nextCursor":`, r.NextCursor), r)
	default:
		return x.appendOther(dst, r)
	}
	if err != nil {
		return dst, err
	}
	meta, err := encodeMeta(result.GetMeta())
	return x.appendTail(dst, meta, `"complete"`), err
}

func encodeMeta(meta mcp.Meta) ([]byte, error) {
	if len(meta) == 0 {
		return nil, nil
	}
	return rawjson.Append(nil, meta)
}

// appendQuestions encodes a result that asks for input. Whatever else it holds is left out.
func (x *exchange) appendQuestions(dst []byte, result mcp.Result) ([]byte, error) {
	questions, state := inflight.QuestionsOf(result)
	dst = append(dst, '{')
	if questions != nil {
		encoded, err := questions.MarshalJSON()
		if err != nil {
			return dst, err
		}
		dst = append(append(dst, `"inputRequests":`...), encoded...)
	}
	if state != "" {
		dst = rawjson.AppendString(append(separate(dst), `"requestState":`...), state)
	}
	meta, err := encodeMeta(result.GetMeta())
	return x.appendTail(dst, meta, `"input_required"`), err
}

// forOlderClient returns r with an object as its structured content, or none.
// Older revisions allow nothing else there, so any other value travels as text.
func (x *exchange) forOlderClient(r *mcp.CallToolResult) (*mcp.CallToolResult, error) {
	if raw, _ := r.StructuredContent.(json.RawMessage); len(raw) > 0 && raw[0] == '{' {
		return r, nil
	}
	encoded, err := x.appendStructured(nil, r.StructuredContent)
	if err != nil {
		return nil, err
	}
	own := *r
	own.StructuredContent = rawjson.Checked(encoded)
	if encoded[0] != '{' {
		own.StructuredContent = nil
		if len(own.Content) == 0 {
			own.Content = []mcp.Content{&mcp.TextContent{Text: string(encoded)}}
		}
	}
	return &own, nil
}

func (x *exchange) appendStructured(dst []byte, content any) ([]byte, error) {
	if raw, _ := content.(json.RawMessage); x.Trusts(raw) {
		return append(dst, raw...), nil
	}
	return rawjson.Append(dst, content)
}

func (x *exchange) appendCalled(dst []byte, r *mcp.CallToolResult) ([]byte, error) {
	dst, err := appendList(append(dst, `{"content":`...), r.Content, appendContent)
	if err == nil && r.StructuredContent != nil {
		dst, err = x.appendStructured(append(dst, `,"structuredContent":`...), r.StructuredContent)
	}
	if err != nil {
		return dst, err
	}
	if r.IsError {
		dst = append(dst, `,"isError":true`...)
	}
	return dst, nil
}

func appendContent(dst []byte, content mcp.Content) ([]byte, error) {
	switch c := content.(type) {
	case *mcp.TextContent:
		if c.Meta == nil && c.Annotations == nil {
			return append(rawjson.AppendString(append(dst, `{"type":"text","text":`...), c.Text), '}'), nil
		}
	case *mcp.ImageContent:
		if c.Meta == nil && c.Annotations == nil {
			dst = rawjson.AppendString(append(dst, `{"type":"image","mimeType":`...), c.MIMEType)
			return append(base64.StdEncoding.AppendEncode(append(dst, `,"data":"`...), c.Data), `"}`...), nil
		}
	case *mcp.EmbeddedResource:
		if c.Meta == nil && c.Annotations == nil && c.Resource != nil {
			dst, err := appendContents(append(dst, `{"type":"resource","resource":`...), c.Resource)
			return append(dst, '}'), err
		}
	}
	return rawjson.Append(dst, content)
}

func appendContents(dst []byte, c *mcp.ResourceContents) ([]byte, error) {
	if c.Meta != nil {
		return rawjson.Append(dst, c)
	}
	dst = appendText(rawjson.AppendString(append(dst, `{"uri":`...), c.URI), `,"mimeType":`, c.MIMEType)
	if c.Blob != nil {
		return append(base64.StdEncoding.AppendEncode(append(dst, `,"blob":"`...), c.Blob), `"}`...), nil
	}
	return append(rawjson.AppendString(append(dst, `,"text":`...), c.Text), '}'), nil
}

func appendPromptMessage(dst []byte, m *mcp.PromptMessage) ([]byte, error) {
	dst = rawjson.AppendString(append(dst, `{"role":`...), string(m.Role))
	dst, err := appendContent(append(dst, `,"content":`...), m.Content)
	return append(dst, '}'), err
}

// appendOther lets the SDK encode a result, and then sets the members that are ours.
func (x *exchange) appendOther(dst []byte, result mcp.Result) ([]byte, error) {
	encoded, err := rawjson.Append(nil, result)
	if err != nil {
		return dst, err
	}
	kind := `"complete"`
	cacheable, _ := result.(mcp.CacheableResult)
	var meta []byte
	dst = append(dst, '{')
	s := rawjson.Scan(encoded)
	for key := range s.Members() {
		switch value := s.Value(); {
		case string(key) == "_meta":
			meta = value
		case string(key) == "resultType":
			kind = string(value)
		case cacheable != nil && (string(key) == "ttlMs" || string(key) == "cacheScope"):
		default:
			dst = append(append(rawjson.AppendString(separate(dst), string(key)), ':'), value...)
		}
	}
	if cacheable != nil {
		dst = x.appendCacheable(dst, cacheable)
	}
	return x.appendTail(dst, meta, kind), s.End()
}

// appendCacheable appends the caching hints. The SDK calls everything public
// unless told otherwise. So a result stays public only if nothing has made it
// depend on its caller and, for a read or a known caller, the server gave it a lifetime.
func (x *exchange) appendCacheable(dst []byte, r mcp.CacheableResult) []byte {
	if !x.modern {
		return dst
	}
	private, uncacheable := x.Caching()
	ttl := max(0, r.GetTTLMs())
	scope := r.GetCacheScope()
	if uncacheable {
		ttl = 0
	}
	if gate := access.From(x); gate != nil && gate.Demanded() {
		private = true
	}
	if private || scope != "public" || (ttl == 0 && (x.Caller.Key != "" || x.msg.Method == wire.ReadResource)) {
		scope = "private"
	}
	dst = strconv.AppendInt(append(separate(dst), `"ttlMs":`...), int64(ttl), 10)
	return appendText(dst, `,"cacheScope":`, scope)
}

// appendTail closes a result with its _meta and, for a modern client, its type
// and the server's name.
func (x *exchange) appendTail(dst, meta []byte, kind string) []byte {
	hasMeta := len(meta) > len("null")
	if x.modern {
		dst = append(append(separate(dst), `"resultType":`...), kind...)
	}
	if x.modern && (!hasMeta || rawjson.Member(meta, mcp.MetaKeyServerInfo) == nil) {
		dst = append(append(dst, `,"_meta":{"`+mcp.MetaKeyServerInfo+`":`...), x.d.serverInfo...)
		if !hasMeta {
			return append(dst, "}}"...)
		}
		dst = append(append(dst, ','), meta[1:]...)
	} else if hasMeta {
		dst = append(append(separate(dst), `"_meta":`...), meta...)
	}
	return append(dst, '}')
}

func appendList[T comparable](dst []byte, items []T, appendItem func([]byte, T) ([]byte, error)) (_ []byte, err error) {
	dst = append(dst, '[')
	for i, item := range items {
		if item == *new(T) {
			return dst, errNilItem
		}
		dst, err = appendItem(comma(dst, i), item)
		if err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}

// appendText appends a string member unless it is empty.
func appendText(dst []byte, prefix, text string) []byte {
	if text == "" {
		return dst
	}
	return rawjson.AppendString(append(dst, prefix...), text)
}

func comma(dst []byte, i int) []byte {
	if i > 0 {
		return append(dst, ',')
	}
	return dst
}

// separate appends a comma unless an object has just begun.
func separate(dst []byte) []byte {
	if dst[len(dst)-1] == '{' {
		return dst
	}
	return append(dst, ',')
}
