package results_test

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const pageSize = 10

// A style is one way in which APIs page a list of n items.
type style struct {
	parameter, kind string
	start           func(given int) int // the first item of the page; given is -1 without the parameter
	write           func(h http.Header, items string, end, n int) string
}

func from(base int) func(int) int {
	return func(page int) int { return max(0, page-base) * pageSize }
}

func byOffset(offset int) int { return max(0, offset) }

func when(holds bool, then, otherwise string) string {
	if holds {
		return then
	}
	return otherwise
}

func bare(_ http.Header, items string, _, _ int) string { return items }

var styles = map[string]style{
	"link": {"page", "integer", from(1), func(h http.Header, items string, end, n int) string {
		if end < n {
			h.Set("Link", fmt.Sprintf(`<http://api.example/first?page=1>; rel="first", <http://api.example/link?page=%d&other=1>; rel="next"`, end/pageSize+1))
		}
		return items
	}},
	"totalHeader": {"page", "integer", from(1), func(h http.Header, items string, _, n int) string {
		h.Set("X-Total-Count", strconv.Itoa(n))
		return items
	}},
	"cursorHeader": {"cursor", "string", byOffset, func(h http.Header, items string, end, n int) string {
		if end < n {
			h.Set("X-Next-Cursor", strconv.Itoa(end))
		}
		return items
	}},
	"pageToken": {"pageToken", "string", byOffset, func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"orders":%s,"nextPageToken":%q}`, items, when(end < n, strconv.Itoa(end), ""))
	}},
	"continue": {"continue", "string", byOffset, func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"metadata":{%s},"items":%s}`, when(end < n, fmt.Sprintf(`"continue":"%d"`, end), ""), items)
	}},
	"afterID": {"starting_after", "string", func(id int) int { return id + 1 }, func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"data":%s,"has_more":%v}`, items, end < n)
	}},
	"nextURL": {"offset", "integer", byOffset, func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"count":%d,"next":%s,"results":%s}`, n, when(end < n, fmt.Sprintf(`"http://api.example/x?offset=%d"`, end), "null"), items)
	}},
	"nested": {"page[number]", "integer", from(1), func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"result":{"rows":%s},"links":{"next":%s}}`, items, when(end < n, fmt.Sprintf(`"/x?page%%5Bnumber%%5D=%d"`, end/pageSize+1), "null"))
	}},
	"startAt": {"startAt", "integer", byOffset, func(_ http.Header, items string, _, n int) string {
		return fmt.Sprintf(`{"total":%d,"issues":%s}`, n, items)
	}},
	"included": {"pageToken", "string", byOffset, func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"data":%s,"included":[%q],"nextPageToken":%q}`, items, strings.Repeat("a", 5000), when(end < n, strconv.Itoa(end), ""))
	}},
	"ownName": {"bookmark", "string", byOffset, func(_ http.Header, items string, end, n int) string {
		return fmt.Sprintf(`{"rows":%s,"next_bookmark":%q}`, items, when(end < n, strconv.Itoa(end), ""))
	}},
	"silentFrom1":  {"page", "integer", from(1), bare},
	"silentFrom0":  {"page", "integer", from(0), bare},
	"silentOffset": {"skip", "integer", byOffset, bare},
}

// pagedAPI has a tool for each style, whose argument n is the length of the list. The item at failAt cannot be fetched.
func pagedAPI(t *testing.T, styles map[string]style) *mcp.ClientSession {
	t.Helper()
	mux := http.NewServeMux()
	var paths []string
	for name, s := range styles {
		paths = append(paths, fmt.Sprintf(`"/%s":{"get":{"operationId":%[1]q,"parameters":[{"name":"n","in":"query","schema":{"type":"integer"}},
			{"name":"failAt","in":"query","schema":{"type":"integer"}},{"name":%q,"in":"query","schema":{"type":%q}}]}}`, name, s.parameter, s.kind))
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) {
			n := number(r, "n", 0)
			start := min(s.start(number(r, s.parameter, -1)), n)
			end := min(start+pageSize, n)
			if start == number(r, "failAt", -1) {
				http.Error(w, "the database is away", http.StatusInternalServerError)
				return
			}
			fmt.Fprint(w, s.write(w.Header(), orders(start, end), end, n))
		})
	}
	srv := testkit.NewServer(nil)
	doc := testkit.Must(openapi.Load([]byte(`{"openapi":"3.1.0","paths":{` + strings.Join(paths, ",") + `}}`)))
	testkit.Must(openapi.Mount(srv, doc, &openapi.Options{BaseURL: testkit.Serve(t, mux), Logger: slog.New(slog.DiscardHandler)}))
	return testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), testkit.Modern, nil, nil)
}

