// Package paging works out from one page of a list whether more follow, and which
// arguments fetch the next: by a Link header or a URL in the body, by a cursor, or
// by a page number or offset.
//
// It never follows a URL. It only changes arguments that the tool has.
package paging

import (
	"bytes"
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// Headers returns the response headers that hold totals and cursors, besides Link.
func Headers() []string {
	return []string{
		"X-Total-Count", "X-Total", "Total-Count", "X-Total-Pages", "X-Wp-Total", "X-Wp-Totalpages", "X-Pagination-Total-Count",
		"X-Next-Page", "X-Next-Cursor", "Next-Cursor", "X-Next-Page-Token", "X-Next-Token", "X-Continuation-Token", "X-Has-More", "X-Hasmore",
	}
}

// The names in use, as fold writes them.
const (
	totalNames   = "totalcount total wptotal paginationtotalcount totalitems totalresults totalsize totalelements odatacount count"
	moreNames    = "hasmore hasnext hasnextpage more istruncated truncated"
	nextNames    = "nextcursor nextpagetoken nexttoken continuationtoken continue nextpage nextpageurl nextpageuri nexturl nextlink odatanextlink next endcursor nextmarker nextoffset cursor after"
	wrapperNames = "meta metadata pagination paging pageinfo page links responsemetadata cursors"
	cursorNames  = "cursor pagetoken nextpagetoken nexttoken continuationtoken continue nextcursor startcursor after startingafter marker"
	afterIDNames = "startingafter after afterid"
	pageNames    = "page pagenumber pagenum pageno pageindex"
	offsetNames  = "offset skip startat startindex"
	sizeNames    = "limit perpage pagesize pagelimit size maxresults maxitems top first take"
)

var nextLink = regexp.MustCompile(`(?i)<([^>]*)>[^<]*;\s*rel="?(?:[^",;]* )?next\b`)

// A parameter is an argument of a tool.
type parameter struct {
	name   string
	schema []byte
}

// is reports whether the argument may have a type of JSON Schema.
func (p *parameter) is(kind string) bool {
	return bytes.Contains(rawjson.Member(p.schema, "type"), []byte(kind))
}

// A Page is one result of a tool.
type Page struct {
	Arguments []byte // those that fetched it
	List      string // the path of its list
	Items     [][]byte
	Main      *query.List // the list, if no path has named it
	Before    int         // how many items the earlier pages had

	parameters []parameter
	value      rawjson.Checked // with Main emptied, so that its items are not read again
	remarks    string          // its headers, one to a line
	hasList    bool
}

// NewPage reads the result of a tool whose arguments have these schemas. at is the
// path of its list, or "" for its main one.
func NewPage(schemas, arguments []byte, value rawjson.Checked, remarks, at string) *Page {
	p := &Page{Arguments: arguments, List: at, value: value, remarks: remarks}
	for name, schema := range query.Members(schemas) {
		p.parameters = append(p.parameters, parameter{name, schema})
	}
	named := query.At(value, at)
	if named == nil {
		return p
	}
	list := query.FindList(named)
	if list == nil {
		return p
	}
	p.List = strings.Trim(at+"."+list.At, ".")
	p.Items = list.Items
	p.hasList = true
	if at == "" {
		p.Main = list
		p.value = list.Around(value)
	}
	return p
}

// IsList reports whether the result is a list, or an object around one page of a list.
func (p *Page) IsList() bool { return p.value[0] == '[' || (p.hasList && p.takesPaging()) }

func (p *Page) takesPaging() bool {
	return cmp.Or(p.parameter(pageNames), p.parameter(offsetNames), p.parameter(cursorNames), p.parameter(sizeNames)) != nil
}

// A Sequel is what follows a Page.
type Sequel struct {
	Next     map[string][]byte // the arguments to change for the next page, or nil
	Certain  bool              // the API says that there is more, even if Next is nil
	Possible bool              // nothing says whether there is
	Total    int               // of the whole list, or 0 if unknown
}

// fold makes "X-Next-Cursor", "next_cursor" and "nextCursor" the same.
func fold(name string) string {
	name = strings.TrimPrefix(strings.ToLower(name), "x-")
	return strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, name)
}

