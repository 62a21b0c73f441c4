package diagnose

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A Side says whose doing a cause is, and so what it can share with other groups' causes.
type Side uint8

// The sides. A cause that has none is about one group alone.
const (
	WholeGroup Side = iota + 1
	PartOfGroup
	Producers
)

// Side gives 0 for a cause that has none.
func (c Cause) Side() Side { return c.row().side }

// A Footprint is when and where a group fell behind, in the terms in which it can be compared with other groups.
type Footprint struct {
	Onset series.Timestamp `json:"onset"` // 0 if it was before lagwatch's history
	Slack time.Duration    `json:"slack"` // how far off Onset can be

	Partitions int    `json:"partitions"` // how many lag badly
	Host       string `json:"host"`       // has all of those, and most of its own lag; else empty
	Broker     int32  `json:"broker"`     // the same for their leader; else NoLeader

	// These say that it keeps up on some partition that has traffic: anywhere, or away from Host or Broker.
	KeepsUp          bool `json:"keeps_up"`
	KeepsUpOffHost   bool `json:"keeps_up_off_host"`
	KeepsUpOffBroker bool `json:"keeps_up_off_broker"`
}

// A Trace is a footprint, with the partitions behind it as indexes into the group's.
type Trace struct {
	Footprint
	Worst int   // the one that is furthest behind
	Still []int // those that lag and stand still, longest first
}

// trace gives nil if no partition lags.
func (ev *evidence) trace() *Trace {
	if len(ev.lagging) == 0 {
		return nil
	}
	worst := slices.MaxFunc(ev.lagging, func(a, b *Partition) int { return cmp.Compare(a.Behind, b.Behind) })
	t := &Trace{Worst: worst.index, Still: make([]int, 0, len(ev.lagging))}
	t.Onset, t.Slack = ev.trueOnset()
	t.Broker = NoLeader
	t.KeepsUp = ev.keepingUp.any(hasTraffic)

	lagsBadly := func(p *Partition) bool { return p.Behind >= worst.Behind/3 }
	for _, p := range ev.lagging {
		if lagsBadly(p) {
			t.Partitions++
		}
		if standsStill(p) {
			t.Still = append(t.Still, p.index)
		}
	}
	slices.SortStableFunc(t.Still, func(a, b int) int { return cmp.Compare(ev.all[b].StalledFor, ev.all[a].StalledFor) })

	if holds, contrast := ev.liesAt(lagsBadly, func(p *Partition) bool { return p.Host == worst.Host }); holds {
		t.Host = worst.Host
		t.KeepsUpOffHost = contrast
	}
	if holds, contrast := ev.liesAt(lagsBadly, func(p *Partition) bool { return p.Leader == worst.Leader }); holds {
		t.Broker = worst.Leader
		t.KeepsUpOffBroker = contrast
	}
	return t
}

// liesAt reports whether a place has every partition that lags badly, and whether most of its own lag.
// contrast says that the group keeps up somewhere else.
func (ev *evidence) liesAt(lagsBadly, isThere func(*Partition) bool) (holds, contrast bool) {
	surplus := 0 // of the place's lagging partitions over those that keep up
	for _, p := range ev.lagging {
		if isThere(p) {
			surplus++
		} else if lagsBadly(p) {
			return false, false
		}
	}
	for _, p := range ev.keepingUp {
		if hasTraffic(p) && isThere(p) {
			surplus--
		} else if hasTraffic(p) {
			contrast = true
		}
	}
	return surplus > 0, contrast
}

// trueOnset follows the backlog back to nothing, at the rate at which it has grown. A mild slowdown takes a minute
// to show where a stop takes seconds, so the times at which they show cannot be compared.
func (ev *evidence) trueOnset() (onset series.Timestamp, slack time.Duration) {
	const pollsAndNoise = 3 * time.Second
	var backlog, growth, produce float64
	for _, p := range ev.lagging {
		if len(p.Ends) == 0 || len(p.Commits) == 0 || ev.onset.Sub(p.Ends[0].At) < normal.CaughtUpWithin {
			return 0, ev.CommitInterval + pollsAndNoise
		}
		at := max(p.Ends[0].At, min(p.Ends.Last().At, ev.measuredUntil(p)))
		unread := float64(p.Ends[0].Offset-p.Commits[0].Offset) + p.Ends.GainedBy(at) - p.Commits.GainedBy(max(at, p.Commits[0].At))
		rate := p.sum().Produce - p.sum().Consume
		backlog += unread + rate*series.Seconds(ev.Now.Sub(at))
		growth += rate
		produce += p.sum().Produce
	}
	slack = ev.CommitInterval + pollsAndNoise + series.Duration(min(1/produce, time.Hour.Seconds()))
	if growth <= 0 || backlog <= 0 {
		return ev.onset, slack
	}
	// The backlog was there by the time at which it showed, and cannot have hidden for long.
	shownFor := ev.Now.Sub(ev.onset)
	return ev.Now.Add(-series.Duration(min(backlog/growth, (3*shownFor + time.Minute).Seconds()))), slack
}
