package send

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"github.com/mcpmount/mcpmount/internal/lazyregexp"
)

const maxRedirects = 10

var (
	signInPath  = lazyregexp.New(`(?i)/((\w+[-_])?(log|sign)[-_]?(in|on)|sso|saml2?|oidc|o?auth2?|authori[sz]e|authenticate|sessions?/new|(log|sign)[-_]?in/[a-z_-]+)(\.\w+)?/?$`)
	signInQuery = lazyregexp.New(`(?i)(^|&)(next|continue|came_from|rd|(return|redirect|callback|back)[-_]?(to|url|uri)?|response_type|SAMLRequest)=`)
)

// isSignInPage reports whether a URL ends in the name of such a page, or says where to go afterwards.
func isSignInPage(u *url.URL) bool {
	return signInPath.MatchString(u.Path) || signInQuery.MatchString(u.RawQuery)
}

// leadsToSignIn is isSignInPage for the Location of r.
func (r *Response) leadsToSignIn() bool {
	to, err := url.Parse(r.location)
	return err == nil && isSignInPage(to)
}

// isSameRequest reports whether a redirect asks for the very same request at what
// is plainly the same route: moved for good to another prefix, or with or without a final slash.
// Any other may lead to a login, which answers 200 and does nothing.
func isSameRequest(method string, status int, from, to *url.URL) bool {
	if to.Scheme != from.Scheme || !strings.EqualFold(to.Host, from.Host) {
		return false
	}
	keepsMethod := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
	bySlash := to.Path != from.Path && strings.TrimSuffix(to.Path, "/") == strings.TrimSuffix(from.Path, "/")
	if Safe(method) {
		return bySlash
	}
	moved := status == http.StatusPermanentRedirect && path.Base(to.Path) == path.Base(from.Path)
	return keepsMethod && (bySlash || moved)
}

func isRedirect(status int) bool {
	return status >= http.StatusMultipleChoices && status < http.StatusBadRequest && status != http.StatusNotModified
}

// redirectedTo is the remark on a redirect that was followed.
func redirectedTo(status int, to *url.URL) string {
	return fmt.Sprintf("The API redirected the request (%d) to %s, and this is the answer from there.", status, to.EscapedPath())
}

const seeOther = "The API answered the request with 303, which usually means that it was done. If in doubt, check before you repeat it."

// explainRedirect says what became of a request whose redirect was not followed.
func (r *Response) explainRedirect(method string) {
	if !isRedirect(r.Status) {
		return
	}
	toSignIn := r.leadsToSignIn()
	var remark string
	switch {
	case Safe(method) && toSignIn:
		r.Failed = true
		remark = "The API redirected the request to what looks like a sign-in page."
	case Safe(method):
		remark = "The redirect was not followed."
	case r.Status == http.StatusTemporaryRedirect || r.Status == http.StatusPermanentRedirect:
		r.Failed = true
		remark = "The API redirected the request in place of carrying it out, so it was not done."
	case toSignIn:
		r.Failed = true
		remark = "The API redirected the request to what looks like a sign-in page, so it was most likely not done. Check before you repeat it."
	case r.Status == http.StatusSeeOther:
		remark = seeOther
	default:
		r.Failed = true
		remark = "The API answered with a redirect, which does not say whether the request was carried out. It may have been done: check before you repeat it."
	}
	r.Remarks = append(r.Remarks, remark)
}
