package openapi

import (
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// An HTML error page is mostly markup, and says what went wrong in its first words.
const (
	pageBytesRead = 256 << 10
	pageLines     = 8
	pageLineBytes = 200
)

var (
	htmlStart    = lazyregexp.New(`(?i)\A\s*<(!doctype html|html)\b`)
	htmlUnseen   = lazyregexp.New(`(?is)<!--.*?(-->|\z)|<script\b.*?(</script>|\z)|<style\b.*?(</style>|\z)|<svg\b.*?(</svg>|\z)|<nav\b.*?</nav>`)
	htmlBlockTag = lazyregexp.New(`(?i)</?(title|h[1-6]|p|div|br|hr|li|tr|pre|center|body|section|header|footer)\b[^>]*>`)
	htmlTag      = lazyregexp.New(`<[!/?a-zA-Z][^>]*(>|\z)`)
)

// isPage reports whether p is HTML. A proxy's page may keep the type of the response that it
// replaced, and many frameworks call any plain message HTML.
func (p *payload) isPage() bool {
	labelled := p.mediaType == "text/html" || p.mediaType == "application/xhtml+xml"
	return !p.isJSON && (htmlStart.Match(p.data) || (labelled && htmlBlockTag.Match(p.data[:min(len(p.data), pageBytesRead)])))
}

// pageExcerpt returns the first lines of text that a browser would show.
func pageExcerpt(page string) string {
	text := strings.ToValidUTF8(page[:min(len(page), pageBytesRead)], "")
	text = htmlUnseen.ReplaceAllString(text, "")
	text = htmlBlockTag.ReplaceAllString(strings.ReplaceAll(text, "\n", " "), "\n")
	text = html.UnescapeString(htmlTag.ReplaceAllString(text, " "))
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.Join(strings.Fields(line), " ")
		if len(line) > pageLineBytes {
			line = strings.ToValidUTF8(line[:pageLineBytes], "") + "…"
		}
		if line != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
		if len(lines) == pageLines {
			break
		}
	}
	return strings.Join(append(lines, fmt.Sprintf("(The first text of an HTML page of %d bytes.)", len(page))), "\n")
}
