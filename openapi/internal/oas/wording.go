package oas

import (
	"regexp"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

var (
	pathName = regexp.MustCompile(`(?i:(^|[_.-])((file|dir|folder|full|sub|rel|tree|object)?path(name)?|dir|directory))$|[a-z0-9](Path|Dir|Directory)$`)
	idName   = regexp.MustCompile(`(?i:(^|[_.-])id)$|[a-z0-9]I[dD]$`)

	pathProse = regexp.MustCompile(`(?i)\bpath (of|to|within|inside)\b|\b(file|full|relative|directory|folder|object) ?path\b|` +
		`\b(may|can) (contain|include|have|hold) (forward )?slash`)
	encodedProse = regexp.MustCompile(`(?i)\b(url|uri|percent)[- ]?encoded\b`)
)

// EndsIn reports whether p is the whole last segment of the path, and may be text.
func (op *Operation) EndsIn(p *Param) bool {
	last := op.Path[strings.LastIndexByte(op.Path, '/')+1:]
	isText := p.Schema.Types() == 0 || p.Schema.Types()&schema.String != 0
	return isText && p.Style == Simple && last != "" && Placeholder.FindString(last) == last && PlaceholderNames(last)[0] == p.Name
}

// StandsForPath reports whether the name or description of p calls it a path.
func (p *Param) StandsForPath() bool {
	return p.AllowReserved || pathName.MatchString(p.Name) || (pathProse.MatchString(p.Description) && !idName.MatchString(p.Name))
}

// StandsForEncodedPath reports whether p is a path that the API wants in one
// segment, as GitLab's "URL-encoded path of the project".
func (p *Param) StandsForEncodedPath() bool {
	return encodedProse.MatchString(p.Description) && (pathName.MatchString(p.Name) || pathProse.MatchString(p.Description))
}
