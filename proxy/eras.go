package proxy

// What one revision says in a way that another has not: errors, and kinds of content.

import (
	"errors"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
	"github.com/mcpmount/mcpmount/proxy/internal/client"
)

// oldNotFound is the code for an unknown resource before 2026-07-28.
const oldNotFound = -32002

// translate returns an upstream's error as the client's revision has it.
func (back *relay) translate(err error, r *client.Request) error {
	answer, answered := errors.AsType[*jsonrpc.Error](err)
	switch {
	case !answered:
		return err
	case answer.Code == mcp.CodeURLElicitationRequired && back.inv.Version != wire.LastOlder:
		return back.askToVisit(answer, r)
	case answer.Code == oldNotFound && back.modern:
		return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: answer.Message, Data: answer.Data}
	case answer.Code == jsonrpc.CodeInvalidParams && r.Method == wire.ReadResource && !back.modern:
		return &jsonrpc.Error{Code: oldNotFound, Message: answer.Message, Data: answer.Data} // its URI is a read's only param
	}
	return err
}

// askToVisit turns the error by which 2025-11-25 sends a person to web pages into
// questions. A client that cannot take those gets the addresses as text.
func (back *relay) askToVisit(refusal *jsonrpc.Error, r *client.Request) error {
	var pages []struct {
		Message string `json:"message"`
		URL     string `json:"url"`
	}
	_ = client.Decode(rawjson.Member(refusal.Data, "elicitations"), &pages) // the message is left
	questions := mcp.InputRequestMap{}
	text := []string{back.upstream.title() + " needs the user to visit a page first: " + refusal.Message}
	for i, page := range pages {
		questions[pageKey(i)] = &mcp.ElicitParams{Mode: "url", Message: page.Message, URL: page.URL}
		text = append(text, page.Message+" "+page.URL)
	}
	if len(pages) == 0 || !back.modern || r.Name == "" || back.inv.Lacks(questions[pageKey(0)]) != "" {
		return &fault{strings.Join(text, "\n")}
	}
	return back.inv.Suspend(questions, roundState{Pages: len(pages)}.encode())
}

func pageKey(i int) string { return "page" + strconv.Itoa(i+1) }

func allAccepted(answers mcp.InputResponseMap, pages int) bool {
	for i := range pages {
		if answer, _ := answers[pageKey(i)].(*mcp.ElicitResult); answer == nil || answer.Action != "accept" {
			return false
		}
	}
	return true
}

// inRevision returns a block as a kind that the revision has, also where go-sdk
// runs the transport. In 2026-07-28, extensions may add kinds.
func inRevision(version string, block mcp.Content) mcp.Content {
	if other, ok := block.(*otherContent); ok && version < wire.Modern {
		return &mcp.TextContent{Text: string(other.text)}
	}
	return wire.ContentIn(version, block)
}
