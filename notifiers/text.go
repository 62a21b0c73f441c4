package notifiers

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/human"
)

// MaxListed limits each list in a message: the other alerts, and the topics, partitions, clients and hosts.
const MaxListed = 8

// TimeLayout is how a message gives a time.
const TimeLayout = "2006-01-02 15:04:05 UTC"

// A Text is the wording of a message for people, which Slack, the terminal and the other notifiers each
// arrange in their own way. It is plain text, with no character that could break a line or move a cursor.
type Text struct {
	State       string // critical, warning, info or resolved
	Headline    string
	Description string
	Facts       []Fact
	NextStep    string
	Commands    []Fact // to be shown just as they are, each on one line
	Runbook     string
	Others      []string // one line for each alert after the lead alert
	Note        string   // why the receiver is getting another message about this group
	Incident    string   // its id

	since string // empty once the incident has closed
}

// A Fact is a labelled value, such as the cause.
type Fact struct{ Name, Value string }

var commandAnnotations = []Fact{{"Peek", "peek_command"}, {"Skip", "skip_command"}}

// Title puts the cluster before what a person reads first, if there are several. At the end, a phone would cut it off.
func (m Message) Title(text string) string {
	const longestName = 60 // characters
	if !m.ManyClusters || text == "" {
		return text
	}
	return "[" + human.Printable(human.Shorten(m.Cluster, longestName)) + "] " + text
}

// Text words the message.
func (m Message) Text() Text {
	lead, others := m.lead()
	annotation := func(name string) string {
		oneLine := strings.Join(strings.Fields(lead.Annotations[name]), " ")
		return human.Printable(oneLine)
	}

	text := Text{
		State:       lead.Severity.String(),
		Headline:    m.Title(annotation("summary")),
		Description: annotation("description"),
		Others:      listAlerts(others),
		Note:        reasonNote(m),
		Incident:    annotation(IncidentAnnotation),
	}
	if m.Firing() {
		text.since = m.Onset.UTC().Format(TimeLayout)
		text.NextStep = annotation("next_step")
		for _, command := range commandAnnotations {
			if line := lead.Annotations[command.Value]; line != "" {
				text.Commands = append(text.Commands, Fact{command.Name, human.Printable(line)})
			}
		}
		text.Runbook = annotation("runbook_url")
		text.Facts = []Fact{
			{"Cause", annotation("cause")},
			{"Where", human.Printable(where(lead))},
		}
		if link := lead.Diagnosis.Link; link != nil {
			text.Facts = append(text.Facts,
				Fact{"Origin", human.Printable(link.Origin)},
				Fact{"Related", human.Printable(human.List(link.Related, MaxListed))})
		}
	} else {
		text.State = "resolved"
		text.Facts = []Fact{
			{"Outcome", annotation("resolution")},
			{"Cause", annotation("cause")},
			{"Lasted", human.Seconds(m.Lasted.Seconds())},
		}
		if m.ManyClusters {
			text.Facts = append(text.Facts, Fact{"Cluster", human.Printable(m.Cluster)})
		}
	}
	text.Facts = slices.DeleteFunc(text.Facts, func(f Fact) bool { return f.Value == "" })
	return text
}

func listAlerts(alerts []alerting.Alert) (lines []string) {
	for i, a := range alerts {
		if i == MaxListed {
			return append(lines, fmt.Sprintf("and %d more", len(alerts)-i))
		}
		state := "resolved"
		if IsFiring(a) {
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
func where(lead alerting.Alert) string {
	var parts []string
	for _, label := range []string{"cluster", "group", "receiver", "receivers"} {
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
		parts = append(parts, noun+" "+human.List(items, MaxListed))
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

// Rows returns what follows the headline in a text-only message, in order. The note and description have no name.
func (t Text) Rows() []Fact {
	rows := append([]Fact{{"", t.Note}, {"", t.Description}}, t.Facts...)
	rows = append(rows, Fact{"Since", t.since}, Fact{"Next step", t.NextStep})
	rows = append(rows, t.Commands...)
	rows = append(rows,
		Fact{"Runbook", t.Runbook},
		Fact{"Also", strings.Join(t.Others, "\n")},
		Fact{"Incident", t.Incident},
	)
	return slices.DeleteFunc(rows, func(row Fact) bool { return row.Value == "" })
}

// Paragraphs returns the whole text without wrapping, for a service that wraps lines itself.
func (t Text) Paragraphs() []string {
	lines := []string{strings.ToUpper(t.State) + ": " + t.Headline}
	for _, row := range t.Rows() {
		lines = append(lines, strings.TrimPrefix(row.Name+": "+row.Value, ": "))
	}
	return lines
}

// Plain joins the paragraphs.
func (t Text) Plain() string { return strings.Join(t.Paragraphs(), "\n") }
