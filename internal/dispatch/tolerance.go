package dispatch

// This file takes messages for what they plainly mean.

import (
	"bytes"
	"strings"

	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/wire"
)

// byteOrderMark is what .NET's and PowerShell's writers put first.
var byteOrderMark = []byte("\uFEFF")

// soleValue returns the one value of a header that may have been given twice, by a
// client and by its library. It reports false if the values differ.
func soleValue(values []string) (sole string, ok bool) {
	for _, value := range values {
		for item := range strings.SplitSeq(value, ",") {
			item = strings.TrimSpace(item)
			if sole != "" && item != sole {
				return "", false
			}
			sole = item
		}
	}
	return sole, true
}

// An objectShape names the members of an object that the protocol defines as
// objects too. The name "*" stands for any.
type objectShape map[string]objectShape

var (
	capabilitiesShape = objectShape{"*": {"*": nil}}
	answerShape       = objectShape{"_meta": nil, "content": nil}
	paramsShape       = objectShape{
		"_meta": nil, "arguments": nil, "notifications": nil, "task": nil, "context": {"arguments": nil},
		"capabilities": capabilitiesShape, "inputResponses": {"*": answerShape},
	}
)

// mendEmptyObjects reads [] as {} where only an object can stand. PHP cannot tell
// the two apart. What a tool's arguments hold is left alone.
func mendEmptyObjects(m *wire.Message) {
	if m.MoreParams {
		m.Params = paramsShape.mend(m.Params)
	}
	m.Arguments = objectShape(nil).mend(m.Arguments)
	m.Meta.Capabilities = capabilitiesShape.mend(m.Meta.Capabilities)
	m.Result = answerShape.mend(m.Result)
}

// mend returns value, or a copy of the same length with braces for those brackets.
func (shape objectShape) mend(value []byte) []byte {
	if len(value) == 0 || (value[0] != '[' && (shape == nil || bytes.IndexByte(value, '[') < 0)) {
		return value
	}
	mended := bytes.Clone(value)
	s := rawjson.Scan(value)
	shape.mendNext(&s, mended)
	return mended
}

func (shape objectShape) mendNext(s *rawjson.Scanner, mended []byte) {
	if s.Peek() != '{' || shape == nil {
		start := s.Offset()
		value := s.Value()
		if len(value) > 1 && value[0] == '[' && len(bytes.TrimSpace(value[1:])) == 1 {
			mended[start] = '{'
			mended[start+len(value)-1] = '}'
		}
		return
	}
	for key := range s.Members() {
		inner, isObject := shape[string(key)]
		if !isObject {
			inner, isObject = shape["*"]
		}
		if isObject {
			inner.mendNext(s, mended)
		} else {
			s.Value()
		}
	}
}
