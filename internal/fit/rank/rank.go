// Package rank orders tools by how well they answer a request, with BM25F.
//
// Each tool is analysed once, by itself, and a search weighs words by the Set of
// tools that it looks at. So a tool that one caller cannot see has no effect on
// that caller's results.
package rank

import (
	"slices"
	"strings"
)

// Text is what is known of a tool.
type Text struct {
	Name         string
	Method, Path string // of its route, if it has one
	Tags         []string
	Summary      string // its title, and the first line of its description
	Detail       string // the rest
}

const (
	saturation = 1.2 // BM25's k1
	lengthBias = 0.5 // BM25's b

	relatedWeight = 0.6 // of a word that the request did not use
	coverageBonus = 0.6 // for a tool whose name and path hold nothing but what was asked for

	maxText  = 4 << 10 // bytes of a field that count
	maxWords = 32      // of a request
)

type weight struct {
	frequency float32 // over all fields, each by its importance and length
	share     float32 // of the words in the name and path
}

// analyse returns the terms of a tool.
func analyse(text Text) map[term]weight {
	weights := map[term]weight{}
	// The usual lengths are fixed, and no averages, so that a tool stands by itself.
	add := func(field string, importance, usualLength float32) []term {
		var terms []term
		for word := range words(field[:min(len(field), maxText)]) {
			if !isFiller(word) {
				terms = append(terms, termOf(word))
			}
		}
		each := importance / (1 - lengthBias + lengthBias*float32(len(terms))/usualLength)
		for _, t := range terms {
			weights[t] = weight{frequency: weights[t].frequency + each}
		}
		return terms
	}
	naming := slices.Concat(add(text.Name, 1.5, 4), add(literals(text.Path), 1, 3))
	add(verbs(text.Method, text.Path), 1, 2)
	add(strings.Join(text.Tags, " "), 0.5, 2)
	add(text.Summary, 1.5, 6)
	add(text.Detail, 0.3, 30)

	slices.Sort(naming)
	naming = slices.Compact(naming)
	for _, t := range naming {
		weights[t] = weight{frequency: weights[t].frequency, share: 1 / float32(len(naming))}
	}
	return weights
}

// literals returns path without its placeholders.
func literals(path string) string {
	segments := slices.DeleteFunc(strings.Split(path, "/"), func(s string) bool { return strings.HasPrefix(s, "{") && strings.HasSuffix(s, "}") })
	return strings.Join(segments, " ")
}

// A sense is one word of a request, as the terms that may stand for it.
type sense []choice

type choice struct {
	term   term
	weight float32
}

func senses(request string) (all []sense) {
	seen, previous := map[term]bool{}, ""
	add := func(s sense, word string, weight float32) sense {
		if t := termOf(word); !seen[t] {
			seen[t] = true
			return append(s, choice{t, weight})
		}
		return s
	}
	var spoken []string
	for word := range words(request[:min(len(request), maxText)]) {
		if last := len(spoken) - 1; word == "up" && last >= 0 && spoken[last] == "set" {
			spoken[last] = "setup" // which is not about settings
		} else if spoken = append(spoken, word); len(spoken) == maxWords {
			break
		}
	}
	all = make([]sense, len(spoken))
	for i, word := range spoken {
		if !isFiller(word) {
			all[i] = add(nil, word, 1)
		}
	}
	for i, word := range spoken {
		for _, other := range related(word) {
			all[i] = add(all[i], other, relatedWeight)
		}
		if previous != "" { // paths run words together, in either order: /payouts, /portforward
			all = append(all, add(add(nil, previous+word, 1), word+previous, 1))
		}
		if !isFiller(word) {
			previous = word
		}
	}
	return all
}
