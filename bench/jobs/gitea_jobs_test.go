//go:build interop

package jobs

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/mcpmount/mcpmount/internal/test/testgitea"
	"github.com/mcpmount/mcpmount/internal/test/testkit"
)

// in returns the arguments that name the repository, as members of an object.
func (r *repository) in() string { return fmt.Sprintf(`"owner":%q,"repo":%q`, testgitea.User, r.name) }

func (r *repository) jobs() []job {
	jobs := []job{
		r.countJob(), r.groupJob(), r.rankJob(), r.lookUpJob(), r.logJob(),
		r.closeJob(), r.labelJob(), r.editJob(), r.uploadJob(),
	}
	for i := range jobs {
		jobs[i].ask = fmt.Sprintf("In %s/%s: %s", testgitea.User, r.name, jobs[i].ask)
	}
	return jobs
}

// listIssues pages by hand, with Gitea's largest page. filters are further arguments.
func (r *repository) listIssues(s *script, filters string) (all []issue) {
	const most = 50
	for page := 1; ; page++ {
		issues := decodeList[issue](s.call("issueListIssues", `{%s,%s,"limit":%d,"page":%d}`, r.in(), filters, most, page))
		all = append(all, issues...)
		if len(issues) < most {
			return all
		}
	}
}

// askIssues puts a question to every page of issues.
func (r *repository) askIssues(s *script, filters, question string, names ...string) string {
	s.learn("issueListIssues", "list a repository's issues", names...)
	return s.call("query_result", `{"tool":"issueListIssues","arguments":{%s,%s},"all":true,%s}`, r.in(), filters, question)
}

func where(issues []issue, keep func(issue) bool) []issue {
	return slices.DeleteFunc(slices.Clone(issues), func(i issue) bool { return !keep(i) })
}

func isOpen(i issue) bool { return i.State == "open" }

func (r *repository) countJob() job {
	const filters = `"state":"open","labels":"bug"`
	count := func(issues []issue) string {
		return fmt.Sprint(len(where(issues, func(i issue) bool { return isOpen(i) && i.Labels[0].Name == "bug" && i.Assignee == nil })))
	}
	return job{
		name: "Count unassigned bugs",
		ask:  "How many open issues with the label bug have no assignee?",
		want: count(r.issues),
		fitted: func(s *script) string {
			return fmt.Sprint(decode[struct{ Count int }](r.askIssues(s, filters, `"where":"@.assignee==null","count":true`, "labels", "assignee")).Count)
		},
		plain: func(s *script) string { return count(r.listIssues(s, filters)) },
	}
}

func (r *repository) groupJob() job {
	byLabel := func(issues []issue) string {
		counts := map[string]int{}
		for _, i := range issues {
			counts[i.Labels[0].Name]++
		}
		return fmt.Sprint(counts)
	}
	return job{
		name: "Count issues by label",
		ask:  "How many open issues does each label have?",
		want: byLabel(where(r.issues, isOpen)),
		fitted: func(s *script) string {
			return fmt.Sprint(groupsOf(r.askIssues(s, `"state":"open"`, `"group":"labels.name"`, "labels")))
		},
		plain: func(s *script) string { return byLabel(r.listIssues(s, `"state":"open"`)) },
	}
}

func titles(issues []issue) string {
	var all []string
	for _, i := range issues {
		all = append(all, fmt.Sprintf("#%d %s", i.Number, i.Title))
	}
	return strings.Join(all, "; ")
}

func (r *repository) rankJob() job {
	top := func(issues []issue) string {
		return titles(slices.SortedFunc(slices.Values(issues), func(a, b issue) int { return b.Comments - a.Comments })[:3])
	}
	return job{
		name: "Find the most discussed",
		ask:  "Which three issues, open or closed, have the most comments? Give their numbers and titles.",
		want: top(r.issues),
		fitted: func(s *script) string {
			return titles(dataOf[[]issue](r.askIssues(s, `"state":"all"`, `"sort":"-comments","limit":3,"fields":"number,title"`, "comments", "number", "title")))
		},
		plain: func(s *script) string { return top(r.listIssues(s, `"state":"all"`)) },
	}
}

