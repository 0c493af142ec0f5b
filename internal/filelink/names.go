package filelink

import (
	"mime"
	"strings"
	"unicode"
)

const maxNameBytes = 255

// baseName returns a file's name without folders and control characters, and with its end if it is too long.
func baseName(name string) string {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	name = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return -1
		}
		return r
	}, name)
	if strings.Trim(name, ". ") == "" {
		return ""
	}
	return strings.ToValidUTF8(name[max(0, len(name)-maxNameBytes):], "")
}

// mediaType returns a Content-Type in its usual form, or "" if it says nothing of the bytes.
func mediaType(contentType string) string {
	essence, params, err := mime.ParseMediaType(contentType)
	isCurlDefault := essence == "application/x-www-form-urlencoded"
	if err != nil || len(contentType) > maxNameBytes || essence == "application/octet-stream" || isCurlDefault {
		return ""
	}
	return mime.FormatMediaType(essence, params)
}

// NameIn returns the file name in a Content-Disposition, or "".
func NameIn(disposition string) string {
	_, params, _ := mime.ParseMediaType(disposition)
	return baseName(params["filename"])
}

// Extension returns the usual one of a media type, with its dot.
func Extension(contentType string) string {
	essence, _, _ := mime.ParseMediaType(contentType)
	// For these, package mime has several in alphabetical order or, on a bare system, none.
	usual := map[string]string{
		"text/plain": ".txt", "text/html": ".html", "text/csv": ".csv", "text/markdown": ".md", "text/xml": ".xml", "application/xml": ".xml",
		"application/json": ".json", "application/yaml": ".yaml", "application/zip": ".zip", "application/gzip": ".gz", "application/x-gzip": ".gz",
		"application/x-tar": ".tar", "application/octet-stream": ".bin", "image/jpeg": ".jpg", "image/svg+xml": ".svg", "image/tiff": ".tiff",
		"audio/mpeg": ".mp3", "audio/wave": ".wav", "audio/wav": ".wav", "audio/ogg": ".ogg", "application/ogg": ".ogg", "video/mp4": ".mp4",
	}
	if extension := usual[essence]; extension != "" {
		return extension
	}
	if known, _ := mime.ExtensionsByType(essence); len(known) > 0 {
		return known[0]
	}
	return ".bin"
}
