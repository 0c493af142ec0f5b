package query_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/fit/query"
	"github.com/mcpmount/mcpmount/internal/rawjson"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

func BenchmarkQuery(b *testing.B) {
	var items, lines []string
	for i := range 10_000 {
		items = append(items, fmt.Sprintf(`{"id":%d,"state":"s%d","price":%d.25,"title":"Order %[1]d of the day","owner":{"login":"u%[2]d","email":"a@example.com"},"body":%[4]q}`,
			i, i%7, i*7919%1000, strings.Repeat("word ", 40)))
		lines = append(lines, fmt.Sprintf("2026-05-04T10:00:00Z INFO request %d served from the cache of the catalogue", i))
	}
	list := rawjson.Checked(`{"items":[` + strings.Join(items, ",") + `]}`)
	log := rawjson.Checked(rawjson.AppendString(nil, strings.Join(lines, "\n")))
	for _, c := range []struct {
		name  string
		value rawjson.Checked
		spec  query.Spec
	}{
		{"where", list, query.Spec{Where: "@.state=='s3' && @.price>500", Count: true}},
		{"sort", list, query.Spec{Sort: paths("-price"), Limit: 3}},
		{"group and sum", list, query.Spec{Group: "owner.login", Sum: "price"}},
		{"grep words", log, query.Spec{Grep: "fatal|panic"}},
		{"grep pattern", log, query.Spec{Grep: `request \d+7 failed`}},
	} {
		b.Run(c.name, func(b *testing.B) {
			q := testkit.Must(query.Compile(c.spec))
			b.SetBytes(int64(len(c.value)))
			b.ReportAllocs()
			for b.Loop() {
				testkit.Must(q.Run(b.Context(), c.value, nil))
			}
		})
	}
}
