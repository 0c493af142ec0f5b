package main

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-chi/chi/v5"
)

type room struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

// details is what a PUT and a GET have in common.
type details struct {
	Name     string  `json:"name"`
	Price    float64 `json:"price"`
	LockCode string  `json:"lockCode"`
	Insured  bool    `json:"insured"`
}

type item struct {
	ID int `json:"id"`
	details
	Room room `json:"room"`
}

// An app knows nothing of MCP.
type app struct {
	mu      sync.Mutex
	rooms   map[int]room
	items   map[int]item
	journal []string
}

func newApp() *app {
	shed := room{1, "Shed"}
	return &app{
		rooms: map[int]room{1: shed, 2: {2, "Attic"}},
		items: map[int]item{
			1: {1, details{Name: "Drill", Price: 89.5}, shed},
			2: {2, details{Name: "Bicycle", Price: 640, LockCode: "4711", Insured: true}, shed},
		},
	}
}

func (a *app) routes() chi.Router {
	r := chi.NewRouter()
	r.Route("/api", func(r chi.Router) {
		r.Use(a.oneAtATime)
		r.Get("/items", a.search)
		r.HandleFunc("/items/{id}", a.item)
		r.Post("/journal", a.addEntry)
		r.Post("/users/self/api-keys", func(w http.ResponseWriter, _ *http.Request) { reply(w, map[string]string{"token": rand.Text()}) })
	})
	return r
}

func (a *app) oneAtATime(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		a.mu.Lock()
		defer a.mu.Unlock()
		next.ServeHTTP(w, r)
	})
}

func reply[T any](w http.ResponseWriter, value T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // the client may have gone
}

func (a *app) search(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	found := []item{}
	for _, id := range slices.Sorted(maps.Keys(a.items)) {
		it := a.items[id]
		inRoom := !query.Has("rooms") || slices.Contains(query["rooms"], strconv.Itoa(it.Room.ID))
		if inRoom && strings.Contains(strings.ToLower(it.Name), strings.ToLower(query.Get("q"))) {
			found = append(found, it)
		}
	}
	reply(w, found)
}

func (a *app) item(w http.ResponseWriter, r *http.Request) {
	id, _ := strconv.Atoi(chi.URLParam(r, "id"))
	if _, ok := a.items[id]; !ok {
		http.Error(w, "there is no such item", http.StatusNotFound)
		return
	}
	switch r.Method {
	case http.MethodDelete:
		delete(a.items, id)
		w.WriteHeader(http.StatusNoContent)
		return
	case http.MethodPut:
		var update struct {
			details
			RoomID int `json:"roomId"`
		}
		if err := json.NewDecoder(r.Body).Decode(&update); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		a.items[id] = item{id, update.details, a.rooms[update.RoomID]}
	}
	reply(w, a.items[id])
}

func (a *app) addEntry(w http.ResponseWriter, r *http.Request) {
	var entry struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&entry); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.journal = append(a.journal, entry.Text)
	w.WriteHeader(http.StatusNoContent)
}
