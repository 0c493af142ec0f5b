package query_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/fit/shorten"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// ask returns the answer as a model reads it, or the error.
func ask(ctx context.Context, value string, spec query.Spec) string {
	q, err := query.Compile(spec)
	if err != nil {
		return "error: " + err.Error()
	}
	a, err := q.Run(ctx, testkit.Must(rawjson.Check([]byte(value))), nil)
	if err != nil {
		return "error: " + err.Error()
	}
	limit := shorten.Limit{Bytes: 1 << 30, Argument: "fields", Members: a.Figures, Notes: a.Notes, AlwaysReport: true}
	return string(limit.Apply(a.Data, a.Fields))
}

const issues = `{"total":4,"tags":["x"],"items":[
	{"id":9007199254740993,"state":"open","cost":"0.10","at":"2026-01-01T10:00:00+09:00","labels":[{"name":"bug"},{"name":"ui"}],"owner":{"login":"ann"},"title":"Crash at start"},
	{"id":9007199254740992,"state":"open","cost":0.20,"at":"2026-01-01T02:00:00Z","labels":[{"name":"bug"}],"owner":null,"title":"Slow"},
	{"id":3,"state":"closed","cost":1e2,"at":"2025-12-31T00:00:00Z","labels":[],"owner":{"login":"\u0061nn"},"title":"crashes"},
	{"id":20,"state":"closed","cost":null,"labels":[],"owner":{"login":"bo"},"title":"Typo"}]}`

func paths(text string) []string { return strings.Split(text, ",") }

func TestAnswers(t *testing.T) {
	const file = `{"name":"a.txt","content":"b25lCnR3bwp0aHJlZQ==\n"}`
	const log = `"a\r\nb\r\nERROR c\r\nd\r\ne\r\nf\r\nerror g"`
	for _, tt := range []struct {
		value string
		spec  query.Spec
		want  string
	}{
		{issues, query.Spec{Count: true}, `{"at":"items","count":4}`},
		{issues, query.Spec{At: "tags", Count: true}, `{"count":1}`},
		{issues, query.Spec{Where: "@.id==9007199254740993", Fields: paths("title")}, `{"at":"items","count":1,"of":4,"data":[{"title":"Crash at start"}]}`},
		{issues, query.Spec{Where: "$.items[?(@.labels[?@.name=='bug'] && !search(@.title,'(?i)crash'))]", Fields: paths("items.id")}, `{"at":"items","count":1,"of":4,"data":[{"id":9007199254740992}]}`},
		{issues, query.Spec{Where: "length(@.labels)==0", Count: true}, `{"at":"items","count":2,"of":4}`},
		{issues, query.Spec{Sum: "cost"}, `{"at":"items","count":4,"sum":100.3}`},
		{issues, query.Spec{Sum: "id"}, `{"at":"items","count":4,"sum":18014398509482008}`},
		{issues, query.Spec{Group: "labels.name"}, `{"at":"items","count":4,"groups":3,"data":[{"key":"bug","count":2},{"key":null,"count":2},{"key":"ui","count":1}]}`},
		{issues, query.Spec{Group: "owner.login", Sum: "cost", Sort: paths("-sum"), Limit: 1}, `{"at":"items","count":4,"sum":100.3,"groups":3,"data":[{"key":"ann","count":2,"sum":100.1}]}`},
		{issues, query.Spec{Sort: paths("-at"), Fields: paths("title")}, `{"at":"items","count":4,"data":[{"title":"Slow"},{"title":"Crash at start"},{"title":"crashes"},{"title":"Typo"}]}`},
		{issues, query.Spec{Sort: paths("state,-id"), Offset: 1, Limit: 2, Fields: paths("id")}, `{"at":"items","count":4,"data":[{"id":3},{"id":9007199254740993}]}`},
		{issues, query.Spec{Fields: paths("state")}, `{"data":{"items":[{"state":"open"},{"state":"open"},{"state":"closed"},{"state":"closed"}]}}`},
		{issues, query.Spec{Fields: paths("title"), Grep: "crash"}, `{"matches":2,"data":["items[0].title:1: Crash at start","items[2].title:1: crashes"]}`},
		{`[]`, query.Spec{Where: "@.a==1", Fields: paths("a"), Sort: paths("a")}, `{"count":0,"of":0,"data":[]}`},
		{file, query.Spec{Decode: paths("content")}, `{"data":{"name":"a.txt","content":"one\ntwo\nthree"}}`},
		{file, query.Spec{Decode: paths("content"), Grep: "^t"}, `{"matches":2,"data":["content:2: two","content:3: three"]}`},
		{file, query.Spec{Decode: paths("content"), Offset: 1, Limit: 1}, `{"lines":3,"data":"two"}`},
		{"[" + file + "," + file + "]", query.Spec{Decode: paths("content"), Limit: 1, Fields: paths("content")}, `{"count":2,"data":[{"content":"one\ntwo\nthree"}]}`},
		{log, query.Spec{Grep: "error .$", Context: 1}, `{"matches":2,"data":["2- b","3: ERROR c","4- d","6- f","7: error g"]}`},
		{log, query.Spec{Fields: paths("[6:11]")}, `{"data":"ERROR"}`},
		{log, query.Spec{Grep: "error", Count: true}, `{"matches":2}`},
	} {
		if got := ask(t.Context(), tt.value, tt.spec); got != tt.want {
			t.Errorf("%+v:\n got %s\nwant %s", tt.spec, got, tt.want)
		}
	}
}

