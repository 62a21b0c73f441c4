package measure

import (
	"maps"
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A backlog that was long there when lagwatch first saw its group is no news. It counts as behind only once it changes for
// the worse: a partition that was moving stops or doubles its lag, or retention comes near.

const (
	// An old backlog is looked for only this long after its group was first seen.
	inheritWithin = 10 * time.Minute
	// maxOldBacklogs keeps a group's state small enough to be stored. Its other partitions are judged as any are.
	maxOldBacklogs = 2000
)

// discountLegacy gives how far behind a partition is, given how far it would be if its backlog were new.
func (m *Meter) discountLegacy(s *model.Subscription, p *model.Position, first int64, behind time.Duration) time.Duration {
	g := s.Group
	if g.IsInheritable() && !g.Dormant && !g.IsLeftover() && !s.IsLate && m.Now.Sub(g.JudgedSince()) < inheritWithin {
		m.inherit(s, p, first)
	}
	old, isOld := g.OldBacklog(s, p)
	if !isOld {
		return behind
	}

	isLosing := timeToLoss(s, p) < model.LongAgo.Seconds()
	if old.StuckAt == p.Offset && (!isLosing || p.Lost() > 0) {
		return 0
	}
	if old.StuckAt >= 0 {
		old = model.OldBacklog{Lag: int64(p.Lag), StuckAt: -1}
		g.Legacy.Backlogs[s.Topic.Name][p.Partition] = old
		g.Unsaved = true
	}
	stopped := m.Now.Sub(workedAt(g, p, true)) - s.Habit.Patience(s.Reader(), p.Backlog(), g.AdvancedAt)
	hasCaughtUp := behind < normal.CaughtUpWithin && !p.Log.Predates(first)
	if hasCaughtUp || isLosing || p.Lag > 2*float64(old.Lag) || s.Habit.Lateness(min(behind, stopped), series.Duration(p.LagAge)) > 1 {
		disinherit(s, p)
		return behind
	}
	return min(behind, max(0, stopped))
}

// inherit notes a partition whose oldest record had waited for long when lagwatch came.
func (m *Meter) inherit(s *model.Subscription, p *model.Position, first int64) {
	g := s.Group
	known, isKnown := g.OldBacklog(s, p)
	if (isKnown && known.StuckAt >= 0) || !p.Log.Predates(first) || s.Habit.MayBeAway() {
		return
	}
	old, isOld := m.findOldBacklog(s, p, first)
	if !isOld || (isKnown && old.StuckAt < 0) {
		return
	}

	if g.Legacy == nil {
		g.Legacy = &model.Legacy{FoundAt: m.Now, Backlogs: map[string]map[int32]model.OldBacklog{}}
	}
	count := 0
	for _, backlogs := range g.Legacy.Backlogs {
		count += len(backlogs)
	}
	if count >= maxOldBacklogs {
		return
	}
	if g.Legacy.Backlogs[s.Topic.Name] == nil {
		g.Legacy.Backlogs[s.Topic.Name] = map[int32]model.OldBacklog{}
	}
	g.Legacy.Backlogs[s.Topic.Name][p.Partition] = old
	g.Unsaved = true
}

// findOldBacklog goes by the records' timestamps, or else by the traffic so far. That may be far from the usual one,
// so it cannot by itself show that a partition has long been stuck, which would hide a hang.
func (m *Meter) findOldBacklog(s *model.Subscription, p *model.Position, first int64) (old model.OldBacklog, isOld bool) {
	// A rate needs this long, and nothing pages by the watermarks' own ages until a little later.
	const rateFrom = 45 * time.Second

	g, l := s.Group, p.Log
	age, isDated := l.EstimatedAge(first, m.Now).Seconds(), len(l.Estimates) > 0
	if rate := l.Ends.Rate(0, l.PolledAt()); !isDated && rate > 0 && m.Now.Sub(l.FirstPoll.At) >= rateFrom {
		age = p.Lag / rate
	}
	if age < (model.LongAgo + s.Interval()).Seconds() {
		return old, false
	}

	old = model.OldBacklog{Lag: int64(p.Lag), StuckAt: p.Offset}
	hasNeverMoved := g.MembersArePolled && len(g.Members) > 0 && p.KeptCommits() == 1
	if g.JudgedSince().Sub(p.AdvancedAt) >= model.LongAgo || (hasNeverMoved && (isDated || m.IsScraped)) {
		return old, true
	}
	old.StuckAt = -1
	return old, g.JudgedSince().Sub(g.AdvancedAt) <= s.Period() && (len(g.Members) > 0 || !g.MembersArePolled || g.AdvancedAt > g.SeenAt)
}

func disinherit(s *model.Subscription, p *model.Position) {
	g := s.Group
	if _, isOld := g.OldBacklog(s, p); !isOld {
		return
	}
	delete(g.Legacy.Backlogs[s.Topic.Name], p.Partition)
	maps.DeleteFunc(g.Legacy.Backlogs, func(_ string, backlogs map[int32]model.OldBacklog) bool { return len(backlogs) == 0 })
	if len(g.Legacy.Backlogs) == 0 {
		g.Legacy = nil
	}
	g.Unsaved = true
}
