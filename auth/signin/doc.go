// Package signin is an OAuth authorization server for an app's MCP endpoint. With
// it, a client that has only the endpoint's URL sends the person to the app's own
// login and a consent page, and gets a token.
//
// The app says who is logged in on a request, where its login page is, and where
// to store grants. The Server is a verifier for auth.New.
package signin
