package notifiers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers/slack/slacktext"
	"lagwatch/rules"
)

// maxDigestNames is how many firing groups a digest names, and how many resolved ones.
const maxDigestNames = 30

// A digestSummary sums up many incidents, for the one message that replaces theirs during an alert storm.
type digestSummary struct {
	firing, resolved []Message      // the latest message of each incident, worst first
	opened           int            // how many of the messages opened an incident
	severity         rules.Severity // the highest at which an incident opened or escalated; it picks the mentions
}

func summarise(messages []Message) (s digestSummary) {
	latest := map[groupKey]Message{}
	for _, m := range messages {
		latest[groupKey{m.Cluster, m.Group}] = m
		if m.Reason == Opened {
			s.opened++
		}
		if m.opensOrEscalates() {
			s.severity = max(s.severity, m.Alerts[0].Severity)
		}
	}

	for _, m := range slices.SortedFunc(maps.Values(latest), worstFirst) {
		if m.Firing() {
			s.firing = append(s.firing, m)
		} else {
			s.resolved = append(s.resolved, m)
		}
	}
	return s
}

func worstFirst(a, b Message) int {
	return cmp.Or(
		cmp.Compare(b.Alerts[0].Severity, a.Alerts[0].Severity),
		cmp.Compare(a.Cluster, b.Cluster),
		cmp.Compare(a.Group, b.Group),
	)
}

// state is the highest severity that fires, or else resolved.
func (s digestSummary) state() string {
	if len(s.firing) == 0 {
		return "resolved"
	}
	return s.firing[0].Alerts[0].Severity.String()
}

func (s digestSummary) title() string { return slackIcons[s.state()] + " " + s.headline() }

func (s digestSummary) headline() string {
	if len(s.firing) == 0 {
		return "RESOLVED: " + human.Count(float64(len(s.resolved)), "consumer group")
	}
	groups := human.Count(float64(len(s.firing)), "consumer group")
	return fmt.Sprintf("%s: %s in trouble (%d new, %d resolved)", strings.ToUpper(s.state()), groups, s.opened, len(s.resolved))
}

// sharedKinds lists what incidents can have in common, with the annotation that holds each.
var sharedKinds = []struct{ noun, annotation string }{
	{"origin", "origin"},
	{"cause", "cause"},
	{"topic", "lagging_topics"},
	{"broker", "broker"},
	{"host", "hosts"},
}

// shared returns a line for each origin, cause, topic, broker and host that at least a fifth of the incidents have in
// common, up to three of each kind.
func (s digestSummary) shared() (lines []string) {
	incidents := s.firing
	if len(incidents) == 0 {
		incidents = s.resolved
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

func digestMessage(messages []Message, mentions Mentions) slackPost {
	s := summarise(messages)
	shared := cmp.Or(strings.Join(s.shared(), "\n"), "They share no cause, topic, broker or host.")

	blocks := []slack.Block{
		slack.NewHeaderBlock(slacktext.Plain(s.title(), maxSlackHeader)),
		plainSection(shared),
	}
	if len(s.firing) > 0 {
		blocks = append(blocks, plainSection("Firing: "+groupNames(s.firing)))
	}
	if len(s.resolved) > 0 {
		blocks = append(blocks, plainSection("Resolved: "+groupNames(s.resolved)))
	}
	if link := slackLink(messages[0].ExternalURL, "Dashboard"); link != "" {
		blocks = append(blocks, markupSection(link))
	}

	post := textOnly(s.title() + ". " + shared).withBlocks(blocks)
	if messages[0].form != fullForm {
		post = textOnly(s.title() + ": " + groupNames(slices.Concat(s.firing, s.resolved)))
	}
	return post.mentioning(mentions[s.severity])
}

func groupNames(incidents []Message) string {
	names := make([]string, len(incidents))
	for i, m := range incidents {
		names[i] = human.Printable(human.Shorten(m.subject(), 80))
	}
	return human.List(names, maxDigestNames)
}
