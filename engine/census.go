package engine

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
)

// takeCensus counts the groups at the places that a blank census has. A group that cannot be judged counts nowhere.
func (e *Engine) takeCensus(c linking.Census) linking.Census {
	c.Groups = len(e.groups)
	for i := range c.Records {
		c.Records[i].Passed = e.readersPast(c.Records[i].Record)
	}
	if len(c.Hosts)+len(c.Brokers) == 0 {
		return c
	}

	hosts, brokers := map[string]bool{}, map[int32]bool{}
	for _, g := range e.listed {
		if !e.isJudged(g) {
			continue
		}
		if len(c.Brokers) > 0 {
			countAt(e, g, c.Brokers, brokers, func(p *position) int32 { return p.log.leader })
		}
		if g.livesOnAny(c.Hosts) {
			countAt(e, g, c.Hosts, hosts, func(p *position) string { return g.committer(p).Host })
		}
	}
	return c
}

func (g *group) livesOnAny(hosts map[string]linking.Tally) bool {
	for _, m := range g.members {
		if _, isListed := hosts[m.Host]; isListed {
			return true
		}
	}
	return false
}

// countAt adds a group to the tally of each listed place at which it has traffic. lagsAt is scratch space.
func countAt[Place comparable](e *Engine, g *group, tallies map[Place]linking.Tally, lagsAt map[Place]bool, placeOf func(*position) Place) {
	clear(lagsAt)
	whole := e.groupSubject(g)
	for p := range whole.positions() {
		place := placeOf(p)
		if _, isListed := tallies[place]; isListed && p.reading.fresh && p.reading.produceRate > 0 {
			lagsAt[place] = lagsAt[place] || p.reading.behind > 0
		}
	}
	for place, lags := range lagsAt {
		tally := tallies[place]
		tally.Working++
		if !lags {
			tally.KeepingUp++
		}
		tallies[place] = tally
	}
}

// readersPast counts the groups that have read on well beyond a record. One that stands a few seconds further
// may have stopped at the same bad record, and merely committed later.
func (e *Engine) readersPast(r linking.Record) (passed int) {
	const wellBeyond = 20 * time.Second // of traffic
	t := e.topics[r.Topic]
	if t == nil {
		return 0
	}
	for _, s := range t.readers {
		i, found := s.searchPartition(r.Partition)
		if !found || s.abandoned || !e.isJudged(s.group) {
			continue
		}
		p := s.positions[i]
		isStalled := min(p.reading.behind, p.reading.stalledFor) >= diagnose.UnhealthyFrom.Seconds()
		if !p.committed || !p.reading.fresh || p.offset <= r.Offset || isStalled {
			continue
		}
		if p.reading.lag == 0 || p.log.Waited(r.Offset, e.now)-p.log.Waited(p.offset, e.now) > wellBeyond {
			passed++
		}
	}
	return passed
}
