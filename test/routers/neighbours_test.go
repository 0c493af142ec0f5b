package routers_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/go-chi/chi/v5"
	"github.com/gorilla/mux"
	"github.com/labstack/echo/v4"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func says(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) }
}

// wrap hides a router, as middleware does.
func wrap(h http.Handler) http.Handler { return http.HandlerFunc(h.ServeHTTP) }

var one, all = says("removed one"), says("removed all")

func muxWithBoth() *http.ServeMux {
	m := http.NewServeMux()
	m.Handle("DELETE /pets/{id}", one)
	m.Handle("DELETE /pets/all", all)
	return m
}

// gorillaAfter returns a router that has another route ahead of the documented one.
func gorillaAfter(add func(*mux.Router) *mux.Route) openapi.Options {
	r := mux.NewRouter()
	r.Host("admin.example.com").Handler(all) // takes every path, but not on this host
	add(r).Handler(all)
	r.Handle("/pets/{id}", one).Methods(http.MethodDelete)
	return openapi.Options{Handler: r}
}

func TestAValueNeverReachesANeighbour(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	for name, build := range map[string]func() openapi.Options{
		"gin": func() openapi.Options {
			r := gin.New()
			r.DELETE("/pets/:id", gin.WrapF(one))
			r.DELETE("/pets/all", gin.WrapF(all))
			return openapi.Options{Handler: r}
		},
		"echo": func() openapi.Options {
			e := echo.New()
			e.DELETE("/pets/:id", echo.WrapHandler(one))
			e.DELETE("/pets/all", echo.WrapHandler(all))
			return openapi.Options{Handler: e}
		},
		"gorilla, a literal": func() openapi.Options {
			return gorillaAfter(func(r *mux.Router) *mux.Route { return r.Path("/pets/all") })
		},
		"gorilla, a vaguer route": func() openapi.Options {
			return gorillaAfter(func(r *mux.Router) *mux.Route { return r.Path("/{kind}/all") })
		},
		"gorilla, a prefix": func() openapi.Options {
			return gorillaAfter(func(r *mux.Router) *mux.Route { return r.PathPrefix("/pets/al") })
		},
		"gorilla, a suffix": func() openapi.Options {
			return gorillaAfter(func(r *mux.Router) *mux.Route { return r.Path("/{rest:.*}ll") })
		},
		"chi in a ServeMux": func() openapi.Options {
			r := chi.NewRouter()
			r.Delete("/pets/{id}", one)
			r.Delete("/pets/all", all)
			outer := http.NewServeMux()
			outer.Handle("/", r)
			return openapi.Options{Handler: outer}
		},
		"a wrapper behind a route that looks like the operation's": func() openapi.Options {
			inner := muxWithBoth()
			outer := http.NewServeMux()
			outer.Handle("DELETE /pets/{id}", wrap(inner))
			return openapi.Options{Handler: outer, Routes: inner}
		},
		"two wrapped routers": func() openapi.Options {
			inner := http.NewServeMux()
			inner.Handle("DELETE /{id}", one)
			outer := http.NewServeMux()
			outer.Handle("DELETE /pets/all", all)
			outer.Handle("/pets/", http.StripPrefix("/pets", inner))
			return openapi.Options{Handler: wrap(outer), Routes: openapi.Routers(outer, inner)}
		},
	} {
		t.Run(name, func(t *testing.T) {
			srv := testkit.NewServer(nil)
			testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(document))), new(build())))
			client := testkit.Connect(t, testkit.Serve(t, mcpmount.NewHandler(srv, nil)), testkit.Modern, nil, nil)
			testkit.Equal(t, "rex", testkit.Text(testkit.Call(t, client, "remove", `{"id":"rex"}`)), "removed one")
			if result := testkit.Call(t, client, "remove", `{"id":"all"}`); !result.IsError {
				t.Errorf("the value all was sent: %s", testkit.Text(result))
			}
		})
	}
}

func TestMountAsksForRoutesThatItCannotSee(t *testing.T) {
	gin.SetMode(gin.ReleaseMode)
	underGin := gin.New()
	underGin.Any("/pets/*id", gin.WrapH(muxWithBoth()))
	underEcho := echo.New()
	underEcho.Any("/pets/*", echo.WrapHandler(muxWithBoth()))
	underChi := chi.NewRouter()
	underChi.Mount("/", muxWithBoth())
	for name, app := range map[string]http.Handler{"a wrapper": wrap(muxWithBoth()), "gin": underGin, "echo": underEcho, "chi": underChi} {
		_, err := openapi.Mount(testkit.NewServer(nil), testkit.Must(openapi.Load([]byte(document))), &openapi.Options{Handler: app})
		if err == nil || !strings.Contains(err.Error(), "Options.Routes") {
			t.Errorf("%s: %v", name, err)
		}
	}
}
