package inflight

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxViewTags is how many tags a URL may name.
const maxViewTags = 256

// A Listing is a way to offer a server's tools.
type Listing uint8

// The listings.
const (
	ListByDefault Listing = iota // as the app has chosen
	ListAll                      // every tool, on one page
	ListBySearch                 // a few tools that find and run the others
)

// A View is what a client has chosen in the query of the endpoint's URL:
//
//	?tools=all|search &tags=a,b &readonly=true &results=whole
//
// It narrows or reshapes what the caller may have anyway, and grants nothing.
// The zero View is the server's default.
type View struct {
	Tools        Listing
	Tags         []string // if there are any, only the tools that have one
	ReadOnly     bool     // only the tools that say that they only read
	WholeResults bool     // no result is shortened
}

// ViewOf returns the view of req's client. Only mcpmount's HTTP transports have one.
func ViewOf(ctx context.Context, req mcp.Request) View {
	if inv := Of(ctx, req); inv != nil {
		return inv.View
	}
	return View{}
}

// ParseView reads a URL's query, and leaves other parameters to the app.
// url.ParseQuery would drop a malformed pair, and with it a client's wish to only read.
func ParseView(query string) (view View, _ error) {
	for pair := range strings.SplitSeq(query, "&") {
		name, escaped, _ := strings.Cut(pair, "=")
		value, err := url.QueryUnescape(escaped)
		if err != nil {
			value = escaped
		}
		if wanted := view.set(strings.ToLower(name), value); wanted != "" {
			return View{}, fmt.Errorf("the URL has %s=%.100q; want %s", name, value, wanted)
		}
	}
	return view, nil
}

// set applies one parameter. If its value is wrong, set returns what would be right.
func (v *View) set(name, value string) (wanted string) {
	switch name {
	case "tools":
		switch value {
		case "all":
			v.Tools = ListAll
		case "search":
			v.Tools = ListBySearch
		default:
			return "all or search"
		}
	case "tags":
		for tag := range strings.SplitSeq(value, ",") {
			tag = strings.TrimSpace(tag)
			if tag == "" || len(v.Tags) == maxViewTags {
				return fmt.Sprintf("1 to %d tags with commas between them", maxViewTags)
			}
			v.Tags = append(v.Tags, tag)
		}
	case "readonly":
		readOnly, err := strconv.ParseBool(value)
		if err != nil {
			return "true or false"
		}
		v.ReadOnly = v.ReadOnly || readOnly
	case "results":
		if value != "whole" {
			return "whole"
		}
		v.WholeResults = true
	}
	return ""
}
