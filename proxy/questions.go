package proxy

// A 2026-07-28 upstream returns its questions, with a state to send back. A client
// of that revision gets them as a round of its own request. An older one is asked
// at once, and the upstream is called again with the answers.

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// maxRounds is how often an upstream may come back with questions for an older client.
const maxRounds = 32

// A question is one of an upstream's, as it came.
type question struct {
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// A roundState is what the proxy needs in the next round. The invocation seals it,
// so only the caller that it was made for can use it, once. The upstream cannot see
// to that, as it may know all callers as one.
type roundState struct {
	Upstream string `json:"upstream,omitempty"` // the upstream's own state
	Parked   string `json:"parked,omitempty"`   // the id of a parked call
	Turn     int    `json:"turn,omitempty"`     // of that call
	Asked    string `json:"asked,omitempty"`    // a digest of that turn's questions
	Pages    int    `json:"pages,omitempty"`    // how many the person was asked to visit, before the request is sent again
}

func (s roundState) encode() string {
	text, _ := json.Marshal(s) // strings and numbers
	return string(text)
}

func resumeState(inv *inflight.Invocation) (state roundState, _ mcp.InputResponseMap, _ error) {
	text, answers, err := inv.Resume()
	if err == nil && text != "" && json.Unmarshal([]byte(text), &state) != nil {
		err = invalid("requestState was not issued by the proxy; send the request again without it")
	}
	return state, answers, err
}

// suspend ends the round with questions for the client.
func (back *relay) suspend(questions map[string]question, state roundState) error {
	decoded := mcp.InputRequestMap{}
	for key, q := range questions {
		var err error
		decoded[key], err = q.decode(true)
		if err != nil {
			return back.cannotPass(err)
		}
	}
	return back.inv.Suspend(decoded, state.encode())
}

func (back *relay) cannotPass(err error) error {
	return &fault{fmt.Sprintf("%s asked a question that cannot be passed on: %v", back.upstream.title(), err)}
}

// sendInRounds is send for a 2026-07-28 upstream. state and answers are of its last round.
func (u *upstream) sendInRounds(back *relay, s *session, r *client.Request, state string, answers mcp.InputResponseMap) (*result, error) {
	params := slices.Clip(r.Params)
	for round := 1; ; round++ {
		r.Params = appendRetry(params, state, answers)
		got, err := u.send(back.ctx, s, back.caller, r)
		switch {
		case err != nil || !got.asks():
			return got, err
		case back.modern:
			return nil, back.suspend(got.inputRequests, roundState{Upstream: got.requestState})
		case round == maxRounds:
			return nil, &fault{fmt.Sprintf("%s still asks after %d rounds", u.title(), maxRounds)}
		}
		state = got.requestState
		answers, err = back.askAll(got.inputRequests)
		if err != nil {
			return nil, back.cannotPass(err)
		}
		s, err = u.sessions.acquire(back.ctx, back.caller)
		if err != nil {
			return nil, u.explain(back.ctx, err)
		}
	}
}

func (back *relay) askAll(questions map[string]question) (answers mcp.InputResponseMap, err error) {
	if len(questions) == 0 {
		return nil, nil
	}
	answers = mcp.InputResponseMap{}
	for _, key := range slices.Sorted(maps.Keys(questions)) {
		answers[key], err = back.askOlder(back.ctx, questions[key])
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

func appendRetry(params []byte, state string, answers mcp.InputResponseMap) []byte {
	if state != "" {
		params = append(params, `,"requestState":`...)
		params = rawjson.AppendString(params, state)
	}
	if answers != nil {
		params = append(params, `,"inputResponses":`...)
		params, _ = rawjson.Append(params, answers) // they were JSON
	}
	return params
}

// decode reads a question for a client of one era or the other.
func (q question) decode(modern bool) (decoded mcp.InputRequest, err error) {
	switch q.Method {
	case wire.Elicit:
		decoded, err = decodeElicitation(q.Params, modern)
	case wire.Sample:
		sampling := &mcp.CreateMessageWithToolsParams{}
		decoded = sampling
		err = client.Decode(q.Params, sampling)
	case wire.ListRoots:
		decoded = &mcp.ListRootsParams{}
	default:
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: fmt.Sprintf("method not found: %.100q", q.Method)}
	}
	if err != nil {
		return nil, invalid("invalid params for %s: %.200v", q.Method, err)
	}
	return decoded, nil
}

func decodeElicitation(params []byte, modern bool) (*mcp.ElicitParams, error) {
	q := &mcp.ElicitParams{}
	err := client.Decode(params, q)
	if schema := rawjson.Member(params, "requestedSchema"); schema != nil {
		s := rawjson.Scan(schema)
		q.RequestedSchema = json.RawMessage(appendSchema(nil, &s)) // a form's fields are shown in order
	}
	switch {
	case q.Mode == "" && q.URL != "":
		q.Mode = "url"
	case q.Mode == "":
		q.Mode = "form" // the SDK would write "", which clients refuse
	}
	if modern {
		q.ElicitationID = ""
	} else if q.Mode == "url" && q.ElicitationID == "" {
		q.ElicitationID = rand.Text()
	}
	return q, err
}

// isAnsweredBy reports whether answer is of the kind that q wants.
func (q question) isAnsweredBy(answer mcp.InputResponse) bool {
	switch answer.(type) {
	case *mcp.ElicitResult:
		return q.Method == wire.Elicit
	case *mcp.CreateMessageWithToolsResult:
		return q.Method == wire.Sample
	case *mcp.ListRootsResult:
		return q.Method == wire.ListRoots
	}
	return false
}
