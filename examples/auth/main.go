// Command auth serves a notes API whose tools need OAuth scopes or an API key.
//
//	go run ./examples/auth
//
// Give an MCP client the URL that it prints. The client signs in, reads a note,
// and signs in again for more scope when it first writes one. The issuer is a
// stand-in that approves everyone; a real app names its provider instead.
package main

import (
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/auth"
	"github.com/mcpmount/mcpmount/middleware"
	"github.com/mcpmount/mcpmount/openapi"
)

//go:embed openapi.yaml
var spec []byte

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	base, key := "http://"+address.String(), rand.Text()
	app, err := newApp(base, key)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("MCP is at %s/mcp; sign in with OAuth, or read with the bearer token %s", base, key)
	server := &http.Server{Handler: app, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}

func newApp(base, key string) (http.Handler, error) {
	r := chi.NewRouter()
	if err := mountIssuer(r, base); err != nil {
		return nil, err
	}

	guard, err := auth.New(&auth.Options{
		Resource: base + "/mcp",
		Scopes:   []string{"notes:read"},
		Implies:  map[string][]string{"notes:write": {"notes:read"}},
	},
		auth.JWT{Issuer: base},
		auth.APIKeys{Keys: map[string]auth.Identity{key: {Subject: "script", Scopes: []string{"notes:read"}}}},
	)
	if err != nil {
		return nil, err
	}
	guard.MountMetadata(r)

	// The routes are public too, so they check for themselves.
	var notes notebook
	r.With(guard.Require("notes:read")).Get("/note", notes.get)
	r.With(guard.Require("notes:write")).Put("/note", notes.put)

	srv := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1.0.0"}, nil)
	srv.AddReceivingMiddleware(middleware.Audit(nil), middleware.RateLimit(60, time.Minute, nil))
	doc, err := openapi.Load(spec)
	if err != nil {
		return nil, err
	}
	if _, err := openapi.Mount(srv, doc, &openapi.Options{Handler: r}); err != nil {
		return nil, err
	}
	endpoint := mcpmount.NewHandler(srv, nil)
	r.With(guard.Middleware).Handle("/mcp", endpoint)
	r.With(guard.Middleware).Handle("/mcp/", endpoint) // some clients add the slash
	return r, nil
}

type note struct {
	Owner string `json:"owner"`
	Text  string `json:"text"`
}

// A notebook has one note for each subject.
type notebook struct{ texts sync.Map }

func (n *notebook) get(w http.ResponseWriter, r *http.Request) {
	owner := auth.FromContext(r.Context()).Subject
	stored, _ := n.texts.Load(owner)
	text, _ := stored.(string)
	reply(w, http.StatusOK, note{owner, text})
}

func (n *notebook) put(w http.ResponseWriter, r *http.Request) {
	var given note
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&given); err != nil {
		reply(w, http.StatusBadRequest, map[string]string{"error": err.Error()})
		return
	}
	n.texts.Store(auth.FromContext(r.Context()).Subject, given.Text)
	n.get(w, r)
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
