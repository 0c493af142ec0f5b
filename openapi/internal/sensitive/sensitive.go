// Package sensitive finds the operations whose purpose is to issue, reveal or
// change a credential, or to end the caller's own account. It goes by English
// words in their routes, names and schemas.
package sensitive

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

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
		for _, test := range []func() string{o.handlesCredential, o.signsIn, o.takesPassword, o.returnsCredential, o.takesOverAccount} {
			if reason := test(); reason != "" {
				reasons[o.Operation] = reason
				break
			}
		}
	}
	return reasons
}

// describes reports whether it only reads about its subject, as GET /password-policy does.
func (o *operation) describes() bool { return o.reads && o.subject.endsIn(aboutIt) }

func (o *operation) signsIn() string {
	const reason = "it signs in or out, registers, or renews a session"
	// Deep in a path, "auth" is some other system's.
	inArea := o.subject.is(signInArea) || slices.ContainsFunc(o.route[:min(len(o.route), 2)], func(p phrase) bool { return p.is(signInArea) })
	ofPerson := inArea || o.within(person) || o.atRoot()
	switch {
	case o.describes():
		return ""
	case o.subject.has(signIn) && !o.looksUpBy && (!o.reads || !o.plural),
		o.id.endsIn(signIn) && !o.reads,
		o.under(signIn) && (!o.reads || o.returns(credentialValue) != "" || inArea || o.subject.has(signInStep)),
		inArea && (o.subject.has(signInStep) || o.under(signInStep) || o.under(registration)),
		inArea && !o.reads && (o.subject.is(signInArea) || o.under(terms("auth, authn, self service"))),
		o.subject.is(registration) && ofPerson && !o.hasValue,
		o.subject.is(renewal) && (ofPerson || o.within(sessions)) && !o.hasValue,
		!o.reads && (o.isAbout(sessions) || (o.within(sessions) && o.subject == "extend")) && o.isLoginSession():
		return reason
	}
	return ""
}

// isLoginSession tells a person's session from one of a chat, a checkout or a conference.
func (o *operation) isLoginSession() bool {
	if o.atRoot() && !o.hasValue && o.Method == http.MethodDelete {
		return true
	}
	return o.siblingsMention(ofSignIn) || (o.under(person) && (o.Method == http.MethodDelete || o.subject == "extend"))
}

func (o *operation) handlesCredential() string {
	public := o.isAbout(publicKeys)
	named := o.isAbout(credentials) || (!o.reads && o.idNames(credentials)) ||
		(o.under(secondFactors) && !o.describes()) || (o.within(terms("token")) && o.ownUpTo() > 0)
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
	isSecret := func(p property) bool {
		return p.words.is(secretOfItsRecord) || (NamesCredential(p.Name) && !p.words.has(notTheValue))
	}
	if name := find(o.output, isSecret); name != "" {
		return fmt.Sprintf("it reveals a credential, in %q", name)
	}
	return ""
}

// isAboutAccessToken reports whether the route ends in a token or key, and that is a credential.
func (o *operation) isAboutAccessToken() bool {
	if !o.isAbout(tokenOrKey) || o.subject.has(otherToken) || o.siblingsMention(ofOtherTokens) {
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
	name := find(o.input, func(p property) bool {
		return (p.words.is(passwordProperty) && p.holdsText()) || (p.words == "credential" && !o.reads)
	})
	namesUser := find(o.input, func(p property) bool { return p.words.is(loginProperty) }) != ""
	if name != "" && (o.isAbout(person) || o.id.has(terms("user")) || (namesUser && len(o.input) <= fewProperties && !o.hasValue)) {
		return fmt.Sprintf("it takes an account's password, in %q", name)
	}
	return ""
}

func (o *operation) returnsCredential() string {
	name := find(o.output, func(p property) bool {
		// What the document marks is redacted, which is enough for a record that has other uses.
		if p.Schema.Secret() && o.reads {
			return false
		}
		if !p.holdsText() {
			return (p.words.is(credentialValue) || p.words == "client secret") && p.wrapsText()
		}
		return (p.words.endsIn(credentialValue) && !p.words.has(notTheValue)) || o.isAmbiguousCredential(p)
	})
	if name == "" {
		return ""
	}
	return fmt.Sprintf("it returns a credential, in %q", name)
}

// isAmbiguousCredential judges a property that is called no more than "token" or "secret".
func (o *operation) isAmbiguousCredential(p property) bool {
	const smallRecord = 12
	if !p.words.is(ambiguousValue) || strings.HasSuffix(p.Name, "s") || o.mentions(ofOtherTokens) {
		return false
	}
	asked := find(o.input, func(in property) bool { return in.words.endsIn(terms("token")) }) != ""
	pages := phraseOf(p.Schema.Description).has(otherToken) || (p.besideList && (asked || o.reads))
	if p.words == "token" && pages {
		return false
	}
	// The record of a webhook has a place for its secret, which an API fills when it makes one up.
	if p.words == "secret" && o.subject.has(terms("webhook, hook")) {
		return !o.reads && !strings.HasSuffix(o.Path, "}") && find(o.input, func(in property) bool { return in.words == "secret" }) == ""
	}
	return p.siblings <= smallRecord || (p.words == "client secret" && o.returns(terms("client id")) != "")
}

func (o *operation) takesOverAccount() string {
	if o.reads {
		return ""
	}
	ownUpTo := o.ownUpTo()
	own := ownUpTo > 0 && ownUpTo == len(o.route)
	belowOwn := ownUpTo > 0 && !own && !o.hasValue
	switch {
	case own && o.Method == http.MethodDelete,
		belowOwn && o.route[ownUpTo].is(ending) && o.subject != "cancel",
		!o.hasValue && o.subject.is(ending) && o.subject.has(terms("account")),
		!o.hasValue && o.Method == http.MethodDelete && o.isAbout(person) && o.mentions(ownAccount):
		return "it ends the caller's own account"
	case own && (o.Method != http.MethodPost || o.mentions(terms("update, edit, change"))) && find(o.input, func(p property) bool { return p.words.is(email) }) != "",
		(belowOwn || o.under(signInArea)) && o.subject.has(email) && !o.subject.has(terms("notification, preference, setting, subscription, send, test")):
		return "it changes the email address by which the caller's account is recovered"
	}
	return ""
}

// ownUpTo returns how many segments at the start of the route name the caller, as /users/me and /account do.
func (o *operation) ownUpTo() (count int) {
	for i, segment := range o.route {
		mayLead := segment.is(oneself) || segment.is(prefixes) || segment.is(person) || segment.is(signInArea)
		if o.valueFollows[i] || !mayLead {
			break
		}
		if segment.is(oneself) && !o.plurals[i] {
			count = i + 1
		}
	}
	return count
}
