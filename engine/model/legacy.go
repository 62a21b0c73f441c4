package model

import (
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/series"
)

// A first start finds groups that were given up long ago, and backlogs that people have lived with for days. To page for
// each would bury the group that has only just died. So what was wrong already is told in one summary, and only a change pages.

// LongAgo is how long before a first start a trouble must have begun, to be no news.
const LongAgo = time.Hour

// A Legacy is what was already wrong with a group when lagwatch first saw it. It is stored as JSON, so no tag in it may change.
type Legacy struct {
	FoundAt series.Timestamp `json:"found_at"`
	// StoppedAt is set if the group is a leftover, which the built-in rules leave alone until it does something after this time.
	StoppedAt series.Timestamp `json:"stopped_at,omitempty"`
	// Backlogs are by topic and partition.
	Backlogs map[string]map[int32]OldBacklog `json:"backlogs,omitempty"`
}

// An OldBacklog is a partition as it was found.
type OldBacklog struct {
	Lag     int64 `json:"lag"`
	StuckAt int64 `json:"stuck_at"` // its offset, if that had long stood still; else -1
}

// IsLeftover reports whether the group had stopped before lagwatch first saw it, and has not come back.
func (g *Group) IsLeftover() bool { return g.Legacy != nil && g.Legacy.StoppedAt != 0 }

// OldBacklog reports false unless a partition is still as far behind as it was found.
func (g *Group) OldBacklog(s *Subscription, p *Position) (old OldBacklog, isOld bool) {
	if g.Legacy != nil {
		old, isOld = g.Legacy.Backlogs[s.Topic.Name][p.Partition]
	}
	return old, isOld
}

// HasOldBacklog reports whether that is true of any partition that could be paged for.
func (g *Group) HasOldBacklog() bool {
	return g.Legacy != nil && slices.ContainsFunc(g.Topics, func(s *Subscription) bool {
		return !s.Abandoned && !s.IsMuted() && len(g.Legacy.Backlogs[s.Topic.Name]) > 0
	})
}

// JudgedSince leaves out the time for which the group's shard was loading.
func (g *Group) JudgedSince() series.Timestamp { return max(g.SeenAt, g.Shard.LiveAt) }

// IsInheritable is true of a group that was there before any run of lagwatch, until that has seen it keep up or has paged for it.
// Without the built-in rules there is no flood to prevent.
func (g *Group) IsInheritable() bool {
	return g.IsStranger && g.BornAt == 0 && !g.IsRequired && slices.ContainsFunc(g.Rules, func(r *alerting.Rule) bool { return r.Builtin })
}

// updateLeftover is called once g.Dormant says whether the group has gone for good.
func (c *Cluster) updateLeftover(g *Group) {
	switch {
	case g.Legacy == nil:
		if !g.Dormant && g.IsInheritable() && g.Reading.At == 0 && c.wasGivenUp(g) {
			g.leaveBehind(c.Now)
		}
	case g.IsRequired || (g.Dormant && c.Now.Sub(g.Legacy.FoundAt) > dormantAfter): // a polled group is dormant after each start
		g.Legacy = nil
		g.Unsaved = true
	case g.IsLeftover() && (len(g.Members) > 0 || g.LastActive() > g.Legacy.StoppedAt):
		g.Legacy = nil
		g.Unsaved = true
		g.IsStranger = false
		for _, s := range g.Topics { // it may work off what has piled up, as a job does
			s.IsLate = false
			s.ExcuseAll(c.Now)
		}
	}
}

// leaveBehind makes the group a leftover.
func (g *Group) leaveBehind(now series.Timestamp) {
	g.Legacy = &Legacy{FoundAt: now, StoppedAt: max(g.LastActive(), g.MembersAt)}
	g.Unsaved = true
}

// wasGivenUp tells a leftover from a service that has just died, by what the offsets topic shows of its past.
func (c *Cluster) wasGivenUp(g *Group) bool {
	// A member that has crashed stays in its group until its session times out, which takes longer than this.
	const leavesWithin = 8 * time.Second

	lastActive := max(g.committedAt, g.MembersAt)
	if len(g.Members) > 0 || len(g.Topics) == 0 || lastActive >= g.Shard.LiveAt {
		return false
	}
	dueBy, hasRhythm := lastActive, false
	for _, s := range g.Topics {
		dueBy = max(dueBy, s.Habit.ActiveUntil(lastActive))
		hasRhythm = hasRhythm || s.Habit.IsKnown() || s.Habit.MayBeAway() || slices.ContainsFunc(s.Positions, hasKeptCommitting)
	}
	stay := g.emptiedAt.Sub(g.cameAt)
	switch goneFor := c.Now.Sub(dueBy); {
	case goneFor >= LongAgo:
		return true
	case !g.HadMembers: // a tool has set its offsets, unless they have kept coming
		return !hasRhythm && !g.MembersArePolled && g.AdvancedAt == 0
	case g.cameAt == 0 || g.emptiedAt.Sub(g.committedAt) >= leavesWithin:
		return false
	case goneFor >= releaseTime: // someone ran it once, and a restart would have come by now
		return stay < releaseTime
	default: // someone read a few records
		return stay < max(time.Minute, goneFor) && !hasRhythm
	}
}

// hasKeptCommitting also holds on a topic with so little traffic that its past commits teach no rhythm.
func hasKeptCommitting(p *Position) bool { return p.KeptCommits() > 3 }
