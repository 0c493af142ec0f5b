package sensitive_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/mcpmount/mcpmount/internal/test/testkit"
	"github.com/mcpmount/mcpmount/openapi/internal/doctree"
	"github.com/mcpmount/mcpmount/openapi/internal/oas"
	"github.com/mcpmount/mcpmount/openapi/internal/sensitive"
)

type label struct {
	value string
	route *regexp.Regexp
}

func readLabels() map[string][]label {
	labels := map[string][]label{}
	for line := range strings.Lines(string(testkit.Must(os.ReadFile("testdata/labels.tsv")))) {
		if columns := strings.Split(strings.TrimSpace(line), "\t"); len(columns) == 3 {
			labels[columns[0]] = append(labels[columns[0]], label{columns[1], regexp.MustCompile("^(?:" + columns[2] + ")$")})
		}
	}
	return labels
}

func labelOf(labels []label, route string) string {
	for _, l := range labels {
		if l.route.MatchString(route) {
			return l.value
		}
	}
	return "no"
}

// TestCorpus compares Find with the labels. With -v it prints each miss and false alarm.
func TestCorpus(t *testing.T) {
	folder := os.Getenv("MCPMOUNT_CORPUS")
	if folder == "" {
		t.Skip("MCPMOUNT_CORPUS is not set")
	}
	labels := readLabels()
	all, found := map[string]int{}, map[string]int{}
	index := string(testkit.Must(os.ReadFile(filepath.Join(folder, "INDEX.tsv"))))
	for _, line := range strings.Split(strings.TrimSpace(index), "\n")[1:] {
		columns := strings.Split(line, "\t")
		entry := filepath.Join(folder, columns[1])
		doc := testkit.Must(oas.Read(testkit.Must(doctree.Read(entry, testkit.Must(os.ReadFile(entry)), os.ReadFile))))
		reasons := sensitive.Find(doc.Operations)
		for _, op := range doc.Operations {
			route := op.Method + " " + op.Key
			want := labelOf(labels[columns[0]], route)
			all[want]++
			if reasons[op] != "" {
				found[want]++
			}
			if want != "either" && (want == "yes") != (reasons[op] != "") {
				t.Logf("%s: %s is labelled %s: %s", columns[0], route, want, reasons[op])
			}
		}
	}
	t.Logf("left out: %d of %d sensitive, %d of %d arguable, %d of %d ordinary", found["yes"], all["yes"], found["either"], all["either"], found["no"], all["no"])
	if found["yes"]*100 < all["yes"]*95 || found["no"]*200 > all["no"] {
		t.Error("want at least 95% of the sensitive operations, and at most 0.5% of the ordinary ones")
	}
}
