package openapi_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/inflight"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func addKey(r *http.Request) error {
	r.URL.RawQuery += "&key=query-secret"
	return nil
}

func TestCredentialsAreSentAndNeverShown(t *testing.T) {
	api := &recorder{reply: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Link", "<"+r.URL.String()+">")
		http.Error(w, fmt.Sprint("bad: ", r.Header, r.URL), http.StatusBadRequest)
	}}
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		opts.Header, opts.Prepare = http.Header{"X-Key": {"header-secret"}}, addKey
		bearer, source := opts, opts
		bearer.BearerToken, source.TokenSource = "token-secret\n", oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "token-secret"})
		for _, opts := range []openapi.Options{bearer, source} {
			result := testkit.Call(t, mount(t, shop, opts).connect(t, nil), "listPets", `{"tenant":1234567}`)
			wantResult(t, result, true, "400", "[redacted]", "tenant=1234567")
			wantNoText(t, testkit.Text(result), "secret")
			got := api.one(t)
			same(t, "credentials", []string{got.Header.Get("Authorization"), got.Header.Get("X-Key"), got.URL.Query().Get("key")},
				[]string{"Bearer token-secret", "header-secret", "query-secret"})
		}
	})
}

func TestPrepare(t *testing.T) {
	api := &recorder{}
	m := mount(t, shop, openapi.Options{BaseURL: testkit.Serve(t, api), Prepare: func(r *http.Request) error {
		switch r.URL.Path {
		case "/pets/broken":
			return errors.New("vault says hunter2")
		case "/pets/refused":
			return &call.HTTPError{Status: http.StatusUnauthorized, Message: "sign in"}
		}
		r.Header.Set("X-Tool", inflight.From(r.Context()).Tool)
		return nil
	}})
	_, _, body := m.post(t, "getPet", `{"id":"broken"}`, nil)
	wantText(t, string(body), "could not prepare")
	wantNoText(t, string(body), "hunter2")
	status, _, _ := m.post(t, "getPet", `{"id":"refused"}`, nil)
	same(t, "status", status, http.StatusUnauthorized)
	m.post(t, "getPet", `{"id":"1"}`, nil)
	same(t, "what the hook found in its context", api.one(t).Header.Get("X-Tool"), "getPet")
}

func TestRedirects(t *testing.T) {
	other := &recorder{}
	elsewhere := testkit.Serve(t, other)
	site := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			http.Redirect(w, r, r.URL.Query().Get("to"), status)
		} else {
			_, _ = fmt.Fprint(w, r.Method, " arrived with ", len(r.Header.Get("Authorization")))
		}
	}))
	// This client adds its token on every hop.
	client := oauth2.NewClient(t.Context(), oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "abc"}))
	call := direct(t, load(t, paths(`"/{status}":{"parameters":[{"name":"to","in":"query"}],"get":{},"post":{}}`)), openapi.Options{BaseURL: site, Client: client})
	wantResult(t, call("get_status", `{"status":302,"to":"/here"}`), false, "GET arrived with 10")
	wantResult(t, call("post_status", `{"status":308,"to":"/v2/308"}`), false, "POST arrived")
	wantResult(t, call("post_status", `{"status":303,"to":"/here"}`), false, "GET arrived")
	wantResult(t, call("post_status", `{"status":301,"to":"/here"}`), true, "HTTP 301", "Location: /here", "may have been done")
	wantResult(t, call("get_status", `{"status":307,"to":"`+elsewhere+`"}`), false, "HTTP 307", "Location: "+elsewhere)
	other.none(t)
}

func TestARedirectedWriteSaysWhatBecameOfIt(t *testing.T) {
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if status, err := strconv.Atoi(r.URL.Path[1:]); err == nil {
			http.Redirect(w, r, r.URL.Query().Get("to"), status)
		}
	})
	const done, notDone = "usually means that it was done", "not done"
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		call := direct(t, load(t, paths(`"/{status}":{"parameters":[{"name":"to","in":"query"}],"post":{}}`)), opts)
		for _, c := range []struct {
			status   int
			to, want string
		}{
			{303, "/auth/users/7", done},
			{303, "/oauth/clients/7", done},
			{303, "/posts/how-to-login", done},
			{303, "/users/sign_in", notDone},
			{303, "/wp-login.php", notDone},
			{303, "/?next=/orders", notDone},
			{303, "/session?return_to=/orders", notDone},
			{303, "https://id.example.com/start?client_id=app&response_type=code", notDone},
			{302, "/orders/7", "may have been done"},
			{307, "/login", notDone},
			{308, "/maintenance", notDone},
		} {
			wantResult(t, call("post_status", fmt.Sprintf(`{"status":%d,"to":%q}`, c.status, c.to)), c.want != done, c.want)
		}
		if opts.Handler == nil {
			wantResult(t, call("post_status", `{"status":303,"to":"/302?to=/login"}`), true, notDone)
		}
	})
}

func TestNoResponse(t *testing.T) {
	var log testkit.LogBuffer
	gone := httptest.NewServer(nil)
	gone.Close()
	result := testkit.Call(t, mount(t, shop, openapi.Options{BaseURL: gone.URL, Prepare: addKey, Logger: log.Logger()}).connect(t, nil), "addPet", `{}`)
	wantResult(t, result, true, "could not be reached, so nothing was sent")
	wantText(t, log.String(), "refused")
	wantNoText(t, log.String()+testkit.Text(result), "secret")

	targets(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }), func(t *testing.T, opts openapi.Options) {
		opts.Timeout = 20 * time.Millisecond
		wantResult(t, direct(t, load(t, shop), opts)("addPet", `{}`), true, "did not answer within 20ms", "may still have been carried out")
	})
}

func TestCancellationReachesTheAPI(t *testing.T) {
	started, ended := make(chan struct{}), make(chan struct{})
	targets(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		started <- struct{}{}
		<-r.Context().Done()
		ended <- struct{}{}
	}), func(t *testing.T, opts openapi.Options) {
		session := mount(t, shop, opts).connect(t, nil)
		ctx, cancel := context.WithCancel(t.Context())
		go func() { <-started; cancel() }()
		_, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "get_admin"})
		wantError(t, err, "canceled")
		select {
		case <-ended:
		case <-time.After(10 * time.Second):
			t.Fatal("the request went on")
		}
	})
}

func TestConnectionsAreKept(t *testing.T) {
	const callers = 32
	var arrived sync.WaitGroup
	api := &recorder{reply: func(w http.ResponseWriter, _ *http.Request) {
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, "ok")
	}}
	call := direct(t, load(t, shop), openapi.Options{BaseURL: testkit.Serve(t, api)})
	for range 3 {
		var done sync.WaitGroup
		arrived.Add(callers)
		for range callers {
			done.Go(func() { call("get_admin", `{}`) })
		}
		done.Wait()
	}
	addresses := map[string]bool{}
	for _, r := range api.take() {
		addresses[r.RemoteAddr] = true
	}
	// A connection returns to the pool just after its call, so a few may be missed.
	if len(addresses) >= 2*callers {
		t.Errorf("three rounds of %d calls took %d connections", callers, len(addresses))
	}
}