func (r *repository) lookUpJob() job {
	numbers := []int{4, 19, 42, 77, 98, 111}
	return job{
		name: "Look up 6 issues",
		ask:  fmt.Sprintf("What are the titles of the issues %v?", numbers),
		want: titles(where(r.issues, func(i issue) bool { return slices.Contains(numbers, i.Number) })),
		fitted: func(s *script) string {
			s.learn("issueGetIssue", "get an issue", "index")
			return titles(dataOf[[]issue](s.call("query_result", `{"tool":"issueGetIssue","arguments":{%s},"each":%s,"fields":"number,title"}`, r.in(), each(`{"index":%d}`, numbers))))
		},
		plain: func(s *script) string {
			var found []issue
			for _, n := range numbers {
				found = append(found, decode[issue](s.call("issueGetIssue", `{%s,"index":%d}`, r.in(), n)))
			}
			return titles(found)
		},
	}
}

func (r *repository) logJob() job {
	return job{
		name: "Find a line in a log",
		ask:  "On which line does server.log say FATAL, and why?",
		want: fmt.Sprint(fatalLine, ": 2026-05-04T10:31:07Z FATAL the disk /dev/sdb1 is full"),
		fitted: func(s *script) string {
			s.learn("repoGetRawFile", "get a raw file from a repository", "filepath")
			return strings.Join(dataOf[[]string](s.call("query_result", `{"tool":"repoGetRawFile","arguments":{%s,"filepath":"server.log"},"grep":"FATAL"}`, r.in())), "\n")
		},
		plain: func(s *script) string {
			var log string
			if s.isFastMCP { // it fails repoGetRawFile, for a text in place of structured content
				log = string(decode[struct{ Content []byte }](s.call("repoGetContents", `{%s,"filepath":"server.log"}`, r.in())).Content)
			} else {
				log = s.call("repoGetRawFile", `{%s,"filepath":"server.log"}`, r.in())
			}
			for i, line := range strings.Split(log, "\n") {
				if strings.Contains(line, "FATAL") {
					return fmt.Sprint(i+1, ": ", line)
				}
			}
			return ""
		},
	}
}

func (r *repository) closeJob() job {
	const comment = `{"body":"Closed as stale."}`
	isStale := func(i issue) bool { return strings.HasPrefix(i.Title, "[stale]") }
	summary := func(i issue) string { return fmt.Sprint(i.Number, i.State, i.Comments, ";") }
	want := ""
	for _, i := range r.issues {
		if isStale(i) {
			i.State = "closed"
			i.Comments++
		}
		want += summary(i)
	}
	return job{
		name: "Comment on 12 issues and close them",
		ask:  `Comment "Closed as stale." on each open issue whose title begins with [stale], and close it.`,
		want: want,
		state: func() (all string) {
			for page := 1; page <= issueCount/50+1; page++ {
				for _, i := range decode[[]issue](r.do(http.MethodGet, fmt.Sprint("/issues?state=all&limit=50&page=", page), "")) {
					all = summary(i) + all
				}
			}
			return all
		},
		fitted: func(s *script) string {
			var items []string
			for _, i := range dataOf[[]issue](r.askIssues(s, `"state":"open"`, `"where":"search(@.title,'^.stale')","fields":"number"`)) {
				items = append(items, fmt.Sprintf(`{"_tool":"issueCreateComment","index":%d,"body":%s},{"index":%[1]d,"body":{"state":"closed"}}`, i.Number, comment))
			}
			s.learn("issueCreateComment", "add a comment to an issue", "index", "body")
			s.learn("issueEditIssue", "edit an issue", "index", "state")
			return s.call("batch_call", `{"tool":"issueEditIssue","arguments":{%s},"each":%s}`, r.in(), each("%s", items))
		},
		plain: func(s *script) string {
			for _, i := range where(r.listIssues(s, `"state":"open","q":"stale"`), isStale) {
				s.call("issueCreateComment", `{%s,"index":%d,"body":%s}`, r.in(), i.Number, comment)
				s.call("issueEditIssue", `{%s,"index":%d,"body":{"state":"closed"}}`, r.in(), i.Number)
			}
			return ""
		},
	}
}

