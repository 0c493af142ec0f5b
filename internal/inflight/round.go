package inflight

// A 2026-07-28 client is asked by a result, and sends the request again with the
// answers. Each time that it does is a round. What one round leaves for the next
// travels through the client, sealed.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxFreeRounds is how many rounds of a request go on what its first has paid.
const maxFreeRounds = 32

type round struct {
	sealed string               // the state that the client sent
	given  mcp.InputResponseMap // and its answers

	state    roundState
	unsealed bool  // state has what sealed holds, or invalid is set
	invalid  error // why sealed cannot be used
	opened   bool  // and it has been spent

	unrecalled map[childKind]int   // how many records no child has matched yet
	open       mcp.InputRequestMap // what the client must be asked next
	digests    map[string]string   // of those that came from Ask
	waiting    []string            // the paths of the invocations that asked
	paid       []string            // in this round
	missing    error               // replaces a failed result
}

// roundState travels sealed. A question is known by its key and its digest, so
// an answer never counts for a question that has changed since.
type roundState struct {
	Number    int                  `json:"number"`
	Asked     map[string]string    `json:"asked,omitempty"`
	Answered  map[string]string    `json:"answered,omitempty"`
	Answers   mcp.InputResponseMap `json:"answers,omitempty"`
	Suspended map[string]string    `json:"suspended,omitempty"` // by path
	Paid      []string             `json:"paid,omitempty"`
	Steps     []step               `json:"steps,omitempty"`

	Children map[string]*childRecord `json:"children,omitempty"` // by path
	Recorded int                     `json:"recorded,omitempty"` // the size of their results
	Stored   string                  `json:"stored,omitempty"`   // the cluster key of Children, if they are large
}

// retryFields returns what a request carries from its last round, and false if it can have none.
func retryFields(req mcp.Request) (state string, answers mcp.InputResponseMap, ok bool) {
	if !mcp.HasParams(req) {
		return "", nil, false
	}
	switch p := req.GetParams().(type) {
	case *mcp.CallToolParamsRaw:
		return p.RequestState, p.InputResponses, true
	case *mcp.GetPromptParams:
		return p.RequestState, p.InputResponses, true
	case *mcp.ReadResourceParams:
		return p.RequestState, p.InputResponses, true
	}
	return "", nil, false
}

// AsksForInput reports whether a result has questions or a state, in place of an outcome.
func AsksForInput(result mcp.Result) bool {
	questions, state := QuestionsOf(result)
	return questions != nil || state != ""
}

// QuestionsOf returns what a result has for the next round.
func QuestionsOf(result mcp.Result) (_ mcp.InputRequestMap, state string) {
	switch r := result.(type) {
	case *mcp.CallToolResult:
		if r != nil {
			return r.InputRequests, r.RequestState
		}
	case *mcp.GetPromptResult:
		if r != nil {
			return r.InputRequests, r.RequestState
		}
	case *mcp.ReadResourceResult:
		if r != nil {
			return r.InputRequests, r.RequestState
		}
	}
	return nil, ""
}

func (r *Request) hasRounds() bool {
	_, _, ok := retryFields(r.root.Message)
	return ok && r.IsModern()
}

// thisRound returns the round, with its state still sealed if nothing has needed it.
func (r *Request) thisRound() *round {
	if r.round == nil {
		r.round = &round{}
		r.round.sealed, r.round.given, _ = retryFields(r.root.Message)
	}
	return r.round
}

// peekRound reads the state, and leaves it unspent.
func (r *Request) peekRound() *round {
	current := r.thisRound()
	if !current.unsealed && current.sealed != "" {
		current.invalid = r.unseal(current.sealed, &current.state)
	}
	current.unsealed = true
	return current
}

// openRound reads and spends the state. That waits for its first use, so that a
// handler with a RequestState of its own never meets ours.
func (r *Request) openRound() (*round, error) {
	if !r.hasRounds() {
		return nil, fmt.Errorf("%w: only tool calls, resource reads and prompts can wait for input", ErrCannotAsk)
	}
	current := r.peekRound()
	if current.opened {
		return current, current.invalid
	}
	current.opened = true
	if current.sealed != "" && current.invalid == nil {
		current.invalid = r.spend(current.sealed, &current.state)
	}
	current.prepare()
	return current, current.invalid
}

