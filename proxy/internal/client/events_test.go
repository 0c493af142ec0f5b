package client

import (
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"
)

// Whatever ends its lines, and wherever a read ends, a stream has the same events.
func TestEventsWithAnyLineEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded
	for range 200 {
		end := []string{"\n", "\r", "\r\n"}[random.IntN(3)]
		var stream strings.Builder
		var want []string
		for range 1 + random.IntN(4) {
			lines := []string{strings.Repeat("x", 1+random.IntN(5000)), "y"}[:1+random.IntN(2)]
			stream.WriteString(": comment" + end + "data: " + strings.Join(lines, end+"data: ") + end + end)
			want = append(want, strings.Join(lines, "\n"))
		}
		body := iotest.DataErrReader(strings.NewReader(stream.String()))
		if random.IntN(2) == 0 {
			body = iotest.OneByteReader(body)
		}
		events := newEvents(body, 1<<20, &position{})
		for _, data := range want {
			if _, got, err := events.next(); err != nil || string(got) != data {
				t.Fatalf("with %q: got %.40q and %v, want %.40q", end, got, err, data)
			}
		}
	}
}
