package rawjson_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mcpmount/mcpmount/internal/rawjson"
)

var seeds = []string{
	`{}`, `[]`, ` { "a" : [ 1 , -0.5e+3 , true , null ] , "b\u00e9\n" : { } } `, `"\ud83d\ude00 \"quoted\" \\"`, `9007199254740993`,
	`{"a":1,}`, `[1,]`, `[1 2]`, `{"a"}`, `{a:1}`, `01`, `1.`, `-`, `1e`, `tru`, `"\x"`, `"\u12G4"`, "\"a\nb\"", `"open`, `{"a":1}x`, `[}`, ``, "\"\xff\"",
	`{"a long key without escapes":"a long value that spans words","nested":[[{"x":[]}],"é"]}`,
}

// walk consumes a value through the iterators, where Check uses Value alone.
func walk(s *rawjson.Scanner) (keys []string) {
	switch s.Peek() {
	case '{':
		for key := range s.Members() {
			keys = append(append(keys, string(key)), walk(s)...)
		}
	case '[':
		for range s.Elements() {
			keys = append(keys, walk(s)...)
		}
	default:
		s.Value()
	}
	return keys
}

func agreesWithStdlib(t *testing.T, text []byte) {
	t.Helper()
	var visited []string
	checked, err := rawjson.CheckKeys(text, func(key []byte) { visited = append(visited, string(key)) })
	s := rawjson.Scan(text)
	if keys := walk(&s); err == nil && !slices.Equal(visited, keys) {
		t.Fatalf("%q: CheckKeys visits %q, the iterators %q", text, visited, keys)
	}
	if walked := s.End(); (walked == nil) != (err == nil) {
		t.Fatalf("%q: Check says %v, the iterators %v", text, err, walked)
	}
	if errors.Is(err, rawjson.ErrTooDeep) {
		return
	}
	var want bytes.Buffer
	if valid := json.Compact(&want, text) == nil && utf8.Valid(text); valid != (err == nil) {
		t.Fatalf("%q: error %v, but valid is %t", text, err, valid)
	}
	if err == nil && !bytes.Equal(checked, want.Bytes()) {
		t.Fatalf("%q became %q, want %q", text, checked, want.Bytes())
	}

	var inString string
	if len(text) > 0 && text[0] == '"' && utf8.Valid(text) && json.Unmarshal(text, &inString) == nil {
		if got := rawjson.Unquote(text); got == nil || string(got) != inString {
			t.Fatalf("%q was unquoted as %q, want %q", text, got, inString)
		}
	} else if got := rawjson.Unquote(text); got != nil && utf8.Valid(text) && bytes.ContainsRune(text[:len(text)-1], '\\') {
		t.Fatalf("%q is no string, but was unquoted as %q", text, got)
	}

	quoted := rawjson.AppendString([]byte("x"), string(text))[1:]
	var back string
	if err := json.Unmarshal(quoted, &back); err != nil || back != strings.ToValidUTF8(string(text), "\uFFFD") || string(rawjson.Unquote(quoted)) != back {
		t.Fatalf("%q was quoted as %s (%v)", text, quoted, err)
	}
}

func FuzzScanner(f *testing.F) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(agreesWithStdlib)
}

func TestMutatedTextsAgreeWithStdlib(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	const alphabet = "{}[]\",:\\ \n\x00\x1f!#0-9.eEu\x7f\xa2\xdc"
	for range 30_000 {
		text := []byte(seeds[random.IntN(len(seeds))] + " ")
		for range random.IntN(3) {
			text[random.IntN(len(text))] = alphabet[random.IntN(len(alphabet))]
		}
		agreesWithStdlib(t, text)
	}
	agreesWithStdlib(t, bytes.Repeat([]byte{0}, 5000)) // grows six times over
}

// Long strings are read in blocks, so each piece must work at each offset of one.
func TestLongStringsAgreeWithStdlib(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	valid := []string{
		`\"`, `\\`, `\/`, `\n`, `\b`, `\f`, `\r`, `\t`, `\u0000`, `\u00e9`, `\uD83D\ude00`, `\ud83d`, `\ude00`, `\ud83d\u0041`,
		"#", "]", " ", "!", "\x7f", "é", "\u0722", "\u071c", "日本", "😀", "a", "sixteen of those.", strings.Repeat("x", 70),
	}
	invalid := []string{`"`, `\`, `\x`, `\u12`, "\n", "\t", "\x00", "\x1f", "\xff", "\xe6\x97", "\xed\xa0\x80", "\xc0\x80"}
	for range 5000 {
		pieces := make([]string, 1+random.IntN(150))
		kinds := valid[random.IntN(len(valid)):]
		kinds = kinds[:1+random.IntN(len(kinds))]
		for i := range pieces {
			pieces[i] = kinds[random.IntN(len(kinds))]
		}
		if random.IntN(3) == 0 {
			pieces[random.IntN(len(pieces))] = invalid[random.IntN(len(invalid))]
		}
		quoted := `"` + strings.Join(pieces, "") + `"`
		agreesWithStdlib(t, []byte(quoted))
		agreesWithStdlib(t, []byte("{"+quoted+":\n"+strings.Repeat(" ", random.IntN(30))+"[\t"+quoted+" ]\r\n}"))
	}
	for c := range 256 {
		agreesWithStdlib(t, bytes.Repeat([]byte{byte(c)}, 200))
	}
}

func TestCompact(t *testing.T) {
	s := rawjson.Scan([]byte(`[ { "a b" : [ 1 , 2 ] } , [3] , [ 4 , ] ]`))
	var got []string
	for range s.Elements() {
		got = append(got, string(s.Compact()))
	}
	if want := []string{`{"a b":[1,2]}`, `[3]`, ""}; !slices.Equal(got, want) || s.End() == nil {
		t.Errorf("got %q and %v, want %q and an error", got, s.End(), want)
	}
}

func TestSkipTakesOnlyItsOwnText(t *testing.T) {
	text := []byte(`[[1], [1]]`)
	var skipped []bool
	s := rawjson.Scan(text)
	for range s.Elements() {
		skipped = append(skipped, s.Skip(text[6:9]))
		if !skipped[len(skipped)-1] {
			s.Value()
		}
	}
	if !slices.Equal(skipped, []bool{false, true}) || s.End() != nil {
		t.Errorf("skipped %v, and ended with %v", skipped, s.End())
	}
}

func TestDepthLimit(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if _, err := rawjson.Check(nested(rawjson.MaxDepth)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := rawjson.Check(nested(rawjson.MaxDepth + 1)); !errors.Is(err, rawjson.ErrTooDeep) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestMember(t *testing.T) {
	for object, want := range map[string]string{`{"a":1,"\u0062": [2] }`: "[2]", `{"b":1,"b":2}`: "2", `{"a":{"b":1}}`: "", `[1]`: "", `{"b":1`: ""} {
		if got := rawjson.Member([]byte(object), "b"); string(got) != want {
			t.Errorf("b of %s = %q, want %q", object, got, want)
		}
	}
}
