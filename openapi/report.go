package openapi

import (
	"context"
	"log/slog"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A Report says what became of a document.
type Report struct {
	Tools []Tool // by path, then method
	Notes []Note
}

// A Tool is a tool and the operation behind it.
type Tool struct {
	Tool                      *mcp.Tool // as it is listed; do not change it
	Method, Path, OperationID string
}

// A NoteKind says how much of an operation a Note is about.
type NoteKind string

// The kinds of Note.
const (
	// Skipped is a path or operation that a defect kept from being a tool.
	Skipped NoteKind = "skipped"

	// Loosened is a defect or a limit of ours for which a tool takes or checks
	// something else than the document says.
	Loosened NoteKind = "loosened"

	// Unrouted is a tool that no route of the Handler serves.
	Unrouted NoteKind = "unrouted"

	// Excluded is an operation that the options or x-mcp left out, or a parameter
	// that is never an argument. Nothing is wrong with it.
	Excluded NoteKind = "excluded"

	// Sensitive is an operation that is left out because it issues, reveals or changes
	// a credential, or ends the caller's own account. See Options.AllowSensitive.
	Sensitive NoteKind = "sensitive"

	// Shortened is a tool whose schema is listed in part, to stay under 32 KB. Its
	// calls are validated in full.
	Shortened NoteKind = "shortened"
)

// A Note tells of something that was not taken as the document has it.
type Note struct {
	Kind         NoteKind
	Method, Path string // of the operation, if it is about one; the first, if about a shared schema
	Where        string // the place in the document, as a $ref would name it
	Reason       string
	LeftOut      bool // the whole operation is missing from the list of tools
}

// String returns the note as a line of text.
func (n Note) String() string {
	return strings.TrimSpace(string(n.Kind)+" "+strings.TrimSpace(n.Method+" "+n.Path)) + ": " + n.Reason + " (at " + n.Where + ")"
}

// log writes the first notes of each kind in full, and the rest at debug level.
func (r *Report) log(logger *slog.Logger) {
	const shown = 20
	ctx := context.Background()
	counts := map[NoteKind]int{}
	for _, n := range r.Notes {
		level := slog.LevelWarn
		counts[n.Kind]++
		if n.Kind == Excluded || n.Kind == Sensitive || n.Kind == Shortened || (n.Kind != Skipped && counts[n.Kind] > shown) {
			level = slog.LevelDebug
		}
		logger.Log(ctx, level, "openapi: "+string(n.Kind), "method", n.Method, "path", n.Path, "reason", n.Reason, "at", n.Where)
	}
	if len(r.Tools) == 0 {
		logger.Warn("openapi: the document and the options leave no tool")
	}
	if len(r.Notes) > 0 {
		attrs := []slog.Attr{slog.Int("tools", len(r.Tools))}
		for _, kind := range []NoteKind{Skipped, Loosened, Unrouted, Excluded, Sensitive, Shortened} {
			if counts[kind] > 0 {
				attrs = append(attrs, slog.Int(string(kind), counts[kind]))
			}
		}
		logger.LogAttrs(ctx, slog.LevelInfo, "openapi: mounted with notes; API.Report and the debug level have them all", attrs...)
	}
}
