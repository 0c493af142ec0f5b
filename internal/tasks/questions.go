package tasks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

const (
	maxOpenQuestions = 64
	maxRounds        = 64
)

// A question is one that a worker has open.
type question struct {
	encoded json.RawMessage
	answer  chan mcp.InputResponse // has room for one
}

// Ask implements inflight.Task.
func (w *worker) Ask(ctx context.Context, key string, request mcp.InputRequest) (mcp.InputResponse, error) {
	answers, err := w.askAll(ctx, mcp.InputRequestMap{key: request})
	return answers[key], err
}

// askAll waits until each of the questions has its answer.
func (w *worker) askAll(ctx context.Context, requests mcp.InputRequestMap) (mcp.InputResponseMap, error) {
	encoded, err := json.Marshal(requests)
	if err != nil {
		return nil, fmt.Errorf("a question cannot be encoded: %w", err)
	}
	asked, err := w.open(slices.Sorted(maps.Keys(requests)), encoded)
	if err != nil {
		return nil, err
	}
	signal(w.urgent)
	defer w.withdraw(asked)
	answers := mcp.InputResponseMap{}
	for key, q := range asked {
		select {
		case answers[key] = <-q.answer:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return answers, nil
}

// open adds the members of encoded to the open questions. The client sees each under a
// key that the task has not used before, as the specification requires.
func (w *worker) open(keys []string, encoded []byte) (map[string]*question, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.questions)+len(keys) > maxOpenQuestions {
		return nil, fmt.Errorf("a task may have %d questions open at once", maxOpenQuestions)
	}
	if w.questions == nil {
		w.questions = map[string]*question{}
	}
	asked := map[string]*question{}
	for _, key := range keys {
		w.asked++
		asked[key] = &question{encoded: rawjson.Member(encoded, key), answer: make(chan mcp.InputResponse, 1)}
		w.questions[fmt.Sprintf("%s-%d", key, w.asked)] = asked[key]
	}
	return asked, nil
}

// withdraw closes those of the questions that are still open.
func (w *worker) withdraw(asked map[string]*question) {
	questions := slices.Collect(maps.Values(asked))
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.questions, func(_ string, q *question) bool { return slices.Contains(questions, q) })
	signal(w.changed)
}

func (w *worker) takeAnswers(answers map[string]json.RawMessage) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, encoded := range answers {
		if q := w.questions[key]; q != nil {
			answer, _ := decodeAnswer(encoded) // tasks/update has checked it
			q.answer <- answer
			delete(w.questions, key)
		}
	}
}

// decodeAnswer goes through the map, as only that tells the kinds of answer apart.
func decodeAnswer(encoded json.RawMessage) (mcp.InputResponse, error) {
	var answers mcp.InputResponseMap
	err := json.Unmarshal(fmt.Appendf(nil, `{"answer":%s}`, encoded), &answers)
	return answers["answer"], err
}

// runNextRound is for a handler that has returned its questions, as the SDK lets it
// and the proxy does. The task asks them, and calls again as a client would.
func (w *worker) runNextRound(last *mcp.CallToolResult, round int) {
	if round > maxRounds {
		w.done <- outcome{err: errors.New("the tool still has questions after too many rounds")}
		return
	}
	answers, err := w.askAll(w.ctx, last.InputRequests)
	if err != nil {
		w.done <- outcome{err: err}
		return
	}
	params := *w.params
	params.RequestState = last.RequestState
	params.InputResponses = answers
	w.run(params)
}
