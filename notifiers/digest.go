package notifiers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"lagwatch/internal/human"
	"lagwatch/rules"
)

const maxDigested = 30 // groups that are named, of those that fire and of those resolved

// A summary is many incidents at their latest.
type summary struct {
	firing, resolved []Message // worst first
	opened           int
	severity         rules.Severity // of the worst that has opened or risen
}

func summarise(messages []Message) (s summary) {
	latest := map[groupKey]Message{}
	for _, m := range messages {
		latest[groupKey{m.Cluster, m.Group}] = m
		if m.Reason == Opened {
			s.opened++
		}
		if m.isNews() {
			s.severity = max(s.severity, m.Alerts[0].Severity)
		}
	}
	for _, m := range slices.SortedFunc(maps.Values(latest), func(a, b Message) int {
		return cmp.Or(cmp.Compare(b.Alerts[0].Severity, a.Alerts[0].Severity), cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group))
	}) {
		if m.Firing() {
			s.firing = append(s.firing, m)
		} else {
			s.resolved = append(s.resolved, m)
		}
	}
	return s
}

func (s summary) title() string {
	if len(s.firing) == 0 {
		return slackIcons["resolved"] + " RESOLVED: " + human.Count(float64(len(s.resolved)), "consumer group")
	}
	severity := s.firing[0].Alerts[0].Severity.String()
	return fmt.Sprintf("%s %s: %s in trouble (%d new, %d resolved)",
		slackIcons[severity], strings.ToUpper(severity), human.Count(float64(len(s.firing)), "consumer group"), s.opened, len(s.resolved))
}

// shared names each cause, topic, broker and host that a fifth or more of the incidents have.
func (s summary) shared() (lines []string) {
	incidents := s.firing
	if len(incidents) == 0 {
		incidents = s.resolved
	}
	for _, kind := range [][2]string{{"cause", "cause"}, {"topic", "lagging_topics"}, {"broker", "broker"}, {"host", "hosts"}} {
		counts := map[string]int{}
		for _, m := range incidents {
			for value := range strings.SplitSeq(m.Alerts[0].Annotations[kind[1]], ",") {
				counts[value]++
			}
		}
		delete(counts, "")
		delete(counts, "none")
		values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		for _, value := range values[:min(len(values), 3)] {
			if n := counts[value]; n > 1 && 5*n >= len(incidents) {
				lines = append(lines, fmt.Sprintf("%d of %d share the %s %s", n, len(incidents), kind[0], human.Printable(value)))
			}
		}
	}
	return lines
}

func digestMessage(messages []Message, mentions Mentions) slackPost {
	s := summarise(messages)
	shared := cmp.Or(strings.Join(s.shared(), "\n"), "They share no cause, topic, broker or host.")
	blocks := []slack.Block{slack.NewHeaderBlock(plainText(s.title(), slackHeader)), slack.NewSectionBlock(plainText(shared, slackSection), nil, nil)}
	for _, part := range []struct {
		heading   string
		incidents []Message
	}{{"Firing", s.firing}, {"Resolved", s.resolved}} {
		names := make([]string, len(part.incidents))
		for i, m := range part.incidents {
			names[i] = human.Printable(human.Shorten(m.Group, 80))
		}
		if len(names) > 0 {
			blocks = append(blocks, slack.NewSectionBlock(plainText(part.heading+": "+human.List(names, maxDigested), slackSection), nil, nil))
		}
	}
	if link := slackLink(messages[0].ExternalURL, "Dashboard"); link != "" {
		blocks = append(blocks, slack.NewSectionBlock(markup(link), nil, nil))
	}
	return slackPost{slackText(s.title()+". "+shared, slackSection), blocks}.mentioning(mentions[s.severity])
}
