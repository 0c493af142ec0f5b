package dispatch

import "time"

const (
	// maxClientTools is how many tools OpenAI and VS Code take in one request.
	maxClientTools = 128

	// settleTime is how long the number of tools must stand still before an app
	// counts as started, and startTime how long an app may take to start.
	settleTime = 2 * time.Second
	startTime  = time.Minute
)

// WarnOfToolCount logs a warning if the app starts with more tools than clients
// take, and without search mode. Both may be added after the handler is made,
// and nothing says when an app is done, so it looks a few times. It runs none
// of the server's middleware.
func (d *Dispatcher) WarnOfToolCount() {
	ctx := d.closing
	deadline := time.Now().Add(startTime)
	var look func(before int)
	look = func(before int) {
		if ctx.Err() != nil || d.pipeline.HasOuter() {
			return
		}
		switch count := len(d.pipeline.Tools(ctx)); {
		case count > maxClientTools && count == before:
			d.Logger.Warn("mcpmount: there are more tools than some clients take; select fewer, or turn on search mode with middleware.Search",
				"tools", count, "limit", maxClientTools)
		case time.Now().Before(deadline):
			time.AfterFunc(settleTime, func() { look(count) })
		}
	}
	time.AfterFunc(settleTime/4, func() { look(0) })
}
