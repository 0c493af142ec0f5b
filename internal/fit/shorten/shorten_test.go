package shorten_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

type report struct {
	Note    string
	Omitted []struct{ Path, Shown, Rest string }
	More    int `json:"moreOmitted"`
	Data    json.RawMessage
}

// apply returns the result, which is in Data alone unless it is a report.
func apply(t *testing.T, limit int, value string, paths ...string) (r report) {
	t.Helper()
	fields, err := shorten.Parse(paths)
	if err != nil {
		t.Fatal(err)
	}
	result := shorten.Limit{Bytes: limit, Argument: "_fields"}.Apply(rawjson.Checked(value), fields)
	if _, err := rawjson.Check(result); err != nil || len(result) > limit {
		t.Fatalf("%d bytes under a limit of %d, %v: %.300s", len(result), limit, err, result)
	}
	if !bytes.HasPrefix(result, []byte(`{"note":`)) {
		return report{Data: json.RawMessage(result)}
	}
	if err := json.Unmarshal(result, &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func Example() {
	fields, _ := shorten.Parse([]string{"pets[1:].name"})
	result := shorten.Limit{Bytes: shorten.MinBytes}.Apply([]byte(`{"pets":[{"id":1,"name":"Rex"},{"id":2,"name":"Tom"}]}`), fields)
	fmt.Printf("%s\n", result)
	// Output: {"pets":[{"name":"Tom"}]}
}

func TestFields(t *testing.T) {
	const value = `{"items":[{"id":9007199254740993,"o":{"a":1.0,"b":null}},{"id":2,"t":"héllo"},7],"a.b":{"x":{"n":1,"m":2},"y":{"n":3}},"grid":[[1,2],[3,4]],"*":0,"":1}`
	for paths, want := range map[string]string{
		"items.id":               `{"items":[{"id":9007199254740993},{"id":2},7]}`,
		"items[].o.a items[*].t": `{"items":[{"o":{"a":1.0}},{"t":"héllo"},7]}`,
		"items[1].t[1:3]":        `{"items":[{"t":"él"}]}`,
		"items[2:] items.id":     `{"items":[7]}`,
		"items[9:]":              `{"items":[]}`,
		`a\.b.*.n`:               `{"a.b":{"x":{"n":1},"y":{"n":3}}}`,
		`a\.b[1:]`:               `{"a.b":{"y":{"n":3}}}`,
		"grid[1][0] \\* .":       `{"grid":[[3]],"*":0,"":1}`,
	} {
		if r := apply(t, 2000, value, strings.Fields(paths)...); string(r.Data) != want || r.Note != "" {
			t.Errorf("%s: got %s %s, want %s", paths, r.Data, r.Note, want)
		}
	}
	if r := apply(t, 2000, value, "grid[0]", "absent"); string(r.Data) != `{"grid":[[1,2]]}` || !strings.Contains(r.Note, "absent") {
		t.Errorf("one wrong path: got %s, %s", r.Data, r.Note)
	}
	if r := apply(t, 2000, value, "absent"); string(r.Data) != value || !strings.Contains(r.Note, "absent") {
		t.Errorf("only wrong paths: got %s, %s", r.Data, r.Note)
	}
	for _, path := range []string{"", "a[", "a[x]", "a[-1]", "a[3:1]", strings.Repeat("a", 2000)} {
		if _, err := shorten.Parse([]string{path}); err == nil {
			t.Errorf("%.20q was accepted", path)
		}
	}
}

func TestACursorAfterTheBulkIsKept(t *testing.T) {
	r := apply(t, 2000, `{"items":[`+strings.Repeat(`{"id":1,"name":"Rex"},`, 999)+`{}],"next":"abc","total":1000}`)
	if !bytes.HasSuffix(r.Data, []byte(`"Rex"}],"next":"abc","total":1000}`)) || len(r.Omitted) != 1 || !strings.HasSuffix(r.Omitted[0].Shown, " of 1000 items") {
		t.Errorf("got %+v, %s", r.Omitted, r.Data)
	}
}

func TestAListThatIsCountedAlreadyChangesNothing(t *testing.T) {
	list := "[" + strings.Repeat(`{"name":"Rex"},`, 499) + `{"name":"Tom"}]`
	for _, around := range []string{`%s`, `{"a":[1],"pets":%s,"next":2}`, `{"page":{"pets":%s}}`, `{"a":%s,"b":%[1]s}`} {
		value := fmt.Appendf(nil, around, list)
		start := strings.LastIndex(string(value), list)
		limit := shorten.Limit{Bytes: shorten.MinBytes}
		want := limit.Apply(value, nil)
		limit.Rest = func() shorten.Rest { return shorten.Rest{List: value[start : start+len(list)], Items: 500} }
		if got := limit.Apply(value, nil); string(got) != string(want) {
			t.Errorf("%s gave %s, want %s", around, got, want)
		}
	}
}

func TestFollowingRestReadsEverything(t *testing.T) {
	list, table := make([]int, 3000), map[string]int{}
	for i := range list {
		list[i], table[fmt.Sprint("k", i)] = i, i
	}
	text := strings.Repeat(`é\n\ud83d\ude00😀\"\ud800x`, 500)
	follow := func(value string, each func(json.RawMessage)) {
		for paths := []string(nil); ; {
			r := apply(t, 2000, `{"a.b":[`+value+`]}`, paths...)
			inner := rawjson.Member(r.Data, "a.b")
			if each(inner[1 : len(inner)-1]); len(r.Omitted) == 0 {
				return
			}
			paths = []string{r.Omitted[0].Rest}
		}
	}
	var gotList []int
	var gotText, wantText string
	gotTable := map[string]int{}
	encodedList, _ := json.Marshal(list)
	encodedTable, _ := json.Marshal(table)
	follow(string(encodedList), func(page json.RawMessage) {
		var items []int
		_ = json.Unmarshal(page, &items)
		gotList = append(gotList, items...)
	})
	follow(string(encodedTable), func(page json.RawMessage) { _ = json.Unmarshal(page, &gotTable) })
	follow(`"`+text+`"`, func(page json.RawMessage) { gotText += strings.TrimSuffix(string(rawjson.Unquote(page)), "…") })
	_ = json.Unmarshal([]byte(`"`+text+`"`), &wantText)
	if !reflect.DeepEqual(gotList, list) || !reflect.DeepEqual(gotTable, table) || gotText != wantText {
		t.Errorf("read %d items, %d members and %d bytes; want %d, %d and %d", len(gotList), len(gotTable), len(gotText), len(list), len(table), len(wantText))
	}
}

func randomJSON(r *rand.Rand, size int) string {
	kind := r.IntN(8)
	if size < 8 || kind < 2 {
		return []string{`null`, `1` + strings.Repeat("0", size), `"` + strings.Repeat([]string{"a", "é", `\n`, `\ud83d\ude00`}[r.IntN(4)], size) + `"`}[r.IntN(3)]
	}
	parts := make([]string, 1+r.IntN([]int{1, 6, size / 4}[r.IntN(3)]))
	for i := range parts {
		if parts[i] = randomJSON(r, r.IntN(2*size/len(parts)+1)*3/4); kind%2 == 0 {
			parts[i] = fmt.Sprintf(`"%s%d":%s`, strings.Repeat(`k.\t`, []int{0, 1, 1, 1, size / 50 / len(parts)}[r.IntN(5)]), i, parts[i])
		}
	}
	if kind%2 == 0 {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return "[" + strings.Join(parts, ",") + "]"
}

// cuts counts the places where short lacks something of full, and fails the
// test if it holds anything that full does not.
func cuts(t *testing.T, short, full []byte) (n int) {
	t.Helper()
	var shortItems, fullItems []json.RawMessage
	var shortMembers, fullMembers map[string]json.RawMessage
	switch {
	case bytes.Equal(short, full):
		return 0
	case string(short) == "null", short[0] == '"' && bytes.HasPrefix(full, bytes.TrimSuffix(short, []byte(`…"`))):
		return 1
	case json.Unmarshal(short, &shortItems) == nil && json.Unmarshal(full, &fullItems) == nil:
		for i, item := range shortItems {
			n += cuts(t, item, fullItems[i])
		}
		return n + min(1, len(fullItems)-len(shortItems))
	case json.Unmarshal(short, &shortMembers) == nil && json.Unmarshal(full, &fullMembers) == nil:
		for name, member := range shortMembers {
			n += cuts(t, member, fullMembers[name])
		}
		return n + min(1, len(fullMembers)-len(shortMembers))
	}
	t.Fatalf("%.80s is no part of %.80s", short, full)
	return 0
}

func TestEveryCutFitsAndIsCounted(t *testing.T) {
	r, shortened := rand.New(rand.NewPCG(8, 8)), 0
	values := []string{strings.Repeat("[", 200) + `"` + strings.Repeat("x", 9000) + `"` + strings.Repeat("]", 200)}
	for range 400 {
		values = append(values, randomJSON(r, 30_000))
	}
	for _, value := range values {
		got := apply(t, shorten.MinBytes+r.IntN(4000), value)
		if n := cuts(t, got.Data, []byte(value)); n != len(got.Omitted)+got.More {
			t.Fatalf("%d cuts, and %d+%d reported, in %.300s", n, len(got.Omitted), got.More, value)
		} else if n > 0 {
			shortened++
		}
	}
	if shortened < 200 {
		t.Errorf("only %d values were shortened", shortened)
	}
}