func TestWrongQuerySaysWhatIsThere(t *testing.T) {
	for _, tt := range []struct {
		spec query.Spec
		want string
	}{
		{query.Spec{Where: "@.status=='open'"}, "No item has @.status; the items have id, state,"},
		{query.Spec{Where: "@.state=='Open'"}, `@.state has values such as \"open\", \"closed\"`},
		{query.Spec{Where: "@.labels.name!='bug'"}, "@.labels is a list; test its items with @.labels[?@.name=='…']"},
		{query.Spec{Where: "@.owner"}, "also holds where it is null or false"},
		{query.Spec{Where: "state = open"}, "write an RFC 9535 filter such as"},
		{query.Spec{Where: "@..name"}, "$ and .. are not allowed"},
		{query.Spec{Where: "@.id==$.total"}, "$ and .. are not allowed"},
		{query.Spec{Where: "@.labels[*,*,*]"}, "brackets take one selector"},
		{query.Spec{Where: "@.id][?@.id"}, "that was not opened"},
		{query.Spec{Where: "search(@.title,'(')"}, "missing closing )"},
		{query.Spec{Where: strings.Repeat("@.a||", 500)}, "may have 2000 bytes"},
		{query.Spec{Grep: "(a{1000}){1000}"}, "error: grep:"},
		{query.Spec{Sort: paths("date")}, `sort: no item has "date"; the items have id,`},
		{query.Spec{Group: "state,owner.login"}, "group takes one path"},
		{query.Spec{Sum: "state"}, `has the value "open", which is no number`},
		{query.Spec{At: "rows"}, "it has total, tags, items; in items, the items have id,"},
		{query.Spec{Fields: paths("name")}, `nothing matches "name"; it has total`},
		{query.Spec{Fields: paths("id,name"), Limit: 1}, "the items have id, state,"},
		{query.Spec{Decode: paths("items.title")}, "is not base64"},
	} {
		if got := ask(t.Context(), issues, tt.spec); !strings.Contains(got, tt.want) {
			t.Errorf("%.100v:\n got %.400s\nwant %s", tt.spec, got, tt.want)
		}
	}
}

func TestCostIsBounded(t *testing.T) {
	long := `"` + strings.Repeat("a", 2<<20) + `b"`
	if got := ask(t.Context(), long, query.Spec{Grep: "(a?){900}b"}); !strings.Contains(got, "too costly") {
		t.Errorf("a large pattern on a long line: %.200s", got)
	}
	if got := ask(t.Context(), `[{"a":1e999999999}]`, query.Spec{Sum: "a"}); !strings.Contains(got, "is no number") {
		t.Errorf("a huge exponent: %.200s", got)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := ask(ctx, issues, query.Spec{Where: "@.id>0"}); !strings.Contains(got, "canceled") {
		t.Errorf("after the call has ended: %.200s", got)
	}
}

// The numbers lie so close that floats cannot tell them apart. big.Rat is the oracle.
func TestNumbersStayExact(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 1))
	number := func() string {
		base := []string{"900719925474099", "-900719925474099", "0.1000000000000000000", "1", "12345678901234567890"}
		return fmt.Sprint(base[random.IntN(len(base))], random.IntN(8))
	}
	exact := func(text string) *big.Rat { return testkit.Must(parseRat(text)) }
	for range 300 {
		low, high := number(), number()
		var items, want []string
		sum := new(big.Rat)
		for range 20 {
			n := number()
			items = append(items, `{"n":`+n+`}`)
			if exact(n).Cmp(exact(low)) > 0 && exact(n).Cmp(exact(high)) != 0 {
				want = append(want, n)
				sum.Add(sum, exact(n))
			}
		}
		slices.SortStableFunc(want, func(a, b string) int { return exact(a).Cmp(exact(b)) })
		spec := query.Spec{Where: "@.n>" + low + " && @.n!=" + high, Sort: paths("n"), Sum: "n", Limit: 20}
		answer := ask(t.Context(), "["+strings.Join(items, ",")+"]", spec)
		var got struct {
			Sum  json.Number
			Data []struct{ N json.Number }
		}
		if err := json.Unmarshal([]byte(answer), &got); err != nil {
			t.Fatal(answer)
		}
		same := slices.EqualFunc(got.Data, want, func(item struct{ N json.Number }, n string) bool { return string(item.N) == n })
		if !same || exact(string(got.Sum)).Cmp(sum) != 0 {
			t.Fatalf("%s of %s:\n got %s\nwant %s", spec.Where, items, answer, want)
		}
	}
}

