package signin_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/call"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/middleware"
)

func TestConnectedApps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, nil)
		older, bobs := a.signIn("alice"), a.signIn("bob")
		time.Sleep(10 * time.Minute)
		newer := a.redeem(a.browser("alice").code("client_id", "other", "scope", "read"), "client_id", "other").tokens()
		pending := a.browser("alice").code()
		a.works(older)

		list := testkit.Must(a.Connections(t.Context(), "alice"))
		if len(list) != 2 || list[0].ClientID != "other" || !list[0].LastUsed.IsZero() || !list[1].LastUsed.Equal(time.Now()) {
			t.Fatalf("got %+v", list)
		}
		a.browser("").open("/oauth/apps").is(200, "the login page")
		b, bob := a.browser("alice"), a.browser("bob")
		page := b.open("/oauth/apps").is(200, "Public client", "client.example", "Never", "1 Jan 2000, 00:10 UTC", "Change your notes")
		b.post("/oauth/apps", with(nil, "revoke", "all")).is(403)
		bob.post("/oauth/apps", bob.open("/oauth/apps").form("revoke", list[1].ID)).is(200)
		a.works(older)

		b.post("/oauth/apps", page.form("revoke", list[1].ID)).is(200)
		a.isDead(older)
		a.works(newer)
		b.post("/oauth/apps", page.form("revoke", "all")).is(200, "No app has access")
		a.isDead(newer)
		a.redeem(pending).is(400)
		a.works(bobs)
	})
}

func TestARevocationReachesEveryReplica(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newApp(t, watch)
		other := a.replica()
		got := a.signIn("alice")
		other.works(got)
		before := a.store().reads
		for range 100 {
			other.works(got)
		}
		testkit.Equal(t, "reads for 100 calls", a.store().reads-before, 0)

		ended := make(chan struct{})
		go func() {
			defer close(ended)
			other.do("POST", resource, `{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},"_meta":{
				"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`,
				"Authorization", "Bearer "+got.access, "Content-Type", "application/json", "Accept", "application/json, text/event-stream",
				"Mcp-Protocol-Version", testkit.Modern, "Mcp-Method", "subscriptions/listen")
		}()
		time.Sleep(time.Minute + time.Millisecond)
		start := time.Now()
		select {
		case <-ended:
			t.Fatal("the stream ended by itself")
		default:
		}
		testkit.Equal(t, "error", a.RevokeAll(t.Context(), "alice"), nil)
		a.isDead(got)
		<-ended
		other.isDead(got)
		if took := time.Since(start); took > 4*time.Second {
			t.Errorf("the stream ended after %v", took)
		}
	})
}

func TestADisabledUser(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		active, failure := true, error(nil)
		a := newApp(t, func(o *signin.Options) {
			o.Active = func(_ context.Context, subject string) (bool, error) { return active || subject == "bob", failure }
		})
		first, second, bobs := a.signIn("alice"), a.signIn("alice"), a.signIn("bob")
		active, failure = false, errors.New("the directory is down")
		a.call(first.access, "whoami").is(503)
		active, failure = true, nil
		a.works(first)
		active = false
		time.Sleep(2 * time.Second)
		a.isDead(first)
		active = true
		a.isDead(second)
		a.works(bobs)
	})
}

// TestGrantsFollowAModel takes random steps on two replicas, and compares each answer with a simple model's.
func TestGrantsFollowAModel(t *testing.T) {
	type generation struct {
		tokens
		issued, replaced time.Time
	}
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 14))
			first := newApp(t, nil)
			replicas := []*app{first, first.replica()}
			var family []generation
			for range 60 {
				a := replicas[random.IntN(2)]
				if family == nil {
					family = []generation{{tokens: a.signIn("alice"), issued: time.Now()}}
				}
				time.Sleep([]time.Duration{0, 7 * time.Second, 50 * time.Second, 25 * time.Minute}[random.IntN(4)])
				held := &family[max(0, len(family)-1-random.IntN(6)/2)]
				newest := family[len(family)-1].tokens
				switch {
				case random.IntN(2) == 0:
					testkit.Equal(t, "the call passed", a.call(held.access, "whoami").status == http.StatusOK, time.Since(held.issued) < time.Hour)
				case held.tokens == newest:
					held.replaced = time.Now()
					family = append(family, generation{tokens: a.refresh(newest).tokens(), issued: time.Now()})
				case time.Since(held.replaced) <= 2*time.Minute:
					testkit.Equal(t, "tokens", a.refresh(held.tokens).tokens(), newest)
				default:
					a.refresh(held.tokens).is(400, "invalid_grant")
					a.isDead(newest)
					family = nil
				}
			}
		})
	}
}

