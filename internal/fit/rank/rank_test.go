package rank_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/fit/rank"
)

func Example() {
	var index rank.Index
	tools := index.Select([]rank.Doc{
		index.Add(rank.Text{Name: "listPets"}),
		index.Add(rank.Text{Name: "pets_id", Method: "DELETE", Path: "/pets/{id}"}),
	})
	fmt.Println(tools.Top("remove a pet", 1))
	// Output: [1] 2
}

func TestWords(t *testing.T) {
	for _, tt := range []struct {
		text    rank.Text
		request string
		matches int
	}{
		{rank.Text{Name: "getHTTPRoutes"}, "route", 1},
		{rank.Text{Name: "getHTTPRoutes"}, "http", 1},
		{rank.Text{Name: "mergeUserIDs"}, "id", 1},
		{rank.Text{Name: "merge_pull-requests"}, "pullRequest", 1},
		{rank.Text{Path: "/v1/configmaps/{name}"}, "config map", 1},
		{rank.Text{Path: "/v1/configmaps/{name}"}, "name", 0},
		{rank.Text{Tags: []string{"Billing"}}, "bills", 1},
		{rank.Text{Summary: "注文を取り消す"}, "注文", 1},
		{rank.Text{Detail: "Größe ändern"}, "GRÖßE größe", 1},
		{rank.Text{Summary: "the state of the art"}, "of the", 0},
		{rank.Text{Name: "x"}, "", 0},
		{rank.Text{Name: "make"}, "make", 1},
		{rank.Text{Name: "listPurchaseOrders"}, "our POs", 1},
		{rank.Text{Name: "listPurchaseOrders"}, "po", 0},
		{rank.Text{Name: "createTranscription"}, "transcribe", 1},
		{rank.Text{Name: "disable"}, "turn the alarm off", 1},
		{rank.Text{Name: "createCheckout"}, "check out", 1},
		{rank.Text{Arguments: []string{"due_date"}}, "due", 1},
	} {
		var index rank.Index
		if _, matches := index.Select([]rank.Doc{index.Add(tt.text)}).Top(tt.request, 5); matches != tt.matches {
			t.Errorf("%q matches %+v %d times", tt.request, tt.text, matches)
		}
	}
}

func TestTheVerbChoosesTheMethod(t *testing.T) {
	routes := []string{"GET /pets", "POST /pets", "GET /pets/{id}.json", "PATCH /pets/{id}", "DELETE /pets/{id}", "GET /v2beta1/pets"}
	var index rank.Index
	var docs []rank.Doc
	for _, route := range slices.Backward(routes) {
		method, path, _ := strings.Cut(route, " ")
		docs = append(docs, index.Add(rank.Text{Method: method, Path: path}))
	}
	for request, want := range map[string]string{
		"which pets are there":  "GET /pets",
		"order a pet":           "POST /pets",
		"inspect a pet":         "GET /pets/{id}.json",
		"make this pet private": "PATCH /pets/{id}",
		"get rid of a pet":      "DELETE /pets/{id}",
		"close pet":             "PATCH /pets/{id}",
		"attach pet":            "POST /pets",
	} {
		if best, _ := index.Select(docs).Top(request, 1); routes[len(routes)-1-best[0]] != want {
			t.Errorf("%q found %s", request, routes[len(routes)-1-best[0]])
		}
	}
}

func TestABareVerbFindsItsAction(t *testing.T) {
	var index rank.Index
	const path = "/pulls/{index}/merge"
	check := index.Add(rank.Text{Name: "pullIsMerged", Method: "GET", Path: path, Summary: "Check if a pull request has been merged"})
	merge := index.Add(rank.Text{Name: "mergePull", Method: "POST", Path: path, Summary: "Merge a pull request"})
	set := index.Select([]rank.Doc{check, merge})
	for request, want := range map[string]int{"merge pull request": 1, "was the pull request merged": 0} {
		if best, _ := set.Top(request, 1); best[0] != want {
			t.Errorf("%q found tool %d", request, best[0])
		}
	}
}

func TestOnlyTheSetDecidesTheOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	vocabulary := strings.Fields("get list delete order pet user invoice line draft")
	phrase := func() (text string) {
		for range 1 + r.IntN(4) {
			text += vocabulary[r.IntN(len(vocabulary))] + " "
		}
		return text
	}
	var alone, amongHidden rank.Index
	var docs, visible []rank.Doc
	for range 200 {
		text := rank.Text{Name: phrase(), Summary: phrase()}
		docs = append(docs, alone.Add(text))
		visible = append(visible, amongHidden.Add(text))
		amongHidden.Add(rank.Text{Name: "delete draft"})
	}
	whole, part := alone.Select(docs), amongHidden.Select(visible)
	amongHidden.Add(rank.Text{Name: "get order"})
	for range 100 {
		request, limit := phrase(), 1+r.IntN(20)
		all, matches := whole.Top(request, len(docs))
		if best, _ := part.Top(request, limit); len(all) != matches || !slices.Equal(best, all[:limit]) {
			t.Fatalf("%q: the best %d are %v, of %v", request, limit, best, all)
		}
	}
}
