package notifiers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lagwatch/internal/human"
)

const maxListed = 8 // other alerts, and places of one kind

// A brief is a message as a person reads it, in Slack or a terminal. It is plain text,
// with nothing in it that could break a line or move a cursor.
type brief struct {
	state       string // critical, warning, info or resolved
	headline    string
	description string
	facts       []fact
	nextStep    string
	runbook     string
	others      []string
	note        string // why it is sent again
}

type fact struct{ name, value string }

func newBrief(m Message) brief {
	lead := m.Alerts[0]
	say := func(annotation string) string {
		return human.Printable(strings.Join(strings.Fields(lead.Annotations[annotation]), " "))
	}
	b := brief{state: lead.Severity.String(), headline: say("summary"), description: say("description"), note: note(m)}
	if m.Firing() {
		b.nextStep, b.runbook = say("next_step"), say("runbook_url")
		b.facts = []fact{{"Cause", say("cause")}, {"Where", human.Printable(where(m))}}
	} else {
		b.state = "resolved"
		b.facts = []fact{{"Outcome", say("resolution")}, {"Cause", say("cause")}, {"Lasted", human.Seconds(m.At.Sub(m.Since).Seconds())}}
	}

	b.facts = slices.DeleteFunc(b.facts, func(f fact) bool { return f.value == "" })
	for i, a := range m.Alerts[1:] {
		if i == maxListed {
			b.others = append(b.others, fmt.Sprintf("and %d more", len(m.Alerts)-1-i))
			break
		}
		state := "resolved"
		if isFiring(a) {
			state = a.Severity.String()
		}
		b.others = append(b.others, human.Printable(state+": "+human.Shorten(a.Annotations["summary"], 300)))
	}
	return b
}

// where prefers the places of the cause, and otherwise gives the lead alert's subject.
func where(m Message) string {
	lead := m.Alerts[0]
	var parts []string
	for _, label := range []string{"cluster", "group", "receiver"} {
		if value, has := lead.Labels[label]; has {
			parts = append(parts, label+" "+value)
		}
	}
	for _, p := range [][3]string{{"topic", "topics", "topic"}, {"partition", "partitions", "partition"}, {"client", "client_ids"}, {"host", "hosts"}} {
		noun, annotation, label := p[0], p[1], p[2]
		if list := cmp.Or(lead.Annotations[annotation], lead.Labels[label]); list != "" {
			items := strings.Split(list, ",")
			if len(items) > 1 {
				noun += "s"
			}
			parts = append(parts, noun+" "+human.List(items, maxListed))
		}
	}
	return strings.Join(parts, " · ")
}

func note(m Message) string {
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

func (b brief) rows(m Message) []fact {
	rows := append([]fact{{"", b.note}, {"", b.description}}, b.facts...)
	if m.Firing() {
		rows = append(rows, fact{"Since", m.Since.UTC().Format(timeLayout)})
	}
	rows = append(rows, fact{"Next step", b.nextStep}, fact{"Runbook", b.runbook}, fact{"Also", strings.Join(b.others, "\n")})
	return slices.DeleteFunc(rows, func(row fact) bool { return row.value == "" })
}

// plain gives the brief for a chat service, which wraps lines itself.
func (b brief) plain(m Message) string {
	lines := []string{strings.ToUpper(b.state) + ": " + b.headline}
	for _, row := range b.rows(m) {
		lines = append(lines, strings.TrimPrefix(row.name+": "+row.value, ": "))
	}
	return strings.Join(lines, "\n")
}
