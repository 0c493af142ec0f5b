package main

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/go-chi/chi/v5"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/openapi"
)

const fileSpec = `{"openapi":"3.0.3","info":{"title":"Files","version":"1"},"paths":{"/files":{
	"post":{"operationId":"add_file","requestBody":{"content":{"multipart/form-data":{"schema":{"type":"object","properties":{"file":{"type":"string","format":"binary"}}}}}}},
	"get":{"operationId":"get_file","parameters":[{"name":"size","in":"query","schema":{"type":"integer"}}]}}}}`

// fileScenarios move a file between a client and a route. The CPU is that of all the requests that it takes.
func fileScenarios() []scenario {
	const small, large = 2_000_000, 100_000_000
	return []scenario{
		{name: "Multipart upload of 2 MB", slow: true, memory: true, servers: []server{
			{name: "in base64", handler: fileApp, dial: uploadingInline(small)},
			{name: "by a link", handler: fileApp, dial: uploadingByLink(small)},
		}},
		{name: "File of 100 MB", slow: true, memory: true, servers: []server{
			{name: "upload by a link", handler: fileApp, dial: uploadingByLink(large)},
			{name: "download by a link", handler: fileApp, dial: downloading(large)},
		}},
	}
}

// noise returns size bytes that look like a compressed file, without holding them.
func noise(size int64) io.Reader {
	block := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(block) // it never fails
	var blocks []io.Reader
	for left := size; left > 0; left -= int64(len(block)) {
		blocks = append(blocks, bytes.NewReader(block))
	}
	return io.LimitReader(io.MultiReader(blocks...), size)
}

func received(size int64) string { return fmt.Sprintf("received %d bytes", size) }

func fileApp(string) (http.Handler, error) {
	r := chi.NewRouter()
	r.Post("/files", func(w http.ResponseWriter, r *http.Request) {
		size, err := firstPartSize(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, received(size))
	})
	r.Get("/files", func(w http.ResponseWriter, r *http.Request) {
		size, _ := strconv.ParseInt(r.FormValue("size"), 10, 64) // validated already
		w.Header().Set("Content-Type", "application/zip")
		_, _ = io.Copy(w, noise(size))
	})
	doc, err := openapi.Load([]byte(fileSpec))
	if err != nil {
		return nil, err
	}
	srv := newServer()
	_, err = openapi.Mount(srv, doc, &openapi.Options{Handler: r})
	// All load is one caller's, and its files should not pile up on the disk.
	r.Handle("/mcp", mcpmount.NewHandler(srv, &mcpmount.Options{Files: mcpmount.FileOptions{MaxTotalBytes: 32 << 30, TTL: 20 * time.Second}}))
	return r, err
}

func firstPartSize(r *http.Request) (int64, error) {
	form, err := r.MultipartReader()
	if err != nil {
		return 0, err
	}
	part, err := form.NextPart()
	if err != nil {
		return 0, err
	}
	return io.Copy(io.Discard, part)
}

func addFile(value string, size int64) mcpRequest {
	return toolCall(modern, "add_file", `{"body":{"file":"`+value+`"}}`, received(size))
}

func uploadingInline(size int64) dialer {
	return func(addr string) (worker, error) {
		data, err := io.ReadAll(noise(size))
		if err != nil {
			return nil, err
		}
		return addFile(base64.StdEncoding.EncodeToString(data), size).dial(addr)
	}
}

// call makes a request on c, and returns the link in its answer, if any.
func (c *connection) call(addr string, request mcpRequest) (link string, _ error) {
	err := c.expect(request.raw(addr, "", request.body(1)), []byte(request.want))
	return "http://" + addr + "/mcp?mcp-file=" + between(c.body.Bytes(), "mcp-file=", `"\ `), err
}

func uploadingByLink(size int64) dialer {
	return func(addr string) (worker, error) {
		c, err := connect(addr)
		return routine{stop: c.Close, work: func() error {
			link, err := c.call(addr, toolCall(modern, "upload_link", `{}`, "upload:"))
			if err != nil {
				return err
			}
			handle := "upload:" + between(c.body.Bytes(), `"upload:`, `"\`)
			response, err := http.Post(link, "application/zip", noise(size)) //nolint:gosec,noctx // our own server
			if err != nil {
				return err
			}
			_, _ = io.Copy(io.Discard, response.Body) // the call fails if the upload did
			_ = response.Body.Close()
			_, err = c.call(addr, addFile(handle, size))
			return err
		}}, err
	}
}

func downloading(size int64) dialer {
	return func(addr string) (worker, error) {
		c, err := connect(addr)
		return routine{stop: c.Close, work: func() error {
			link, err := c.call(addr, toolCall(modern, "get_file", fmt.Sprintf(`{"size":%d}`, size), "resource_link"))
			if err != nil {
				return err
			}
			response, err := http.Get(link) //nolint:gosec,noctx // our own server
			if err != nil {
				return err
			}
			defer response.Body.Close()
			got, err := io.Copy(io.Discard, response.Body)
			if err == nil && got != size {
				err = fmt.Errorf("the download has %d bytes of %d", got, size)
			}
			return err
		}}, err
	}
}
