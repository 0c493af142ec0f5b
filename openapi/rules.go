package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/pattern"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

// A Rule matches the operations for which all of its fields hold. One that
// matches no operation of the document is an error.
type Rule struct {
	// Method is an HTTP method, in any case.
	Method string

	// OperationID is an operationId or, for an operation without one, the name
	// that its tool has by default. In it, * stands for any text. OperationIDRegexp
	// looks at the same text.
	OperationID       string
	OperationIDRegexp *regexp.Regexp

	// Path is a path as the document has it, such as "/pets/{id}". In it, *
	// stands for any text within a segment, and ** for any text: "/admin/**" is
	// /admin and all below it. A placeholder matches one of any name.
	Path string

	// Tag is one of the operation's tags.
	Tag string
}

// String returns the fields that are set.
func (r Rule) String() string {
	var fields []string
	add := func(name, value string) {
		if value != "" {
			fields = append(fields, fmt.Sprintf("%s: %q", name, value))
		}
	}
	add("Method", r.Method)
	add("OperationID", r.OperationID)
	if r.OperationIDRegexp != nil {
		add("OperationIDRegexp", r.OperationIDRegexp.String())
	}
	add("Path", r.Path)
	add("Tag", r.Tag)
	return "{" + strings.Join(fields, ", ") + "}"
}

func (r Rule) matcher() func(*oas.Operation) bool {
	matchesPath := pattern.Path(r.Path)
	id := func(op *oas.Operation) string { return cmp.Or(op.ID, plainName(op)) }
	return func(op *oas.Operation) bool {
		return (r.Method == "" || strings.EqualFold(r.Method, op.Method)) &&
			(r.OperationID == "" || pattern.Name(r.OperationID, id(op))) &&
			(r.OperationIDRegexp == nil || r.OperationIDRegexp.MatchString(id(op))) &&
			(r.Path == "" || r.Path == op.Key || matchesPath(op.Path)) &&
			(r.Tag == "" || slices.Contains(op.Tags, r.Tag))
	}
}

type operationSet map[*oas.Operation]bool

// A selection holds what the rules of each option match.
type selection struct {
	opts                                       *Options
	tags, include, exclude, confirm, resources operationSet
	allowed, invokeOnly, loosened, partial     operationSet

	sensitive map[*oas.Operation]string // why

	tasks taskSelection
}

func newSelection(doc *oas.Document, opts *Options) (*selection, error) {
	var problems []error
	match := func(option string, rules []Rule, eligible func(*oas.Operation) bool) operationSet {
		set := operationSet{}
		for _, rule := range rules {
			matches, found := rule.matcher(), false
			for _, op := range doc.Operations {
				if (eligible == nil || eligible(op)) && matches(op) {
					set[op], found = true, true
				}
			}
			if rule == (Rule{}) {
				problems = append(problems, fmt.Errorf(`openapi: %s has an empty rule; {Path: "/**"} matches every operation`, option))
			} else if !found {
				problems = append(problems, fmt.Errorf("openapi: %s: the rule %v matches no operation", option, rule))
			}
		}
		return set
	}
	var tags []Rule
	for _, tag := range opts.Tags {
		tags = append(tags, Rule{Tag: tag})
	}
	s := &selection{opts: opts, tags: match("Tags", tags, nil), include: match("Include", opts.Include, nil)}
	s.exclude = match("Exclude", opts.Exclude, nil)
	s.confirm = match("Confirm", opts.Confirm, nil)
	s.sensitive = sensitive.Find(doc.Operations)
	s.allowed = match("AllowSensitive", opts.AllowSensitive, nil)
	s.loosened = match("Loosen", opts.Loosen, nil)
	s.invokeOnly = match("InvokeOnly, which takes what Exclude, ReadOnly and x-mcp leave", opts.InvokeOnly, func(op *oas.Operation) bool {
		return s.forbiddenBy(op) == ""
	})
	s.partial = match("PartialUpdates, which takes a PUT of declared JSON properties with a GET at its path", opts.PartialUpdates, func(op *oas.Operation) bool {
		return readerOf(doc, op) != nil
	})
	s.tasks = selectTasks(opts, func(option string, rules []Rule) operationSet { return match(option, rules, nil) })
	s.resources = match("Resources, which takes selected GET operations", opts.Resources, func(op *oas.Operation) bool {
		return op.Method == http.MethodGet && s.excludedBy(op) == ""
	})
	return s, errors.Join(problems...)
}

// bySensitivity is what excludedBy returns for a sensitive operation that nothing else excludes.
const bySensitivity = "its sensitivity"

// forbiddenBy returns what keeps op even from the app's own code, or "".
func (s *selection) forbiddenBy(op *oas.Operation) string {
	switch {
	case op.Hidden:
		return "x-mcp: false"
	case s.exclude[op]:
		return "Exclude"
	case s.opts.ReadOnly && (!send.Safe(op.Method) || op.Method == http.MethodTrace):
		return "ReadOnly"
	}
	return ""
}

// excludedBy returns what keeps op from being a listed tool, or "".
func (s *selection) excludedBy(op *oas.Operation) string {
	switch by := s.forbiddenBy(op); {
	case by != "":
		return by
	case s.invokeOnly[op]:
		return "InvokeOnly"
	case len(s.opts.Tags) > 0 && !s.tags[op]:
		return "Tags"
	case len(s.opts.Include) > 0 && !s.include[op]:
		return "Include"
	case s.sensitive[op] != "" && !s.allowed[op]:
		return bySensitivity
	}
	return ""
}
