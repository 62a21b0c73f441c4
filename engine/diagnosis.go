package engine

import (
	"math"
	"slices"

	"lagwatch/internal/diagnose"
)

// A place is a partition of a group, with the owner and the offset that it had when it was picked out.
type place struct {
	subscription *subscription
	position     *position
	owner        *member
	offset       int64
}

func placeOf(s *subscription, p *position) place {
	return place{subscription: s, position: p, owner: p.owner, offset: p.offset}
}

func (p place) topic() string { return p.subscription.topic.name }

// evidence is a group as package diagnose takes it. places[i] is where group.Partitions[i] came from.
type evidence struct {
	group  diagnose.Group
	places []place
}

// diagnose updates the cause of a group that was just measured.
func (e *Engine) diagnose(g *group) {
	whole := e.groupSubject(g)
	if !g.diagnosis.IsUnhealthy(whole.symptoms()) {
		// After a restart, a group can look healthy only because the true age of its records is not known yet.
		if !g.diagnosis.IsRestored() || !whole.predatesHistory() {
			e.clearDiagnosis(g)
		}
		return
	}
	if !g.diagnosis.IsDue(e.now) {
		return
	}

	ev := e.gatherEvidence(g)
	verdict := g.diagnosis.Update(&ev.group)
	e.lagByBroker.move(g, verdict.Leader)
	if verdict.Located {
		g.places = nil
		for _, i := range verdict.Partitions[:min(len(verdict.Partitions), maxPlaces)] {
			g.places = append(g.places, ev.places[i])
		}
	}

	whole.measureCapacity()
	for _, s := range g.topics {
		topic := e.topicSubject(s)
		topic.measureCapacity()
	}
}

func (e *Engine) clearDiagnosis(g *group) {
	e.lagByBroker.move(g, noLeader)
	g.diagnosis = diagnose.Diagnosis{}
	g.places = nil
}

func (s *subject) symptoms() diagnose.Symptoms {
	g := s.group
	return diagnose.Symptoms{
		Behind:   g.reading.behind,
		Lost:     g.reading.lost,
		AheadBy:  s.sum((*position).aheadBy),
		Deserted: g.hadMembers && len(g.members) == 0 && g.reading.lag > 0 && !g.habit.IsScheduled(),
	}
}

// gatherEvidence describes a group for package diagnose. The result is valid until the next call.
func (e *Engine) gatherEvidence(g *group) *evidence {
	ev := &e.evidence
	ev.places = slices.Delete(ev.places, 0, len(ev.places))
	ev.group = diagnose.Group{
		Now:            e.now,
		Lag:            g.reading.lag,
		Behind:         g.reading.behind,
		StalledFor:     g.reading.stalledFor,
		CommitInterval: g.commitInterval(),
		AdvancedAt:     g.advancedAt,
		SkippedAt:      g.skippedAt,
		Stops:          g.habit.Stops,
		Members:        len(g.members),
		HadMembers:     g.hadMembers,
		MemberLosses:   g.rebalances.losses,
		Paged:          g.paged > 0,
		Partitions:     slices.Delete(ev.group.Partitions, 0, len(ev.group.Partitions)),
	}
	for _, s := range g.topics {
		for _, p := range s.positions {
			if !s.abandoned && !math.IsNaN(p.reading.lag) {
				ev.places = append(ev.places, placeOf(s, p))
				ev.group.Partitions = append(ev.group.Partitions, e.partitionEvidence(s, p))
			}
		}
	}
	return ev
}

func (e *Engine) partitionEvidence(s *subscription, p *position) diagnose.Partition {
	r, l := &p.reading, p.log
	partition := diagnose.Partition{
		Owner:       diagnose.NoOwner,
		Leader:      l.leader,
		Lost:        r.lost,
		AheadBy:     p.aheadBy(),
		LagAge:      r.lagAge,
		Behind:      r.behind,
		StalledFor:  r.stalledFor,
		ProduceRate: r.produceRate,
		ConsumeRate: r.consumeRate,
		TrafficSkew: e.trafficSkew(s, p),
		Rereading:   p.offset < p.rewoundFrom,
		BlockedFor:  l.BlockedFor(p.offset),
		AdvancedAt:  p.advancedAt,
		Backlog:     p.backlog,
		Commits:     p.commits,
		Ends:        l.Ends,
		Estimates:   l.Estimates,
	}
	if p.owner != nil {
		partition.Owner = p.owner.index
		partition.Host = p.owner.Host
	}
	return partition
}

// adviceFacts gives what the next step for a group's cause is worded from.
func (e *Engine) adviceFacts(g *group) diagnose.Facts {
	whole := e.groupSubject(g)
	facts := diagnose.Facts{
		Draining:        g.diagnosis.Draining,
		Broker:          e.lagByBroker.suspect(g),
		Members:         len(g.members),
		MembersNeeded:   whole.membersNeeded(),
		TimePerRecord:   g.timePerRecord,
		MaxPollInterval: g.maxPollInterval,
		Rebalances:      float64(len(g.rebalances.within(diagnose.RebalanceWindow, e.now))),
	}
	for s := range whole.subscriptions() {
		facts.MostPartitions = max(facts.MostPartitions, s.reading.partitions)
	}
	if len(g.places) > 0 {
		facts.Place = e.placeFacts(g.places[0])
	}
	return facts
}

func (e *Engine) placeFacts(at place) *diagnose.Place {
	p, l := at.position, at.position.log
	facts := &diagnose.Place{
		Topic:           at.topic(),
		Partition:       p.partition,
		Offset:          at.offset,
		LogStart:        l.Start,
		LogEnd:          l.End,
		LastStable:      l.Stable,
		TransactionalID: l.TransactionalID,
		RewoundFrom:     p.rewoundFrom,
		ProduceRate:     p.reading.produceRate,
		TrafficSkew:     e.trafficSkew(at.subscription, p),
	}
	if at.owner != nil {
		facts.Owned = true
		facts.ClientID = at.owner.ClientID
		facts.Host = at.owner.Host
	}
	return facts
}
