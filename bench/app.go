package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

// catalogue is how many tools a server has, unless its scenario says otherwise.
const catalogue = 1000

// The small call that most scenarios make: get_item answers with 300 bytes.
const (
	smallTool      = "get_item"
	smallArguments = `{"id":42,"lang":"en"}`
	smallPath      = "/items/42?lang=en"
	smallWant      = "SKU-00000"
)

// itemSize is about how many bytes an item has in JSON.
const itemSize = 300

type item struct {
	ID          int      `json:"id"`
	SKU         string   `json:"sku"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Price       float64  `json:"price"`
	InStock     bool     `json:"in_stock"`
	Tags        []string `json:"tags"`
	Updated     string   `json:"updated"`
}

// items returns n made-up items of about 300 bytes each, the same ones every time.
func items(n int) []item {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // sample data
	vocabulary := strings.Fields(`steel oak café lamp "wide" folding chair with a and the for outdoor storage blue 12cm handle set of two`)
	words := func(length int) string {
		text := vocabulary[random.IntN(len(vocabulary))]
		for len(text) < length {
			text += " " + vocabulary[random.IntN(len(vocabulary))]
		}
		return text
	}
	list := make([]item, n)
	for i := range list {
		list[i] = item{
			ID: 1000 + i, SKU: fmt.Sprintf("SKU-%05d", i), Name: words(15), Description: words(120), Price: float64(random.IntN(1e5)) / 100,
			InStock: i%3 > 0, Tags: []string{words(1), words(1)}, Updated: "2026-03-14T09:26:53Z",
		}
	}
	return list
}

func encode[T any](value T) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// itemList returns a JSON object of about size bytes.
func itemList(size int) []byte {
	return encode(struct {
		Items []item `json:"items"`
	}{items(size / itemSize)})
}

// restApp returns the app that every server fronts. Its routes but get_order do next
// to nothing, so that what is measured is the cost around them. list_items answers
// with about listSize bytes.
func restApp(listSize int) *chi.Mux {
	one := encode(items(1)[0])
	list := itemList(listSize)
	answer := func(body []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body)
		}
	}
	r := chi.NewRouter()
	r.Get("/items/{id}", answer(one))
	r.Get("/items", answer(list))
	r.Post("/items", answer(one))
	r.With(middleware.RequestID, middleware.Recoverer).Get("/orders/{id}", usualRoute())
	r.Get("/{kind}/{id}/history", answer(one))
	return r
}

// usualRoute logs and encodes, as real routes do, and so needs a deeper stack.
func usualRoute() http.HandlerFunc {
	logger := slog.New(slog.NewJSONHandler(io.Discard, nil))
	order := map[string]item{"item": items(1)[0]}
	return func(w http.ResponseWriter, r *http.Request) {
		logger.InfoContext(r.Context(), "order read", "id", chi.URLParam(r, "id"), "request", middleware.GetReqID(r.Context()))
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(order)
	}
}

const (
	getSchema  = `{"type":"object","properties":{"id":{"type":"integer","minimum":1},"lang":{"type":"string","enum":["en","de"]}},"required":["id"],"additionalProperties":false}`
	parameters = `[{"name":"id","in":"path","required":true,"schema":{"type":"integer","minimum":1}},{"name":"lang","in":"query","schema":{"type":"string","enum":["en","de"]}}]`
	bodySchema = `{"type":"object","required":["items"],"properties":{"items":{"type":"array","items":{"type":"object","required":["sku","name"],"properties":{` +
		`"id":{"type":"integer"},"sku":{"type":"string","maxLength":20},"name":{"type":"string","minLength":1},"description":{"type":"string"},` +
		`"price":{"type":"number","minimum":0},"in_stock":{"type":"boolean"},"tags":{"type":"array","items":{"type":"string"}},"updated":{"type":"string","format":"date-time"}}}}}}`
)

func filler(i int) (name, path, summary string) {
	return fmt.Sprintf("get_kind%d_history", i), fmt.Sprintf("/kind%d/{id}/history", i), fmt.Sprintf("List the changes to one record of kind %d.", i)
}

// document describes restApp in this many operations.
func document(operations int) []byte {
	const responses = `"responses":{"200":{"description":"ok"}}`
	doc := []byte(`{"openapi":"3.0.3","info":{"title":"shop","version":"1"},"paths":{` +
		`"/items/{id}":{"get":{"operationId":"get_item","summary":"Get one item.","parameters":` + parameters + `,` + responses + `}},` +
		`"/orders/{id}":{"get":{"operationId":"get_order","summary":"Get one order.","parameters":` + parameters + `,` + responses + `}},` +
		`"/items":{"get":{"operationId":"list_items","summary":"List the items.",` + responses + `},` +
		`"post":{"operationId":"add_items","summary":"Add items.","requestBody":{"required":true,"content":{"application/json":{"schema":` + bodySchema + `}}},` + responses + `}}`)
	for i := range operations - 4 {
		name, path, summary := filler(i)
		doc = fmt.Appendf(doc, `,%q:{"get":{"operationId":%q,"summary":%q,"parameters":%s,%s}}`, path, name, summary, parameters, responses)
	}
	return append(doc, "}}"...)
}

func newServer() *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "shop", Version: "1.0.0"}, nil)
}

// mountedServer returns a server with the operations of document as tools.
func mountedServer(operations int, opts *openapi.Options) (*mcp.Server, error) {
	srv := newServer()
	doc, err := openapi.Load(document(operations))
	if err == nil {
		_, err = openapi.Mount(srv, doc, opts)
	}
	return srv, err
}

// mountedApp is the four-line mount, so with validation and every guard on. The result of list_items is not shortened.
func mountedApp(operations, listSize int) (http.Handler, error) {
	r := restApp(listSize)
	srv, err := mountedServer(operations, &openapi.Options{Handler: r, WholeResults: listSize > 0})
	r.Handle("/mcp", mcpmount.NewHandler(srv, nil))
	return r, err
}
