package openapi

import (
	"slices"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/pathguard"
)

// A slashRule says whether the values of a path parameter may hold slashes.
type slashRule struct {
	span    string // the pattern of such values, or ""
	escaped bool   // they are sent as %2F
	guessed bool   // only the document's wording says so, and a router may know better
}

// slashRule goes by the options, the document's syntax, the router and the document's wording, in that order.
func (g *pathGuard) slashRule(s *settings, op *oas.Operation, p *oas.Param) slashRule {
	switch {
	case p.In != oas.InPath:
		return slashRule{}
	case slices.Contains(s.EscapeSlashes, p.Name):
		return slashRule{span: pathguard.AnySegments, escaped: true}
	case slices.Contains(s.AllowSlashes, p.Name):
		return slashRule{span: pathguard.AnySegments}
	case p.Span != "" || !op.EndsIn(p):
		return slashRule{span: p.Span}
	case p.StandsForEncodedPath():
		return slashRule{span: pathguard.AnySegments, escaped: true}
	}
	isPath := p.StandsForPath()
	if g.atMount != nil {
		route := routeOf(s.server(op).Path+op.Path, nil)
		route.Placeholders[len(route.Placeholders)-1].Spans = isPath
		place := g.atMount.Locate(pathguard.Operation{Method: op.Method, Route: route}, s.host(nil))
		switch {
		case place.TakesRest:
			return slashRule{span: pathguard.AnySegments}
		case place.Status == pathguard.Routed:
			return slashRule{}
		}
	}
	if isPath {
		return slashRule{span: pathguard.AnySegments, guessed: true}
	}
	return slashRule{}
}
