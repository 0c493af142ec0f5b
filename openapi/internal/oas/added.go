package oas

import (
	"fmt"

	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// NewParam returns a parameter that the document lacks, in the default style of its place.
func NewParam(in, name string) (*Param, error) {
	style, ok := map[string]string{InPath: "simple", InQuery: "form", InHeader: "simple", InCookie: "form"}[in]
	switch {
	case !ok:
		return nil, fmt.Errorf("%q is no place for it; there are path, query, header, cookie and body", in)
	case name == "" || ((in == InHeader || in == InCookie) && !Token.MatchString(name)):
		return nil, fmt.Errorf("no %s parameter can have that name", in)
	}
	return &Param{Name: name, In: in, Required: in == InPath, Schema: schema.Of(schema.String, ""), Encoding: styles[style]}, nil
}

// NewBody returns the JSON body of an operation for which the document has none.
func NewBody() *Body {
	return &Body{Kind: JSON, ContentType: mediaJSON, Schema: schema.Of(schema.Object, "")}
}
