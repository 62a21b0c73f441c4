package blindness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
)

// Some things stay unwatched until a person changes a grant, a filter or a file, which can take days. Each gets a warning.

// Beyond so many topics and groups, the others share an alert.
const maxUnwatched = 100

// A gap is one thing that is not watched.
type gap struct {
	blindSpot
	what string
	team string // whose file is at fault; may be empty
}

func limitGaps(gaps []gap) []gap {
	slices.SortFunc(gaps, func(a, b gap) int { return cmp.Compare(a.what, b.what) })
	if len(gaps) <= maxUnwatched {
		return gaps
	}
	rest := gaps[maxUnwatched]
	rest.description = fmt.Sprintf("There are %d more, such as %s.", len(gaps)-maxUnwatched, rest.what)
	rest.what = "further topics or groups"
	return append(gaps[:maxUnwatched], rest)
}

// hiddenTopics finds those that have never had a watermark, while others have. If none has, the critical alert says so.
func (w *Watch) hiddenTopics() (gaps []gap) {
	for _, t := range w.cluster.Topics {
		if t.PolledAt != 0 || !w.cluster.AnyPolled {
			continue
		}
		isAssigned := w.cluster.DeletedAt[t.Name] == 0 && slices.ContainsFunc(t.Readers, mayHideCommits)
		since := series.Never
		for partition, l := range t.Logs {
			since = min(since, max(neededSince(t, partition, l), l.AddedAt))
			if isAssigned {
				since = min(since, l.AddedAt)
			}
		}
		if since != series.Never {
			gaps = append(gaps, gap{what: "the topic " + t.Name, blindSpot: blindSpot{
				since:       since.Add(w.extraWait()),
				description: "It has given no watermarks, so the lag on it is unknown for " + describeReaders(t) + ".",
				nextStep:    "Grant lagwatch Describe on the topic, or exclude the topic. If it has that grant, check the topic's brokers.",
			}})
		}
	}
	return gaps
}

// mayHideCommits is for a group that is polled. A broker leaves out its offsets on a topic that lagwatch may not describe.
func mayHideCommits(s *model.Subscription) bool {
	return s.Group.MembersArePolled && slices.ContainsFunc(s.Positions, (*model.Position).IsOwned)
}

func describeReaders(t *model.Topic) string {
	var names []string
	for _, s := range t.Readers {
		names = append(names, human.Shorten(s.Group.Name, 200))
	}
	slices.Sort(names)
	return human.List(names, 5)
}

func (w *Watch) deniedGroups() (gaps []gap) {
	for _, g := range w.cluster.Listed {
		if g.Denial != nil {
			gaps = append(gaps, gap{what: "the group " + human.Shorten(g.Name, 200), blindSpot: blindSpot{
				description: "Kafka does not let lagwatch describe it, so its alerts neither fire nor resolve.",
				nextStep:    "Grant lagwatch Describe on the group, or exclude the group.",
			}})
		}
	}
	return gaps
}

func (w *Watch) fullModel() []gap {
	if !w.cluster.IsFull() {
		return nil
	}
	return []gap{{what: "new groups and partitions", blindSpot: blindSpot{
		description: fmt.Sprintf("One process watches at most %s, and %s.",
			human.Count(model.MaxGroups, "group"), human.Count(model.MaxPositions, "partition")),
		nextStep: "Exclude the groups and topics that need no alerts, or share the work among replicas. Then restart lagwatch.",
	}}}
}

func suspendedRules(namesByTeam map[string][]string) (gaps []gap) {
	for _, team := range slices.Sorted(maps.Keys(namesByTeam)) {
		gaps = append(gaps, gap{what: "some rules of the team " + team, team: team, blindSpot: blindSpot{
			description: "These cost more than the team's allowance, and are not evaluated: " + human.List(namesByTeam[team], 10) + ".",
			nextStep:    "Give them a narrower match, fewer windows, or the scope group in place of partition.",
		}})
	}
	return gaps
}
