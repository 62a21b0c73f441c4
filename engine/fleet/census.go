package fleet

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/model"
)

// takeCensus counts the groups at the places that a blank census has. A group that cannot be judged counts nowhere.
func (f *Fleet) takeCensus(c linking.Census) linking.Census {
	c.Groups = len(f.cluster.Groups)
	for i := range c.Records {
		c.Records[i].Passed = f.readersPast(c.Records[i].Record)
	}
	if len(c.Hosts)+len(c.Brokers) == 0 {
		return c
	}

	hosts, brokers := map[string]bool{}, map[int32]bool{}
	for _, g := range f.cluster.Listed {
		if !f.isJudged(g) {
			continue
		}
		if len(c.Brokers) > 0 {
			countAt(g, c.Brokers, brokers, func(p *model.Position) int32 { return p.Log.Leader })
		}
		if livesOnAny(g, c.Hosts) {
			countAt(g, c.Hosts, hosts, func(p *model.Position) string { return p.OwnerOrNone().Host })
		}
	}
	return c
}

func livesOnAny(g *model.Group, hosts map[string]linking.Tally) bool {
	for _, m := range g.Members {
		if _, isListed := hosts[m.Host]; isListed {
			return true
		}
	}
	return false
}

// countAt adds a group to the tally of each listed place at which it has traffic. lagsAt is scratch space.
func countAt[Place comparable](g *model.Group, tallies map[Place]linking.Tally, lagsAt map[Place]bool, placeOf func(*model.Position) Place) {
	clear(lagsAt)
	for p := range g.Positions() {
		place := placeOf(p)
		if _, isListed := tallies[place]; isListed && p.Fresh && p.ProduceRate() > 0 {
			lagsAt[place] = lagsAt[place] || p.Behind() > 0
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
func (f *Fleet) readersPast(r linking.Record) (passed int) {
	const wellBeyond = 20 * time.Second // of traffic
	t := f.cluster.Topics[r.Topic]
	if t == nil {
		return 0
	}
	for _, s := range t.Readers {
		i, found := s.SearchPartition(r.Partition)
		if !found || s.Abandoned || !f.isJudged(s.Group) {
			continue
		}
		p := s.Positions[i]
		isStalled := min(p.Behind(), p.StalledFor()) >= diagnose.UnhealthyFrom.Seconds()
		if !p.Committed || !p.Fresh || p.Offset <= r.Offset || isStalled {
			continue
		}
		if p.Lag == 0 || p.Log.Waited(r.Offset, f.cluster.Now)-p.Log.Waited(p.Offset, f.cluster.Now) > wellBeyond {
			passed++
		}
	}
	return passed
}
