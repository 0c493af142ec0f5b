package openapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/encode"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/redact"
	"github.com/mcpmount/mcpmount/openapi/internal/reshape"
	"github.com/mcpmount/mcpmount/openapi/internal/schema"
	"github.com/mcpmount/mcpmount/openapi/internal/send"
)

// What the description of a PUT says about the properties that a call leaves out.
const (
	replacesWhole = "Replaces the whole record: whatever the body leaves out may be erased."
	changesPart   = "Changes only what the body gives, and keeps the rest. An array is replaced whole, and null clears a property."
)

const ifMatch = "If-Match"

// A partialUpdate makes a PUT change part of a record: it reads, merges and writes.
type partialUpdate struct {
	reader *tool
	shared map[int]int // for each argument of the GET that the PUT has too, its place there
	pair   reshape.Pair
}

// readerOf returns the GET that a PUT of a JSON object can be paired with, or nil. Of a
// free-form object it must be known that the GET returns the same, and not an envelope.
func readerOf(doc *oas.Document, put *oas.Operation) *oas.Operation {
	if put.Method != http.MethodPut || put.Body == nil || put.Body.Kind != oas.JSON || put.Body.Schema.Types() != schema.Object {
		return nil
	}
	i := slices.IndexFunc(doc.Operations, func(op *oas.Operation) bool { return op.Key == put.Key && op.Method == http.MethodGet })
	if i < 0 || (!put.Body.Schema.HasProperties() && put.Body.Schema != doc.Operations[i].ResponseSchema(http.StatusOK)) {
		return nil
	}
	return doc.Operations[i]
}

// pair makes t, the tool of a PUT, a partial update. The GET of a path is compiled before its PUT.
func (c *compiler) pair(t *tool, put *oas.Operation) error {
	get := readerOf(c.doc, put)
	reader := c.byOperation[get]
	if reader == nil {
		return errors.New("a partial update needs the GET of its path, which is left out; select it, or put it in InvokeOnly")
	}
	in := t.inputs
	stored := get.ResponseSchema(http.StatusOK)
	u := &partialUpdate{reader: reader, shared: map[int]int{}, pair: reshape.Pair{Write: in.whole, Mode: put.Body.Mode, Read: stored, Rules: in.rules}}
	for i, a := range reader.inputs.arguments {
		j := slices.IndexFunc(in.arguments, func(b encode.Argument) bool {
			return a.Param != nil && b.Param != nil && a.Param.In == b.Param.In && a.Param.Name == b.Param.Name
		})
		switch {
		case j >= 0 && !isIfMatch(a):
			u.shared[i] = j
		case a.Required && a.Pin == nil:
			return fmt.Errorf("a partial update has no value for %q, which the GET requires; give that a Pin", a.Name)
		}
	}
	for _, edit := range in.readFrom {
		if _, ok := stored.Find(strings.Split(edit.ReadFrom, ".")); !ok {
			return fmt.Errorf("property %q: ReadFrom is %q, which the GET's response does not declare", edit.Parameter, edit.ReadFrom)
		}
	}
	if unreadable := strings.Join(u.pair.Unreadable(), ", "); unreadable != "" && stored != nil {
		c.note(Loosened, put, doctree.Note{Reason: "the GET does not return these as the PUT takes them, so a partial update has to give them, unless they get a ReadFrom: " + unreadable})
		t.listed.Description = strings.Replace(t.listed.Description, changesPart, changesPart+" Always give "+unreadable+", which cannot be read back.", 1)
	}
	t.partial = u
	return nil
}

func isIfMatch(a encode.Argument) bool {
	return a.Param != nil && a.Param.In == oas.InHeader && strings.EqualFold(a.Param.Name, ifMatch)
}

