package oas

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

var (
	methods = []string{
		http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete,
		http.MethodHead, http.MethodOptions, http.MethodTrace, "QUERY",
	}
	pathItemFields = []string{"$ref", "summary", "description", "servers", "parameters", "additionalOperations"}

	// Token matches a method, or the name of a header or cookie.
	Token = regexp.MustCompile("^[0-9A-Za-z!#$%&'*+.^_`|~-]+$")

	// Placeholder matches a variable in a path or a server's URL.
	Placeholder = regexp.MustCompile(`\{[^{}]+\}`)
)

type reader struct {
	*doctree.Files
	doc        *Document
	schemas    *schema.Builder
	servers    []Server
	hiddenTags []string
	shapes     map[string]bool // of all paths; nil until mayOmit needs them
	takesToken map[string]bool // by the name of a security scheme

	// untypedIsFile is the one thing that only the version tells: since 3.1, a
	// part of a multipart body whose schema names no type is a file.
	untypedIsFile bool
}

// Read returns the document in files.
func Read(files *doctree.Files) (*Document, error) {
	root := files.Root
	version := cmp.Or(root.Get("openapi"), root.Get("swagger"))
	if version == nil && !root.Get("paths").Is(doctree.Object) {
		return nil, errors.New(`it is no OpenAPI or Swagger document: it has no "openapi", "swagger" or "paths" at its top`)
	}
	if major, _, _ := strings.Cut(strings.TrimPrefix(version.Str(), "v"), "."); version.Str() != "" && major != "2" && major != "3" {
		return nil, fmt.Errorf("it declares version %.20q; Swagger 2.0 and OpenAPI 3.0 to 3.2 are supported", version.Str())
	}
	paths, err := files.Follow(root.Get("paths"))
	if err != nil {
		return nil, fmt.Errorf("paths: %w", err)
	}
	if len(paths.List()) > 0 && !paths.Is(doctree.Object) {
		return nil, errors.New(`its "paths" must be an object`)
	}
	info, _ := files.Follow(root.Get("info"))
	doc := &Document{Title: info.Get("title").Str(), Version: info.Get("version").Str(), Description: files.Prose(info.Get("description"))}
	r := &reader{Files: files, doc: doc, schemas: schema.NewBuilder(files)}
	r.servers = readServers(root)
	if r.servers == nil {
		r.servers = swaggerServer(root)
	}
	r.untypedIsFile = version.Str() >= "3.1"
	for _, tag := range root.Get("tags").List() {
		if hides(tag.Get("x-mcp")) {
			r.hiddenTags = append(r.hiddenTags, tag.Get("name").Str())
		}
	}
	r.securitySchemes()
	for _, item := range paths.Members() {
		if !strings.HasPrefix(item.Key, "x-") {
			r.pathItem(item)
		}
	}
	// Azure keeps here the operations that share a path. The query in a key only tells them apart.
	plain := len(doc.Operations)
	for _, item := range root.Get("x-ms-paths").Members() {
		r.pathItem(item)
	}
	for _, op := range doc.Operations[plain:] {
		op.Query = ""
	}
	for _, hook := range root.Get("webhooks").Members() {
		doc.Webhooks = append(doc.Webhooks, doctree.Note{Where: hook.Where(), Reason: "a webhook is a request that the API sends, so it is no tool"})
	}
	doc.Notes = files.Notes
	rank := func(op *Operation) int { return slices.Index(append(slices.Clip(methods), op.Method), op.Method) }
	slices.SortStableFunc(doc.Operations, func(a, b *Operation) int {
		if a.Key != b.Key {
			return strings.Compare(a.Key, b.Key)
		}
		return cmp.Or(rank(a)-rank(b), strings.Compare(a.Method, b.Method))
	})
	return doc, nil
}

func (r *reader) skip(method, path string, n *doctree.Node, err error) {
	r.doc.Skipped = append(r.doc.Skipped, Skipped{method, path, doctree.Note{Where: n.Where(), Reason: err.Error()}})
}

// An object is a node and, behind it, the one that its $ref names.
type object struct{ own, target *doctree.Node }

func (r *reader) object(n *doctree.Node) (object, error) {
	target, err := r.Follow(n)
	if err == nil && !target.Is(doctree.Object) {
		err = errors.New("it is not an object")
	}
	return object{n, target}, err
}

func (o object) Get(key string) *doctree.Node { return cmp.Or(o.own.Get(key), o.target.Get(key)) }

