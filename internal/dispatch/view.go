package dispatch

import "github.com/mcpmount/mcpmount/internal/inflight"

// readView takes the client's view from the URL. A socket has that of its opening
// request, and a 2024-11-05 client is told to post to a URL with its stream's query.
func (x *exchange) readView() error {
	if x.HTTP == nil || x.HTTP.URL.RawQuery == "" {
		return nil
	}
	view, err := inflight.ParseView(x.HTTP.URL.RawQuery)
	if err != nil {
		return Malformed("%v", err)
	}
	x.View = view
	return nil
}
