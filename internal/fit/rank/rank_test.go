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
	docs := []*rank.Doc{
		rank.Analyse(rank.Text{Name: "listPets"}),
		rank.Analyse(rank.Text{Name: "pets_id", Method: "DELETE", Path: "/pets/{id}"}),
	}
	fmt.Println(rank.Top(docs, "remove a pet", 1))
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
	} {
		if _, matches := rank.Top([]*rank.Doc{rank.Analyse(tt.text)}, tt.request, 5); matches != tt.matches {
			t.Errorf("%q matches %+v %d times", tt.request, tt.text, matches)
		}
	}
}

func TestALimitOnlyCutsTheOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	vocabulary := strings.Fields("get list delete order pet user invoice line draft")
	phrase := func() (text string) {
		for range 1 + r.IntN(4) {
			text += vocabulary[r.IntN(len(vocabulary))] + " "
		}
		return text
	}
	docs := make([]*rank.Doc, 200)
	for i := range docs {
		docs[i] = rank.Analyse(rank.Text{Name: phrase(), Summary: phrase()})
	}
	for range 100 {
		request, limit := phrase(), 1+r.IntN(20)
		all, matches := rank.Top(docs, request, len(docs))
		if best, _ := rank.Top(docs, request, limit); len(all) != matches || !slices.Equal(best, all[:limit]) {
			t.Fatalf("%q: the best %d are %v, of %v", request, limit, best, all)
		}
	}
}