func (r *round) prepare() {
	r.open = mcp.InputRequestMap{}
	r.digests = map[string]string{}
	r.unrecalled = map[childKind]int{}
	s := &r.state
	s.Answered = orEmpty(s.Answered)
	s.Answers = orEmpty(s.Answers)
	s.Suspended = orEmpty(s.Suspended)
	s.Children = orEmpty(s.Children)
	for key, digest := range s.Asked { // answers to anything else count for nothing
		if answer := r.given[key]; answer != nil {
			s.Answered[key], s.Answers[key] = digest, answer
		}
	}
	for _, child := range s.Children {
		if child.Pending != deferred {
			r.unrecalled[childKind{child.Parent, child.Tool}]++
		}
	}
}

func orEmpty[M ~map[string]V, V any](m M) M {
	if m == nil {
		return M{}
	}
	return m
}

// Suspend is for an invocation that keeps track of its own questions. They go to a
// modern client, and Resume returns state and the answers in the next round.
func (inv *Invocation) Suspend(questions mcp.InputRequestMap, state string) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r, err := inv.openRound()
	if err != nil {
		return err
	}
	for key, question := range questions {
		r.open[inv.path+key] = question
	}
	r.state.Suspended[inv.path] = state
	r.waiting = append(r.waiting, inv.path)
	return ErrInputRequired
}

// Resume returns what Suspend was given in the last round, and the answers that came.
func (inv *Invocation) Resume() (state string, answers mcp.InputResponseMap, _ error) {
	sealed, given, _ := retryFields(inv.root.Message)
	if !inv.IsModern() || (sealed == "" && given == nil) {
		return "", nil, nil
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r, err := inv.openRound()
	if err != nil {
		return "", nil, err
	}
	state, suspended := r.state.Suspended[inv.path]
	if !suspended && sealed != "" {
		return "", nil, nil // the answers are to somebody else's questions
	}
	for key, answer := range r.given {
		if own, ok := strings.CutPrefix(key, inv.path); ok && r.state.Asked[key] == "" {
			answers = orEmpty(answers)
			answers[own] = answer
		}
	}
	return state, answers, nil
}

// Waiting reports whether inv, or a child of it, waits for the next round.
func (inv *Invocation) Waiting() bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.round != nil && slices.ContainsFunc(inv.round.waiting, func(path string) bool { return strings.HasPrefix(path, inv.path) })
}

// Pay notes that inv has been counted against a limit.
func (inv *Invocation) Pay(limit string) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r := inv.thisRound()
	r.paid = append(r.paid, inv.path+limit)
}

// PaidAsRead reports whether inv is a Twin whose read has been counted against a limit.
func (inv *Invocation) PaidAsRead(limit string) bool {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	return inv.Role == Twin && slices.Contains(inv.thisRound().paid, inv.path+limit)
}

// Receipt returns a name for this round of inv if an earlier round was counted
// against a limit, and else "". A client can send a round again, so honour it once.
func (inv *Invocation) Receipt(limit string) string {
	sealed, _, _ := retryFields(inv.root.Message)
	if !strings.HasPrefix(sealed, sealMark) {
		return ""
	}
	inv.mu.Lock()
	defer inv.mu.Unlock()
	r := inv.peekRound()
	if r.invalid != nil || r.state.Number > maxFreeRounds || !slices.Contains(r.state.Paid, Digest(inv.path+limit)) {
		return ""
	}
	return Digest(sealed + inv.path + limit)
}

// closeRound returns what the client gets in place of the handler's result.
func (r *Request) closeRound(result mcp.Result, err error) (mcp.Result, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	current := r.round
	if current == nil || !current.opened {
		return result, err
	}
	called, _ := result.(*mcp.CallToolResult)
	switch {
	case current.invalid != nil:
		return nil, current.invalid
	case current.missing != nil && (err != nil || (called != nil && called.IsError)):
		return nil, current.missing
	case len(current.waiting) == 0:
		return result, err
	}
	next := current.next()
	next.Steps = withSteps(next.Steps, r.root.finished)
	state, err := r.seal(next)
	if err != nil {
		return nil, err
	}
	switch r.root.Message.GetParams().(type) {
	case *mcp.GetPromptParams:
		return &mcp.GetPromptResult{InputRequests: current.open, RequestState: state}, nil
	case *mcp.ReadResourceParams:
		return &mcp.ReadResourceResult{InputRequests: current.open, RequestState: state}, nil
	}
	return &mcp.CallToolResult{InputRequests: current.open, RequestState: state}, nil
}

// next returns the state for the round after r.
func (r *round) next() roundState {
	state := r.state
	state.Number++
	state.Asked = r.digests
	for _, limit := range r.paid {
		state.Paid = append(state.Paid, Digest(limit))
	}
	slices.Sort(state.Paid)
	state.Paid = slices.Compact(state.Paid)
	return state
}
