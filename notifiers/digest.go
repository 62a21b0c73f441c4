package notifiers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// MaxDigestNames is how many firing groups a digest names, and how many resolved ones.
const MaxDigestNames = 30

// A Digest sums up many incidents, for the one message that replaces theirs during an alert storm.
type Digest struct {
	Firing, Resolved []Message      // the latest message of each incident, worst first
	opened           int            // how many of the messages opened an incident
	Severity         rules.Severity // the highest at which an incident opened or escalated; it picks the mentions
}

// Summarise takes messages in the order in which they were decided on.
func Summarise(messages []Message) (d Digest) {
	latest := map[Subject]Message{}
	for _, m := range messages {
		latest[m.Subject()] = m
		if m.Reason == Opened {
			d.opened++
		}
		if m.OpensOrEscalates() {
			d.Severity = max(d.Severity, m.Alerts[0].Severity)
		}
	}

	for _, m := range slices.SortedFunc(maps.Values(latest), worstFirst) {
		if m.Firing() {
			d.Firing = append(d.Firing, m)
		} else {
			d.Resolved = append(d.Resolved, m)
		}
	}
	return d
}

func worstFirst(a, b Message) int {
	return cmp.Or(
		cmp.Compare(b.Alerts[0].Severity, a.Alerts[0].Severity),
		a.Subject().Compare(b.Subject()),
	)
}

// State is the highest severity that fires, or else resolved.
func (d Digest) State() string {
	if len(d.Firing) == 0 {
		return "resolved"
	}
	return d.Firing[0].Alerts[0].Severity.String()
}

// Headline counts the groups.
func (d Digest) Headline() string {
	if len(d.Firing) == 0 {
		return "RESOLVED: " + human.Count(float64(len(d.Resolved)), "consumer group")
	}
	groups := human.Count(float64(len(d.Firing)), "consumer group")
	return fmt.Sprintf("%s: %s in trouble (%d new, %d resolved)", strings.ToUpper(d.State()), groups, d.opened, len(d.Resolved))
}

// sharedKinds lists what incidents can have in common, with the annotation that holds each.
var sharedKinds = []struct{ noun, annotation string }{
	{"origin", "origin"},
	{"cause", "cause"},
	{"topic", "lagging_topics"},
	{"broker", "broker"},
	{"host", "hosts"},
}

// Shared returns a line for each origin, cause, topic, broker and host that at least a fifth of the incidents have in
// common, up to three of each kind.
func (d Digest) Shared() (lines []string) {
	incidents := d.Firing
	if len(incidents) == 0 {
		incidents = d.Resolved
	}

	for _, kind := range sharedKinds {
		counts := countValues(incidents, kind.annotation)
		commonestFirst := func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) }
		values := slices.SortedFunc(maps.Keys(counts), commonestFirst)
		for _, value := range values[:min(len(values), 3)] {
			if n := counts[value]; n > 1 && 5*n >= len(incidents) {
				line := fmt.Sprintf("%d of %d share the %s %s", n, len(incidents), kind.noun, human.Printable(value))
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// countValues counts how often each value occurs in a comma-separated annotation of the incidents' lead alerts.
func countValues(incidents []Message, annotation string) map[string]int {
	counts := map[string]int{}
	for _, m := range incidents {
		for value := range strings.SplitSeq(m.Alerts[0].Annotations[annotation], ",") {
			counts[value]++
		}
	}
	delete(counts, "")
	delete(counts, "none")
	return counts
}

// Lists has a line that names the groups which fire, and one for those which have resolved, if there are any.
func (d Digest) Lists() (lines []string) {
	if len(d.Firing) > 0 {
		lines = append(lines, "Firing: "+GroupNames(d.Firing))
	}
	if len(d.Resolved) > 0 {
		lines = append(lines, "Resolved: "+GroupNames(d.Resolved))
	}
	return lines
}

// GroupNames lists the subjects of some messages for people.
func GroupNames(incidents []Message) string {
	names := make([]string, len(incidents))
	for i, m := range incidents {
		names[i] = human.Printable(human.Shorten(m.Name(), 80))
	}
	return human.List(names, MaxDigestNames)
}
