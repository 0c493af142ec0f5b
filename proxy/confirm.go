package proxy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/mcpmount/mcpmount/call"
)

// confirm returns nil once the person has approved a call with these arguments.
func (u *upstream) confirm(ctx context.Context, tool string, arguments []byte) error {
	message := fmt.Sprintf("Call the tool %q of %s with these arguments?\n\n%s", tool, u.title(), visible(arguments))
	_, err := call.Elicit[struct{}](ctx, call.Form{Key: "proxy.confirm", Message: message})
	switch {
	case errors.Is(err, call.ErrCannotAsk):
		return &fault{"This call needs the user's approval, and the client cannot ask for it (it has no elicitation). It was not sent."}
	case errors.Is(err, call.ErrDeclined), errors.Is(err, call.ErrCancelled):
		return &fault{"The user did not approve the call. It was not sent."}
	}
	return err
}

// visible escapes the characters that could hide or reorder what a person reads.
func visible(text []byte) string {
	var shown strings.Builder
	for _, r := range string(text) {
		if unicode.IsPrint(r) {
			shown.WriteRune(r)
		} else {
			fmt.Fprintf(&shown, `\u%04x`, r)
		}
	}
	return shown.String()
}
