package redact

// Where there is no whole JSON value to walk, secrets are found by their names alone.

import (
	"bytes"
	"encoding/csv"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
	"github.com/mcpmount/mcpmount/internal/rawjson"
)

// patterns find the secret names, in any case, in each format.
type patterns struct {
	member, escapedMember, tag, yamlKey, field, column *regexp.Regexp
}

func newPatterns(names []string) *patterns {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = regexp.QuoteMeta(name)
	}
	name := "(?i:" + strings.Join(quoted, "|") + ")"
	return &patterns{
		member:        regexp.MustCompile(`"` + name + `"\s*:\s*`),
		escapedMember: regexp.MustCompile(`(\\"` + name + `\\"\s*:\s*\\")(?:[^\\"]|\\\\(?:\\.|[^\\"])|\\[^\\"])+`),
		tag:           regexp.MustCompile(`(<(?:[\w.-]+:)?` + name + `(?:\s[^<>]*[^<>/])?>)(?:<!\[CDATA\[(?s:.*?)(?:\]\]>|\z)|[^<])+|(\s` + name + `=")[^"]+`),
		yamlKey:       regexp.MustCompile(`(?:\A|[\s{,])(["']?` + name + `["']?:)(?:\s|\z)`),
		field:         regexp.MustCompile(`((?:\A|&)` + name + `=)[^&]+`),
		column:        regexp.MustCompile(`\A[\s\x{FEFF}"]*` + name + `[\s"]*\z`),
	}
}

// InText hides the JSON members in text that is not one JSON value.
func (r *Redactor) InText(text []byte) (out []byte) {
	for {
		key := r.patterns().member.FindIndex(text)
		if key == nil {
			return append(out, text...)
		}
		out = append(out, text[:key[1]]...)
		out = append(out, quotedMark...)
		text = text[key[1]:]
		text = text[valueLength(text):]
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
	return r.patterns().escapedMember.ReplaceAll(text, []byte("${1}"+Mark))
}

// XML hides the text of elements and attributes.
func (r *Redactor) XML(body []byte) []byte {
	return r.patterns().tag.ReplaceAll(body, []byte("${1}${2}"+Mark))
}

// Form hides the fields of application/x-www-form-urlencoded.
func (r *Redactor) Form(body []byte) []byte {
	return r.patterns().field.ReplaceAll(body, []byte("${1}"+Mark))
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
		key := r.patterns().yamlKey.FindSubmatchIndex(line)
		if key == nil {
			keyColumn = -1
			out = append(out, line...)
			continue
		}
		keyColumn = len(line) - len(bytes.TrimLeft(line, " -"))
		out = append(out, line[:key[3]]...)
		out = append(out, " "+quotedMark+"\n"...)
	}
	return out
}

// CSV hides the columns that the first row names. The first comma, semicolon or tab is the separator.
func (r *Redactor) CSV(body []byte) []byte {
	reader := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	reader.LazyQuotes = true
	reader.FieldsPerRecord = -1
	if i := bytes.IndexAny(body, ",;\t"); i >= 0 {
		reader.Comma = rune(body[i])
	}
	header, _ := reader.Read()
	secret := make([]bool, len(header))
	for i, name := range header {
		secret[i] = r.patterns().column.MatchString(name)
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
// JSON of a request, or "". To send that would overwrite the secret.
func (r *Redactor) Echoed(body []byte) string {
	if !bytes.Contains(body, []byte(quotedMark)) {
		return ""
	}
	for _, key := range r.patterns().member.FindAllIndex(body, -1) {
		if bytes.HasPrefix(body[key[1]:], []byte(quotedMark)) {
			return string(bytes.Trim(body[key[0]:key[1]], "\": \t\r\n"))
		}
	}
	return ""
}
