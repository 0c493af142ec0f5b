package redact

import (
	"bytes"
	"encoding/csv"
	"slices"
	"strings"
)

// newCSVReader takes the first comma, semicolon or tab as the separator.
func newCSVReader(text []byte) *csv.Reader {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	rows := text
	if bytes.HasPrefix(text, []byte("sep=")) { // Excel's line for the separator
		_, rows, _ = bytes.Cut(text, []byte("\n"))
	}
	reader := csv.NewReader(bytes.NewReader(rows))
	reader.LazyQuotes = true
	reader.FieldsPerRecord = -1
	if i := bytes.IndexAny(text, ",;\t"); i >= 0 {
		reader.Comma = rune(text[i])
	}
	return reader
}

// isTable reports whether text begins as CSV does, and prose does not: with several
// short names, and then rows of as many columns.
func isTable(text []byte) bool {
	const sampleBytes, sampleRows = 64 << 10, 10
	sample := text[:min(len(text), sampleBytes)]
	reader := newCSVReader(sample)
	header, _ := reader.Read()
	if len(header) < 2 || slices.ContainsFunc(header, isNoColumnName) {
		return false
	}
	for rows := range sampleRows {
		row, err := reader.Read()
		isCut := len(sample) < len(text) && reader.InputOffset() > sampleBytes/2
		if err != nil || isCut {
			return rows > 0 || isCut
		}
		if len(row) != len(header) {
			return false
		}
	}
	return true
}

// isNoColumnName tells the parts of a sentence, of a line of code or of a log from the name of a column.
func isNoColumnName(cell string) bool {
	const maxWords = 3
	return len(strings.Fields(cell)) > maxWords || strings.IndexAny(cell, " 0123456789") == 0 || strings.ContainsAny(cell, ":=")
}

// HasSecretColumn reports whether the first row of CSV names a secret.
func (r *Redactor) HasSecretColumn(text []byte) bool {
	header, _ := newCSVReader(text).Read()
	return slices.ContainsFunc(header, func(name string) bool { return r.judge(columnName(name)) != harmless })
}

func columnName(cell string) []byte { return []byte(strings.TrimSpace(strings.Trim(cell, `"`+space))) }

// inCSV hides the columns that the first row names.
func (r *Redactor) inCSV(text []byte) []byte {
	if !r.HasSecretColumn(text) {
		return text
	}
	reader := newCSVReader(text)
	header, _ := reader.Read()
	names := make([][]byte, len(header))
	verdicts := make([]verdict, len(header))
	for i, cell := range header {
		names[i] = columnName(cell)
		verdicts[i] = r.judge(names[i])
	}
	var out bytes.Buffer
	writer := csv.NewWriter(&out)
	writer.Comma = reader.Comma
	_ = writer.Write(header) // to memory
	anyHidden := false
	for {
		row, err := reader.Read()
		if err != nil { // with lazy quotes, only the end
			break
		}
		for i, cell := range row[:min(len(row), len(header))] {
			if verdicts[i] != harmless && r.hides(verdicts[i], names[i], []byte(cell)) {
				row[i] = Mark
				anyHidden = true
			}
		}
		_ = writer.Write(row)
	}
	if !anyHidden {
		return text
	}
	writer.Flush()
	return out.Bytes()
}