func TestSumsAreExact(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 300 {
		var numbers []string
		want := new(big.Rat)
		for range 1 + random.IntN(20) {
			text := fmt.Sprint(random.Int64() >> random.IntN(64))
			text = []string{"", "-"}[random.IntN(2)] + text + []string{"", ".5", ".007", ".10", "e-3", ".25E2"}[random.IntN(6)]
			numbers = append(numbers, text)
			want.Add(want, testkit.Must(parseRat(text)))
		}
		answer := ask(t.Context(), "["+strings.Join(numbers, ",")+"]", query.Spec{Sum: "@"})
		if got := testkit.Must(parseRat(string(rawjson.Member([]byte(answer), "sum")))); got.Cmp(want) != 0 {
			t.Fatalf("%v gave %s, want %s", numbers, answer, want.FloatString(3))
		}
	}
}

func TestFindList(t *testing.T) {
	for value, want := range map[string]string{
		`[1,2]`:                                    ` [1 2] []`,
		`{"a":[1,2,3],"items":[4],"z":0}`:          `items [4] {"a":[1,2,3],"items":[],"z":0}`,
		`{"a":[1],"b.c":[2,3],"d":[4]}`:            `b\.c [2 3] {"a":[1],"b.c":[],"d":[4]}`,
		`{"o":{"a":[1,2,3]},"b":[4]}`:              `b [4] {"o":{"a":[1,2,3]},"b":[]}`,
		`{"a":[],"o":{"b":[1,2],"c":[3]},"d":[]}`:  `o.b [1 2] {"a":[],"o":{"b":[],"c":[3]},"d":[]}`,
		`{"o":{"b":[]},"a":[]}`:                    `a [] {"o":{"b":[]},"a":[]}`,
		`{"o":{"p":{"a":[1]}},"items":"no array"}`: "",
		`"text"`: "",
	} {
		got := ""
		if list := query.FindList([]byte(value)); list != nil {
			got = fmt.Sprintf("%s %s %s", list.At, list.Items, list.Around([]byte(value)))
		}
		testkit.Equal(t, value, got, want)
	}
}

// Package regexp is the oracle for the shortcut that passes lines over.
func TestGrepFindsWhatItsPatternMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(16, 3))
	join := func(n int, parts ...string) (text string) {
		for range 1 + random.IntN(n) {
			text += parts[random.IntN(len(parts))]
		}
		return text
	}
	for range 2000 {
		pattern := join(4, "k", "Ks", "s", "é", "|", "(k|sk)", "(s|)", "k?", "s+", "(ks)*", ".", "[ks]", "(?-i:K)", "k{0,2}")
		line := join(5, "k", "K", "s", "S", "É", "\u212a", "\u017f", " ")
		want := `{"matches":0}`
		if regexp.MustCompile("(?i)" + pattern).MatchString(line) {
			want = `{"matches":1}`
		}
		testkit.Equal(t, pattern+" on "+line, ask(t.Context(), `"`+line+`"`, query.Spec{Grep: pattern, Count: true}), want)
	}
}

func parseRat(text string) (*big.Rat, error) {
	exact := new(big.Rat)
	return exact, exact.UnmarshalText([]byte(text))
}

func FuzzQuery(f *testing.F) {
	f.Add("@.labels[?@.name=='bug']", "id", "items", "cr.sh")
	f.Add("match(@.title,@.state)", `a\.b[`, "items[0]", "")
	f.Add("", "", "total", "")
	f.Fuzz(func(t *testing.T, where, path, at, grep string) {
		for _, spec := range []query.Spec{
			{Where: where, Sort: paths(path), Fields: paths(path), At: at, Grep: grep},
			{Group: path, Sum: at, Limit: 1},
			{Decode: paths(path), At: at, Offset: 1},
		} {
			if got := ask(t.Context(), issues, spec); !strings.HasPrefix(got, "error: ") && !json.Valid([]byte(got)) {
				t.Errorf("%+v gave %s", spec, got)
			}
		}
	})
}

func TestSortingKeepsTheOrderOfEquals(t *testing.T) {
	random := rand.New(rand.NewPCG(21, 2))
	var items []string
	var byGroup [3][]string
	for id := range 200 {
		group := random.IntN(len(byGroup))
		items = append(items, fmt.Sprintf(`{"id":%d,"group":%d}`, id, group))
		byGroup[group] = append(byGroup[group], items[id])
	}
	answer := ask(t.Context(), "["+strings.Join(items, ",")+"]", query.Spec{Sort: paths("group"), Limit: len(items)})
	testkit.Contains(t, answer, strings.Join(slices.Concat(byGroup[:]...), ","))
}
