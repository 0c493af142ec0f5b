// Package rank orders tools by how well they answer a request, with BM25F.
//
// There is no shared index. Each tool is analysed once, by itself, and a search
// weighs words by the tools that it is given. So a tool that one caller cannot
// see has no effect on that caller's results.
package rank

import (
	"maps"
	"math"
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

	sieveWords = 8
)

// A Doc is a tool, analysed. It does not change.
type Doc struct {
	sieve   [sieveWords]uint64 // a Bloom filter of terms
	terms   []term
	weights []weight // of each term
}

type weight struct {
	frequency float32 // over all fields, each by its importance and length
	share     float32 // of the words in the name and path
}

// Analyse prepares text for Top.
func Analyse(text Text) *Doc {
	weights := map[term]weight{}
	// The usual lengths are fixed, and no averages, so that a Doc stands by itself.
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
	d := &Doc{terms: slices.Collect(maps.Keys(weights)), weights: make([]weight, len(weights))}
	for i, t := range d.terms {
		d.sieve[t.word()] |= t.bit()
		d.weights[i] = weights[t]
		if _, names := slices.BinarySearch(naming, t); names {
			d.weights[i].share = 1 / float32(len(naming))
		}
	}
	return d
}

// word and bit give a term's place in a sieve.
func (t term) word() int   { return int(t >> 32 % sieveWords) }
func (t term) bit() uint64 { return 1 << (t >> 8 & 63) }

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

// A tally is one doc's score so far.
type tally struct {
	score, coverage float32
	sense           int32   // the last that matched
	best            float32 // the part of score that it gave
}

func score(docs []*Doc, request string) []tally {
	type hit struct {
		tally *tally
		weight
	}
	tallies := make([]tally, len(docs))
	hits := make([]hit, 0, len(docs))
	var n int32
	for _, s := range senses(request) {
		n++
		for _, c := range s {
			hits = hits[:0]
			word, bit := c.term.word(), c.term.bit()
			for i, d := range docs {
				if d.sieve[word]&bit == 0 {
					continue
				}
				if at := slices.Index(d.terms, c.term); at >= 0 {
					hits = append(hits, hit{&tallies[i], d.weights[at]})
				}
			}
			rarity := float32(math.Log(1 + (float64(len(docs)-len(hits))+0.5)/(float64(len(hits))+0.5)))
			for _, h := range hits {
				t := h.tally
				t.coverage += h.share
				if t.sense != n {
					t.sense, t.best = n, 0
				}
				// Of the terms for one word, only the best counts.
				if score := c.weight * rarity * h.frequency / (h.frequency + saturation); score > t.best {
					t.score = t.score + score - t.best
					t.best = score
				}
			}
		}
	}
	return tallies
}

// Top returns the indexes of the best docs, at most limit, the best first, and
// how many match at all. Docs that tie keep their order. limit is at least 1.
func Top(docs []*Doc, request string, limit int) (best []int, matches int) {
	tallies := score(docs, request)
	for i := range tallies {
		t := &tallies[i]
		if t.score == 0 {
			continue
		}
		matches++
		t.score *= 1 + coverageBonus*t.coverage
		at := len(best)
		for at > 0 && tallies[best[at-1]].score < t.score {
			at--
		}
		if at < limit {
			best = slices.Insert(best[:min(len(best), limit-1)], at, i)
		}
	}
	return best, matches
}
