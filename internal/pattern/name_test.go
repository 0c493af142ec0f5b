package pattern

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestNameAgreesWithARegexp(t *testing.T) {
	random, matched := rand.New(rand.NewPCG(1, 2)), 0
	word := func(parts ...string) (word string) {
		for range random.IntN(6) {
			word += parts[random.IntN(len(parts))]
		}
		return word
	}
	for range 5000 {
		pattern, name := word("a", "b", "/", "*", "{id}"), word("a", "b", "/")
		want := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "{id}", ".*").Replace(pattern) + "$").MatchString(name)
		if got := Name(pattern, name); got != want {
			t.Fatalf("%q on %q: got %v", pattern, name, got)
		}
		if want {
			matched++
		}
	}
	if matched < 500 {
		t.Errorf("only %d cases matched", matched)
	}
}
