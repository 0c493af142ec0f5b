package schema

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Base64 returns the schema of bytes that a client gives in base64.
func Base64(description string) *Schema {
	return &Schema{types: String, binary: true, base64: true, Description: strings.TrimSpace(description + ` (The bytes in base64, or {"text": …}.)`)}
}

// File returns the schema of a file that a client gives in base64, or as that or
// text with its name and type.
func File(description string) *Schema {
	data := &Schema{types: String, binary: true, base64: true, inFile: true}
	named := &Schema{types: Object, closed: true}
	*named.property("data") = property{"data", data, true, false}
	*named.property("text") = property{"text", Of(String, ""), true, false}
	*named.property("filename") = property{"filename", Of(String, ""), true, false}
	*named.property("contentType") = property{"contentType", Of(String, ""), true, false}
	named.settle()
	return &Schema{Description: description, choices: [][]*Schema{{data, named}}}
}

// WithFiles returns the schema of a multipart body as a client gives it: each
// binary property is a File, and so is a string or an untyped one for which isFile holds.
func (s *Schema) WithFiles(isFile func(name string, untyped bool) bool) *Schema {
	return s.rewrite(map[*Schema]*Schema{}, func(body *Schema) {
		body.properties = slices.Clone(body.properties)
		for i := range body.properties {
			p := &body.properties[i]
			p.schema = p.schema.asFiles(func(untyped bool) bool { return isFile(p.name, untyped) })
		}
		body.additional = body.additional.asFiles(func(bool) bool { return false })
	})
}

// asFiles is WithFiles for one field.
func (s *Schema) asFiles(isFile func(untyped bool) bool) *Schema {
	var change func(*Schema)
	done := map[*Schema]*Schema{}
	change = func(s *Schema) {
		if s.binary || s.Opaque() || (s.types&^(String|Null) == 0 && s.choices == nil && s.enum == nil && s.mediaType == "" && !s.encoded && !s.loose && isFile(s.types == 0)) {
			file := File(s.Description)
			file.readOnly = s.readOnly
			file.nullable = s.nullable
			file.mediaType = s.mediaType
			*s = *file
		} else {
			s.items = s.items.rewrite(done, change)
		}
	}
	return s.rewrite(done, change)
}

var textMedia = regexp.MustCompile(`(?i)^text/|(json|xml|yaml|jwt|javascript|graphql|sql)\s*(;|$)`)

// Opaque reports whether s is a string whose contentMediaType is not one of text.
// That makes it a file where bytes can travel, and says nothing within JSON.
func (s *Schema) Opaque() bool {
	return s != nil && s.mediaType != "" && !s.encoded && s.types&^(String|Null) == 0 && !textMedia.MatchString(s.mediaType)
}

// MediaType returns the contentMediaType of s or of its items, or "".
func (s *Schema) MediaType() (mediaType string) {
	s.alternatives(func(alt *Schema) {
		mediaType = cmp.Or(mediaType, alt.mediaType)
		if alt.items != nil {
			mediaType = cmp.Or(mediaType, alt.items.mediaType)
		}
	})
	return mediaType
}

// rewrite returns a copy of s and its alternatives, each changed by change.
func (s *Schema) rewrite(done map[*Schema]*Schema, change func(*Schema)) *Schema {
	if s == nil || done[s] != nil {
		return done[s]
	}
	changed := *s
	done[s], changed.choices = &changed, nil
	for _, choice := range s.choices {
		choice = slices.Clone(choice)
		for i, alt := range choice {
			choice[i] = alt.rewrite(done, change)
		}
		changed.choices = append(changed.choices, choice)
	}
	change(&changed)
	return &changed
}

// TakesFile reports whether a value of s, or an item of it, may be a file, and
// whether it may be plain text as well.
func (s *Schema) TakesFile() (file, text bool) {
	note := func(alt *Schema) {
		file = file || alt.binary || alt.Opaque()
		text = text || (!alt.binary && !alt.Opaque() && alt.types&String != 0)
	}
	s.alternatives(func(alt *Schema) {
		note(alt)
		alt.items.alternatives(note)
	})
	return file, text
}

// HasFiles reports whether a property of s takes a file.
func (s *Schema) HasFiles() (found bool) {
	s.alternatives(func(alt *Schema) {
		for _, p := range alt.properties {
			file, _ := p.schema.TakesFile()
			found = found || file
		}
	})
	return found
}
