package rank

import (
	"math"
	"slices"
	"sync"
)

// An Index holds the tools that have each term. It only grows. Its zero value is
// ready for concurrent use.
type Index struct {
	mu       sync.RWMutex
	postings map[term][]posting
	traits   []traits // by Doc
	docs     Doc      // how many there are

	tallies sync.Pool // of *[]tally
}

// A Doc names a tool in an Index.
type Doc int32

// traits are what counts of a tool besides its words.
type traits struct {
	effect   effect
	standing float32
}

type posting struct {
	doc Doc
	weight
}

// Add analyses a tool.
func (x *Index) Add(text Text) Doc {
	weights := analyse(text)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.postings == nil {
		x.postings = map[term][]posting{}
	}
	doc := x.docs
	x.docs++
	x.traits = append(x.traits, traits{effectOf(text.Method, text.Path), standing(text)})
	for t, w := range weights {
		x.postings[t] = append(x.postings[t], posting{doc, w})
	}
	return doc
}

// Len returns how many tools have been added.
func (x *Index) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return int(x.docs)
}

// A Set is the tools of an Index that one caller sees.
type Set struct {
	index  *Index
	size   int
	traits []traits // by position
	places []int32  // by Doc: 1 more than its position, or 0 if it is left out
}

// Select returns the Set of docs.
func (x *Index) Select(docs []Doc) *Set {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s := &Set{index: x, size: len(docs), places: make([]int32, x.docs)}
	var place int32
	for _, doc := range docs {
		place++
		s.places[doc] = place
		s.traits = append(s.traits, x.traits[doc])
	}
	return s
}

func (s *Set) placeOf(doc Doc) int32 {
	if int(doc) >= len(s.places) {
		return 0
	}
	return s.places[doc]
}

// A tally is one tool's score so far.
type tally struct {
	score, bonus float32
	sense        int     // the last that matched, from 1
	best         float32 // the part of score that it gave
}

func (s *Set) score(tallies []tally, senses []sense) {
	s.index.mu.RLock()
	defer s.index.mu.RUnlock()
	for n, sense := range senses {
		for _, c := range sense {
			postings := s.index.postings[c.term]
			worth := c.weight * s.rarity(postings)
			for _, p := range postings {
				place := s.placeOf(p.doc)
				if place == 0 {
					continue
				}
				t := &tallies[place-1]
				t.bonus += p.bonus
				if t.sense != n+1 {
					t.sense, t.best = n+1, 0
				}
				// Of the terms for one word, only the best counts.
				if score := worth * p.frequency / (p.frequency + saturation); score > t.best {
					t.score = t.score + score - t.best
					t.best = score
				}
			}
		}
	}
}

// rarity is BM25's inverse document frequency.
func (s *Set) rarity(postings []posting) float32 {
	hits := len(postings)
	if s.size != int(s.index.docs) {
		for _, p := range postings {
			if s.placeOf(p.doc) == 0 {
				hits--
			}
		}
	}
	return float32(math.Log(1 + (float64(s.size-hits)+0.5)/(float64(hits)+0.5)))
}

// Top returns the positions of the best tools, at most limit, the best first, and
// how many match at all. Tools that tie keep their order. limit is at least 1.
func (s *Set) Top(text string, limit int) (best []int, matches int) {
	pooled, _ := s.index.tallies.Get().(*[]tally)
	if pooled == nil || len(*pooled) < s.size {
		pooled = new(make([]tally, s.size))
	}
	defer s.index.tallies.Put(pooled)
	tallies := (*pooled)[:s.size]
	clear(tallies)

	asked := parse(text)
	s.score(tallies, asked.senses)
	for i := range tallies {
		t := &tallies[i]
		if t.score == 0 {
			continue
		}
		matches++
		t.score *= (1 + t.bonus) * asked.suits[s.traits[i].effect] * s.traits[i].standing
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
