package sensitive

import (
	"slices"
	"strings"
	"unicode"
)

// A phrase is words in lower case and in the singular, with one space between them.
type phrase string

// oneWord keeps together what would be split by its capitals.
var oneWord = strings.NewReplacer("OAuth", "Oauth", "2FA", "2fa", "WebAuthn", "Webauthn")

// phraseOf splits a name or a sentence into words: "listAPIKeys" is "list api key".
func phraseOf(text string) phrase {
	var words []string
	for _, run := range strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		letters := []rune(oneWord.Replace(run))
		start := 0
		for i := 1; i <= len(letters); i++ {
			if i == len(letters) || startsWord(letters, i) {
				words = append(words, singular(strings.ToLower(string(letters[start:i]))))
				start = i
			}
		}
	}
	return phrase(strings.Join(words, " "))
}

func startsWord(letters []rune, i int) bool {
	if !unicode.IsUpper(letters[i]) {
		return false
	}
	return !unicode.IsUpper(letters[i-1]) || (i+1 < len(letters) && unicode.IsLower(letters[i+1]))
}

func singular(word string) string {
	switch {
	case len(word) < 4 || strings.HasSuffix(word, "ss") || strings.HasSuffix(word, "us"):
		return word
	case strings.HasSuffix(word, "ies"):
		return strings.TrimSuffix(word, "ies") + "y"
	}
	return strings.TrimSuffix(word, "s")
}

// A vocabulary is a list of phrases.
type vocabulary []string

func terms(list string) vocabulary { return strings.Split(list, ", ") }

// has reports whether p holds one of the terms, as whole words.
func (p phrase) has(v vocabulary) bool {
	padded := " " + string(p) + " "
	return slices.ContainsFunc(v, func(term string) bool {
		return strings.Contains(padded, term) && strings.Contains(padded, " "+term+" ")
	})
}

// endsIn reports whether one of the terms is the end of p, and so what p is a name for.
func (p phrase) endsIn(v vocabulary) bool {
	return slices.ContainsFunc(v, func(term string) bool {
		rest, ok := strings.CutSuffix(string(p), term)
		return ok && (rest == "" || strings.HasSuffix(rest, " "))
	})
}

// is reports whether p is one of the terms.
func (p phrase) is(v vocabulary) bool { return slices.Contains(v, string(p)) }

// Words in routes and names.
var (
	signIn = terms("login, log in, logon, logout, log out, logoff, signin, sign in, signout, sign out, signup, sign up, " +
		"authenticate, reauthenticate, reauth, impersonate, impersonation, sudo, elevate, magic link, login link")
	signInArea   = terms("auth, authn, oauth, oauth2, oidc, openid connect, sso, saml, self service, authentication")
	signInStep   = terms("authorize, callback, token, refresh, verify, verification, confirm, consent, recovery, recover, reset, exchange, acs, device")
	registration = terms("register, registration")
	renewal      = terms("refresh, renew")
	sessions     = terms("session")

	secondFactors = terms("totp, otp, mfa, 2fa, tfa, two factor, twofactor, second factor, multi factor, webauthn, passkey, authenticator")
	credentials   = slices.Concat(secondFactors, terms("password, passwd, passphrase, passcode, pin code, credential, secret, apikey, apitoken, accesstoken, jwt, pat, "+
		"api key, access key, secret key, private key, signing key, encryption key, ephemeral key, unlockkey, unlock key, auth key, master key, "+
		"api token, access token, refresh token, auth token, personal token, session token, bearer token, id token, registration token, "+
		"connection token, deploy token, runner token, token exchange, "+
		"recovery code, recovery link, backup code, recovery key, linked identity, oauth2 application, oauth application, oauth client, oauth2 client, application oauth2"))
	publicKeys = terms("ssh key, sshkey, deploy key, gpg key, pgp key, public key, authorized key")

	// A token, key or session may be one of a text, a table or a checkout. Other words decide.
	tokenOrKey    = terms("token, key")
	otherToken    = terms("page, pagination, next, prev, previous, continuation, continue, cursor, sync, resume, input, output, count, max, total, design, idempotency, request, cancellation, change, push, device, card, payment, source")
	forAccess     = terms("api key, api token, access, auth, authentication, authenticate, personal, bearer, jwt, secret, credential, ssh, gpg, deploy, public key, private key, signing, encryption, fingerprint, scope, revoke, ttl, password, service account, serviceaccount")
	ofOtherTokens = terms("symbol, decimal, card, bank account, blockchain, nft, erc20, tokenizer, tokenize, logprob, translation")
	ofSignIn      = slices.Concat(signIn, terms("revoke, invalidate, identity session, my session, other session, user session, active session, password"))
	housekeeping  = terms("create, new, add, generate, regenerate, issue, rotate, roll, reset, change, update, set, delete, remove, revoke, " +
		"refresh, renew, reveal, show, find, verify, confirm, validate, enable, disable, setup, enroll, activate, deactivate, forgot, request, finish, begin, start")
	aboutIt = terms("policy, strength, requirement, history, attempt, log, audit, status, setting, config, provider, type, usage, scanning, event, count, metadata")

	person     = terms("user, account, identity, member, admin, customer, profile, me, self, current user, person, staff, employee")
	oneself    = terms("me, self, my, myself, current user, user, account, profile, my account, current")
	prefixes   = terms("api, rest, public, app, current, user, account")
	ending     = terms("delete, close, deactivate, remove, destroy, terminate, disable, deletion, delete account, close account, deactivate account")
	ownAccount = terms("my account, own account, current user, current account, authenticated user account, user self, self delete")
	email      = terms("email, e mail, email address, mail address")
)

// Names of properties.
var (
	passwordProperty  = terms("password, passwd, pwd, pass")
	changesPassword   = terms("new password, old password, current password, password confirmation, confirm password, password confirm")
	loginProperty     = terms("username, user name, user, email, login, identifier, name")
	credentialValue   = terms("access token, refresh token, id token, auth token, session token, api token, bearer token, jwt, api key, apikey, api secret, secret key, secret access key, private key, unlock key, join token, recovery code, backup code, totp secret")
	storedCredential  = terms("password, passwd, passphrase, password hash, password digest, pgpassword, dbpassword, accesstoken, authorization header, auth pass, client secret, signing secret, webhook secret, shared secret")
	notTheValue       = terms("has, is, masked, redacted")
	ambiguousValue    = terms("token, secret, client secret")
	secretOfItsRecord = slices.Concat(credentialValue, ambiguousValue, terms("password, key, value, data, sha1, code, string data, object, payload, seed, uri, qr code"))
	wrapper           = terms("data, result, item, user, account, session, auth, credential, token, status, response, payload")
)

// NamesCredential reports whether a property's name alone says that it holds a credential.
func NamesCredential(property string) bool {
	name := phraseOf(property)
	return name.has(passwordProperty) || name.endsIn(credentialValue) || name.endsIn(terms("secret"))
}
