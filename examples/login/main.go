// Command login is an app with a cookie login, whose users sign in from an MCP client.
//
//	go run ./examples/login [-listen ADDR] [-data DIR]
//
// Give a client the URL that it prints, and nothing else. The users are alice and
// bob, with the password demo. A client first gets to read the user's note, and asks
// again when it writes one. /oauth/apps lists the connected clients.
package main

import (
	"cmp"
	_ "embed"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/auth/signin"
	"github.com/mcpmount/mcpmount/openapi"
)

//go:embed openapi.yaml
var spec []byte

func main() {
	cache, _ := os.UserCacheDir() // without one, the folder is made here
	listen := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	data := flag.String("data", filepath.Join(cache, "mcpmount-login"), "the folder that keeps the grants")
	flag.Parse()
	log.Fatal(run(*listen, *data))
}

func run(listen, data string) error {
	store, err := signin.OpenFile(filepath.Join(data, "grants.db"))
	if err != nil {
		return err
	}
	defer store.Close()
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return err
	}
	host, _, _ := net.SplitHostPort(listen) // Listen has parsed both
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	base := "http://" + net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)

	app := newApp()
	if err := mountMCP(app.router, app, base, store); err != nil {
		return err
	}
	log.Printf("MCP is at %s/mcp; sign in as alice or bob, with the password demo", base)
	server := &http.Server{Handler: app.router, ReadHeaderTimeout: 10 * time.Second}
	return server.Serve(listener)
}

// mountMCP is all that the app adds for MCP.
func mountMCP(r chi.Router, app *app, base string, store signin.Store) error {
	doc, err := openapi.Load(spec)
	if err != nil {
		return err
	}
	srv := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r}); err != nil {
		return err
	}

	server, err := signin.New(&signin.Options{
		Resource:    base + "/mcp",
		Name:        "Notes",
		Store:       store,
		Scopes:      doc.Scopes(),
		FirstScopes: []string{"notes:read"},
		Login: signin.AppLogin{URL: "/login", User: func(r *http.Request) (*signin.User, error) {
			if name := app.user(r); name != "" {
				return &signin.User{Subject: name}, nil
			}
			return nil, nil
		}},
		ActAs: func(r *http.Request, id *auth.Identity) (*http.Request, error) {
			return withUser(r, id.Subject), nil
		},
	})
	if err != nil {
		return err
	}
	guard, err := auth.New(nil, server)
	if err != nil {
		return err
	}
	server.Mount(r)
	guard.MountMetadata(r)
	endpoint := mcpmount.NewHandler(srv, nil)
	r.With(guard.Middleware).Handle("/mcp", endpoint)
	r.With(guard.Middleware).Handle("/mcp/", endpoint) // some clients add the slash
	return nil
}
