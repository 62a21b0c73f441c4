package engine

import (
	"maps"
	"slices"

	"lagwatch/offsets"
)

// snapshotCommits is how many of a position's commits a snapshot has. A rhythm is learned from three.
const snapshotCommits = 4

// Snapshot gives the events that bring a new engine to about where this one is, as the offsets topic does at a start.
// A recording that begins in mid-run begins with them.
func (e *Engine) Snapshot() (events []offsets.Event) {
	events = e.HabitEvents()
	shards := slices.Sorted(maps.Keys(e.shards))
	for _, id := range shards {
		events = append(events, offsets.Event{Kind: offsets.KindSource, Shard: id, State: offsets.Loading})
	}
	for _, g := range e.groups {
		if g.shard.id != offsets.NoShard {
			events = g.appendSnapshot(events)
		}
	}
	for _, t := range e.topics {
		for partition, l := range t.logs {
			for _, gap := range l.Gaps() {
				events = append(events, offsets.Event{
					Kind: offsets.KindNoRecords, Topic: t.name, Partition: partition, Offset: gap.From, To: gap.To, Assumed: gap.Assumed,
				})
			}
		}
	}

	if e.ready {
		events = append(events, offsets.Event{Kind: offsets.KindReady})
	}
	for _, id := range shards {
		s := e.shards[id]
		events = append(events, offsets.Event{Kind: offsets.KindSource, Shard: id, State: s.state, Reason: s.reason})
	}
	return events
}

func (g *group) appendSnapshot(events []offsets.Event) []offsets.Event {
	if g.membersAt != 0 {
		event := offsets.Event{
			Kind: offsets.KindGroup, Shard: g.shard.id, Group: g.name, TS: g.membersAt.Time(),
			Share: g.isShareGroup, Polled: g.membersArePolled,
		}
		if g.hadMembers {
			event.Generation = max(1, g.rebalances.generation)
		}
		for _, m := range g.members {
			event.Members = append(event.Members, m.Member)
		}
		events = append(events, event)
	}

	for _, s := range g.topics {
		for _, p := range s.positions {
			if !p.committed {
				continue
			}
			commits := p.commits.AppendTo(nil)
			for _, commit := range commits[max(0, len(commits)-snapshotCommits):] {
				events = append(events, offsets.Event{
					Kind: offsets.KindCommit, Shard: g.shard.id, Group: g.name, TS: commit.At.Time(),
					Topic: s.topic.name, Partition: p.partition, Offset: commit.Offset,
				})
			}
		}
	}
	return events
}