// update sends req, whose body is a change, with the whole record in its place.
func (t *tool) update(ctx context.Context, inv *inflight.Invocation, outer http.Header, values encode.Values, req send.Request) (*send.Response, error) {
	stored, err := t.partial.read(ctx, inv, outer, values)
	if err != nil {
		return nil, err
	}
	if stored.Status != http.StatusOK || stored.Cut != "" || stored.Failed {
		stored.Failed = true
		stored.Remarks = append(stored.Remarks, "This is the answer to reading the record. Nothing was written.")
		t.partial.reader.secrets.hide(stored)
		return stored, nil
	}
	if err := req.ReadInserts(ctx, inv); err != nil {
		return nil, err
	}
	req.Body, err = t.partial.merge(stored, req.Body)
	if err != nil {
		return nil, err
	}
	resp, err := t.write(ctx, inv, outer, values, req, stored)
	if err == nil && (resp.Status >= http.StatusBadRequest || resp.Failed) {
		// An error may quote any value of the request, and the model gave only the change.
		pair := t.partial.pair
		resp.Hide(slices.Concat(t.partial.reader.secrets.values(readPayload(stored).data, pair.Read), t.secrets.values(req.Body, pair.Write)))
	}
	return resp, err
}

// write sends req, on the condition that the record is still as stored has it.
func (t *tool) write(ctx context.Context, inv *inflight.Invocation, outer http.Header, values encode.Values, req send.Request, stored *send.Response) (*send.Response, error) {
	unconditional := req
	if stored.ETag != "" && !slices.ContainsFunc(req.Header, func(f send.Field) bool { return f.Name == ifMatch }) {
		req.Header = append(slices.Clip(req.Header), send.Field{Name: ifMatch, Value: stored.ETag})
	}
	resp, err := t.send(ctx, outer, req)
	if err != nil || resp.Status != http.StatusPreconditionFailed {
		return resp, err
	}
	// By RFC 9110, a weak tag never matches. If the record still has it, nothing has changed.
	if strings.HasPrefix(stored.ETag, "W/") && len(req.Header) > len(unconditional.Header) {
		if again, err := t.partial.read(ctx, inv, outer, values); err == nil && again.ETag == stored.ETag {
			return t.send(ctx, outer, unconditional)
		}
	}
	resp.Remarks = append(resp.Remarks, "The record has changed since it was read, so nothing was written. Call again to change it as it is now.")
	return resp, nil
}

// read gets the record that the PUT with these values would replace. It is not redacted.
func (u *partialUpdate) read(ctx context.Context, inv *inflight.Invocation, outer http.Header, written encode.Values) (*send.Response, error) {
	r := u.reader
	if err := r.allow(ctx); err != nil {
		return nil, err
	}
	values := make(encode.Values, len(r.inputs.arguments))
	if err := r.plan.Pin(ctx, values); err != nil {
		return nil, send.Unprepared(ctx, r.settings.Logger, "Pin of "+r.route, err)
	}
	for i, j := range u.shared {
		if written[j] != nil {
			values[i] = written[j]
		}
	}
	var req send.Request
	if err := r.encode(ctx, inv, values, &req); err != nil {
		return nil, err
	}
	return r.sendUnredacted(ctx, outer, req)
}

// merge returns the body to write, or why data would be lost.
func (u *partialUpdate) merge(stored *send.Response, change []byte) ([]byte, error) {
	record := readPayload(stored)
	if !record.isJSON || record.replaced || record.data[0] != '{' {
		return nil, &send.Failure{Text: "The stored record is not a JSON object in UTF-8, so the change cannot be merged into it. Nothing was written."}
	}
	merged := u.pair.Merge(record.data, change)
	mark := []byte(redact.Mark)
	switch {
	case merged.Needed != nil:
		return nil, &send.Failure{Text: "Nothing was written: these are required, and cannot be null: " + strings.Join(merged.Needed, ", ") + "."}
	case merged.Lost != nil:
		return nil, &send.Failure{Text: "Nothing was written: the API replaces the whole record, and does not return these as it takes them, so they would be lost: " +
			strings.Join(merged.Lost, ", ") + ". Call again and give each: its present value to keep it, or null to clear it."}
	case bytes.Count(merged.Body, mark) > bytes.Count(change, mark):
		return nil, &send.Failure{Text: "Nothing was written: the stored record holds a redacted credential, which would be overwritten."}
	}
	return merged.Body, nil
}