func TestReadOnlyAccess(t *testing.T) {
	a := newApp(t, nil)
	ran := false
	testkit.AddTool(a.srv, "handwritten", func(context.Context, *mcp.CallToolRequest) (string, error) {
		ran = true
		return "", nil
	})
	b := a.browser("alice")
	got := a.refresh(a.redeem(b.allow(b.authorize(), "access", "read").answer().Get("code")).tokens()).tokens()
	a.works(got)
	for _, tool := range []string{"rename", "handwritten"} {
		if body := a.call(got.access, tool).is(200, `"isError":true`, "only to read").body; ran || strings.Contains(body, "PUT") {
			t.Errorf("%s ran", tool)
		}
	}
	b.open("/oauth/apps").is(200, "Only read")
	a.call(a.signIn("alice").access, "rename").is(200, "PUT by alice")

	sdk := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return a.srv }, nil)
	a.net.serve("app.example", a.guard.Middleware(sdk))
	a.call(got.access, "handwritten").is(500, "read-only access needs mcpmount's Handler")
}

func TestReadOnlyAccessHoldsBehindAWrapper(t *testing.T) {
	a := newApp(t, nil)
	runs := 0
	testkit.AddTool(a.srv, "handwritten", func(context.Context, *mcp.CallToolRequest) (string, error) {
		runs++
		return "", nil
	})
	b := a.browser("alice")
	reader := a.redeem(b.allow(b.authorize(), "access", "read").answer().Get("code")).tokens()
	writer := a.signIn("alice")
	hide := func(h http.Handler) { a.net.serve("app.example", a.guard.Middleware(http.HandlerFunc(h.ServeHTTP))) }

	hide(mcpmount.NewHandler(a.srv, nil))
	a.works(reader)
	a.call(reader.access, "handwritten").is(200, "only to read")

	hide(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return a.srv }, &mcp.StreamableHTTPOptions{Stateless: true}))
	a.call(reader.access, "handwritten").is(400)
	testkit.Contains(t, a.log.String(), "use that in place of go-sdk's")
	testkit.Equal(t, "runs for the reader", runs, 0)
	a.call(writer.access, "handwritten").is(200)
	testkit.Equal(t, "runs for the writer", runs, 1)
}

func TestARunningToolLosesItsRoutesWithItsGrant(t *testing.T) {
	a := newApp(t, nil)
	var before, after error
	testkit.AddTool(a.srv, "long", func(ctx context.Context, _ *mcp.CallToolRequest) (string, error) {
		_, before = call.Invoke(ctx, "whoami", struct{}{})
		err := a.RevokeAll(ctx, "alice")
		_, after = call.Invoke(ctx, "rename", struct{}{})
		return "", err
	})
	a.call(a.signIn("alice").access, "long")
	testkit.Equal(t, "error before", before, nil)
	testkit.Contains(t, fmt.Sprint(after), "revoked")
}

func TestReadOnlyAccessHoldsBehindSearch(t *testing.T) {
	a := newApp(t, nil)
	middleware.Search(a.srv, nil)
	b := a.browser("alice")
	token := a.redeem(b.allow(b.authorize(), "access", "read").answer().Get("code")).tokens().access
	a.callWith(token, `"name":"call_tool","arguments":{"name":"whoami"}`).is(200, "GET by alice")
	a.callWith(token, `"name":"call_tool","arguments":{"name":"rename"}`).is(200, "only to read")
}
