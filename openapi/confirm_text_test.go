package openapi_test

import (
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestNothingHidesThePayeeOfAConfirmation(t *testing.T) {
	spec := paths(`"/pay":{"post":{"operationId":"pay","requestBody":{"content":{"application/json":{}}}}}`)
	m := mount(t, spec, openapi.Options{Handler: &recorder{}, Confirm: []openapi.Rule{{Method: "POST"}}})
	for _, padding := range []string{`"short"`, `"` + strings.Repeat("x", 5000) + `"`, "[" + strings.Repeat("1,", 5000) + "1]"} {
		var asked []string
		session := testkit.Connect(t, m.url, testkit.Modern, answering("decline", &asked), nil)
		testkit.Call(t, session, "pay", `{"body":{"memo":`+padding+`,"to":"\u0062ob"}}`)
		wantText(t, asked[0][:min(len(asked[0]), 300)], `"to":"bob"`)
	}
}
