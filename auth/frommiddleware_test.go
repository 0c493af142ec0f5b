package auth_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/mcpmount/mcpmount/auth"
)

func ExampleFromMiddleware() {
	// The app's login, and its way to read the user.
	requireLogin := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if user, password, _ := r.BasicAuth(); user != "alice" || password != "demo" {
				http.Redirect(w, r, "/login", http.StatusFound)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
	userOf := func(r *http.Request) string {
		user, _, _ := r.BasicAuth()
		return user
	}

	guard, err := auth.New(nil, auth.FromMiddleware(requireLogin, func(r *http.Request) *auth.Identity {
		return &auth.Identity{Subject: userOf(r), AllScopes: true}
	}))
	if err != nil {
		log.Fatal(err)
	}

	for _, password := range []string{"demo", "wrong"} {
		r, w := httptest.NewRequest(http.MethodPost, "/mcp", nil), httptest.NewRecorder()
		r.SetBasicAuth("alice", password)
		guard.Middleware(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})).ServeHTTP(w, r)
		fmt.Println(w.Code)
	}
	// Output:
	// 200
	// 401
}
