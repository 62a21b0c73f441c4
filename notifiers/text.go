package notifiers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lagwatch/engine"
	"lagwatch/internal/text/human"
)

// maxListed limits each list in a message: the other alerts, and the topics, partitions, clients and hosts.
const maxListed = 8

// A messageText is the wording of a message for people, which Slack, the terminal and the other notifiers each
// arrange in their own way. It is plain text, with no character that could break a line or move a cursor.
type messageText struct {
	state       string // critical, warning, info or resolved
	headline    string
	description string
	facts       []fact
	nextStep    string
	runbook     string
	others      []string // one line for each alert after the lead alert
	note        string   // why the receiver is getting another message about this group
}

// A fact is a labelled value, such as the cause.
type fact struct{ name, value string }

func newMessageText(m Message) messageText {
	lead := m.Alerts[0]
	annotation := func(name string) string {
		oneLine := strings.Join(strings.Fields(lead.Annotations[name]), " ")
		return human.Printable(oneLine)
	}

	text := messageText{
		state:       lead.Severity.String(),
		headline:    annotation("summary"),
		description: annotation("description"),
		others:      listAlerts(m.Alerts[1:m.listed(len(m.Alerts))]),
		note:        reasonNote(m),
	}
	if m.Firing() {
		text.nextStep = annotation("next_step")
		text.runbook = annotation("runbook_url")
		text.facts = []fact{
			{"Cause", annotation("cause")},
			{"Where", human.Printable(where(m))},
		}
		if link := lead.Diagnosis.Link; link != nil {
			text.facts = append(text.facts,
				fact{"Origin", human.Printable(link.Origin)},
				fact{"Related", human.Printable(human.List(link.Related, maxListed))})
		}
	} else {
		text.state = "resolved"
		text.facts = []fact{
			{"Outcome", annotation("resolution")},
			{"Cause", annotation("cause")},
			{"Lasted", human.Seconds(m.At.Sub(m.Since).Seconds())},
		}
	}
	text.facts = slices.DeleteFunc(text.facts, func(f fact) bool { return f.value == "" })
	return text
}

func listAlerts(alerts []engine.Alert) (lines []string) {
	for i, a := range alerts {
		if i == maxListed {
			return append(lines, fmt.Sprintf("and %d more", len(alerts)-i))
		}
		state := "resolved"
		if isFiring(a) {
			state = a.Severity.String()
		}
		lines = append(lines, human.Printable(state+": "+human.Shorten(a.Annotations["summary"], 300)))
	}
	return lines
}

// locationKinds lists what where can name, with the annotation and the label that may hold each.
var locationKinds = []struct{ noun, annotation, label string }{
	{"topic", "topics", "topic"},
	{"partition", "partitions", "partition"},
	{"client", "client_ids", ""},
	{"host", "hosts", ""},
}

// where says where the problem lies. It prefers the annotations, which locate the cause, to the lead alert's labels.
func where(m Message) string {
	lead := m.Alerts[0]
	var parts []string
	for _, label := range []string{"cluster", "group", "receiver"} {
		if value, has := lead.Labels[label]; has {
			parts = append(parts, label+" "+value)
		}
	}

	for _, kind := range locationKinds {
		list := cmp.Or(lead.Annotations[kind.annotation], lead.Labels[kind.label])
		if list == "" {
			continue
		}
		items := strings.Split(list, ",")
		noun := kind.noun
		if len(items) > 1 {
			noun += "s"
		}
		parts = append(parts, noun+" "+human.List(items, maxListed))
	}
	return strings.Join(parts, " · ")
}

func reasonNote(m Message) string {
	switch {
	case m.Reason == Opened && m.Reopened > 0:
		return fmt.Sprintf("It keeps coming back: %d incidents, each within 15 minutes of the last.", m.Reopened+1)
	case m.Reason == Opened || m.Reason == Closed:
		return ""
	case m.Reason == Reminder:
		return "Reminder: this is still open."
	default:
		return "Update: " + string(m.Reason) + "."
	}
}

// rows returns what follows the headline in a text-only message, in order. The note and description have no name.
func (t messageText) rows(m Message) []fact {
	rows := append([]fact{{"", t.note}, {"", t.description}}, t.facts...)
	if m.Firing() {
		rows = append(rows, fact{"Since", m.Since.UTC().Format(timeLayout)})
	}
	rows = append(rows,
		fact{"Next step", t.nextStep},
		fact{"Runbook", t.runbook},
		fact{"Also", strings.Join(t.others, "\n")},
	)
	return slices.DeleteFunc(rows, func(row fact) bool { return row.value == "" })
}

// plain returns the whole text without wrapping, for a chat service that wraps lines itself.
func (t messageText) plain(m Message) string {
	lines := []string{strings.ToUpper(t.state) + ": " + t.headline}
	for _, row := range t.rows(m) {
		lines = append(lines, strings.TrimPrefix(row.name+": "+row.value, ": "))
	}
	return strings.Join(lines, "\n")
}
