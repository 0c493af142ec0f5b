package rank

// The words here are those of software in general, and of no API in particular.

import (
	"slices"
	"strings"
	"sync"
)

// saidFor has a line for each meaning: the words that people say, and after the
// colon those that an API might use.
const saidFor = `
create add new make register insert generate publish start begin store save write define setup launch provision: create add
submit append put give grant invite deploy install buy: create add
delete erase destroy drop discard rid revoke clear wipe purge uninstall kill terminate forget unregister trash unlink withdraw offboard lift: delete
update change rename adjust replace alter correct fix tweak resize raise lower increase decrease extend renew overwrite amend configure: update patch
set: create update
close reopen: update state status
attach: create add
get read describe details detail inspect download check look lookup examine: get read inspect
list all every browse which enumerate count: list
show see view display what who how tell: get list
find search query filter locate: search list
upload: create add file
import: migrate upload
stop abort halt end interrupt terminate kill: cancel stop
run execute trigger invoke: run exec dispatch
start begin launch boot: start
restart reboot bounce: restart
pause suspend freeze hold: pause suspend
resume continue unfreeze: resume unpause
finish finalize conclude: complete finalize
enable activate: enable activate
disable deactivate: disable deactivate
move hand: transfer move
copy duplicate clone: copy clone fork
attach link join hook: attach connect
detach unlink disconnect: detach disconnect remove
assign give grant: assign
validate verify confirm test: validate verify confirm
approve accept: approve accept
reject decline deny refuse: reject decline
block ban: block
watch follow subscribe: subscription watch
cleanup: prune delete
login signin authenticate: auth login
login password: credential
alert alarm threshold: trigger notification
logout: logout delete
restore undo revert recover: restore revert reverse rollback
refresh reload sync: refresh sync
send email: send
export backup: export archive
zip tarball tar: archive
cap quota maximum max: limit
name: rename
i my me mine: current self
person people someone somebody anyone colleague teammate coworker employee staff representative contact: user member person
account profile: user
who: member user participant
recent newest last: latest
picture photo pic screenshot: image
picture photo logo icon: avatar
document attachment: file asset
text sms: message
note remark reply: comment
bug ticket: issue
folder: directory
email: mail
settings preferences options: config setting
history activity happened lately: events log timeline activity
alive reachable healthy online: ping health status
url: link
day: daily
week: weekly
month: monthly
year: yearly
voice sound: audio
belong part: member
across everywhere wide global: all
used consumed consumption: usage
statistics metrics: stats
permission rights: access role
timer: stopwatch
reimburse: refund
cost: price
client buyer: customer
`

// shortForms are pairs of a word and what code or people shorten it to. Each stands for the other.
const shortForms = "repository repo organization org organisation org webhook hook application app configuration config " +
	"information info document doc message msg database db environment env administrator admin statistic stat " +
	"identifier id specification spec directory dir certificate cert authentication auth parameter param " +
	"variable var reference ref definition def package pkg number num pull pr"

// thesaurus returns what the API might say, by the stem of what people do.
var thesaurus = sync.OnceValue(func() map[string][]string {
	byStem := map[string][]string{}
	add := func(said string, meant ...string) { byStem[stemOf(said)] = append(byStem[stemOf(said)], meant...) }
	for line := range strings.Lines(saidFor) {
		said, meant, _ := strings.Cut(line, ":")
		for word := range strings.FieldsSeq(said) {
			add(word, strings.Fields(meant)...)
		}
	}
	for pair := range slices.Chunk(strings.Fields(shortForms), 2) {
		add(pair[0], pair[1])
		add(pair[1], pair[0])
	}
	return byStem
})

// related returns the words that an API might use where a person says word.
func related(word string) []string { return slices.Clip(thesaurus()[stemOf(word)]) }

// createsAsVerb reports whether word means "create" if it is a verb, though it is more often a noun.
func createsAsVerb(word string) bool {
	return slices.Contains(strings.Fields("open file post place issue schedule record order book build log report purchase"), word)
}

// phrasalVerb returns the one word for a verb and a later particle, or "".
func phrasalVerb(verb, particle string, adjacent bool) string {
	switch verb + " " + particle {
	case "turn off", "switch off":
		return "disable"
	case "turn on", "switch on":
		return "enable"
	case "take off", "take out", "take down", "take away", "tear down", "throw away", "get rid", "kick out", "kick from":
		return "remove"
	case "shut down":
		return "stop"
	case "clean up":
		return "cleanup"
	case "give back", "pay back":
		return "refund"
	case "bring back", "roll back":
		return "restore"
	case "call off":
		return "cancel"
	}
	if !adjacent {
		return ""
	}
	switch verb + " " + particle {
	case "set up", "spin up", "sign up":
		return "setup" // which is not about settings
	case "log in", "sign in":
		return "login"
	case "log out", "sign out":
		return "logout"
	}
	return ""
}
