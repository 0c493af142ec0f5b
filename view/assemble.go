package view

// A host takes a view as one HTML document, so a page's files are put inside it.

import (
	"embed"
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"mime"
	"net/url"
	"path"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/ext/apps"
)

//go:embed assets/table.*
var assets embed.FS

//go:embed assets/bridge.js
var bridge string

var (
	element    = regexp.MustCompile(`(?is)<!--.*?-->|<(script)\b([^>]*)>.*?</script\s*>|<style\b.*?</style\s*>|<(link|img)\b([^>]*)>`)
	attribute  = regexp.MustCompile(`([\w-]+)(?:\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s"']+)))?`)
	endsInline = regexp.MustCompile(`(?i)<(/script|/style|!--)`)

	// reference is how a style sheet or a bundled script names another file.
	reference = regexp.MustCompile("(url\\(\\s*[\"']?|[\"'`]\\.{0,2}/)([\\w./@-]+\\.\\w+)[\"'`)]")
)

// An assembler builds one page.
type assembler struct {
	files    fs.FS
	page     string
	deferred string // scripts that must run last
	problems []error
}

func assemble(files fs.FS, page string) (string, error) {
	a := &assembler{files: files, page: path.Clean(page)}
	whole := element.ReplaceAllStringFunc(a.readText(a.page), a.inline)
	return apps.WithScript(whole+a.deferred, bridge), errors.Join(a.problems...)
}

func (a *assembler) read(name string) []byte {
	data, err := fs.ReadFile(a.files, name)
	a.problems = append(a.problems, err)
	return data
}

func (a *assembler) readText(name string) string {
	data := a.read(name)
	if !utf8.Valid(data) {
		a.problems = append(a.problems, fmt.Errorf("%s is not UTF-8; save it in that encoding", name))
	}
	return strings.TrimPrefix(string(data), "\uFEFF")
}

// locate returns the file that a URL in another file means, or "" if it leads elsewhere.
// The root is the page's folder, as in a bundle.
func (a *assembler) locate(from, address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "" || u.Host != "" || u.Path == "" {
		return ""
	}
	if strings.HasPrefix(u.Path, "/") {
		from = a.page
	}
	return path.Join(path.Dir(from), u.Path)
}

// inline returns an element with the file that it names inside it.
func (a *assembler) inline(markup string) string {
	parts := element.FindStringSubmatch(markup)
	attributes := map[string]string{}
	for _, m := range attribute.FindAllStringSubmatch(parts[2]+parts[4], -1) {
		attributes[strings.ToLower(m[1])] = m[2] + m[3] + m[4]
	}
	address := attributes["src"] + attributes["href"]
	file := a.locate(a.page, html.UnescapeString(address))
	_, isDeferred := attributes["defer"]
	switch tag := strings.ToLower(parts[1] + parts[3]); {
	case address == "" && !strings.HasPrefix(markup, "<!--"):
		return a.withImages(a.page, markup) // the page's own script or styles
	case file == "":
		return markup
	case tag == "img":
		return strings.Replace(markup, address, a.dataURL(file), 1)
	case tag == "link" && strings.EqualFold(attributes["rel"], "stylesheet"):
		return `<style media="` + html.EscapeString(attributes["media"]) + `">` + a.source(file, `\3C $1`) + "</style>"
	case tag == "link":
		return "" // an icon or a hint to preload
	case attributes["type"] == "module":
		return `<script type="module">` + a.source(file, `\x3C$1`) + "</script>"
	case isDeferred:
		a.deferred += "<script>" + a.source(file, `\x3C$1`) + "</script>"
		return ""
	}
	return "<script>" + a.source(file, `\x3C$1`) + "</script>"
}

// source returns a script or style sheet, with what would end its element escaped.
func (a *assembler) source(name, escape string) string {
	return endsInline.ReplaceAllString(a.withImages(name, a.readText(name)), escape)
}

// withImages returns the text of a file, with the images and fonts that it names inside it.
func (a *assembler) withImages(name, text string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		address := strings.Trim(strings.TrimPrefix(match, "url("), " \t\r\n\"'`)")
		file := a.locate(name, address)
		if _, err := fs.Stat(a.files, file); err != nil {
			return match // it only looks like one of the files
		}
		if extension := path.Ext(file); extension == ".js" || extension == ".mjs" || extension == ".css" {
			a.problems = append(a.problems, fmt.Errorf("%s loads %s, which a host cannot; bundle them into one file, without code splitting", name, file))
		}
		return strings.Replace(match, address, a.dataURL(file), 1)
	})
}

func (a *assembler) dataURL(name string) string {
	mediaType, _, _ := strings.Cut(mime.TypeByExtension(path.Ext(name)), ";")
	return "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(a.read(name))
}
