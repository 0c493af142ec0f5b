package redact

// Where there is no whole JSON value to walk, secrets are found by their names alone.

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// separators are those of tables.
const separators = ",;\t"

// patterns find the names that may be secret, in any case, in each format. The first
// group of each is what stands before the value, and the second is the name.
type patterns struct {
	member, escapedMember, element, attribute, yamlKey, field *regexp.Regexp
}

// wordingPatterns serve all the operations that have no secret names of their own.
var wordingPatterns = sync.OnceValue(func() *patterns { return newPatterns(nil) })

func newPatterns(names []string) *patterns {
	choices := []string{wordingPattern()}
	for _, name := range names {
		choices = append(choices, regexp.QuoteMeta(name))
	}
	name := "((?i:" + strings.Join(choices, "|") + "))"
	return &patterns{
		member:        regexp.MustCompile(`("` + name + `"\s*:\s*)`),
		escapedMember: regexp.MustCompile(`(\\"` + name + `\\"\s*:\s*\\")(?:[^\\"]|\\\\(?:\\.|[^\\"])|\\[^\\"])+`),
		element:       regexp.MustCompile(`(<(?:[\w.-]+:)?` + name + `(?:\s[^<>]*[^<>/])?>)(?:<!\[CDATA\[(?s:.*?)(?:\]\]>|\z)|[^<])+`),
		attribute:     regexp.MustCompile(`(\s` + name + `=")[^"]+`),
		yamlKey:       regexp.MustCompile(`(?:\A|[\s{,])(["']?` + name + `["']?:)(?:\s|\z)`),
		field:         regexp.MustCompile(`((?:\A|&)` + name + `=)[^&]+`),
	}
}

// The offsets in a match of one of the patterns.
const (
	matchEnd   = 1
	valueStart = 3
	nameStart  = 4
	nameEnd    = 5
)

// hides reports whether text under this name is secret, where no schema says what it is.
func (r *Redactor) hides(name []byte) bool {
	return hasName(r.all, name) || (r.names.Undeclared && isCredentialName(name))
}

// replace hides the values in the matches of pattern.
func (r *Redactor) replace(pattern *regexp.Regexp, text []byte) (out []byte) {
	copied := 0
	for _, match := range pattern.FindAllSubmatchIndex(text, -1) {
		if r.hides(text[match[nameStart]:match[nameEnd]]) {
			out = append(out, text[copied:match[valueStart]]...)
			out = append(out, Mark...)
			copied = match[matchEnd]
		}
	}
	return append(out, text[copied:]...)
}

// InText hides the JSON members in text that is not one JSON value.
func (r *Redactor) InText(text []byte) (out []byte) {
	for {
		match := r.patterns().member.FindSubmatchIndex(text)
		if match == nil {
			return append(out, text...)
		}
		name := text[match[nameStart]:match[nameEnd]]
		out = append(out, text[:match[valueStart]]...)
		text = text[match[valueStart]:]
		isText := bytes.HasPrefix(text, []byte(`"`))
		if hasName(r.all, name) || (isText && r.hides(name)) {
			out = append(out, quotedMark...)
			text = text[valueLength(text):]
		}
	}
}

var quoted = lazyregexp.New(`\A"(?:[^"\\]|\\.)*"`)

// valueLength returns the length of the value that text starts with. One that is broken may reach to the end.
func valueLength(text []byte) int {
	if value := quoted.Find(text); value != nil { // in any charset
		return len(value)
	}
	scanner := rawjson.Scan(text)
	if value := scanner.Value(); value != nil {
		return len(value)
	}
	return len(text)
}

// InStrings hides the members of JSON that is quoted in a string, as an error's message may have it.
func (r *Redactor) InStrings(text []byte) []byte {
	return r.replace(r.patterns().escapedMember, text)
}

// XML hides the text of elements and attributes.
func (r *Redactor) XML(body []byte) []byte {
	return r.replace(r.patterns().attribute, r.replace(r.patterns().element, body))
}

// Form hides the fields of application/x-www-form-urlencoded.
func (r *Redactor) Form(body []byte) []byte {
	return r.replace(r.patterns().field, body)
}

// YAML hides the rest of a key's line, and the lines that continue its value. It
// goes by lines so that comments stay, and a body that was cut off is no exception.
func (r *Redactor) YAML(body []byte) (out []byte) {
	keyColumn := -1 // of the key whose value is being dropped
	for line := range bytes.Lines(body) {
		rest := bytes.TrimLeft(line, " ")
		indent := len(line) - len(rest)
		isItem := indent == keyColumn && bytes.HasPrefix(rest, []byte("- "))
		if keyColumn >= 0 && (indent > keyColumn || isItem || len(bytes.TrimSpace(rest)) == 0) {
			continue
		}
		keys := r.patterns().yamlKey.FindAllSubmatchIndex(line, -1)
		secret := slices.IndexFunc(keys, func(key []int) bool { return r.hides(line[key[nameStart]:key[nameEnd]]) })
		if secret < 0 {
			keyColumn = -1
			out = append(out, line...)
			continue
		}
		keyColumn = len(line) - len(bytes.TrimLeft(line, " -"))
		out = append(out, line[:keys[secret][valueStart]]...)
		out = append(out, " "+quotedMark+"\n"...)
	}
	return out
}

// IsTable reports whether text begins like CSV: with two rows of as many columns, and more than one.
func IsTable(text []byte) bool {
	reader := newCSVReader(text)
	header, _ := reader.Read()
	row, _ := reader.Read()
	return len(header) > 1 && len(row) == len(header)
}

// newCSVReader takes the first comma, semicolon or tab as the separator.
func newCSVReader(body []byte) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	reader.LazyQuotes = true
	reader.FieldsPerRecord = -1
	if i := bytes.IndexAny(body, separators); i >= 0 {
		reader.Comma = rune(body[i])
	}
	return reader
}

// CSV hides the columns that the first row names.
func (r *Redactor) CSV(body []byte) []byte {
	reader := newCSVReader(body)
	header, _ := reader.Read()
	secret := make([]bool, len(header))
	for i, name := range header {
		secret[i] = r.hides([]byte(strings.Trim(name, "\uFEFF\" \t\r\n")))
	}
	if !slices.Contains(secret, true) {
		return body
	}
	var out bytes.Buffer
	writer := csv.NewWriter(&out)
	writer.Comma = reader.Comma
	_ = writer.Write(header) // to memory
	for {
		row, err := reader.Read()
		if err != nil { // with lazy quotes, only the end
			writer.Flush()
			return out.Bytes()
		}
		for i, cell := range row {
			if i < len(secret) && secret[i] && cell != "" {
				row[i] = Mark
			}
		}
		_ = writer.Write(row)
	}
}

// Echoed returns the name of a secret property that has Mark as its value in the
// JSON of a request, or "". To send that would overwrite the secret. s describes it, and may be nil.
func (r *Redactor) Echoed(body []byte, s *schema.Schema) (name string) {
	if !bytes.Contains(body, []byte(quotedMark)) {
		return ""
	}
	for _, match := range r.patterns().member.FindAllSubmatchIndex(body, -1) {
		if bytes.HasPrefix(body[match[valueStart]:], []byte(quotedMark)) {
			return string(body[match[nameStart]:match[nameEnd]])
		}
	}
	r.eachSecret(body, s, func(key string, value []byte) {
		if string(value) == quotedMark {
			name = key
		}
	})
	return name
}
