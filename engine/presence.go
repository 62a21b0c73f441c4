package engine

import (
	"slices"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// polledMembersEvery is how many polls pass between two that ask for a group's members.
const polledMembersEvery = 3

// notePresence tells a topic's habit whether any member reads it, and excuses the backlog that waits for a run.
func (e *Engine) notePresence(s *subscription, at series.Timestamp) {
	g := s.group
	presence := habit.Presence{
		At:       at,
		Present:  (g.isShareGroup && len(g.members) > 0) || slices.ContainsFunc(s.positions, (*position).isOwned),
		Measured: g.shard.state == offsets.Live,
		Behind:   s.reading.lateness >= clearLateness,
	}
	if presence.Present && s.habit.IsPresent() {
		return
	}
	if g.membersArePolled {
		presence.SeenLate = e.pollEvery * polledMembersEvery
	}
	for _, p := range s.positions {
		presence.AdvancedAt = max(presence.AdvancedAt, p.advancedAt)
		presence.Measured = presence.Measured && p.log.Known()
		if p.hasOffset() && !p.unclaimed {
			presence.Waited = max(presence.Waited, p.log.Waited(p.offset+s.habit.Held(), at))
		}
	}

	if isLate := s.reading.lateness > 1; presence.Present && s.habit.MayBeAway() && !isLate {
		s.excuseAll(at)
	}
	s.habit.NotePresence(s.reader(), presence)
}

// isDeserted reports whether records wait for a group that has lost all its members, and is not known to come and go.
func (g *group) isDeserted() bool {
	if !g.hadMembers || len(g.members) > 0 {
		return false
	}
	return slices.ContainsFunc(g.topics, func(s *subscription) bool {
		return !s.abandoned && s.reading.lag > 0 && !s.habit.MayBeAway()
	})
}

// isDormant never holds for a group with a firing alert, because that alert would then close without anyone acting.
// The day also counts from when its last member left, since on a quiet topic days can pass between two commits.
// For a group that runs or commits rarely, it counts from when that was next due.
func (g *group) isDormant(now series.Timestamp) bool {
	lastActive := max(g.committedAt, g.emptiedAt)
	if len(g.members) > 0 || g.firing > 0 || now.Sub(lastActive) < dormantAfter {
		return false
	}
	return !slices.ContainsFunc(g.topics, func(s *subscription) bool {
		return now.Sub(s.habit.ActiveUntil(lastActive)) < dormantAfter
	})
}
