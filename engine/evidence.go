package engine

import (
	"math"
	"slices"
)

// A place is a partition of a group, with its owner and offset as they were when it was looked at.
type place struct {
	*position
	in     *subscription
	owner  *member
	offset int64
}

func placeOf(s *subscription, p *position) place { return place{p, s, p.owner, p.offset} }

func (p place) topic() string { return p.in.topic.name }

func filter(places []place, keep func(place) bool) (kept []place) {
	for _, p := range places {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// ownersOf puts the partitions that have no owner under nil.
func ownersOf(places []place) map[*member][]place {
	owners := map[*member][]place{}
	for _, p := range places {
		owners[p.owner] = append(owners[p.owner], p)
	}
	return owners
}

// evidence is an unwell group, sorted for the tests of its causes.
type evidence struct {
	*group
	engine             *Engine
	now                instant
	onset              instant // when the oldest backlog began
	all, lagging, well []place
}

func (e *Engine) gather(g *group) *evidence {
	ev := &evidence{group: g, engine: e, now: e.now, onset: e.now}
	// Beside a partition that is an hour behind, another's hiccup is not part of the trouble.
	lags := max(5, g.reading.behind/6)
	for _, s := range g.topics {
		for _, p := range s.positions {
			if s.abandoned || math.IsNaN(p.reading.lag) {
				continue
			}
			here := placeOf(s, p)
			ev.all = append(ev.all, here)
			if p.reading.behind < lags {
				ev.well = append(ev.well, here)
				continue
			}
			ev.lagging = append(ev.lagging, here)
			ev.onset = min(ev.onset, e.now-instant(p.reading.lagAge*float64(second)))
			if p.backlog.from != 0 {
				ev.onset = min(ev.onset, p.backlog.from)
			}
		}
	}
	return ev
}

// allStandStill allows for Java consumers, whose commits grow rare when they are merely slow.
func (ev *evidence) allStandStill() bool {
	return !slices.ContainsFunc(ev.lagging, func(p place) bool {
		return p.reading.stalledFor < max(ev.interval()+5*second, 2*p.backlog.stall).seconds()
	})
}

func (ev *evidence) trafficSkew(p place) float64 {
	return skew(p.reading.produceRate, ev.engine.ranked(p.in).rates)
}

// A flow is the rates of some partitions, lately and before the trouble.
type flow struct{ produce, consume, produceBefore, consumeBefore float64 }

// rise and fall are shares of the rates before.
func (f flow) rise() float64 { return f.produce/f.produceBefore - 1 }
func (f flow) fall() float64 { return 1 - f.consume/f.consumeBefore }

func (ev *evidence) flow(places ...place) (f flow) {
	const lately, before = 3 * minute, 5 * minute
	for _, p := range places {
		ends := p.log.ends
		from := max(ev.onset, ev.now-max(lately, 2*ev.interval(), 4*p.backlog.stall))
		f.produce += ends.rate(min(from, ends.last().at-caughtUpWithin), ends.last().at)

		// Commit to commit, unless the next is overdue.
		to := max(p.advancedAt, ev.now-max(ev.interval(), p.backlog.stall))
		if rate := p.progress.rate(min(from, to-max(caughtUpWithin, p.backlog.stall)), to); rate > 0 {
			f.consume += rate
		}

		// A backlog takes a while to show, so the minute before its onset is suspect too.
		until := ev.onset - minute
		if len(p.log.estimates) > 1 && until < ends[0].at+minute {
			ends = p.log.estimates
		}
		until = min(max(until, ends[0].at+minute), ends.last().at)
		produced := ends.rate(until-before, until)
		consumed := produced
		least(&consumed, p.progress.rate(until-before, until))
		// Traffic that has crept up for half an hour is a surge too.
		least(&produced, ends.rate(until-6*before, until))
		f.produceBefore = f.produceBefore + produced
		f.consumeBefore = f.consumeBefore + consumed
	}
	return f
}

// isDraining looks at the owners of what lags, since a Java consumer drains its partitions in turn.
func (ev *evidence) isDraining() bool {
	owners := ownersOf(ev.lagging)
	var produce, consume float64
	for _, p := range ev.all {
		if owners[p.owner] != nil {
			sum(&produce, p.reading.produceRate)
			sum(&consume, p.reading.consumeRate)
		}
	}
	moving := ev.now-ev.advancedAt < ev.shortestStop()
	return consume > produce*1.05 && moving
}

// soleLeader gives the broker that leads all that lags, or noLeader.
func (ev *evidence) soleLeader() int32 {
	if len(ev.lagging) == 0 || slices.ContainsFunc(ev.lagging, func(p place) bool { return p.log.leader != ev.lagging[0].log.leader }) {
		return noLeader
	}
	return ev.lagging[0].log.leader
}
