// Package sensitive finds the operations whose purpose is to issue, reveal or
// change a credential, or to end the caller's own account. It goes by English
// words in their routes, names and schemas.
package sensitive

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/mcpmount/mcpmount/openapi/internal/oas"
)

// Find returns why each sensitive operation is.
func Find(operations []*oas.Operation) map[*oas.Operation]string {
	r := newReader()
	all := make([]*operation, len(operations))
	collections := map[string][]*operation{}
	for i, op := range operations {
		o := r.read(op)
		all[i] = o
		collections[o.collection] = append(collections[o.collection], o)
	}
	reasons := map[*oas.Operation]string{}
	for _, o := range all {
		o.siblings = collections[o.collection]
		for _, test := range []func() string{o.signsIn, o.handlesCredential, o.takesPassword, o.returnsCredential, o.takesOverAccount} {
			if reason := test(); reason != "" {
				reasons[o.Operation] = reason
				break
			}
		}
	}
	return reasons
}

func (o *operation) signsIn() string {
	const reason = "it signs in or out, registers, or renews a session"
	inArea := slices.ContainsFunc(o.route, func(p phrase) bool { return p.is(signInArea) })
	describes := o.reads && o.subject.endsIn(aboutIt)
	ofPerson := inArea || o.within(person) || o.atRoot()
	switch {
	case describes:
		return ""
	case o.subject.has(signIn) && !o.looksUpBy && !(o.reads && o.plural),
		o.id.endsIn(signIn) && !o.reads,
		o.under(signIn) && (!o.reads || o.returns(credentialValue) != "" || inArea),
		inArea && (o.subject.has(signInStep) || o.under(signInStep) || o.under(registration)),
		inArea && !o.reads && (o.subject.is(signInArea) || o.under(terms("auth, authn, self service"))),
		o.subject.is(registration) && ofPerson && !o.hasValue,
		o.subject.is(renewal) && (ofPerson || o.within(terms("session"))) && !o.hasValue:
		return reason
	case !o.reads && o.isAbout(terms("session")) && (ofPerson && !o.hasValue || o.siblingsMention(ofSignIn)) && o.isLoginSession():
		return reason
	}
	return ""
}

// isLoginSession tells a person's session from one of a chat, a checkout or a conference.
func (o *operation) isLoginSession() bool {
	return o.siblingsMention(ofSignIn) || (o.within(oneself) && o.Method == http.MethodDelete)
}

func (o *operation) handlesCredential() string {
	public := o.isAbout(publicKeys)
	named := o.isAbout(credentials) || (!o.reads && o.idNames(credentials))
	if !public && !named && !o.isAboutAccessToken() {
		return ""
	}
	switch {
	case !o.reads:
		return "it issues, changes or revokes a credential"
	case public || o.mentions(terms("public key, gpg, ssh")) || o.returns(terms("fingerprint, public key")) != "":
		return ""
	case len(o.output) == 0:
		return "it reads a credential, and the document does not say what it returns"
	}
	if name := o.returns(secretOfItsRecord); name != "" {
		return fmt.Sprintf("it reveals a credential, in %q", name)
	}
	return ""
}

// isAboutAccessToken reports whether the route ends in a token or key, and that is a credential.
func (o *operation) isAboutAccessToken() bool {
	if !o.isAbout(tokenOrKey) || o.subject.has(otherToken) || o.siblingsMention(ofCommerce) {
		return false
	}
	return o.isAbout(terms("token")) || o.within(person) || o.siblingsMention(forAccess)
}

// takesPassword leaves alone the passwords of other systems, such as that of a database to connect to.
func (o *operation) takesPassword() string {
	const fewProperties = 4
	if name := find(o.input, func(p property) bool { return p.words.is(changesPassword) }); name != "" {
		return fmt.Sprintf("it changes a password, with %q", name)
	}
	name := find(o.input, func(p property) bool { return p.words.is(passwordProperty) && p.holdsText() })
	namesUser := find(o.input, func(p property) bool { return p.words.is(loginProperty) }) != ""
	if name != "" && (o.isAbout(person) || o.id.has(terms("user")) || (namesUser && len(o.input) <= fewProperties && !o.hasValue)) {
		return fmt.Sprintf("it takes an account's password, in %q", name)
	}
	return ""
}

func (o *operation) returnsCredential() string {
	name := find(o.output, func(p property) bool {
		// What the document marks is redacted, which is enough for a record that has other uses.
		if !p.holdsText() || (p.Schema.Secret() && o.reads) {
			return false
		}
		return (p.words.endsIn(credentialValue) && !p.words.has(terms("has, is, masked, redacted"))) || o.isAmbiguousCredential(p)
	})
	if name == "" {
		return ""
	}
	return fmt.Sprintf("it returns a credential, in %q", name)
}

// isAmbiguousCredential judges a property that is called no more than "token" or "secret".
func (o *operation) isAmbiguousCredential(p property) bool {
	const smallRecord = 12
	if !p.words.is(ambiguousValue) || o.mentions(ofCommerce) {
		return false
	}
	asked := find(o.input, func(in property) bool { return in.words.endsIn(terms("token")) }) != ""
	pages := phraseOf(p.Schema.Description).has(otherToken) || (p.besideList && (asked || o.reads))
	if p.words == "token" && pages {
		return false
	}
	return p.siblings <= smallRecord || (p.words == "client secret" && o.returns(terms("client id")) != "")
}

func (o *operation) takesOverAccount() string {
	if o.reads {
		return ""
	}
	own := o.isOwn(o.route)
	parentIsOwn := len(o.route) > 1 && o.isOwn(o.route[:len(o.route)-1])
	switch {
	case own && o.Method == http.MethodDelete,
		parentIsOwn && (o.subject.is(ending) || (o.subject == "account" && o.Method == http.MethodDelete)),
		!o.hasValue && o.subject.is(ending) && o.subject.has(terms("account")),
		!o.hasValue && o.Method == http.MethodDelete && o.isAbout(person) && o.mentions(ownAccount):
		return "it ends the caller's own account"
	case own && (o.Method != http.MethodPost || o.mentions(terms("update, edit, change"))) && find(o.input, func(p property) bool { return p.words.is(email) }) != "",
		(parentIsOwn || o.under(signInArea)) && o.subject.has(email) && !o.subject.has(terms("notification, preference, setting, subscription, send, test")):
		return "it changes the email address by which the caller's account is recovered"
	}
	return ""
}

// isOwn reports whether a route, such as /users/me or /account, names the caller.
func (o *operation) isOwn(route []phrase) bool {
	last := len(route) - 1
	if last < 0 || !route[last].is(oneself) || o.plurals[last] || o.valueFollows[last] {
		return false
	}
	for i, segment := range route[:last] {
		if o.valueFollows[i] || !(segment.is(prefixes) || segment.is(person) || segment.is(signInArea)) {
			return false
		}
	}
	return true
}
