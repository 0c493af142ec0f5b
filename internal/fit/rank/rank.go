// Package rank orders tools by how well they answer a request, with BM25F.
//
// Each tool is analysed once, by itself, and a search weighs words by the Set of
// tools that it looks at. So a tool that one caller cannot see has no effect on
// that caller's results.
package rank

import (
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// Text is what is known of a tool.
type Text struct {
	Name         string
	Method, Path string // of its route, if it has one
	Tags         []string
	Summary      string // its title, and the first line of its description
	Detail       string // the rest
	Arguments    []string
}

const (
	saturation = 1.2 // BM25's k1
	lengthBias = 0.5 // BM25's b

	relatedWeight = 0.65 // of a word that the request did not use
	partWeight    = 0.4  // of a part of a word
	joinedWeight  = 0.8  // of words that are run together
	leadWeight    = 0.3  // of a first word that is also the first of a summary
	coverageBonus = 0.8  // for a tool whose name and path hold nothing but what was asked for
	subjectBonus  = 0.45 // for one whose path ends in what was asked for

	maxText  = 4 << 10 // bytes of a field that count
	maxWords = 32      // of a request
)

type weight struct {
	frequency float32 // over all fields, each by its importance and length
	bonus     float32 // its share of coverageBonus and subjectBonus
}

// analyse returns the terms of a tool.
func analyse(text Text) map[term]weight {
	weights := map[term]weight{}
	// The usual lengths are fixed, and no averages, so that a tool stands by itself.
	add := func(field []string, importance, usualLength float32) {
		each := importance / (1 - lengthBias + lengthBias*float32(len(field))/usualLength)
		for _, word := range field {
			t := termOf(word)
			weights[t] = weight{frequency: weights[t].frequency + each}
		}
	}
	name, segments := meaningful(text.Name), literals(text.Path)
	path := meaningful(strings.Join(segments, " "))
	summary := meaningful(text.Summary)
	add(name, 1.5, 4)
	add(path, 1, 3)
	add(meaningful(verbs(text.Method, text.Path)), 1, 2)
	add(meaningful(strings.Join(text.Tags, " ")), 0.5, 2)
	add(summary, 1.5, 6)
	add(meaningful(text.Detail), 0.3, 30)
	add(meaningful(strings.Join(text.Arguments, " ")), 0.25, 20)
	for _, letters := range initials(name) {
		weights[acronymOf(letters)] = weight{frequency: 1.5}
	}
	for _, word := range slices.Concat(name, summary) {
		if start, ok := startOf(word); ok {
			weights[start] = weight{frequency: 1.5}
		}
	}

	if len(summary) > 0 {
		weights[leadOf(summary[0])] = weight{frequency: 1.5}
	}

	share := func(field []string, bonus float32) {
		var terms []term
		for _, word := range field {
			terms = append(terms, termOf(word))
		}
		slices.Sort(terms)
		terms = slices.Compact(terms)
		for _, t := range terms {
			weights[t] = weight{weights[t].frequency, weights[t].bonus + bonus/float32(len(terms))}
		}
	}
	share(slices.Concat(name, path), coverageBonus)
	if len(segments) > 0 {
		share(meaningful(segments[len(segments)-1]), subjectBonus)
	}
	return weights
}

// meaningful returns the words of a field that may tell one tool from another.
func meaningful(field string) (kept []string) {
	for word := range words(field[:min(len(field), maxText)]) {
		if !isFiller(word) {
			kept = append(kept, word)
		}
	}
	return kept
}

// notLiteral matches a placeholder, a format, and a segment that only names an API or its version.
var notLiteral = lazyregexp.New(`\{[^}]*\}|\.?\bjson$|^(apis?|v?\d[\w.-]*)$`)

// literals returns the segments of path that say what it is about.
func literals(path string) (segments []string) {
	for segment := range strings.SplitSeq(path, "/") {
		if literal := notLiteral.ReplaceAllString(segment, ""); literal != "" {
			segments = append(segments, literal)
		}
	}
	return segments
}

// initials returns those of each two or three words in a row: people say "PR" and "PVC".
func initials(name []string) (all []string) {
	letters := ""
	for _, word := range name {
		letters += word[:1]
		for length := 2; length <= min(3, len(letters)); length++ {
			all = append(all, letters[len(letters)-length:])
		}
	}
	return all
}

var fading = lazyregexp.New(`(?i)/v\d+(alpha|beta)|\bdeprecated\b`)

// standing is a factor for a tool's score, which puts a stable one before its old and future forms.
func standing(text Text) float32 {
	if fading.MatchString(text.Path + " " + text.Summary) {
		return 0.8
	}
	return 1
}
