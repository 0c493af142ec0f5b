package mcpmount_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"testing"

	"github.com/mcpmount/mcpmount"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi"
)

// BenchmarkUpload sends a file to a route by a link, and in base64 where a message can hold it.
func BenchmarkUpload(b *testing.B) {
	srv := testkit.NewServer(nil)
	route := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, testkit.Must(io.Copy(io.Discard, r.Body))) })
	testkit.Must(openapi.Mount(srv, testkit.Must(openapi.Load([]byte(cabinetDocument))), &openapi.Options{Handler: route, Logger: slog.New(slog.DiscardHandler)}))
	for _, size := range []int{100_000, 2 << 20, 64 << 20} {
		data := noise(size)
		run := func(way string, argument func(call func(tool, arguments string) string) string) {
			b.Run(fmt.Sprint(way, "/", size), func(b *testing.B) {
				h := mcpmount.NewHandler(srv, &mcpmount.Options{Files: mcpmount.FileOptions{MaxTotalBytes: 1 << 40}})
				defer func() { _ = h.Shutdown(b.Context()) }()
				session := testkit.Connect(b, testkit.Serve(b, h), testkit.Modern, nil, nil)
				call := func(tool, arguments string) string { return testkit.Text(testkit.Call(b, session, tool, arguments)) }
				b.SetBytes(int64(size))
				for b.Loop() {
					if got := call("raw", `{"body":"`+argument(call)+`"}`); got != fmt.Sprint(size) {
						b.Fatal(got)
					}
				}
			})
		}
		run("link", func(call func(tool, arguments string) string) string {
			var link uploadLink
			_ = json.Unmarshal([]byte(call("upload_link", "{}")), &link)
			resp, err := http.Post(link.URL, "", bytes.NewReader(data))
			if err != nil {
				return "" // with which the call fails
			}
			defer resp.Body.Close()
			return link.Handle
		})
		if size < 3<<20 {
			run("base64", func(func(tool, arguments string) string) string { return base64.StdEncoding.EncodeToString(data) })
		}
	}
}
