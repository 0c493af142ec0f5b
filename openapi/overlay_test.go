package openapi_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

const inventoryOverlay = `overlay: 1.2.0
info: {title: Corrections, version: 1}
components:
  actions:
    hide: {fields: {update: {x-mcp: false}}}
actions:
  - target: $.paths['/items'].get.parameters
    update: {name: after, in: query, schema: {type: integer, maximum: 9007199254740993}}
  - target: $.paths.*.get.parameters[?@.name == 'size' || @.name == 'q']
    remove: true
  - target: $.paths['/items'].get.parameters[?@.name == 'after']
    update: {description: Seen by the next action.}
  - target: $.paths['/items'].get.summary
    update: Search
  - target: $.paths
    update: {/things: {}}
  - target: $.paths['/things']
    copy: $.paths['/items']
  - target: $.components.schemas.Color
    update: {enum: [green]}
  - {$ref: '#/components/actions/hide', target: "$.paths.*[?@.operationId]"}
`

func TestOverlay(t *testing.T) {
	doc := load(t, inventory)
	crlf := strings.ReplaceAll(inventoryOverlay, "\n", "\r\n")
	utf16 := testkit.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf))
	for _, text := range []string{inventoryOverlay, "\uFEFF" + crlf, utf16} {
		report := inspect(t, testkit.Must(doc.Overlay([]byte(text))), nil)
		testkit.Equal(t, "tools", toolNames(report), "get_items post_items get_items_id delete_items_id get_things post_things")
		search := toolNamed(t, report, "get_things")
		testkit.Equal(t, "the title", search.Tool.Title, "Search")
		testkit.Equal(t, "the schema", inputSchema(search),
			`{"type":"object","properties":{"after":{"type":"integer","description":"Seen by the next action.","maximum":9007199254740993}},"additionalProperties":false}`)
		wantText(t, inputSchema(toolNamed(t, report, "post_items")), `"enum":["red","blue","green"]`)
	}
	testkit.Equal(t, "the original", toolNames(inspect(t, doc, nil)), "get_items post_items bulk form get_items_id delete_items_id")
}

func overlayOf(actions string) []byte { return []byte("overlay: 1.0.0\nactions:\n" + actions) }

func TestOverlaysAddUpAcrossFilesAndAliases(t *testing.T) {
	files := fstest.MapFS{
		"api.yaml": {Data: []byte("openapi: 3.0.0\npaths:\n  /a: {get: &op {parameters: [$ref: p.yaml]}}\n  /b: {get: *op}\n")},
		"p.yaml":   {Data: []byte("{name: p, in: query}")},
	}
	doc := testkit.Must(openapi.LoadFS(files, "api.yaml"))
	delete(files, "p.yaml")
	doc = testkit.Must(doc.Overlay(overlayOf("- {target: \"$.paths['/a'].get\", update: {operationId: first}}")))
	doc = testkit.Must(doc.Overlay(overlayOf("- {target: \"$.paths['/b'].get.parameters\", update: [{name: q, in: query}]}")))
	report := inspect(t, doc, nil)
	testkit.Equal(t, "tools", toolNames(report), "first get_b")
	testkit.Equal(t, "the first", inputSchema(report.Tools[0]), `{"type":"object","properties":{"p":{}},"additionalProperties":false}`)
	wantText(t, inputSchema(report.Tools[1]), `"p":`, `"q":`)
}

func TestWrongOverlay(t *testing.T) {
	doubling := strings.Repeat("- {target: $.x, copy: $.x}\n", 40)
	for want, text := range map[string][]byte{
		"action 2 ($.paths['/itmes']): it matches nothing": overlayOf("- {target: $.info, update: {title: a}}\n- {target: \"$.paths['/itmes']\", remove: true}"),
		"no JSONPath of RFC 9535":                          overlayOf("- {target: $.paths./items, remove: true}"),
		`none of "update", "copy" and "remove: true"`:      overlayOf("- {target: $.info, updtae: {title: a}}"),
		"#/info/title is a plain value":                    overlayOf("- {target: $.info, update: {title: [a]}}"),
		"copy: it matches 4 places":                        overlayOf("- {target: $.info, copy: $.paths.*}"),
		"the whole document cannot be removed":             overlayOf("- {target: $, remove: true}"),
		"is repeated":                                      overlayOf("- {target: $.info, target: $.paths, remove: true}"),
		"leads nowhere":                                    overlayOf("- {target: $.info, $ref: '#/components/actions/a'}"),
		`"actions" must be a list`:                         overlayOf(""),
		"it is no overlay":                                 []byte(inventory),
		"it is empty":                                      nil,
		"adds more than":                                   overlayOf(fmt.Sprintf("- {target: $, update: {x: [%s]}}\n%s", strings.Repeat("a", 1<<20), doubling)),
	} {
		_, err := load(t, inventory).Overlay(text)
		wantError(t, err, "openapi: the overlay: ", want)
	}
}