func (o object) members() []*doctree.Node {
	members := slices.Clip(o.own.Members())
	for _, m := range o.target.Members() {
		if o.own.Get(m.Key) == nil {
			members = append(members, m)
		}
	}
	return members
}

func (r *reader) pathItem(n *doctree.Node) {
	item, err := r.object(n)
	if err != nil {
		r.skip("", n.Key, n, err)
		return
	}
	for _, m := range item.members() {
		if method := strings.ToUpper(m.Key); slices.Contains(methods, method) {
			r.operation(method, n.Key, item, m)
		} else if !slices.Contains(pathItemFields, m.Key) && !strings.HasPrefix(m.Key, "x-") {
			r.skip("", n.Key, m, fmt.Errorf("%.40q is no HTTP method", m.Key))
		}
	}
	for _, m := range item.Get("additionalOperations").Members() {
		r.operation(m.Key, n.Key, item, m)
	}
}

func (r *reader) operation(method, key string, item object, n *doctree.Node) {
	o, err := r.object(n)
	if err != nil {
		r.skip(method, key, n, err)
		return
	}
	op := &Operation{
		Method: method, Key: key, Where: n.Where(),
		ID:          o.Get("operationId").Str(),
		Summary:     r.Prose(cmp.Or(o.Get("summary"), item.Get("summary"))),
		Description: r.Prose(cmp.Or(o.Get("description"), item.Get("description"))),
		Tags:        o.Get("tags").Strings(),
		Deprecated:  o.Get("deprecated").True(),
	}
	if mark := cmp.Or(o.Get("x-mcp"), item.Get("x-mcp")); mark != nil {
		op.Hidden = hides(mark)
	} else {
		op.Hidden = hides(r.Root.Get("x-mcp")) || slices.ContainsFunc(op.Tags, func(tag string) bool { return slices.Contains(r.hiddenTags, tag) })
	}
	op.Path, op.Query, err = SplitKey(key)
	if err == nil && (!Token.MatchString(method) || method == http.MethodConnect) {
		err = errors.New("that method cannot be sent")
	}
	if err == nil {
		op.Need, err = r.need(op, o.Get("security"))
	}
	if err != nil {
		r.skip(method, key, n, err)
		return
	}
	op.Servers = readServers(o)
	if op.Servers == nil {
		op.Servers = readServers(item)
	}
	if op.Servers == nil {
		op.Servers = r.servers
	}
	r.parameters(op, item, o)
	r.requestBody(op, o.Get("requestBody"))
	r.responses(op, o)
	r.doc.Operations = append(r.doc.Operations, op)
}

// hides reads an x-mcp. Any scalar but true hides, so that a slip of the pen
// exposes nothing. Other tools keep an object there, with a flag in it.
func hides(mark *doctree.Node) bool {
	if mark.Is(doctree.Object) {
		return mark.Get("disabled").True() || hides(mark.Get("enabled"))
	}
	return mark.Str() != "" && !mark.True()
}

// SplitKey parts a key of "paths". Authors add a query or a fragment to tell
// two operations on one path apart.
func SplitKey(key string) (path, query string, err error) {
	path, _, _ = strings.Cut(strings.TrimSpace(key), "#")
	path = strings.ReplaceAll(path, "?}", "}") // as in {id?}
	path, query, _ = strings.Cut(queryTemplate.ReplaceAllString(path, ""), "?")
	path = Braced(path)
	// A pair with a placeholder only repeats a parameter.
	query = strings.Join(slices.DeleteFunc(strings.Split(query, "&"), func(pair string) bool { return pair == "" || Placeholder.MatchString(pair) }), "&")
	if strings.ContainsAny(Placeholder.ReplaceAllString(path, ""), "{}") {
		err = errors.New("the braces of its path do not pair up")
	}
	return "/" + strings.TrimPrefix(path, "/"), query, err
}

var (
	anglePlaceholder = regexp.MustCompile(`<(?:\w+(?:\([^()]*\))?:)?(\w+)>`)
	anglePath        = regexp.MustCompile(`<path:(\w+)>`)
)

// Braced rewrites the placeholders of Flask and Django, such as <int:id>.
func Braced(path string) string {
	if !strings.Contains(path, "<") {
		return path
	}
	return anglePlaceholder.ReplaceAllString(anglePath.ReplaceAllString(path, "{$1...}"), "{$1}")
}

var queryTemplate = regexp.MustCompile(`\{[?&][^{}]*\}`)

func (op *Operation) note(n *doctree.Node, format string, args ...any) {
	op.Notes = append(op.Notes, doctree.Note{Where: n.Where(), Reason: fmt.Sprintf(format, args...)})
}
