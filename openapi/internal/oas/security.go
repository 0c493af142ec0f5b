package oas

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight/access"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
)

// securitySchemes finds the parameters that hold credentials, and the schemes that take a bearer token.
func (r *reader) securitySchemes() {
	r.takesToken = map[string]bool{}
	r.doc.Scopes = map[string]string{}
	components, _ := r.Follow(r.Root.Get("components"))
	for _, schemes := range []*doctree.Node{components.Get("securitySchemes"), r.Root.Get("securityDefinitions")} {
		schemes, _ = r.Follow(schemes)
		for _, n := range schemes.Members() {
			switch scheme, _ := r.Follow(n); strings.ToLower(scheme.Get("type").Str()) {
			case "apikey":
				key := Param{Name: scheme.Get("name").Str(), In: strings.ToLower(scheme.Get("in").Str())}
				r.doc.Credentials = append(r.doc.Credentials, key)
				r.takesToken[n.Key] = key.In == InHeader && strings.EqualFold(key.Name, "Authorization") // Swagger 2.0 has no other way to say so
			case "http":
				r.takesToken[n.Key] = strings.EqualFold(scheme.Get("scheme").Str(), "bearer")
			case "basic", "mutualtls":
				r.takesToken[n.Key] = false
			case "oauth2", "openidconnect":
				r.takesToken[n.Key] = true
				r.declareScopes(scheme) // as in Swagger 2.0
				for _, flow := range scheme.Get("flows").Members() {
					r.declareScopes(flow)
				}
			}
		}
	}
}

func (r *reader) declareScopes(flow *doctree.Node) {
	for _, scope := range flow.Get("scopes").Members() {
		if r.doc.Scopes[scope.Key] == "" {
			r.doc.Scopes[scope.Key] = strings.TrimSpace(scope.Str())
		}
	}
}

// need returns what an operation with this security demands of its caller. One
// that is left blank, or cannot be read, must not pass for none.
func (r *reader) need(op *Operation, own *doctree.Node) (access.Need, error) {
	blank := false
	for _, security := range []*doctree.Node{own, r.Root.Get("security")} {
		if security.Is(doctree.Null) {
			blank = true
			op.Notes = append(op.Notes, doctree.Note{Where: security.Where(), Reason: "security is null, so the document's applies, or else any verified caller; write [] for none"})
		} else if security != nil {
			return r.requirements(security)
		}
	}
	if blank {
		return access.Need{{}}, nil
	}
	return nil, nil
}

// requirements reads a list of security requirements.
func (r *reader) requirements(security *doctree.Node) (ways access.Need, _ error) {
	if security.Is(doctree.Object) && len(security.Members()) == 0 {
		return nil, errors.New("its security is an empty object, and must be a list")
	}
	for _, requirement := range security.List() {
		if !requirement.Is(doctree.Object) && !isName(requirement) {
			return nil, errors.New("its security requirement is not an object")
		}
		way := access.Way{Anonymous: requirement.Is(doctree.Object) && len(requirement.Members()) == 0}
		token := r.takesToken[requirement.Str()]
		for _, scheme := range requirement.Members() {
			scopes := scheme.Strings()
			if len(scopes) != len(scheme.List()) {
				return nil, fmt.Errorf("the scopes of its security scheme %.80q are not a list of names", scheme.Key)
			}
			takes, declared := r.takesToken[scheme.Key]
			way.Scopes = append(way.Scopes, scopes...)
			token = token || takes || (!declared && scopes != nil)
		}
		slices.Sort(way.Scopes)
		way.Scopes = slices.Compact(way.Scopes)
		way.NoToken = !token && !way.Anonymous
		ways = append(ways, way)
	}
	return ways, nil
}

func isName(n *doctree.Node) bool { return n.Is(doctree.String) && n.Text != "" }