// facts returns the scalars around the list, by folded name. A null is "".
func (p *Page) facts() map[string]string {
	facts := map[string]string{}
	note := func(name string, value []byte) {
		if href := rawjson.Member(value, "href"); href != nil {
			value = href
		}
		switch value[0] {
		case '{', '[':
		case 'n':
			facts[fold(name)] = ""
		default:
			facts[fold(name)] = query.Text(value)
		}
	}
	for name, value := range query.Members(p.value) {
		// The total of an order, or the next of a song, tells nothing of a list within it.
		if value[0] == '[' || (!p.takesPaging() && slices.Contains([]string{"total", "count", "next", "after"}, fold(name))) {
			continue
		}
		note(name, value)
		if slices.Contains(strings.Fields(wrapperNames), fold(name)) || strings.HasPrefix(p.List, name+".") {
			for name, value := range query.Members(value) {
				note(name, value)
			}
		}
	}
	for line := range strings.Lines(p.remarks) {
		name, value, _ := strings.Cut(strings.TrimRight(line, "\n"), ": ")
		if name == "Link" {
			facts["link"] += value + ","
		} else if value != "" && !strings.Contains(name, " ") {
			facts[fold(name)] = value
		}
	}
	return facts
}

// first returns the first of names that facts has.
func first(facts map[string]string, names string) (name, value string) {
	for name := range strings.FieldsSeq(names) {
		if value, ok := facts[name]; ok {
			return name, value
		}
	}
	return "", ""
}

// parameter returns the first of names that the tool has, or nil.
func (p *Page) parameter(names string) *parameter {
	for name := range strings.FieldsSeq(names) {
		if i := slices.IndexFunc(p.parameters, func(have parameter) bool { return fold(have.name) == name }); i >= 0 {
			return &p.parameters[i]
		}
	}
	return nil
}

// named returns the argument for a parameter of a URL, or nil. It may be spelt otherwise, as page[size] is.
func (p *Page) named(inURL string) *parameter {
	if i := slices.IndexFunc(p.parameters, func(have parameter) bool { return have.name == inURL }); i >= 0 {
		return &p.parameters[i]
	}
	return p.parameter(fold(inURL))
}

func (p *Page) given(parameter *parameter) string {
	if parameter == nil {
		return ""
	}
	value := rawjson.Member(p.Arguments, parameter.name)
	if string(value) == "null" {
		return ""
	}
	return query.Text(value)
}

// size returns how many items the page was asked to have.
func (p *Page) size() (most int, known bool) {
	size := p.parameter(sizeNames)
	if size == nil {
		return 0, false
	}
	most, err := strconv.Atoi(cmp.Or(p.given(size), query.Text(rawjson.Member(size.schema, "default"))))
	return most, err == nil
}

// next returns the fact that leads to the next page. Beyond the names in use, it takes
// "nextThing" where the tool has an argument "thing" or "nextThing".
func (p *Page) next(facts map[string]string) (name, value string) {
	name, value = first(facts, nextNames)
	for i := 0; name == "" && i < len(p.parameters); i++ {
		name, value = first(facts, "next"+strings.TrimPrefix(fold(p.parameters[i].name), "next"))
	}
	return name, value
}

// IsLater reports whether the arguments ask for a page after the first.
func (p *Page) IsLater() bool {
	page, _ := strconv.Atoi(p.given(p.parameter(pageNames)))
	offset, _ := strconv.Atoi(p.given(p.parameter(offsetNames)))
	return p.hasList && (page > 1 || offset > 0 || p.given(p.parameter(cursorNames)) != "")
}

