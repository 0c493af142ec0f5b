package dispatch

import (
	"time"

	"github.com/mcpmount/mcpmount/internal/wire"
)

const (
	// settleTime is how long the number of tools must stand still before an app
	// counts as started, and startTime how long an app may take to start.
	settleTime = 2 * time.Second
	startTime  = time.Minute
)

// WarnOfToolCount logs a warning if the app starts with more listed tools than
// clients take. Tools and search may be added after the handler is made, and
// nothing says when an app is done, so it looks a few times.
func (d *Dispatcher) WarnOfToolCount(listed func() int) {
	ctx := d.closing
	deadline := time.Now().Add(startTime)
	var look func(before int)
	look = func(before int) {
		if ctx.Err() != nil {
			return
		}
		switch count := listed(); {
		case count > wire.MaxClientTools && count == before:
			d.Logger.Warn("mcpmount: there are more tools than some clients take; select fewer, or turn on search mode with middleware.Search",
				"tools", count, "limit", wire.MaxClientTools)
		case time.Now().Before(deadline):
			time.AfterFunc(settleTime, func() { look(count) })
		}
	}
	time.AfterFunc(settleTime/4, func() { look(0) })
}
