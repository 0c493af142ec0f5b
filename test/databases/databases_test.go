//go:build unix

// Package databases_test keeps grants in real databases, for two replicas. It needs
// initdb, postgres and mariadbd on PATH.
package databases_test

import (
	"database/sql"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/oauth2"

	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/auth/signin/storetest"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/internal/test/testsignin"
)

func TestDatabases(t *testing.T) {
	for name, start := range map[string]func(*testing.T) database{"PostgreSQL": startPostgreSQL, "MariaDB": startMariaDB, "SQLite": startSQLite} {
		t.Run(name, func(t *testing.T) {
			d := start(t)
			stores := openTogether(t, d)
			t.Run("contract", func(t *testing.T) { storetest.Run(t, stores[0], stores[1]) })
			t.Run("replicas", func(t *testing.T) { checkReplicas(t, stores) })
			t.Run("version 1", func(t *testing.T) { checkVersion1(t, d) })
		})
	}
}

// openTogether starts two replicas at once, so that both try to make the table.
func openTogether(t *testing.T, d database) []signin.Store {
	pools := []*sql.DB{d.connect(t), d.connect(t)}
	return together(2, func(i int) signin.Store { return testkit.Must(signin.OpenSQL(t.Context(), pools[i], d.dialect)) })
}

func together[T any](n int, run func(i int) T) []T {
	results := make([]T, n)
	var runners sync.WaitGroup
	for i := range n {
		runners.Go(func() { results[i] = run(i) })
	}
	runners.Wait()
	return results
}

func checkReplicas(t *testing.T, stores []signin.Store) {
	muxes := []*http.ServeMux{http.NewServeMux(), http.NewServeMux()}
	var turn atomic.Int32
	base := testkit.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { muxes[turn.Add(1)%2].ServeHTTP(w, r) }))
	var servers []*signin.Server
	for i, mux := range muxes {
		app := testsignin.NewApp(t, base+"/mcp", stores[i], http.HandlerFunc(testsignin.Whoami))
		app.Server.Mount(mux)
		mux.HandleFunc("/login", testsignin.LogIn)
		mux.Handle("/mcp", app.Guard.Middleware(app.Endpoint))
		servers = append(servers, app.Server)
	}
	client, person := testsignin.Register(t, base), testsignin.NewPerson("alice")

	code, redeemed := client.Code(t, person), 0
	for _, err := range together(10, func(int) error {
		_, err := client.Redeem(t.Context(), code)
		return err
	}) {
		if err == nil {
			redeemed++
		} else {
			testkit.Contains(t, err.Error(), "invalid_grant")
		}
	}
	testkit.Equal(t, "redemptions", redeemed, 1)

	token := testkit.Must(client.Redeem(t.Context(), client.Code(t, person)))
	for range 3 {
		successors := together(10, func(int) *oauth2.Token { return testkit.Must(client.Refresh(t.Context(), token)) })
		for _, successor := range successors {
			if successor.RefreshToken != successors[0].RefreshToken || successor.RefreshToken == token.RefreshToken {
				t.Fatal("parallel refreshes did not agree on one new token")
			}
		}
		token = successors[0]
	}

	wire := testkit.Wire{URL: base + "/mcp", Version: testkit.Modern}.As(token.AccessToken)
	call := func() *testkit.Reply { return wire.Request(t, "tools/call", `"name":"whoami"`) }
	testkit.Contains(t, call().Result(), "alice")
	testkit.Contains(t, call().Result(), "alice")
	testkit.Equal(t, "connections", len(testkit.Must(servers[1].Connections(t.Context(), "alice"))), 1)
	testkit.Equal(t, "error", servers[0].RevokeAll(t.Context(), "alice"), nil)
	testkit.Eventually(t, "both replicas refuse the token", func() bool {
		first, second := call(), call() // they take turns
		return first.Status == 401 && second.Status == 401
	})
}

// The files in testdata make the table as version 1 did. They may never change.
func checkVersion1(t *testing.T, d database) {
	db := d.connect(t)
	testkit.Must(db.Exec("DROP TABLE mcp_signin_v1"))
	for statement := range strings.SplitSeq(strings.TrimSpace(string(testkit.Must(os.ReadFile("testdata/v1-"+string(d.dialect)+".sql")))), "\n") {
		testkit.Must(db.Exec(statement))
	}
	store := testkit.Must(signin.OpenSQL(t.Context(), db, d.dialect))
	found := testkit.Must(store.List(t.Context(), "ann"))
	if len(found) != 1 || found[0].Key != "grant:1" || found[0].Version != 7 || found[0].Expires.Unix() != 4102444800 || string(found[0].Value) != `{"format":1}` {
		t.Errorf("got %v", found)
	}
	testkit.Equal(t, "error", store.Delete(t.Context(), "grant:1"), nil)
	storetest.Run(t, store, store)
}
