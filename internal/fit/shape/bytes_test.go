package shape_test

import (
	"testing"

	"github.com/mcpmount/mcpmount/internal/fit/shape"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func TestSaysBase64(t *testing.T) {
	for description, want := range map[string]bool{
		"new or updated content, must be base64 encoded": true,
		"The picture (Base-64)":                          true,
		"Plain text or base64":                           false,
		"In base64, or as it is":                         false,
		"Base64 if encoding is set":                      false,
		"In base64url":                                   false,
		"A name of up to 64 letters":                     false,
	} {
		testkit.Equal(t, description, shape.SaysBase64(description), want)
	}
}
