package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"net/http"
	"testing"
)

// sink is a response that goes nowhere.
type sink struct {
	header http.Header
	want   []byte
	wrong  string
}

func (w *sink) Header() http.Header { return w.header }
func (w *sink) WriteHeader(int)     {}
func (w *sink) Flush()              {}

func (w *sink) Write(p []byte) (int, error) {
	if !bytes.Contains(p, w.want) {
		w.wrong = string(p)
	}
	return len(p), nil
}

// BenchmarkHandler leaves out net/http and the network, so that a profile shows our
// share alone, and -cpu 1,2 how it scales with no load generator on the same cores.
func BenchmarkHandler(b *testing.B) {
	slog.SetLogLoggerLevel(slog.LevelError) // not the advice on large catalogues
	for name, request := range map[string]mcpRequest{
		"small": toolCall(modern, smallTool, smallArguments, smallWant),
		"older": toolCall(legacy, smallTool, smallArguments, smallWant),
		"large": toolCall(modern, "list_items", `{}`, smallWant),
		"post":  toolCall(modern, "add_items", `{"body":`+string(itemList(1000))+`}`, smallWant),
		"list":  {version: modern, method: "tools/list", query: "?tools=all", want: "add_items"},
	} {
		b.Run(name, func(b *testing.B) {
			app, err := mountedApp(catalogue, largeResult)
			if err != nil {
				b.Fatal(err)
			}
			text := []byte(request.body(1))
			raw := request.raw("127.0.0.1:8080", "", string(text))
			b.ReportAllocs()
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				parsed, _ := http.ReadRequest(bufio.NewReader(bytes.NewReader(raw)))
				body, w := bytes.NewReader(nil), &sink{header: http.Header{}, want: []byte(request.want)}
				parsed.Body = io.NopCloser(body)
				for pb.Next() {
					ctx, cancel := context.WithCancel(context.Background()) // as net/http does
					body.Reset(text)
					app.ServeHTTP(w, parsed.WithContext(ctx))
					cancel()
				}
				if w.wrong != "" {
					b.Errorf("a response is %.300s", w.wrong)
				}
			})
		})
	}
}
