package openapi

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

const maxName = pattern.MaxName

var (
	notInName       = regexp.MustCompile(`[^A-Za-z0-9_-]+`)
	hashID          = lazyregexp.New(`(?i)^([0-9a-f]{32,128}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	argumentLetters = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)
)

func slug(text string) string { return strings.Trim(notInName.ReplaceAllString(text, "_"), "_") }

// isHash reports whether an operation's id is a digest or a UUID, as swagger-php makes them.
func isHash(id string) bool {
	const shortestHash = 32
	return len(id) >= shortestHash && hashID.MatchString(id)
}

// plainName is an operation's name before any prefix, hash or number.
func plainName(op *oas.Operation) string {
	if name := slug(op.ID); name != "" && !isHash(name) {
		return name
	}
	return slug(strings.ToLower(op.Method) + " " + oas.Braced(op.Key))
}

func shorten(name string, limit int) string { return pattern.FitName(name, name, limit) }

// number shortens names and makes them differ. The first of a name keeps it,
// and the next get _2, _3 and so on, passing over names that others have.
func number(names []string, limit int) {
	next := map[string]int{}
	for _, name := range names {
		next[shorten(name, limit)] = 1
	}
	for i, name := range names {
		short := shorten(name, limit)
		for names[i] = short; next[short] > 1 && next[names[i]] > 0; next[short]++ {
			suffix := "_" + strconv.Itoa(next[short])
			names[i] = shorten(name, limit-len(suffix)) + suffix
		}
		next[names[i]] = max(next[names[i]], 2)
	}
}

// toolNames names every operation, selected or not, so that a change of rules renames nothing.
func toolNames(ops []*oas.Operation, opts *Options) map[*oas.Operation]string {
	var short map[*oas.Operation]string
	if opts.ShortNames {
		short = shortNames(ops)
	}
	var named []*oas.Operation
	var names []string
	for _, op := range ops {
		if !op.Hidden {
			named = append(named, op)
			names = append(names, opts.Prefix+cmp.Or(short[op], plainName(op)))
		}
	}
	number(names, opts.MaxNameLength)
	byOperation := make(map[*oas.Operation]string, len(named))
	for i, op := range named {
		byOperation[op] = names[i]
	}
	return byOperation
}

// nameArguments gives each argument a name that clients take and no other has.
// The body keeps its own.
func nameArguments(arguments []*Argument) {
	names := make([]string, len(arguments))
	uses := map[string]int{}
	for i, a := range arguments {
		names[i] = a.Parameter
		if !isArgumentName(a.Parameter) {
			names[i] = cmp.Or(slug(a.Parameter), a.In)
		}
		uses[names[i]]++
	}
	for i, a := range arguments {
		if uses[names[i]] > 1 && a.In != inBody {
			names[i] += "_" + a.In
		}
	}
	number(names, maxName)
	for i, a := range arguments {
		a.Name = names[i]
	}
}

// isArgumentName reports whether models' APIs take name for an argument.
func isArgumentName(name string) bool { return len(name) <= 64 && argumentLetters.MatchString(name) }
