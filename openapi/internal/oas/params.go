package oas

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// parameters reads those of the path item and then the operation's, which replace them.
func (r *reader) parameters(op *Operation, item, o object) {
	type identity struct{ in, name string }
	var declared []object
	at := map[identity]int{}
	for _, list := range []*doctree.Node{item.Get("parameters"), o.Get("parameters")} {
		if followed, _ := r.Follow(list); followed.Is(doctree.Array) {
			list = followed
		}
		for _, n := range list.List() {
			p, err := r.object(n)
			if err != nil {
				op.note(n, "the parameter is left out: %v", err)
				continue
			}
			id := identity{strings.ToLower(p.Get("in").Str()), p.Get("name").Str()}
			if id.in == InHeader {
				id.name = strings.ToLower(id.name)
			}
			if i, ok := at[id]; ok {
				declared[i] = p
			} else {
				at[id] = len(declared)
				declared = append(declared, p)
			}
		}
	}
	for _, p := range declared {
		if name := p.Get("name").Str(); p.Get("in").Str() == InPath && strings.ContainsAny(op.Path, ":*") { // copied from a router, as in /pets/:id
			braced := "/{" + name + "}/"
			path := strings.NewReplacer("/:"+name+"/", braced, "/*"+name+"/", "/{"+name+"...}/").Replace(op.Path + "/")
			op.Path = path[:len(path)-1]
		}
	}
	placeholders := PlaceholderNames(op.Path)
	var body object
	var form []object
	for _, p := range declared {
		name := p.Get("name").Str()
		in := strings.ToLower(p.Get("in").Str())
		if in == "" && slices.Contains(placeholders, name) {
			in = InPath
		}
		switch {
		case in == "body":
			body = p
		case name == "":
			op.note(p.own, "the parameter is left out: it has no name")
		case in == "formdata":
			form = append(form, p)
		case in == InPath && !slices.Contains(placeholders, name):
			op.note(p.own, "parameter %q is left out: the path has no {%s}", name, name)
		case (in == InHeader || in == InCookie) && !Token.MatchString(name):
			op.note(p.own, "parameter %q is left out: no %s can have that name", name, in)
		case in == InPath || in == InQuery || in == InQueryString || in == InHeader || in == InCookie:
			op.Params = append(op.Params, r.parameter(op, p, name, in))
		default:
			op.note(p.own, "parameter %q is left out: %.40q is no place for one", name, in)
		}
	}
	for _, name := range placeholders {
		if !slices.ContainsFunc(op.Params, func(p *Param) bool { return p.In == InPath && p.Name == name }) {
			op.note(o.own, "{%s} is not declared, so it takes any string or integer", name)
			op.Params = append(op.Params, &Param{
				Name: name, In: InPath, Where: op.Where, Required: !r.mayOmit(op, name),
				Schema: schema.Of(schema.String|schema.Integer, ""), Encoding: Encoding{Style: Simple, Delimiter: ','},
			})
		}
	}
	for _, name := range queryPlaceholders(op.Key) {
		if !slices.ContainsFunc(op.Params, func(p *Param) bool { return p.In == InQuery && p.Name == name }) {
			op.note(o.own, "the query parameter %q of its path is not declared, so it takes any string or integer", name)
			op.Params = append(op.Params, &Param{Name: name, In: InQuery, Where: op.Where, Schema: schema.Of(schema.String|schema.Integer, ""), Encoding: styles["form"]})
		}
	}
	for _, p := range op.Params {
		if p.In == InPath {
			p.Span = cmp.Or(p.Span, p.Schema.SlashPattern(), spanInKey(op.Path, p.Name))
		}
	}
	r.swaggerBody(op, body, form, cmp.Or(o.Get("consumes"), r.Root.Get("consumes")).Strings())
}

// mayOmit reports whether the path ends in {name?}. If the document also has the
// path without it, that is another operation, with rules of its own.
func (r *reader) mayOmit(op *Operation, name string) bool {
	shorter, _, found := strings.Cut(op.Key, "/{"+name)
	if !found || !strings.HasSuffix(op.Key, "?}") || strings.Count(op.Key[len(shorter):], "/") > 1 || shorter == "" {
		return false
	}
	if r.shapes == nil {
		r.shapes = map[string]bool{}
		paths, _ := r.Follow(r.Root.Get("paths"))
		for _, item := range paths.Members() {
			r.shapes[shapeOf(item.Key)] = true
		}
	}
	return !r.shapes[shapeOf(shorter)]
}

func shapeOf(key string) string {
	return strings.TrimSuffix(Placeholder.ReplaceAllLiteralString(key, "{}"), "/")
}

var queryPair = regexp.MustCompile(`[?&]([^?&={}]+)=\{[^{}]+\}`)

// queryPlaceholders returns the parameters that a key of "paths" names, as in /a?q={q} or /a{?q,page}.
func queryPlaceholders(key string) (names []string) {
	for _, pair := range queryPair.FindAllStringSubmatch(key, -1) {
		names = append(names, pair[1])
	}
	for _, template := range queryTemplate.FindAllString(key, -1) {
		names = append(names, strings.FieldsFunc(template, func(r rune) bool { return strings.ContainsRune("{?&,*} ", r) })...)
	}
	return names
}

