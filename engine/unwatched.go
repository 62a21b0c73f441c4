package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// Some things stay unwatched until a person changes a grant, a filter or a file, which can take days. Each gets BlindAlert as
// a warning. Those are an incident of their own, so that they neither hide an outage nor stop the heartbeat.
const (
	unwatchedIncident = "__unwatched"
	unwatchedLabel    = "unwatched"
	// Beyond so many topics and groups, the others share an alert.
	maxUnwatched = 100
)

// IsAboutLagwatch reports whether an [Alert.Incident] is that of some of lagwatch's own alerts, which belong to no shard.
func IsAboutLagwatch(incident string) bool { return incident == "" || incident == unwatchedIncident }

// A gap is one thing that is not watched.
type gap struct {
	blindSpot
	what string
	team string // whose file is at fault; may be empty
}

type unwatchedAlert struct {
	Alert
	clearSince series.Timestamp // since when its gap has not been found; 0 while it is
}

// checkUnwatched fires and resolves the warnings, and gives when to check again.
func (e *Engine) checkUnwatched() (due series.Timestamp) {
	due = series.Never
	found := map[string]bool{}
	for _, g := range slices.Concat(limitGaps(slices.Concat(e.hiddenTopics(), e.deniedGroups())), e.fullModel(), e.suspendedRules()) {
		labels := map[string]string{unwatchedLabel: g.what}
		if g.team != "" {
			labels[TeamLabel] = g.team
		}
		a := e.newBlindAlert(rules.Warning, "lagwatch cannot watch "+g.what+" on "+e.cluster, g.blindSpot, labels)
		found[a.Fingerprint] = true
		switch known := e.unwatched[a.Fingerprint]; {
		case known != nil:
			known.Annotations = a.Annotations
			known.clearSince = 0
		case e.now.Sub(g.since) > blindAfter || g.since == 0:
			a.ActiveAt = cmp.Or(g.since, e.now).Time()
			e.unwatched[a.Fingerprint] = &unwatchedAlert{Alert: a}
			e.emit(Fired, a)
		default:
			due = min(due, g.since.Add(blindAfter).NextSecond())
		}
	}

	canTell := e.ready && e.allShardsLive() && e.blindness.firing == nil
	for _, fingerprint := range slices.Sorted(maps.Keys(e.unwatched)) {
		a := e.unwatched[fingerprint]
		if found[fingerprint] || !canTell {
			a.clearSince = 0
			continue
		}
		a.clearSince = cmp.Or(a.clearSince, e.now)
		if clearAt := a.clearSince.Add(gracePeriod); e.now < clearAt {
			due = min(due, clearAt.CeilSecond())
			continue
		}
		e.emit(Resolved, a.resolved(e.now, recovered, "lagwatch can watch it again, or no longer needs to."))
		delete(e.unwatched, fingerprint)
	}
	return due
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
func (e *Engine) hiddenTopics() (gaps []gap) {
	for _, t := range e.topics {
		if t.polledAt != 0 || !e.anyPolled {
			continue
		}
		isAssigned := e.deletedAt[t.name] == 0 && slices.ContainsFunc(t.readers, (*subscription).mayHideCommits)
		since := series.Never
		for partition, l := range t.logs {
			since = min(since, max(t.neededSince(partition, l), l.addedAt))
			if isAssigned {
				since = min(since, l.addedAt)
			}
		}
		if since != series.Never {
			gaps = append(gaps, gap{what: "the topic " + t.name, blindSpot: blindSpot{
				since:       since.Add(e.extraWait()),
				description: "It has given no watermarks, so the lag on it is unknown for " + t.describeReaders() + ".",
				nextStep:    "Grant lagwatch Describe on the topic, or exclude the topic. If it has that grant, check the topic's brokers.",
			}})
		}
	}
	return gaps
}

// mayHideCommits is for a group that is polled. A broker leaves out its offsets on a topic that lagwatch may not describe.
func (s *subscription) mayHideCommits() bool {
	return s.group.membersArePolled && slices.ContainsFunc(s.positions, (*position).isOwned)
}

func (t *topic) describeReaders() string {
	var names []string
	for _, s := range t.readers {
		names = append(names, human.Shorten(s.group.name, 200))
	}
	slices.Sort(names)
	return human.List(names, 5)
}

func (e *Engine) deniedGroups() (gaps []gap) {
	for _, g := range e.listed {
		if g.shard.isDenial {
			gaps = append(gaps, gap{what: "the group " + human.Shorten(g.name, 200), blindSpot: blindSpot{
				description: "Kafka does not let lagwatch describe it, so its alerts neither fire nor resolve.",
				nextStep:    "Grant lagwatch Describe on the group, or exclude the group.",
			}})
		}
	}
	return gaps
}

func (e *Engine) fullModel() []gap {
	isFull := len(e.groups) >= maxGroups || e.stats.Partitions >= maxPositions || e.logCount >= maxLogs
	if !isFull || e.stats.Dropped == 0 {
		return nil
	}
	return []gap{{what: "new groups and partitions", blindSpot: blindSpot{
		description: fmt.Sprintf("One process watches at most %s, and %s.",
			human.Count(maxGroups, "group"), human.Count(maxPositions, "partition")),
		nextStep: "Exclude the groups and topics that need no alerts, or share the work among replicas. Then restart lagwatch.",
	}}}
}

func (e *Engine) suspendedRules() (gaps []gap) {
	for _, team := range slices.Sorted(maps.Keys(e.accounts)) {
		var names []string
		for _, r := range e.accounts[team].suspended {
			names = append(names, r.Name)
		}
		if len(names) > 0 {
			gaps = append(gaps, gap{what: "some rules of the team " + team, team: team, blindSpot: blindSpot{
				description: "These cost more than the team's allowance, and are not evaluated: " + human.List(names, 10) + ".",
				nextStep:    "Give them a narrower match, fewer windows, or the scope group in place of partition.",
			}})
		}
	}
	return gaps
}
