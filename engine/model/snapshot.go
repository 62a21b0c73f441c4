package model

import (
	"maps"
	"slices"

	"lagwatch/offsets"
)

// Snapshot gives the events that bring a new model to about where this one is, as the offsets topic does at a start.
func (c *Cluster) Snapshot() (events []offsets.Event) {
	shards := slices.Sorted(maps.Keys(c.Shards))
	for _, id := range shards {
		events = append(events, offsets.Event{Kind: offsets.KindSource, Shard: id, State: offsets.Loading})
	}
	for _, g := range c.Groups {
		if g.Denial == nil {
			events = g.appendSnapshot(events)
		}
	}
	for _, t := range c.Topics {
		for partition, l := range t.Logs {
			for _, gap := range l.Gaps() {
				events = append(events, offsets.Event{
					Kind: offsets.KindNoRecords, Topic: t.Name, Partition: partition, Offset: gap.From, To: gap.To, Assumed: gap.Assumed,
				})
			}
		}
	}

	if c.Ready {
		events = append(events, offsets.Event{Kind: offsets.KindReady})
	}
	for _, id := range shards {
		s := c.Shards[id]
		events = append(events, offsets.Event{Kind: offsets.KindSource, Shard: id, State: s.State, Reason: s.Reason})
	}
	return events
}

func (g *Group) appendSnapshot(events []offsets.Event) []offsets.Event {
	if g.MembersAt != 0 {
		event := offsets.Event{
			Kind: offsets.KindGroup, Shard: g.Shard.ID, Group: g.Name, TS: g.MembersAt.Time(),
			Share: g.IsShareGroup, Polled: g.MembersArePolled,
		}
		if g.HadMembers {
			event.Generation = max(1, g.Rebalances.Get().generation)
		}
		for _, m := range g.Members {
			event.Members = append(event.Members, m.Member)
		}
		events = append(events, event)
	}

	for _, s := range g.Topics {
		for _, p := range s.Positions {
			if !p.Committed {
				continue
			}
			commits, times := p.AppendCommits(nil), p.lastCommitTimes() // a rhythm is learned from the gaps between those
			for _, at := range slices.Compact(times[:]) {
				events = append(events, offsets.Event{
					Kind: offsets.KindCommit, Shard: g.Shard.ID, Group: g.Name, TS: at.Time(),
					Topic: s.Topic.Name, Partition: p.Partition, Offset: commits.OffsetAt(at),
				})
			}
		}
	}
	return events
}
