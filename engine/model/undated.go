package model

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// Nothing dates the offsets of a group that had no members when it was first polled, so it begins as dormant.
// But the records that have come since show how long ago it stopped, once their rate is known.

// crowdSize is how many groups that have all just stopped are more likely leftovers than news.
const crowdSize = 10

// wakeUndated has the groups judged that have only just stopped. Polling shows no past by which to tell a leftover from
// a service that has died. So of a crowd, only those page that stopped far more recently than most.
func (c *Cluster) wakeUndated() {
	var woken []*Group
	for _, g := range c.Listed {
		if ago, isRecent := c.stoppedAgo(g); isRecent {
			c.dateLastCommit(g, g.SeenAt.Add(-ago))
			isExpected := func(s *Subscription) bool { return s.Habit.IsKnown() || s.Habit.MayBeAway() }
			if g.IsInheritable() && !slices.ContainsFunc(g.Topics, isExpected) {
				woken = append(woken, g)
				c.stopped = append(c.stopped, ago)
			}
		}
	}
	if len(woken) == 0 || len(c.stopped) < crowdSize {
		return
	}
	slices.Sort(c.stopped)
	recent := min(c.stopped[len(c.stopped)/2]/2, c.stopped[crowdSize-1])
	for _, g := range woken {
		if g.SeenAt.Sub(g.committedAt) >= recent {
			g.leaveBehind(c.Now)
		}
	}
}

func (c *Cluster) stoppedAgo(g *Group) (ago time.Duration, isRecent bool) {
	const rateFrom = 30 * time.Second
	if !g.Dormant { // this is asked of every group each second
		return 0, false
	}
	watchedFor := c.Now.Sub(g.SeenAt)
	if !g.MembersArePolled || g.IsLeftover() || watchedFor < rateFrom || watchedFor > 4*rateFrom {
		return 0, false
	}
	if g.IsThrowaway() || g.hasNewerRelease() { // it was meant to stop
		return 0, false
	}
	var waited, rate float64
	for p := range g.Positions() {
		if !p.Log.Known() {
			return 0, false
		}
		waited += float64(p.Log.FirstPoll.Offset - p.Offset)
		rate += p.Log.ProduceRate
	}
	if seconds := waited / rate; seconds > 0 && seconds < LongAgo.Seconds() {
		return series.Duration(seconds), true
	}
	return 0, false
}

func (c *Cluster) dateLastCommit(g *Group, at series.Timestamp) {
	g.committedAt = at
	g.AdvancedAt = at
	g.Dormant = false
	for p := range g.Positions() {
		p.AdvancedAt = at
		if p.Offset < p.Log.FirstPoll.Offset {
			p.setArrival(p.Offset, at)
		}
	}
	for _, s := range g.Topics { // a job's timetable goes on from this run
		c.notePresence(s, at)
	}
	c.MarkDirty(g)
}
