package results

// This file fetches a result, and on request the pages that follow it.

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/fit/kept"
	"github.com/mcpmount/mcpmount/internal/fit/paging"
	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/wire"
)

const maxPages = 100

// An allowance is what one question may still fetch.
type allowance struct{ pages, bytes int }

// pageOf reads a result as a page of the list at a path, or of its main list. tool may be nil.
func pageOf(tool *mcp.Tool, arguments []byte, c content, at string) *paging.Page {
	var schemas []byte
	if tool != nil {
		schemas = argumentsOf(tool)
	}
	return paging.NewPage(schemas, arguments, c.value, strings.Join(c.remarks, "\n"), at)
}

// partOfList returns what must be said of an answer from one page, or "".
func partOfList(page *paging.Page) string {
	sequel := page.Sequel()
	advice := " Raise its limit or narrow it to get the rest."
	if sequel.Next != nil || page.Widest() != nil {
		advice = " For every page, call " + wire.QueryTool + ` with the tool and "all":true.`
	}
	switch {
	case sequel.Certain && sequel.Total > 0:
		return fmt.Sprintf("This is from only %d of the list's %d items.%s", len(page.Items), sequel.Total, advice)
	case sequel.Certain:
		return fmt.Sprintf("This is from only the %d items of one page, and there are more.%s", len(page.Items), advice)
	case page.IsLater():
		return "This is from a later page, without the items before it."
	case sequel.Possible:
		return fmt.Sprintf("This is from %d items, and the list may have more.%s", len(page.Items), advice)
	}
	return ""
}

// fetch runs a step and, if r asks for all, follows its pages.
func (h *helperCall) fetch(ctx context.Context, s step, r *request, left *allowance) (*source, error) {
	if left.pages <= 0 || left.bytes <= 0 {
		return nil, &toolFailure{fmt.Sprintf("It was not run: one question may fetch %d further pages and %d bytes.", maxPages, maxTotalBytes)}
	}
	c, err := h.run(ctx, s)
	if err != nil {
		return nil, err
	}
	left.pages--
	left.bytes -= len(c.value)
	page := pageOf(s.tool, s.arguments, c, r.At)
	if wider := page.Widest(); r.all && wider != nil {
		s.arguments = merge(s.arguments, objectOf(wider))
		return h.fetch(ctx, s, r, left)
	}
	fetched := &source{Result: kept.Result{Tools: []string{s.tool.Name}, Value: c.value}, others: c.others, isList: page.IsList()}
	if r.all && page.Sequel().Next != nil {
		fetched.Value, fetched.Caveat, err = h.followPages(ctx, s.tool, page, left)
	} else {
		fetched.Caveat = partOfList(page)
		fetched.list = page.Main
	}
	if remark := unusual(content{remarks: c.remarks}); remark != "" {
		fetched.Caveat = strings.TrimSpace(fetched.Caveat + " " + remark + ".")
	}
	return fetched, err
}

// followPages returns the items of first and of all the pages after it, where first has its own.
func (h *helperCall) followPages(ctx context.Context, tool *mcp.Tool, first *paging.Page, left *allowance) (value []byte, caveat string, _ error) {
	items := slices.Clip(first.Items)
	seen := map[[sha256.Size]byte]bool{sha256.Sum256(query.Array(items)): true}
	page, sequel := first, first.Sequel()
	list, total := first.List, sequel.Total
	stopped := ""
	for count := 1; sequel.Next != nil; count++ {
		changes := objectOf(sequel.Next)
		if left.pages <= 0 || left.bytes <= 0 {
			stopped = fmt.Sprintf("one question may fetch %d pages and %d bytes; go on with the arguments %s", maxPages, maxTotalBytes, changes)
			break
		}
		arguments := merge(page.Arguments, changes)
		c, err := h.run(ctx, step{tool: tool, arguments: arguments})
		if errors.Is(err, inflight.ErrInputRequired) {
			return nil, "", err
		}
		if err != nil {
			stopped = fmt.Sprintf("the page at %s failed: %s", changes, clip(err.Error(), 300))
			break
		}
		left.pages--
		left.bytes -= len(c.value)
		page = pageOf(tool, arguments, c, list)
		list = page.List // a page without items may have had no list at all
		digest := sha256.Sum256(query.Array(page.Items))
		isRepeat := len(page.Items) > 0 && seen[digest]
		seen[digest] = true
		switch {
		case isRepeat && count == 1: // page 1 may be the one that came without a number
			page.Before = 0
		case isRepeat && sequel.Certain:
			stopped = fmt.Sprintf("the page at %s repeated an earlier one", changes)
		case !isRepeat:
			page.Before = len(items)
			items = append(items, page.Items...)
		}
		if isRepeat && count > 1 { // the tool ignores the argument
			sequel = paging.Sequel{}
			break
		}
		sequel = page.Sequel()
		total = max(total, sequel.Total)
	}
	switch {
	case stopped != "":
		caveat = fmt.Sprintf("This is from only the first %d items, because %s.", len(items), stopped)
	case first.IsLater():
		caveat = "This is from a later page on, without the items before it."
	case sequel.Certain:
		caveat = fmt.Sprintf("This is from only the first %d items: there are more, and no argument of the tool is known to fetch them.", len(items))
	case total > 0 && total != len(items):
		caveat = fmt.Sprintf("The API counts %d items, and its pages had %d.", total, len(items))
	}
	return query.Nest(list, query.Array(items)), caveat, nil
}

func objectOf(members map[string][]byte) []byte {
	object := []byte("{")
	for _, name := range slices.Sorted(maps.Keys(members)) {
		object = query.AppendMember(object, name, members[name])
	}
	return append(object, '}')
}
