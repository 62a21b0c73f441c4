package blindness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

const (
	// The summary waits this long for a start to find all that was wrong.
	summariseAfter = time.Minute
	// A leftover is in the summary for this long, which is too short for a reminder. A group that runs stays until it has caught up.
	leftoverNewsFor = time.Hour

	maxNamed = 10

	summaryEnded = "Nothing has to have recovered. A group that had stopped is paged for only after it has come back."
)

// summarise gives the one alert for all that was wrong before lagwatch came, and reports whether there is anything to say.
func (w *Watch) summarise() (a alerting.Alert, isDue bool) {
	c := w.cluster
	var stopped, behind []*model.Group
	for _, g := range c.Listed {
		switch {
		case g.Legacy == nil || g.MaxSeverity == alerting.Muted:
			continue
		case g.HasOldBacklog():
			behind = append(behind, g)
		case g.IsLeftover() && g.Reading.Lag+g.Reading.Lost > 0 && c.Now.Sub(g.Legacy.FoundAt) < leftoverNewsFor:
			stopped = append(stopped, g)
		default:
			continue
		}
		isDue = isDue || c.Now.Sub(g.JudgedSince()) >= summariseAfter || c.Now.Sub(g.Legacy.FoundAt) >= summariseAfter
	}
	if !isDue {
		return a, false
	}

	var sentences []string
	if len(behind) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s had long been stuck or over an hour behind: %s. Each is paged for only if it gets worse.",
			human.Count(float64(len(behind)), "group"), nameWorst(behind)))
	}
	if len(stopped) > 0 {
		sentences = append(sentences, fmt.Sprintf("%s had stopped, and left records unread: %s. Each is paged for only after it has come back.",
			human.Count(float64(len(stopped)), "group"), nameWorst(stopped)))
	}
	spot := blindSpot{
		description: strings.Join(sentences, " "),
		nextStep: `"lagwatch audit" lists them all. Restart those that should run, and delete the others with kafka-consumer-groups.sh --delete, ` +
			"or give them the overrides that it prints.",
	}
	a = w.newAlert(alerting.LegacyAlert, rules.Info, "Some groups on "+c.Name+" were in trouble before lagwatch first saw them", spot,
		map[string]string{alerting.UnwatchedLabel: "old trouble"})
	return a, true
}

func nameWorst(groups []*model.Group) string {
	slices.SortFunc(groups, func(a, b *model.Group) int {
		return cmp.Or(cmp.Compare(b.Reading.Lag, a.Reading.Lag), strings.Compare(a.Name, b.Name))
	})
	names := make([]string, len(groups))
	for i, g := range groups[:min(len(groups), maxNamed)] {
		names[i] = human.Shorten(g.Name, 80)
	}
	return human.List(names, maxNamed)
}
