package dispatch

import (
	"cmp"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/wire"
)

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

// viewForProxy gives mcpmount's own proxy the plain tools. It chooses and confirms
// them by name, and a tool that runs others would lead around that.
func (x *exchange) viewForProxy() {
	if client := x.session.facts.ClientInfo; client != nil && client.Name == wire.ProxyName {
		x.View.Tools = cmp.Or(x.View.Tools, inflight.ListAll)
		x.View.WholeResults = true
	}
}
