package wire

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// maxBatch is how many messages a batch may have.
const maxBatch = 100

// ErrLongBatch is the error of Parse for a batch that is over the limit.
var ErrLongBatch = fmt.Errorf("a batch holds at most %d messages", maxBatch)

// A Message is a JSON-RPC message taken apart in one pass. Its byte slices are
// JSON values within the text, nil where absent.
type Message struct {
	ID     []byte
	Method string
	Params []byte
	Result []byte
	Error  []byte

	// What most requests have in their params.
	Name, URI, Arguments []byte
	Meta                 Meta
	MoreParams           bool // there are members besides these

	// Invalid says why this is no valid message. The server refuses such a one,
	// and the proxy makes what it can of an upstream's.
	Invalid string
}

// Meta is the _meta of a request.
type Meta struct {
	Object []byte // all of it
	offset int    // where it begins in the params

	Version, Client, Capabilities, LogLevel []byte
	Rest                                    []Member // all but the first three
}

// A Member is one member of a JSON object.
type Member struct{ Key, Value []byte }

// IsResponse reports whether m answers a request.
func (m *Message) IsResponse() bool { return m.Method == "" }

// IsRequest reports whether m wants a response.
func (m *Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// Parse takes text apart into m, or returns the messages of a batch. After an
// error, m has as much as could be read.
func Parse(text []byte, m *Message) (batch []Message, _ error) {
	s := rawjson.Scan(text)
	if s.Peek() != '[' {
		m.scan(&s)
		return nil, s.End()
	}
	batch = []Message{}
	for i := range s.Elements() {
		if i == maxBatch {
			return nil, ErrLongBatch
		}
		batch = append(batch, Message{})
		batch[i].scan(&s)
	}
	return batch, s.End()
}

func (m *Message) scan(s *rawjson.Scanner) {
	if s.Peek() != '{' {
		s.Value()
		m.Reject("a message must be a JSON object")
		return
	}
	var version, method []byte
	for key := range s.Members() {
		switch string(key) {
		case "jsonrpc":
			version = s.Value()
		case "id":
			m.once(&m.ID, s.Value())
		case "method":
			m.once(&method, s.Value())
		case "params":
			m.once(&m.Params, m.scanParams(s))
		case "result":
			m.Result = s.Value()
		case "error":
			m.Error = s.Value()
		default:
			s.Value()
		}
	}
	m.Method = methodName(rawjson.Unquote(method))
	m.Params = notNull(m.Params)
	m.Error = notNull(m.Error)
	if m.Error != nil {
		m.Result = notNull(m.Result)
	}
	m.check(version, method)
}

func notNull(value []byte) []byte {
	if string(value) == "null" {
		return nil
	}
	return value
}

func (m *Message) check(version, method []byte) {
	if _, ok := ParseID(m.ID); m.ID != nil && !ok {
		complaint := method == nil && m.Error != nil && string(m.ID) == "null" // about a message that could not be read
		m.ID = nil
		if complaint {
			return
		}
		m.Reject(`"id" must be a string or an integer`)
	}
	switch {
	case string(rawjson.Unquote(version)) != "2.0":
		m.Reject(`"jsonrpc" must be "2.0"`)
	case method != nil && m.Method == "":
		m.Reject(`"method" must be a string, and not empty`)
	case method == nil && (m.ID == nil || (m.Result == nil) == (m.Error == nil)):
		m.Reject(`a message needs a "method", or an "id" with either "result" or "error"`)
	}
}

func (m *Message) scanParams(s *rawjson.Scanner) []byte {
	if s.Peek() != '{' {
		m.MoreParams = true
		return s.Value()
	}
	start := s.Offset()
	for key := range s.Members() {
		switch string(key) {
		case "name":
			m.once(&m.Name, s.Value())
		case "uri":
			m.once(&m.URI, s.Value())
		case "arguments":
			m.once(&m.Arguments, s.Value())
		case "_meta":
			m.Meta.offset = s.Offset() - start
			m.scanMeta(s)
		default:
			m.MoreParams = true
			s.Value()
		}
	}
	return s.Since(start)
}

func (m *Message) scanMeta(s *rawjson.Scanner) {
	if s.Peek() != '{' {
		m.MoreParams = m.MoreParams || s.Peek() != 'n' // so that decoding reports it
		s.Value()
		if m.Meta.Object != nil {
			m.Reject("the message repeats a member")
		}
		return
	}
	start := s.Offset()
	for key := range s.Members() {
		value := s.Value()
		switch string(key) {
		case mcp.MetaKeyProtocolVersion:
			m.once(&m.Meta.Version, value)
		case mcp.MetaKeyClientInfo:
			m.Meta.Client = value
		case mcp.MetaKeyClientCapabilities:
			m.Meta.Capabilities = value
		case mcp.MetaKeyLogLevel:
			m.Meta.LogLevel = value
			fallthrough
		default:
			m.Meta.Rest = append(m.Meta.Rest, Member{key, value})
		}
	}
	m.once(&m.Meta.Object, s.Since(start))
}

// ParamsWithoutMeta spares decoding _meta twice, which is often most of the params.
func (m *Message) ParamsWithoutMeta() []byte {
	if m.Meta.Object == nil {
		return m.Params
	}
	start := m.Meta.offset
	return slices.Concat(m.Params[:start], []byte("null"), m.Params[start+len(m.Meta.Object):])
}

// once refuses a repeated member, which a gateway might read otherwise than we.
func (m *Message) once(field *[]byte, value []byte) {
	if *field != nil {
		m.Reject("the message repeats a member")
	}
	*field = value
}

// Reject marks m as invalid, unless it is already.
func (m *Message) Reject(why string) {
	if m.Invalid == "" {
		m.Invalid = why
	}
}

// methodName saves an allocation for the busiest method.
func methodName(name []byte) string {
	if string(name) == CallTool {
		return CallTool
	}
	return string(name)
}

// ParseID converts a JSON value to a request id.
func ParseID(value []byte) (id jsonrpc.ID, ok bool) {
	if text := rawjson.Unquote(value); text != nil {
		id, _ = jsonrpc.MakeID(string(text))
		return id, true
	}
	if n, err := strconv.ParseInt(string(value), 10, 54); err == nil {
		id, _ = jsonrpc.MakeID(float64(n))
		return id, true
	}
	f, err := strconv.ParseFloat(string(value), 64) // 1e3, 1.0, and integers past 2^53
	if err != nil || f != float64(int64(f)) {
		return id, false
	}
	id, err = jsonrpc.MakeID(json.Number(value))
	return id, err == nil
}

// Response makes the SDK's form of a response from its members.
func Response(id jsonrpc.ID, result, failure []byte) *jsonrpc.Response {
	if failure == nil {
		return &jsonrpc.Response{ID: id, Result: result}
	}
	decoded := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the peer answered with an error"}
	_ = json.Unmarshal(failure, decoded) // whatever can be read of it
	return &jsonrpc.Response{ID: id, Error: decoded}
}

// Request returns a request or, with no id, a notification.
func Request(id []byte, method string, params []byte) []byte {
	dst := AppendHead(make([]byte, 0, 64+len(id)+len(method)+len(params)), id)
	dst = rawjson.AppendString(append(dst, `"method":`...), method)
	if len(params) > 0 {
		dst = append(append(dst, `,"params":`...), params...)
	}
	return append(dst, '}')
}

// AppendHead begins a message, up to where its next member goes. id may be nil.
func AppendHead(dst, id []byte) []byte {
	dst = append(dst, `{"jsonrpc":"2.0",`...)
	if id != nil {
		dst = append(append(append(dst, `"id":`...), id...), ',')
	}
	return dst
}

// AppendError appends an error response. id and data may be nil.
func AppendError(dst, id []byte, code int64, message string, data []byte) []byte {
	dst = strconv.AppendInt(append(AppendHead(dst, id), `"error":{"code":`...), code, 10)
	dst = rawjson.AppendString(append(dst, `,"message":`...), message)
	if checked, err := rawjson.Check(data); err == nil {
		dst = append(append(dst, `,"data":`...), checked...)
	}
	return append(dst, "}}"...)
}
