package signin

import (
	"errors"
	"net/http"
	"strconv"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/endpoints"
)

// GitHub is the Provider.Issuer for GitHub, whose login is plain OAuth.
const GitHub = "https://github.com"

const (
	gitHubUser       = "https://api.github.com/user"
	gitHubBadRefresh = "bad_refresh_token" // its word for invalid_grant
)

// gitHub is the protocol that asks GitHub's API whose a token is.
type gitHub struct{ client *http.Client }

func (gitHub) describe(*http.Request) (*providerInfo, error) {
	info := &providerInfo{endpoint: endpoints.GitHub, scopes: []string{"user:email"}}
	info.endpoint.AuthStyle = oauth2.AuthStyleInParams
	return info, nil
}

func (g gitHub) account(r *http.Request, token *oauth2.Token, _ string) (Account, error) {
	var user struct {
		ID    int64
		Login string
	}
	if err := getJSON(r, g.client, gitHubUser, token, &user); err != nil {
		return Account{}, err
	}
	if user.ID == 0 {
		return Account{}, errors.New(gitHubUser + " names no user")
	}
	subject := strconv.FormatInt(user.ID, 10) // a login can pass to someone else
	account := Account{ID: GitHub + "#" + subject, Subject: subject, Name: user.Login}

	var emails []struct {
		Email             string
		Primary, Verified bool
	}
	err := getJSON(r, g.client, gitHubUser+"/emails", token, &emails)
	if refused, ok := errors.AsType[*statusError](err); ok && (refused.status == http.StatusForbidden || refused.status == http.StatusNotFound) {
		return account, nil // the token may not read them
	}
	for _, address := range emails {
		if address.Primary && address.Verified {
			account.setEmail(address.Email)
		}
	}
	return account, err
}