var wildcards = strings.NewReplacer(`\*\*`, ".+", `\*`, "[^/]+")

// spanInKey returns the pattern of a variable that the path itself lets span segments.
func spanInKey(path, name string) string {
	for _, form := range []string{"{%s...}", "{%s+}", "{+%s}", "{*%s}", "{%s:path}"} {
		if strings.Contains(path, fmt.Sprintf(form, name)) {
			return ".+"
		}
	}
	_, glob, _ := strings.Cut(path, "{"+name+"=")
	glob, _, _ = strings.Cut(glob, "}")
	if glob == "**" || strings.Contains(glob, "/") {
		return wildcards.Replace(regexp.QuoteMeta(glob))
	}
	return ""
}

// PlaceholderNames returns the variables of a path, in order. It takes off the
// marks of a router's syntax, as in {id:[0-9]+}, {path...} and {name=books/*}.
func PlaceholderNames(path string) []string {
	names := Placeholder.FindAllString(path, -1)
	for i, name := range names {
		name = name[1 : len(name)-1]
		if end := strings.IndexAny(name, ":="); end > 0 {
			name = name[:end]
		}
		names[i] = cmp.Or(strings.TrimSuffix(strings.Trim(name, "+* "), "..."), name)
	}
	return names
}

func (r *reader) parameter(op *Operation, o object, name, in string) *Param {
	p := &Param{Name: name, In: in, Where: o.own.Where(), Required: o.Get("required").True() || (in == InPath && !r.mayOmit(op, name))}
	if o.Get("x-multi-segment").True() { // GitHub's mark
		p.Span = ".+"
	}
	p.Encoding = r.encoding(op, o, in)
	p.Hidden = hides(o.Get("x-mcp"))
	switch content := o.Get("content").Members(); {
	case len(content) > 0 && in == InQueryString:
		p.Content = r.body(op, content)
		p.Schema = p.Content.Schema
		p.ContentType = p.Content.ContentType
	case len(content) > 0:
		media, _ := r.Follow(content[0])
		p.Schema = r.schemas.Build(media.Get("schema"))
		p.ContentType = content[0].Key
	case o.Get("schema") != nil:
		p.Schema = r.schemas.Build(o.Get("schema"))
	default: // Swagger 2.0 has the schema's keywords on the parameter itself
		p.Schema = r.schemas.Build(o.target)
	}
	p.Description = r.Prose(o.Get("description"))
	if p.Description == "" && p.Schema != nil {
		p.Description = p.Schema.Description
	}
	if o.Get("deprecated").True() {
		p.Description = strings.TrimSpace("Deprecated. " + p.Description)
	}
	return p
}

var (
	styles = map[string]Encoding{
		"form": {Style: Form, Explode: true, Delimiter: ','}, "cookie": {Style: Cookie, Explode: true, Delimiter: ','},
		"simple": {Style: Simple, Delimiter: ','}, "label": {Style: Label, Delimiter: ','}, "matrix": {Style: Matrix, Delimiter: ','},
		"spaceDelimited": {Style: Form, Delimiter: ' '}, "pipeDelimited": {Style: Form, Delimiter: '|'}, "deepObject": {Style: Deep},
	}
	stylesIn = map[string][]Style{ // the default first
		InPath: {Simple, Label, Matrix}, InHeader: {Simple}, InCookie: {Form, Cookie}, InQuery: {Form, Deep}, InQueryString: {Form},
	}
	delimiters = map[string]byte{"": ',', "csv": ',', "multi": ',', "ssv": ' ', "tsv": '\t', "pipes": '|'}
)

// encoding reads how a parameter or a form's field is written, in either dialect.
func (r *reader) encoding(op *Operation, o object, in string) Encoding {
	e := Encoding{Style: stylesIn[in][0], Explode: stylesIn[in][0] == Form, Delimiter: ','}
	format := o.Get("collectionFormat")
	style := o.Get("style")
	if format != nil || (style == nil && o.Get("schema") == nil && o.Get("type").Str() == "array") {
		e.Explode = format.Str() == "multi" && e.Style == Form
		e.Styled = true
		e.Inner = delimiters[o.Get("items").Get("collectionFormat").Str()]
		e.Delimiter = delimiters[format.Str()]
		if e.Delimiter == 0 {
			op.note(format, "%.40q is no collectionFormat, so commas are used", format.Str())
			e.Delimiter = ','
		}
	}
	if named, ok := styles[style.Str()]; ok && slices.Contains(stylesIn[in], named.Style) {
		e = named
	} else if style.Str() == "simple" {
		e.Explode = false
	} else if style != nil {
		op.note(style, "a %s parameter cannot have style %.40q, so the default is used", in, style.Str())
	}
	explode, ok := o.Get("explode").Flag()
	if ok {
		e.Explode = explode
	}
	e.AllowReserved = o.Get("allowReserved").True()
	e.Styled = e.Styled || ok || style != nil || o.Get("allowReserved") != nil
	return e
}
