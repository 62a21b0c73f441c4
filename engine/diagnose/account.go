package diagnose

import (
	"math"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A backlog grows at produce − consume. With the usual rate of traffic, that splits in two:
//
//	produce − consume = (produce − usual) + (usual − consume)
//	                     what producers added   what consumers stopped doing
//
// The cause is the larger share, at the narrowest place that holds most of it.

const (
	recentWindow   = 3 * time.Minute  // the rates of the incident are measured over about this long
	baselineWindow = 5 * time.Minute  // the usual rate is measured over this long before it
	creepWindow    = 30 * time.Minute // traffic that has crept up over this long counts as added too

	// ordinaryRise is how much traffic varies by itself, as a share of what is usual.
	ordinaryRise = 0.1
	// chance is how much two rates can differ, as a share of one, with nothing having changed.
	chance = 0.03
	// most is the share of a sum that a place must hold, to be named as where the cause lies.
	most = 0.8
)

// A Sum is the rates of some partitions, in records a second.
type Sum struct{ Usual, Produce, Consume float64 }

// Added gives how much more producers write than usual.
func (s Sum) Added() float64 { return s.Produce - s.Usual }

// Dropped gives how much less the group consumes than usual.
func (s Sum) Dropped() float64 { return s.Usual - s.Consume }

// Plus adds two sums.
func (s Sum) Plus(other Sum) Sum {
	return Sum{Usual: s.Usual + other.Usual, Produce: s.Produce + other.Produce, Consume: s.Consume + other.Consume}
}

// isProducers reports whether producers have the larger share. An ordinary rise is theirs only
// if the group has not slowed at all.
func (s Sum) isProducers() bool {
	dropped := max(0, s.Dropped())
	if dropped > s.Usual/4 { // traffic often swings by this much, and a consumer's speed does not
		dropped *= 2
	}
	byChance := max(chance*s.Usual, 2.5*math.Sqrt(s.Usual/recentWindow.Seconds())) // few records give a rough rate
	return s.Added() > max(dropped, byChance) && (s.Added() >= ordinaryRise*s.Usual || dropped == 0)
}

// isLevel reports whether the backlog changes too slowly to be split.
func (s Sum) isLevel() bool { return math.Abs(s.Produce-s.Consume) < chance*s.Produce }

// An Account splits the growth of a group's backlog.
type Account struct {
	Onset series.Timestamp
	Known bool        // what was usual before the onset is known
	Sums  map[int]Sum // of each lagging partition, by its index in Group.Partitions
}

// AccountOf gives the sums by which a group's cause is named.
func AccountOf(g *Group) Account {
	ev := newEvidence(g)
	account := Account{Onset: ev.onset, Known: ev.knowsWhatIsUsual(), Sums: map[int]Sum{}}
	for _, p := range ev.lagging {
		account.Sums[p.index] = p.sum()
	}
	return account
}

func (ps partitions) sum() (total Sum) {
	for _, p := range ps {
		total = total.Plus(p.sum())
	}
	return total
}

func (ps partitions) shown() (total Sum) {
	for _, p := range ps {
		total = total.Plus(Sum{Usual: p.sum().Usual, Produce: series.Sum(0, p.ProduceRate), Consume: series.Sum(0, p.ConsumeRate)})
	}
	return total
}

// dropped adds up what was dropped on each partition, so that catching up on one does not hide another.
func (ps partitions) dropped() (total float64) {
	for _, p := range ps {
		total += max(0, p.sum().Dropped())
	}
	return total
}

// sum is for a partition that lags. It is costly, and most causes are told without it.
func (p *Partition) sum() Sum {
	if !p.isSummed {
		p.summed = p.evidence.sumOf(p)
		p.isSummed = true
	}
	return p.summed
}

// sumOf counts a rate that is unknown as 0.
func (ev *evidence) sumOf(p *Partition) Sum {
	if len(p.Ends) == 0 {
		return Sum{}
	}
	produce, consume := ev.recentRates(p)
	ends, until := ev.baseline(p)
	usual := ends.Rate(until.Add(-baselineWindow), until)
	if lastKeptUpWith := ends.Rate(until.Add(-time.Minute), until); consume < lastKeptUpWith/2 {
		usual = max(usual, lastKeptUpWith) // however new that traffic was, it is not what has changed
	}
	if hasSlowed := consume < (1-ordinaryRise)*usual; !hasSlowed {
		usual = series.Min(usual, ends.Rate(until.Add(-creepWindow), until))
	}
	return Sum{Usual: series.Sum(0, usual), Produce: series.Sum(0, produce), Consume: series.Sum(0, consume)}
}

func (ev *evidence) recentRates(p *Partition) (produce, consume float64) {
	stall := p.Backlog.Stall()
	from := max(ev.onset, ev.Now.Add(-max(recentWindow, 2*p.Period, 4*stall)))

	polledAt := p.Ends.Last().At
	produce = p.Ends.Rate(min(from, polledAt.Add(-normal.CaughtUpWithin)), polledAt)

	to := ev.measuredUntil(p)
	consume = p.Commits.Rate(min(from, to.Add(-max(normal.CaughtUpWithin, stall))), to)
	return produce, consume
}

// measuredUntil gives the time up to which the consume rate is measured: the last commit, unless the next is overdue.
func (ev *evidence) measuredUntil(p *Partition) series.Timestamp {
	return max(p.AdvancedAt, ev.Now.Add(-max(p.Period, p.Backlog.Stall())))
}

// baseline gives the watermarks from which the usual rate is read, and the time up to which it is.
func (ev *evidence) baseline(p *Partition) (ends series.History, until series.Timestamp) {
	// A backlog takes a while to show, so the minute before its onset may be part of the incident.
	until = ev.onset.Add(-time.Minute)
	ends = p.Ends
	if len(p.Estimates) > 1 && until < ends[0].At.Add(time.Minute) {
		ends = p.Estimates // the polls do not reach back far enough
	}
	// A rate needs about a minute of history, but one that reaches into the incident is worse than a rough one.
	atLeast := ends[0].At.Add(time.Minute)
	if healthyFor := ev.onset.Sub(ends[0].At); healthyFor >= normal.CaughtUpWithin {
		atLeast = min(atLeast, ends[0].At.Add(healthyFor/2))
	}
	return ends, min(max(until, atLeast), ends.Last().At)
}

// knowsWhatIsUsual is false for a backlog that is older than the polls, unless the commits from before those show
// that the group did keep up. Without that, nobody can tell whether traffic rose or the group slowed.
func (ev *evidence) knowsWhatIsUsual() bool {
	var consumedBefore float64
	for _, p := range ev.lagging {
		if len(p.Ends) == 0 {
			continue
		}
		if ev.onset.Sub(p.Ends[0].At) >= normal.CaughtUpWithin {
			return true
		}
		_, until := ev.baseline(p)
		consumedBefore = series.Sum(consumedBefore, p.Commits.Rate(until.Add(-baselineWindow), until))
	}
	total := ev.lagging.sum()
	return consumedBefore >= (1-ordinaryRise)*total.Usual && consumedBefore > 0
}
