package openapi_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

func TestALastPlaceholderThatIsCalledAPathTakesSlashes(t *testing.T) {
	const spans, escaped, refused = "/x/a/b", "/x/a%2Fb", ""
	api := &recorder{}
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		for _, c := range []struct{ name, members, after, want string }{
			{"filepath", ``, "", spans},
			{"objectPath", ``, "", spans},
			{"file_path", `,"description":"URL-encoded full path to the file"`, "", escaped},
			{"id", `,"description":"The ID or URL-encoded path of the project"`, "", escaped},
			{"name", `,"description":"Path of the file to get"`, "", spans},
			{"key", `,"description":"May contain slashes."`, "", spans},
			{"key", `,"allowReserved":true`, "", spans},
			{"ref", `,"x-multi-segment":true`, "", spans},
			{"path", ``, "/blame", refused},
			{"xpath", ``, "", refused},
			{"name", `,"description":"A path parameter"`, "", refused},
			{"userId", `,"description":"Appears in the path of the profile"`, "", refused},
		} {
			spec := paths(fmt.Sprintf(`"/x/{%s}%s":{"get":{"operationId":"op","parameters":[{"name":%[1]q,"in":"path"%[3]s}]}}`, c.name, c.after, c.members))
			result := direct(t, load(t, spec), opts)("op", fmt.Sprintf(`{%q:"a/b"}`, c.name))
			if c.want == refused {
				wantResult(t, result, true, "must not hold a slash", "use a tool that takes its path")
				api.none(t)
				continue
			}
			wantResult(t, result, false)
			same(t, c.name+c.members, api.one(t).URL.EscapedPath(), c.want)
		}
		call := direct(t, load(t, paths(`"/x/{path}":{"get":{"operationId":"op"}},"/x/{id}":{"delete":{"x-mcp":false}},"/x/{dir}/acl":{"get":{"x-mcp":false}}`)), opts)
		wantResult(t, call("op", `{"path":"a"}`), false)
		api.one(t)
		for _, path := range []string{"a/../../admin", "a/%2e%2e/b", "/a", "a//b", "a/acl", "a/ACL"} {
			wantResult(t, call("op", fmt.Sprintf(`{"path":%q}`, path)), true, `"path"`)
			api.none(t)
		}
	})
}

func TestTheRouterSaysWhetherAPlaceholderTakesSlashes(t *testing.T) {
	spec := paths(`"/blobs/{key}":{"get":{"operationId":"blob"}},"/notes/{path}":{"get":{"operationId":"note"}}`)
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "at "+r.URL.Path) }
	wrong := func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s reached another route", r.URL) }
	for _, router := range []string{"chi", "ServeMux", "chi, with its routes added after Mount"} {
		t.Run(router, func(t *testing.T) {
			r, mux := chi.NewRouter(), http.NewServeMux()
			addRoutes := func() {
				r.Get("/blobs/*", echo)
				r.Get("/notes/{name}", echo)
				mux.HandleFunc("GET /blobs/{rest...}", echo)
				mux.HandleFunc("GET /notes/{name}", echo)
				for _, other := range []string{"/blobs/private/key", "/{a}/{b}/{c}/{d}/{e}"} {
					r.Get(other, wrong)
				}
				r.Get("/{a}/{b}/{c}", wrong)
				mux.HandleFunc("GET /blobs/private/key", wrong)
				mux.HandleFunc("/", wrong)
			}
			late := router != "chi" && router != "ServeMux"
			if !late {
				addRoutes()
			}
			opts := openapi.Options{Handler: r}
			if router == "ServeMux" {
				opts.Handler = mux
			}
			session := mount(t, spec, opts).connect(t, nil)
			if late {
				addRoutes()
			} else {
				wantResult(t, testkit.Call(t, session, "blob", `{"key":"a/b"}`), false, "at /blobs/a/b")
			}
			wantResult(t, testkit.Call(t, session, "blob", `{"key":"private/key"}`), true, `"key"`)
			wantResult(t, testkit.Call(t, session, "note", `{"path":"a"}`), false, "at /notes/a")
			wantResult(t, testkit.Call(t, session, "note", `{"path":"a/b"}`), true, `"path"`)
		})
	}
}

func TestPathsAndNamesAsGeneratorsWriteThem(t *testing.T) {
	doc := load(t, paths(`"/u/{id?}":{"get":{"operationId":"5f4dcc3b5aa765d61d8327deb882cf99"}},"/t":{"get":{"x-mcp":false}},"/t/{id?}":{"get":{}},
		"/v/<int:id>/<name>":{"get":{"parameters":[{"name":"id","in":"path","schema":{"type":"integer"}}]}},"/w/<path:key>":{"get":{}},
		"/r/{v}/x":{"get":{"parameters":[{"name":"v","in":"path","allowReserved":true}]}}`))
	same(t, "names", toolNames(inspect(t, doc, nil)), "get_r_v_x get_t_id get_u_id get_v_id_name get_w_key")
	api := &recorder{}
	targets(t, api, func(t *testing.T, opts openapi.Options) {
		call := direct(t, doc, opts)
		for _, c := range [][3]string{
			{"get_u_id", `{"id":7}`, "/u/7"}, {"get_u_id", `{}`, "/u"}, {"get_v_id_name", `{"id":7,"name":"a"}`, "/v/7/a"},
			{"get_w_key", `{"key":"a/b"}`, "/w/a/b"}, {"get_r_v_x", `{"v":"f('a%20b')*?#"}`, "/r/f('a%20b')*%3F%23/x"},
		} {
			wantResult(t, call(c[0], c[1]), false)
			same(t, "path", api.one(t).URL.EscapedPath(), c[2])
		}
		wantResult(t, call("get_t_id", `{}`), true, `"id" is required`)
		wantResult(t, call("get_r_v_x", `{"v":"a%2Fb"}`), true, "slash")
		wantResult(t, call("get_r_v_x", `{"v":"%2e%2e"}`), true, "segment")
	})
}

func TestAnyPathReachesItsOwnRouteUnchangedOrNone(t *testing.T) {
	r := chi.NewRouter()
	r.Use(middleware.CleanPath, middleware.StripSlashes)
	r.Get("/files/*", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, "file "+r.PathValue("*")) })
	for _, other := range []string{"/admin", "/files/admin", "/files/{dir}/acl", "/files/private/*"} {
		r.Get(other, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s reached %s", r.URL, other) })
	}
	call := direct(t, load(t, paths(`"/files/{key}":{"get":{"operationId":"op"}}`)), openapi.Options{Handler: r})
	random := rand.New(rand.NewPCG(5, 6))
	nested := 0
	for range 2000 {
		segments := make([]string, 1+random.IntN(4))
		for i := range segments {
			segments[i] = pick(random, "a", "b.txt", "é ?#", "100%", "admin", "acl", "private", "..", ".", "", "%2e%2e", `..\`, "a%2Fb")
		}
		path := strings.Join(segments, "/")
		if result := call("op", fmt.Sprintf(`{"key":%q}`, path)); result.IsError {
			wantResult(t, result, true, "nothing was sent")
		} else {
			same(t, "answer", testkit.Text(result), "file "+path)
			nested += min(1, len(segments)-1)
		}
	}
	if nested < 100 {
		t.Errorf("only %d nested paths were served", nested)
	}
}
