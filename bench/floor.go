package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// A route is the request to restApp that a call comes down to. The zero value is none, as for a list.
type route struct {
	method, target string
	body           []byte
	listSize       int
}

// withFloor adds the least that any server must do: a bare net/http handler that reads the
// same POST, runs the same route, and writes the bytes that the first server answered with.
func (sc scenario) withFloor(request mcpRequest, work route) scenario {
	ours := sc.servers[0].handler
	sc.servers = append(sc.servers, server{name: "the floor", dial: request.dial, handler: func(string) (http.Handler, error) {
		app, err := ours("")
		if err != nil {
			return nil, err
		}
		reply, err := record(app, request, request.body(1))
		if err != nil {
			return nil, err
		}
		opened, err := record(app, request, request.initializeBody())
		if err != nil {
			return nil, err
		}
		return floor(work, reply.Body.Bytes(), opened.Header().Get("Mcp-Session-Id")), nil
	}})
	return sc
}

// record returns app's answer to one message.
func record(app http.Handler, request mcpRequest, body string) (*httptest.ResponseRecorder, error) {
	r, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(request.raw("127.0.0.1", "", body))))
	if err != nil {
		return nil, err
	}
	w := httptest.NewRecorder()
	app.ServeHTTP(w, r)
	return w, nil
}

// floor gives an older client session as its id, so that its requests are as long as ours.
func floor(work route, reply []byte, session string) http.Handler {
	api := backendFor(restApp(work.listSize), "")
	length := strconv.Itoa(len(reply))
	run := func(ctx context.Context) error {
		if work.method == "" {
			return nil
		}
		r, err := http.NewRequestWithContext(ctx, work.method, work.target, bytes.NewReader(work.body))
		if err == nil {
			_, err = api(r)
		}
		return err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := io.ReadFull(r.Body, make([]byte, max(0, r.ContentLength)))
		if err == nil {
			err = run(r.Context())
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if session != "" && r.Header.Get("Mcp-Session-Id") == "" {
			w.Header().Set("Mcp-Session-Id", session)
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(reply)
	})
}
