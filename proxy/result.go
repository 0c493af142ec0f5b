package proxy

import (
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// A result is an upstream's answer to any forwarded method.
type result struct {
	raw  []byte
	loss string // why the caller's last session ended, if it has yet to be told
	meta mcp.Meta

	content    []block
	structured json.RawMessage // checked and compact
	isError    bool

	description string
	messages    []struct {
		Role    mcp.Role        `json:"role"`
		Content json.RawMessage `json:"content"`
	}

	contents   []*resourceContents
	ttl        float64
	cacheScope string

	completion mcp.CompletionResultDetails

	resultType    string
	requestState  string
	inputRequests map[string]question
}

func decodeResult(text []byte) (*result, error) {
	got := &result{raw: text}
	s := rawjson.Scan(text)
	for key := range s.Members() {
		switch {
		case string(key) == "content" && s.Peek() == '[':
			for range s.Elements() {
				got.content = append(got.content, scanBlock(&s))
			}
		case string(key) == "structuredContent":
			got.structured = json.RawMessage(s.Compact())
		default:
			if err := got.set(string(key), s.Value()); err != nil {
				return nil, fmt.Errorf("%w: %q: %.200s", client.ErrBadReply, key, err.Error())
			}
		}
	}
	switch {
	case got.resultType == "" && client.IsEmptyArray(got.structured):
		got.structured = []byte("{}") // before 2026-07-28, it can only be an object
	case got.resultType == "" && string(got.structured) == "null":
		got.structured = nil // before 2026-07-28, it can only mean none
	case got.resultType != "" && got.resultType != "complete" && !got.asks() && !got.isTask():
		return nil, fmt.Errorf("%w: a result of type %.40q cannot be passed on", client.ErrBadReply, got.resultType)
	}
	delete(got.meta, mcp.MetaKeyServerInfo)
	if len(got.meta) == 0 {
		got.meta = nil
	}
	return got, nil
}

func (r *result) set(key string, value []byte) error {
	switch key {
	case "content":
		return client.Decode(value, new([]struct{})) // null passes
	case "_meta":
		r.meta = mcp.Meta{} // the decoder would make a large one
		return client.Decode(value, &r.meta)
	case "isError":
		return client.Decode(value, &r.isError)
	case "description":
		return client.Decode(value, &r.description)
	case "messages":
		return client.Decode(value, &r.messages)
	case "contents":
		return client.Decode(value, &r.contents)
	case "ttlMs":
		return client.Decode(value, &r.ttl)
	case "cacheScope":
		return client.Decode(value, &r.cacheScope)
	case "completion":
		return client.Decode(value, &r.completion)
	case "resultType":
		return client.Decode(value, &r.resultType)
	case "requestState":
		return client.Decode(value, &r.requestState)
	case "inputRequests":
		return client.Decode(value, &r.inputRequests)
	}
	return nil
}

func (r *result) asks() bool { return r.resultType == "input_required" }

func (r *result) isTask() bool { return r.resultType == "task" }

func (u *upstream) toolResult(got *result, inv *inflight.Invocation) *mcp.CallToolResult {
	r := &mcp.CallToolResult{Meta: u.exposeMeta(got.meta), IsError: got.isError, Content: make([]mcp.Content, len(got.content))}
	for i, b := range got.content {
		r.Content[i] = inRevision(inv.Version, u.content(b))
	}
	if got.loss != "" {
		remark := fmt.Sprintf("This call ran in a new session on %s, as the last one %s. Whatever that remembered from earlier calls is gone.", u.title(), got.loss)
		r.Content = append(r.Content, &mcp.TextContent{Text: remark})
	}
	if got.structured != nil {
		r.StructuredContent = got.structured
		inv.Trust(got.structured)
	}
	return r
}

func (u *upstream) promptResult(got *result, version string) *mcp.GetPromptResult {
	r := &mcp.GetPromptResult{Meta: got.meta, Description: got.description}
	for _, m := range got.messages {
		s := rawjson.Scan(m.Content)
		r.Messages = append(r.Messages, &mcp.PromptMessage{Role: m.Role, Content: inRevision(version, u.content(scanBlock(&s)))})
	}
	return r
}

func (u *upstream) readResult(got *result, mayBePublic bool) *mcp.ReadResourceResult {
	r := &mcp.ReadResourceResult{Meta: got.meta}
	r.TTLMs = int(got.ttl)
	r.CacheScope = "private"
	if mayBePublic && got.cacheScope == "public" {
		r.CacheScope = "public"
	}
	r.Contents = []*mcp.ResourceContents{}
	for _, c := range got.contents {
		if c != nil {
			c.URI = u.exposeURI(c.URI)
			r.Contents = append(r.Contents, c.forSDK())
		}
	}
	return r
}
