package rank

// A request says what kind of thing is to be done, and so does a route's method.

import (
	"slices"
	"strings"
)

// An effect is what a route does, as far as its method and path tell.
type effect uint8

const (
	unknown effect = iota // a tool without a route
	lists
	reads
	posts // it creates, or is an action
	puts  // it creates or updates
	updates
	deletes
	probes // HEAD and OPTIONS
	effects
)

func effectOf(method, path string) effect {
	last := path[strings.LastIndexByte(path, '/')+1:]
	onItem := strings.HasPrefix(last, "{")
	switch {
	case method == "":
		return unknown
	case method == "GET" && onItem:
		return reads
	case method == "GET", method == "QUERY":
		return lists
	case method == "POST" && !onItem:
		return posts
	case method == "PUT":
		return puts
	case method == "POST", method == "PATCH":
		return updates
	case method == "DELETE":
		return deletes
	}
	return probes
}

// verbs returns what a route does, in the words that related gives.
func verbs(method, path string) string {
	switch effectOf(method, path) {
	case lists:
		return "get list"
	case posts:
		return "post create"
	case puts, updates:
		return method + " update"
	default:
		return method
	}
}

// A suitability is a factor for the score of each effect. It only leans, since
// APIs also search by POST and delete by it.
type suitability [effects]float32

// suitabilityFor goes by the first word that tells.
func suitabilityFor(spoken []string) suitability {
	for i, word := range spoken {
		meant := append(related(word), word)
		means := func(verbs ...string) bool {
			return slices.ContainsFunc(verbs, func(verb string) bool { return slices.Contains(meant, verb) })
		}
		takesObject := i+1 < len(spoken) && isDeterminer(spoken[i+1])
		isInflected := strings.HasSuffix(word, "s") || strings.HasSuffix(word, "ed") || strings.HasSuffix(word, "ing")
		switch {
		case i == 0 && isQuestionWord(word), word == "details":
			return forReading(spoken)
		case isInflected, i > 0 && isDeterminer(spoken[i-1]): // it is no verb
		case means("get", "list"):
			return forReading(spoken)
		case means("delete"):
			return suitability{unknown: 0.9, lists: 0.5, reads: 0.5, posts: 0.8, puts: 0.7, updates: 0.7, deletes: 1, probes: 0.4}
		case means("create") && !means("update"):
			return suitability{unknown: 0.9, lists: 0.55, reads: 0.55, posts: 1, puts: 0.95, updates: 0.85, deletes: 0.5, probes: 0.4}
		case means("update"):
			return suitability{unknown: 0.9, lists: 0.55, reads: 0.55, posts: 0.85, puts: 1, updates: 1, deletes: 0.55, probes: 0.4}
		case i == 0 && takesObject && !isFiller(word): // some other verb, and most of those change something
			return suitability{unknown: 0.9, lists: 0.75, reads: 0.75, posts: 0.95, puts: 1, updates: 1, deletes: 0.85, probes: 0.5}
		}
	}
	// Without a verb, it most often names something to look at.
	return suitability{unknown: 1, lists: 1, reads: 0.95, posts: 0.9, puts: 0.85, updates: 0.85, deletes: 0.75, probes: 0.6}
}

func forReading(spoken []string) suitability {
	s := suitability{unknown: 0.9, lists: 1, reads: 1, posts: 0.7, puts: 0.55, updates: 0.55, deletes: 0.5, probes: 0.6}
	isPlural := func(word string) bool {
		return word == "all" || word == "list" || (!isFiller(word) && word != "details" && strings.HasSuffix(word, "s") && !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us"))
	}
	if slices.ContainsFunc(spoken, isPlural) {
		s[reads] = 0.85
	} else {
		s[lists] = 0.9
	}
	return s
}

func isQuestionWord(word string) bool {
	return slices.Contains([]string{"what", "which", "who", "whose", "when", "where", "why", "how", "is", "are", "am", "does", "do", "did", "has", "have", "was", "were"}, word)
}
