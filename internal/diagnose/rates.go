package diagnose

import (
	"time"

	"lagwatch/internal/habit"
	"lagwatch/internal/series"
)

const (
	recentWindow   = 3 * time.Minute  // the rates of the incident are measured over about this long
	baselineWindow = 5 * time.Minute  // the rates before it are measured over this long
	creepWindow    = 30 * time.Minute // traffic that has crept up over this long counts as a surge too
)

// rates are the summed rates of some partitions, during the incident and before it.
type rates struct {
	produce, consume             float64
	produceBefore, consumeBefore float64
}

// produceRise gives how much more producers write than before, as a share of what they wrote then.
func (r rates) produceRise() float64 { return r.produce/r.produceBefore - 1 }

// consumeFall gives how much less the group consumes than before, as a share of what it consumed then.
func (r rates) consumeFall() float64 { return 1 - r.consume/r.consumeBefore }

func (ev *evidence) ratesOf(ps ...*Partition) (sum rates) {
	for _, p := range ps {
		produce, consume := ev.recentRates(p)
		sum.produce += produce
		if consume > 0 { // which leaves out a rate that is unknown
			sum.consume += consume
		}
		produceBefore, consumeBefore := ev.baselineRates(p)
		sum.produceBefore += produceBefore
		sum.consumeBefore += consumeBefore
	}
	return sum
}

func (ev *evidence) recentRates(p *Partition) (produce, consume float64) {
	stall := p.Backlog.Stall()
	from := max(ev.onset, ev.Now.Add(-max(recentWindow, 2*ev.CommitInterval, 4*stall)))

	polledAt := p.Ends.Last().At
	produce = p.Ends.Rate(min(from, polledAt.Add(-habit.CaughtUpWithin)), polledAt)

	// The consume rate is measured up to the last commit, unless the next one is overdue.
	to := max(p.AdvancedAt, ev.Now.Add(-max(ev.CommitInterval, stall)))
	consume = p.Commits.Rate(min(from, to.Add(-max(habit.CaughtUpWithin, stall))), to)
	return produce, consume
}

func (ev *evidence) baselineRates(p *Partition) (produce, consume float64) {
	// A backlog takes a while to show, so the minute before its onset may be part of the incident.
	until := ev.onset.Add(-time.Minute)
	ends := p.Ends
	if len(p.Estimates) > 1 && until < ends[0].At.Add(time.Minute) {
		ends = p.Estimates // the polls do not reach back far enough
	}
	until = min(max(until, ends[0].At.Add(time.Minute)), ends.Last().At)

	produce = ends.Rate(until.Add(-baselineWindow), until)
	consume = series.Min(produce, p.Commits.Rate(until.Add(-baselineWindow), until))
	produce = series.Min(produce, ends.Rate(until.Add(-creepWindow), until))
	return produce, consume
}
