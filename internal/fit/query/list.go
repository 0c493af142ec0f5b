package query

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// runOnList replaces a.Data by the items or groups that q chooses of its list, which
// is nil if it has not been found yet.
func (q *Query) runOnList(work *meter, a *Answer, list *List) (err error) {
	if list == nil {
		list = FindList(a.Data)
	}
	if list == nil {
		return fmt.Errorf("the result has no list; %s", Describe(a.Data))
	}
	if list.At != "" {
		a.List = strings.TrimPrefix(a.List+"."+list.At, ".")
		a.Figures = append(a.Figures, `"at":`+string(rawjson.AppendString(nil, a.List)))
	}
	all := list.Items
	items := all
	if q.filter != nil && len(all) > 0 {
		items, err = q.filter.keep(work, all)
		if err != nil {
			return err
		}
		a.Notes = append(a.Notes, q.filter.doubts(all, len(items))...)
	}
	if q.grep == nil {
		a.Count("count", len(items))
	}
	if q.filter != nil {
		a.Count("of", len(all))
	}
	if err := cmp.Or(checkPath("sum", q.Sum, all), checkPath("group", q.Group, all)); err != nil {
		return err
	}
	if q.Sum != "" {
		total, err := sumOf(items, q.Sum)
		if err != nil {
			return err
		}
		a.Figures = append(a.Figures, `"sum":`+total)
	}
	switch {
	case q.Group != "":
		items, err = q.groups(items)
		if err != nil {
			return err
		}
		all = items
		a.Count("groups", len(items))
	case q.grep == nil && (q.Count || q.Sum != "") && q.Limit == 0 && len(q.Fields) == 0:
		a.Data = nil
		return nil
	}
	for _, key := range slices.Backward(q.Sort) {
		if err := cmp.Or(sortBy(items, key, all), work.check()); err != nil {
			return err
		}
	}
	if q.grep == nil {
		items = window(q, items)
	}
	a.Data = Array(items)
	return nil
}

// checkPath fails if there are items, and none has the path.
func checkPath(argument, text string, items [][]byte) error {
	if len(items) == 0 || anyHas(items, parsePath(text)) {
		return nil
	}
	if strings.Contains(text, ",") {
		return fmt.Errorf("%s takes one path, and no item has %.100q; ask once for each", argument, text)
	}
	return fmt.Errorf("%s: no item has %.100q; %s", argument, text, describeItems(items))
}

func anyHas(items [][]byte, p path) bool {
	return slices.ContainsFunc(items, func(item []byte) bool { return p.find(item) != nil })
}

func sumOf(items [][]byte, at string) (string, error) {
	p := parsePath(at)
	var total sum
	for _, item := range items {
		for _, value := range p.leaves(item) {
			if n, ok := parseNumber(value); ok {
				total.add(n)
			} else if value[0] != 'n' {
				return "", fmt.Errorf("sum: %.100q has the value %.60s, which is no number", at, value)
			}
		}
	}
	return total.String(), nil
}

// groups returns {"key":…,"count":…} for each value at q.Group, the largest group first.
// An item with several values, such as labels, is in the group of each.
func (q *Query) groups(items [][]byte) ([][]byte, error) {
	type group struct {
		key   string
		items [][]byte
		last  int // the index of its last item
	}
	p := parsePath(q.Group)
	var groups []*group
	byKey := map[string]*group{}
	for i, item := range items {
		keys := p.leaves(item)
		if len(keys) == 0 {
			keys = [][]byte{[]byte("null")}
		}
		for _, key := range keys {
			if key[0] == '"' { // one text may be escaped in several ways
				key = rawjson.AppendString(nil, string(rawjson.Unquote(key)))
			}
			g := byKey[string(key)]
			if g == nil {
				g = &group{key: string(key), last: -1}
				byKey[g.key] = g
				groups = append(groups, g)
			}
			if g.last != i {
				g.items = append(g.items, item)
				g.last = i
			}
		}
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.items) - len(a.items) })
	rows := make([][]byte, len(groups))
	for i, g := range groups {
		rows[i] = fmt.Appendf(nil, `{"key":%s,"count":%d`, g.key, len(g.items))
		if q.Sum != "" {
			total, err := sumOf(g.items, q.Sum)
			if err != nil {
				return nil, err
			}
			rows[i] = AppendMember(rows[i], "sum", []byte(total))
		}
		rows[i] = append(rows[i], '}')
	}
	return rows, nil
}

// The kinds of value, in the order in which they are sorted.
const (
	numberKind = iota
	timeKind
	textKind
	missingKind
)

// A sortable is an item and its value at the path that is sorted by.
type sortable struct {
	item   []byte
	place  int // among the items, which settles a tie
	kind   int
	number number
	time   time.Time
	text   []byte
}

func newSortable(item []byte, p path) sortable {
	s := sortable{item: item, kind: missingKind}
	values := p.leaves(item)
	if len(values) == 0 || values[0][0] == 'n' {
		return s
	}
	s.text = values[0]
	if text := rawjson.Unquote(s.text); text != nil {
		s.text = text
	}
	var isNumber bool
	s.number, isNumber = parseNumber(values[0])
	switch {
	case isNumber:
		s.kind = numberKind
	case s.time.UnmarshalText(s.text) == nil: // times may differ in their zones
		s.kind = timeKind
	default:
		s.kind = textKind
	}
	return s
}

// compare orders two values of one kind.
func (s *sortable) compare(other *sortable) int {
	switch s.kind {
	case numberKind:
		return s.number.compare(other.number)
	case timeKind:
		return s.time.Compare(other.time)
	}
	return bytes.Compare(s.text, other.text)
}

// sortBy sorts items, which are among all, by a path with "-" before it for
// descending order. Items without a value come last.
func sortBy(items [][]byte, key string, all [][]byte) error {
	at, descending := strings.CutPrefix(key, "-")
	if err := checkPath("sort", at, all); err != nil {
		return err
	}
	p := parsePath(at)
	values := make([]sortable, len(items))
	rows := make([]*sortable, len(items)) // which are cheaper to move
	for i, item := range items {
		values[i] = newSortable(item, p)
		values[i].place = i
		rows[i] = &values[i]
	}
	direction := 1
	if descending {
		direction = -1
	}
	slices.SortFunc(rows, func(a, b *sortable) int {
		if a.kind != b.kind {
			return a.kind - b.kind
		}
		return cmp.Or(direction*a.compare(b), a.place-b.place)
	})
	for i, row := range rows {
		items[i] = row.item
	}
	return nil
}
