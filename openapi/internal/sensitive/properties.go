package sensitive

import (
	"slices"

	"github.com/mcpmount/mcpmount/openapi/internal/schema"
)

// HoldsCredential reports whether a property of a record that has other uses, such as
// settings or a user, is a credential by its wording. A token is one only in the record
// of a person: elsewhere it is as often a cursor or a handle, which a model needs.
func HoldsCredential(record *schema.Schema, p schema.Property) bool {
	if p.Schema.Types()&schema.String == 0 {
		return false
	}
	name := phraseOf(p.Name)
	if name.namesStoredCredential() {
		return true
	}
	namesPerson := func(sibling schema.Property) bool {
		return phraseOf(sibling.Name).is(terms("email, username, user name"))
	}
	return name.endsIn(terms("token")) && !name.has(notTheValue) && !name.has(otherToken) && slices.ContainsFunc(record.Properties(), namesPerson)
}

// namesStoredCredential reports whether text under this name is a credential in any record.
func (p phrase) namesStoredCredential() bool {
	return !p.has(notTheValue) && (p.endsIn(credentialValue) || p.endsIn(storedCredential))
}

// aboutCredential are the words of flags and labels, which only a schema could tell from the credential itself.
var aboutCredential = terms("forgot, forgotten, reset, change, require, use, show, hide, enter, allow, enable")

// NamesUndeclaredCredential reports whether a property that no schema declares is a credential by its name.
func NamesUndeclaredCredential(property string) bool {
	name := phraseOf(property)
	return name.namesStoredCredential() && !name.has(aboutCredential)
}

// CredentialTerms returns the words that such a name ends in.
func CredentialTerms() []string { return slices.Concat(credentialValue, storedCredential) }
