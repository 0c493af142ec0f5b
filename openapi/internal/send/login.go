package send

import (
	"context"
	"net/http"

	"github.com/mcpmount/mcpmount/internal/inflight/access"
)

// logIn gives req the login of a caller whose token is good at the endpoint alone.
// For any other caller it returns req itself.
func (t *InProcess) logIn(ctx context.Context, req *http.Request) (*http.Request, error) {
	agent, ok := access.From(ctx).(access.Agent)
	if !ok {
		return req, nil
	}
	req, err := agent.InProcess(req)
	if err != nil {
		return nil, Unprepared(ctx, t.Logger, "ActAs", err)
	}
	return req, nil
}
