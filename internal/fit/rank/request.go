package rank

import (
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// A request is what someone searches for.
type request struct {
	senses []sense
	suits  suitability
}

// A sense is one word of a request, as the terms that may stand for it.
type sense []choice

type choice struct {
	term   term
	weight float32
}

var acronym = lazyregexp.New(`\b([A-Z]{2,3})s?\b`)

func parse(text string) request {
	spoken := spokenWords(text)
	seen := map[term]bool{}
	add := func(s sense, t term, weight float32) sense {
		if seen[t] {
			return s
		}
		seen[t] = true
		return append(s, choice{t, weight})
	}
	senses := make([]sense, len(spoken))
	allVague := !slices.ContainsFunc(spoken, func(word string) bool { return !isFiller(word) && !isVague(word) })
	for i, word := range spoken {
		if !isFiller(word) && (allVague || !isVague(word)) {
			senses[i] = add(nil, termOf(word), 1)
		}
	}
	var earlier []string // the meaningful words so far
	for i, word := range spoken {
		for _, other := range related(word) {
			senses[i] = add(senses[i], termOf(other), relatedWeight)
		}
		if isFiller(word) {
			continue
		}
		if start, ok := startOf(word); ok {
			senses[i] = add(senses[i], start, partWeight)
		}
		for _, ending := range []string{"ment", "ion", "ation", "al"} { // pay and payment, react and reaction
			senses[i] = add(senses[i], termOf(strings.TrimSuffix(word, "e")+ending), relatedWeight)
		}
		if root, ok := withoutPrefix(word); ok {
			senses[i] = add(senses[i], termOf(root), partWeight)
		}
		earlier = append(earlier, word)
		// Paths run words together, in either order: /payouts, /portforward.
		if n := len(earlier); n > 1 {
			joined := add(nil, termOf(word+earlier[n-2]), joinedWeight)
			for length := 2; length <= min(n, 4); length++ {
				joined = add(joined, termOf(strings.Join(earlier[n-length:], "")), joinedWeight)
			}
			senses = append(senses, joined)
		}
	}
	if len(spoken) > 1 {
		// "merge branch" wants "Merge a branch" before "Check if a branch is merged".
		senses = append(senses, add(nil, leadOf(spoken[0]), leadWeight))
		if isParticle(spoken[1]) { // pay out, check in, back up
			senses[0] = add(senses[0], termOf(spoken[0]+spoken[1]), 1)
		}
	}
	for _, match := range acronym.FindAllStringSubmatch(text[:min(len(text), maxText)], maxWords) {
		if at := slices.Index(spoken, strings.ToLower(match[0])); at >= 0 {
			senses[at] = add(senses[at], acronymOf(match[1]), relatedWeight)
		}
	}
	return request{senses, suitabilityFor(spoken)}
}

// spokenWords returns those of a request, with a plain verb for each roundabout one.
func spokenWords(text string) (spoken []string) {
	const reach = 5 // "turn the old plugin off"
	for word := range words(text[:min(len(text), maxText)]) {
		verb := ""
		for i := len(spoken) - 1; i >= max(0, len(spoken)-reach) && verb == ""; i-- {
			verb = phrasalVerb(spoken[i], word, i == len(spoken)-1)
			if verb != "" {
				spoken[i] = verb
			}
		}
		if verb == "" {
			spoken = append(spoken, word)
		}
		if len(spoken) == maxWords {
			break
		}
	}
	switch {
	case len(spoken) < 2:
	case createsAsVerb(spoken[0]) && (spoken[1] == "a" || spoken[1] == "an"):
		spoken = slices.Insert(spoken, 0, "create")
	case spoken[0] == "make" && isDeterminer(spoken[1]) && spoken[1] != "a" && spoken[1] != "an": // make the list public
		spoken[0] = "update"
	case spoken[0] == "stop" && strings.HasSuffix(spoken[1], "ing"): // stop following
		spoken = slices.Insert(spoken, 1, "remove")
	}
	return spoken
}

func isDeterminer(word string) bool {
	return slices.Contains([]string{"a", "an", "the", "my", "our", "this", "that", "all", "some"}, word)
}

func isParticle(word string) bool {
	return slices.Contains([]string{"in", "out", "up", "off", "over"}, word)
}

// isVague reports whether word is one that requests use without meaning anything by it.
func isVague(word string) bool {
	return slices.Contains([]string{"one", "please", "want", "need", "much", "many", "give", "put", "take", "make", "show", "see", "look",
		"different", "existing", "specific", "particular", "certain", "given", "new", "old", "something", "exist"}, word)
}

// withoutPrefix returns "account" for "subaccount".
func withoutPrefix(word string) (string, bool) {
	const shortestRoot = 4
	for _, prefix := range []string{"sub", "un", "re", "de", "pre"} {
		if root, ok := strings.CutPrefix(word, prefix); ok && len(root) >= shortestRoot {
			return root, true
		}
	}
	return "", false
}