func (r *repository) labelJob() job {
	names := []string{"area-cart", "area-checkout", "area-invoice", "area-login", "area-mail", "area-search", "area-stock", "area-tax"}
	return job{
		name: "Create 8 labels",
		ask:  "Create these labels, in the colour #1d76db: " + strings.Join(names, ", ") + ".",
		want: fmt.Sprint(names),
		state: func() string {
			var made []string
			for _, label := range decode[[]struct{ Name, Color string }](r.do(http.MethodGet, "/labels", "")) {
				if label.Color == "1d76db" {
					made = append(made, label.Name)
				}
			}
			return fmt.Sprint(made)
		},
		fitted: func(s *script) string {
			s.learn("issueCreateLabel", "create a label in a repository", "color")
			return s.call("batch_call", `{"tool":"issueCreateLabel","arguments":{%s,"body":{"color":"#1d76db"}},"each":%s}`, r.in(), each(`{"body":{"name":%q}}`, names))
		},
		plain: func(s *script) string {
			for _, name := range names {
				s.call("issueCreateLabel", `{%s,"body":{"name":%q,"color":"#1d76db"}}`, r.in(), name)
			}
			return ""
		},
	}
}

func (r *repository) editJob() job {
	type file struct{ SHA, Content string }
	edit := strings.NewReplacer("timeout = 30", "timeout = 60").Replace
	return job{
		name:  "Change a line of a file",
		ask:   "Raise the timeout in app.ini to 60.",
		want:  edit(settings),
		state: func() string { return r.do(http.MethodGet, "/raw/app.ini", "") },
		fitted: func(s *script) string {
			s.learn("repoGetContents", "get the contents of a file", "filepath")
			f := dataOf[file](s.call("query_result", `{"tool":"repoGetContents","arguments":{%s,"filepath":"app.ini"},"decode":"content","fields":"sha,content"}`, r.in()))
			s.learn("repoUpdateFile", "update a file", "sha", "content")
			return s.call("batch_call", `{"tool":"repoUpdateFile","arguments":{%s,"filepath":"app.ini","body":{"sha":%q,"content":{"text":%q}}},"fields":"commit.sha"}`, r.in(), f.SHA, edit(f.Content))
		},
		plain: func(s *script) string {
			f := decode[file](s.call("repoGetContents", `{%s,"filepath":"app.ini"}`, r.in()))
			text := edit(string(testkit.Must(base64.StdEncoding.DecodeString(f.Content))))
			return s.call("repoUpdateFile", `{%s,"filepath":"app.ini","body":{"sha":%q,"content":%q}}`, r.in(), f.SHA, base64.StdEncoding.EncodeToString([]byte(text)))
		},
	}
}

func (r *repository) uploadJob() job {
	pdf := testkit.Must(os.ReadFile(r.manual))
	const attach = `{%s,"id":%d,"name":"manual.pdf","body":{"attachment":%q}}`
	return job{
		name: "Attach a 100 KB PDF",
		ask:  fmt.Sprintf("Attach the file %s to the release with the id %d.", r.manual, r.release),
		want: fmt.Sprintf("manual.pdf %x", sha256.Sum256(pdf)),
		state: func() (found string) {
			type asset struct {
				Name string
				URL  string `json:"browser_download_url"`
			}
			for _, a := range decode[[]asset](r.do(http.MethodGet, fmt.Sprintf("/releases/%d/assets", r.release), "")) {
				found += fmt.Sprintf("%s %x", a.Name, sha256.Sum256([]byte(send(http.MethodGet, a.URL, ""))))
			}
			return found
		},
		fitted: func(s *script) string {
			s.learn("repoCreateReleaseAttachment", "upload a release attachment", "attachment")
			link := decode[struct{ URL, Handle string }](s.call("upload_link", `{}`))
			curl := exec.Command("curl", "-sSf", "-F", "file=@"+r.manual, link.URL) //nolint:gosec // a link of our own server
			output, err := curl.CombinedOutput()
			if err != nil {
				panic(failedCall(fmt.Sprintf("curl: %v: %s", err, output)))
			}
			s.add(cost{1, len(output), len(curl.String())})
			return s.call("repoCreateReleaseAttachment", attach, r.in(), r.release, link.Handle)
		},
		plain: func(s *script) string {
			return s.call("repoCreateReleaseAttachment", attach, r.in(), r.release, base64.StdEncoding.EncodeToString(pdf))
		},
	}
}