func TestAllPagesInEveryStyle(t *testing.T) {
	session := pagedAPI(t, styles)
	random := rand.New(rand.NewPCG(16, 2))
	lengths := []int{0, 1, pageSize, pageSize + 1, 2 * pageSize, 21 + random.IntN(60), 21 + random.IntN(60)}
	for name := range styles {
		for _, n := range lengths {
			all := callTool(t, session, "query_result", `{"tool":%q,"arguments":{"n":%d},"all":true,"sum":"id"}`, name, n)
			if want := fmt.Sprintf(`"count":%d,"sum":%d`, n, n*(n-1)/2); !strings.Contains(all.text, want) || all.Note != "" {
				t.Errorf("%s, %d items: got %s, want %s", name, n, all.text, want)
			}
			if n <= pageSize {
				continue
			}
			one := callTool(t, session, "query_result", `{"tool":%q,"arguments":{"n":%d},"count":true}`, name, n)
			again := callTool(t, session, "query_result", `{"result":%q,"count":true}`, one.Result)
			if !strings.Contains(one.Note, `"all":true`) || again.Note != one.Note {
				t.Errorf("%s, one page of %d items: %s and then %s", name, n, one.text, again.text)
			}
		}
	}
}

func TestPagesWithoutAListAreNotTheEnd(t *testing.T) {
	session := pagedAPI(t, map[string]style{"sparse": {"pageToken", "string", byOffset, func(_ http.Header, items string, end, n int) string {
		list := when(end == 10 || end == 30, "", `"rows":`+items+",")
		return fmt.Sprintf(`{%s"nextPageToken":%q}`, list, when(end < n, strconv.Itoa(end), ""))
	}}})
	got := callTool(t, session, "query_result", `{"tool":"sparse","arguments":{"n":35},"all":true,"count":true}`)
	testkit.Equal(t, got.text, got.Count, 15)
}

func TestPartOfAListSaysSo(t *testing.T) {
	session := pagedAPI(t, map[string]style{
		"link": styles["link"], "totalHeader": styles["totalHeader"],
		"stuck":   {"page", "integer", func(int) int { return 0 }, styles["totalHeader"].write},
		"noWay":   {"unrelated", "string", byOffset, styles["link"].write},
		"limited": {"limit", "integer", func(int) int { return 0 }, bare},
	})
	for arguments, want := range map[string]string{
		`"tool":"totalHeader","arguments":{"n":25}`:                    "only 10 of the list's 25 items",
		`"tool":"link","arguments":{"n":25,"page":3}`:                  "from a later page",
		`"tool":"link","arguments":{"n":25,"page":2},"all":true`:       "from a later page",
		`"tool":"link","arguments":{"n":25,"failAt":20},"all":true`:    `only the first 20 items, because the page at {"page":3} failed: HTTP 500`,
		`"tool":"link","arguments":{"n":5000},"all":true`:              `only the first 1000 items, because one question may fetch 100 pages and 33554432 bytes; go on with the arguments {"page":101}`,
		`"tool":"stuck","arguments":{"n":25},"all":true`:               "repeated an earlier one",
		`"tool":"noWay","arguments":{"n":25},"all":true`:               "there are more",
		`"tool":"limited","arguments":{"n":25,"limit":10},"all":true`:  "the list may have more. Raise its limit",
		`"tool":"totalHeader","each":[{"n":5},{"n":25}],"fields":"id"`: "Item 1: This is from only 10 of",
	} {
		contains(t, callTool(t, session, "query_result", `{%s,"count":true}`, arguments).Note, want)
	}
	contains(t, callTool(t, session, "totalHeader", `{"n":25}`).text, "X-Total-Count: 25")
}

func TestAllRaisesALimitThatHasNoPages(t *testing.T) {
	const document = `{"openapi":"3.1.0","paths":{"/orders":{"get":{"operationId":"list","parameters":[
		{"name":"n","in":"query","schema":{"type":"integer"}},{"name":"limit","in":"query","schema":{"type":"integer","default":20,"maximum":100}}]}}}}`
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, orders(0, min(number(r, "n", 0), number(r, "limit", 20))))
	})
	srv := testkit.NewServer(nil)
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), &openapi.Options{BaseURL: testkit.Serve(t, api), Logger: slog.New(slog.DiscardHandler)}))
	session := testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), testkit.Modern, nil, nil)
	for _, n := range []int{5, 20, 60, 150} {
		got := callTool(t, session, "query_result", `{"tool":"list","arguments":{"n":%d},"all":true,"count":true}`, n)
		testkit.Equal(t, got.text, got.Count, min(n, 100))
		testkit.Equal(t, got.text, strings.Contains(got.Note, "may have more"), n > 100)
	}
	contains(t, callTool(t, session, "query_result", `{"tool":"list","arguments":{"n":60},"count":true}`).Note, `"all":true`)
}
