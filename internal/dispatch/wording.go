package dispatch

import (
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

// What the decoders say of a value of the wrong type. Some have only this text
// left by the time that it gets here.
var (
	decoderMessage = lazyregexp.New(`(?s)(?:unmarshaling .* into a \S+: )?json: cannot unmarshal (.*) into Go (?:value|struct field (\S*)) of type (.+)$`)
	goInteger      = lazyregexp.New(`^u?int\d*$`)
)

// withoutGoTypes words a decoder's complaint in the terms of JSON.
func withoutGoTypes(message string) string {
	message = strings.ReplaceAll(message, "<invalid reflect.Value>", "null")
	message = strings.Replace(message, "unmarshaling arguments: ", "", 1)
	at := decoderMessage.FindStringSubmatchIndex(message)
	if at == nil {
		return message
	}
	subject := "a value"
	if at[4] >= 0 {
		field := message[at[4]:at[5]]
		subject = `"` + field[strings.LastIndexByte(field, '.')+1:] + `"`
	}
	return message[:at[0]] + subject + " " + needOf(message[at[6]:at[7]])
}

func needOf(goType string) string {
	goType = strings.TrimLeft(goType, "*")
	switch {
	case goType == "string":
		return "must be a string"
	case goType == "bool":
		return "must be true or false"
	case goInteger.MatchString(goType):
		return "must be an integer, within its range"
	case strings.HasPrefix(goType, "float"):
		return "must be a number, within its range"
	case strings.HasPrefix(goType, "["):
		return "must be an array"
	case strings.HasPrefix(goType, "map["), strings.HasPrefix(goType, "struct"), strings.HasSuffix(goType, "Params"), strings.HasSuffix(goType, "ParamsRaw"):
		return "must be an object"
	}
	return "has the wrong type"
}

// rewordArgumentError does the same for a typed tool's refusal of its arguments.
func rewordArgumentError(result *mcp.CallToolResult) {
	err := result.GetError()
	if err == nil || len(result.Content) != 1 {
		return
	}
	message := err.Error()
	isSDKs := strings.HasPrefix(message, `validating "arguments"`) || strings.HasPrefix(message, "json: cannot unmarshal")
	if text, ok := result.Content[0].(*mcp.TextContent); ok && isSDKs && text.Text == message {
		text.Text = withoutGoTypes(message)
	}
}