// Sequel returns what follows p.
func (p *Page) Sequel() Sequel {
	if !p.hasList && p.parameter(cursorNames) == nil { // some APIs leave an empty list out, and still have a next page
		return Sequel{}
	}
	facts := p.facts()
	var s Sequel
	totalName, total := first(facts, totalNames)
	s.Total, _ = strconv.Atoi(total)
	seen := p.Before + len(p.Items)
	if s.Total < seen || (totalName == "count" && s.Total == len(p.Items)) { // it counts something else
		s.Total = 0
	}
	_, more := first(facts, moreNames)
	nextName, next := p.next(facts)
	link := nextLink.FindStringSubmatch(facts["link"])
	switch {
	case link != nil:
		s.Certain = true
		s.Next = p.byURL(link[1])
	case more == "false":
	case next != "" && next != "false" && next != "0" && next != p.given(p.parameter(cursorNames)):
		s.Certain = true
		s.Next = p.byCursor(nextName, next)
	case more == "true" || s.Total > seen:
		s.Certain = len(p.Items) > 0 || more == "true"
		s.Next = p.byPosition(facts)
	case nextName != "" || s.Total > 0 || strings.Contains(facts["link"], "prev"): // it says that this is the end
	case p.parameter(cursorNames) != nil: // many APIs leave the cursor out of their last page
		most, known := p.size()
		s.Possible = known && len(p.Items) >= most && p.given(p.parameter(cursorNames)) == ""
	default:
		// A server may give fewer items than it was asked for, so a short page proves nothing.
		s.Next = p.byPosition(facts)
		most, _ := p.size()
		s.Possible = s.Next != nil || (p.parameter(sizeNames) != nil && len(p.Items) >= max(most, 1))
	}
	return s
}

// Widest returns the change that asks for the most items that the schema allows. It
// is nil unless the page is full, and a larger one is the only way to get more.
func (p *Page) Widest() map[string][]byte {
	asked, known := p.size()
	if !known || len(p.Items) != asked {
		return nil
	}
	size := p.parameter(sizeNames)
	most, _ := strconv.Atoi(string(rawjson.Member(size.schema, "maximum")))
	sequel := p.Sequel()
	if most <= asked || sequel.Next != nil || (!sequel.Possible && !sequel.Certain) {
		return nil
	}
	return p.change(size, strconv.Itoa(most))
}

// change returns the change of one argument, or nil if it is none.
func (p *Page) change(parameter *parameter, value string) map[string][]byte {
	if parameter == nil || value == "" || value == p.given(parameter) {
		return nil
	}
	encoded := rawjson.AppendString(nil, value)
	if number, err := strconv.ParseInt(value, 10, 64); err == nil && (parameter.is("integer") || parameter.is("number")) {
		encoded = strconv.AppendInt(nil, number, 10)
	} else if parameter.is("boolean") && (value == "true" || value == "false") {
		encoded = []byte(value)
	}
	return map[string][]byte{parameter.name: encoded}
}

func (p *Page) byURL(address string) (changes map[string][]byte) {
	u, err := url.Parse(address)
	if err != nil {
		return nil
	}
	for inURL, values := range u.Query() {
		parameter := p.named(inURL)
		if parameter == nil || len(values) != 1 || parameter.is("array") || parameter.is("object") {
			continue
		}
		for name, value := range p.change(parameter, values[0]) {
			if changes == nil {
				changes = map[string][]byte{}
			}
			changes[name] = value
		}
	}
	return changes
}

func (p *Page) byCursor(name, next string) map[string][]byte {
	_, notNumber := strconv.Atoi(next)
	switch {
	case strings.Contains(next, "?") && strings.Contains(next, "="):
		return p.byURL(next)
	case name == "nextoffset":
		return p.change(p.parameter(offsetNames), next)
	case notNumber == nil && name == "nextpage":
		return p.change(p.parameter(pageNames), next)
	}
	return p.change(cmp.Or(p.parameter(name), p.parameter(strings.TrimPrefix(name, "next")), p.parameter(cursorNames), p.parameter(pageNames)), next)
}

func (p *Page) byPosition(facts map[string]string) map[string][]byte {
	if len(p.Items) == 0 {
		return nil
	}
	if page := p.parameter(pageNames); page != nil {
		_, reported := first(facts, pageNames+" currentpage number")
		current, err := strconv.Atoi(cmp.Or(p.given(page), reported))
		if err != nil {
			// Pages may count from 0 or from 1. The caller skips a page that it has had.
			return p.change(page, "1")
		}
		return p.change(page, strconv.Itoa(current+1))
	}
	if offset := p.parameter(offsetNames); offset != nil {
		current, _ := strconv.Atoi(p.given(offset))
		return p.change(offset, strconv.Itoa(current+len(p.Items)))
	}
	return p.change(p.parameter(afterIDNames), query.Text(rawjson.Member(p.Items[len(p.Items)-1], "id")))
}
