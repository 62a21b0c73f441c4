package engine

import (
	"math"
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/habit"
	"lagwatch/engine/series"
)

// A place is a partition of a group, with the owner and the offsets that it had when it was picked out.
type place struct {
	subscription *subscription
	position     *position
	owner        *member
	offset       int64
	logStart     int64
}

func placeOf(s *subscription, p *position) place {
	at := place{subscription: s, position: p, owner: p.owner, offset: p.offset, logStart: p.log.Start}
	if s.group.skipped(p) > 0 {
		at.offset = s.group.skip.jumps[p].from
	}
	return at
}

func (p place) topic() string { return p.subscription.topic.name }

// evidence is a group as package diagnose takes it. places[i] is where group.Partitions[i] came from.
type evidence struct {
	group   diagnose.Group
	places  []place
	commits series.History // of all the partitions, one after another
}

func (ev *evidence) commitsOf(p *position) series.History {
	first := len(ev.commits)
	ev.commits = p.commits.AppendTo(ev.commits)
	return slices.Clip(ev.commits[first:])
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
	e.countLagOn(verdict.Leader, g)
	if ev.group.NeedsTrace {
		e.noteTrace(g, verdict.Trace, ev.places)
	}
	if verdict.Located {
		g.places = nil
		for _, i := range verdict.Partitions[:min(len(verdict.Partitions), maxPlaces)] {
			g.places = append(g.places, ev.places[i])
		}
	}
}

func (e *Engine) clearDiagnosis(g *group) {
	e.countLagOn(noLeader, g)
	g.diagnosis = diagnose.Diagnosis{}
	g.places = nil
	g.gauge.Recover()
	e.endTrouble(g)
	if g.paged == 0 { // an alert that has yet to close keeps its link
		g.tie = linking.Tie{}
	}
}

func (s *subject) symptoms() diagnose.Symptoms {
	g := s.group
	return diagnose.Symptoms{
		Behind:   g.reading.urgency(),
		Lost:     g.reading.lost,
		AheadBy:  s.sum((*position).aheadBy),
		Skipped:  s.skipped(),
		Deserted: g.isDeserted(),
	}
}

// urgency is behind, but sped up for a group that may be less late than others, so that it has a cause in time.
func (r *reading) urgency() float64 {
	const usualTolerance = habit.DefaultLateAfter - habit.CaughtUpWithin
	return max(r.behind, r.lateness*usualTolerance.Seconds())
}

// needsAttention reports whether a topic is one that its group would be paged for.
func (e *Engine) needsAttention(s *subscription) bool { return !s.isMuted() && e.isUnwell(s) }

// isTolerated reports whether a topic's owner allows it a lag that would otherwise be a fault.
func (e *Engine) isTolerated(s *subscription) bool {
	return (s.isMuted() || s.habit.LateAfter() > habit.DefaultLateAfter) && !e.needsAttention(s)
}

// gatherEvidence describes a group for package diagnose. The result is valid until the next call.
func (e *Engine) gatherEvidence(g *group) *evidence {
	ev := &e.evidence
	ev.places = slices.Delete(ev.places, 0, len(ev.places))
	ev.commits = ev.commits[:0]
	ev.group = diagnose.Group{
		Now:          e.now,
		Lag:          g.reading.lag,
		AdvancedAt:   g.advancedAt,
		SkippedAt:    g.skippedAt,
		Stops:        g.stops,
		Members:      len(g.members),
		HadMembers:   g.hadMembers,
		MemberLosses: g.rebalances.losses,
		Paged:        g.paged > 0,
		NeedsTrace:   e.needsTrace(g),
		Partitions:   slices.Delete(ev.group.Partitions, 0, len(ev.group.Partitions)),
	}
	anyNeedsAttention := slices.ContainsFunc(g.topics, e.needsAttention)
	for _, s := range g.topics {
		switch {
		case s.abandoned:
		case anyNeedsAttention && e.isTolerated(s):
			e.addWitnesses(s)
		default:
			e.addEvidence(s)
		}
	}
	return ev
}

func (e *Engine) addEvidence(s *subscription) {
	ev := &e.evidence
	if behind := s.reading.urgency(); behind >= ev.group.Behind {
		ev.group.Behind = behind
		ev.group.StalledFor = s.reading.stalledFor
		ev.group.CommitInterval = s.habit.Cadence(s.reader())
	}
	for _, p := range s.positions {
		if !math.IsNaN(p.reading.lag) {
			ev.add(s, p, e.partitionEvidence(s, p))
		}
	}
}

// addWitnesses is for a topic whose lag must not name the cause. Its partitions that move still show that their owners work.
func (e *Engine) addWitnesses(s *subscription) {
	for _, p := range s.positions {
		if e.now.Sub(p.advancedAt) < diagnose.UnhealthyFrom {
			all := e.partitionEvidence(s, p)
			e.evidence.add(s, p, diagnose.Partition{
				Owner: all.Owner, Host: all.Host, Leader: all.Leader,
				ProduceRate: all.ProduceRate, ConsumeRate: all.ConsumeRate, AdvancedAt: all.AdvancedAt,
			})
		}
	}
}

func (ev *evidence) add(s *subscription, p *position, partition diagnose.Partition) {
	ev.places = append(ev.places, placeOf(s, p))
	ev.group.Partitions = append(ev.group.Partitions, partition)
}

func (e *Engine) partitionEvidence(s *subscription, p *position) diagnose.Partition {
	r, l := &p.reading, p.log
	partition := diagnose.Partition{
		Owner:       diagnose.NoOwner,
		Leader:      l.leader,
		Lost:        r.lost,
		AheadBy:     p.aheadBy(),
		LagAge:      r.lagAge,
		Behind:      r.urgency(),
		Skipped:     s.group.skipped(p),
		Period:      s.habit.Cadence(s.reader()),
		Unassigned:  s.isUnassigned(p),
		Shared:      e.othersStandAt(s, p),
		FirstSeenAt: p.oldest.firstSeen.At,
		UnreadThen:  p.oldest.firstSeen.Offset - p.oldest.offset,
		StalledFor:  r.stalledFor,
		ProduceRate: r.produceRate,
		ConsumeRate: r.consumeRate,
		TrafficSkew: e.trafficSkew(s, p),
		Rereading:   p.offset < p.rewoundFrom,
		BlockedFor:  l.BlockedFor(p.offset),
		AdvancedAt:  p.advancedAt,
		Backlog:     p.backlog,
		Commits:     e.evidence.commitsOf(p),
		Ends:        l.Ends,
		Estimates:   l.Estimates,
	}
	if p.owner != nil {
		partition.Owner = p.owner.index
		partition.Host = p.owner.Host
	}
	return partition
}

// othersStandAt reports whether a group that has members stands still at the same offset as a stalled partition.
func (e *Engine) othersStandAt(s *subscription, p *position) bool {
	const stalledAfter = diagnose.UnhealthyFrom
	if p.reading.behind == 0 || p.reading.stalledFor < stalledAfter.Seconds() || !p.isOwned() {
		return false
	}
	if e.fleet.peerStands[linking.Record{Topic: s.topic.name, Partition: p.partition, Offset: p.offset}] {
		return true
	}
	return slices.ContainsFunc(s.topic.readers, func(other *subscription) bool {
		i, found := other.searchPartition(p.partition)
		if other == s || !found {
			return false
		}
		theirs := other.positions[i]
		return theirs.committed && theirs.offset == p.offset && theirs.isOwned() && e.now.Sub(theirs.advancedAt) >= stalledAfter
	})
}

// adviceFacts gives what the next step for a group's cause is worded from.
func (e *Engine) adviceFacts(g *group) diagnose.Facts {
	whole := e.groupSubject(g)
	facts := diagnose.Facts{
		Present:         g.diagnosis.Present,
		Draining:        g.diagnosis.Draining,
		Broker:          e.lagByBroker.suspect(g),
		Members:         len(g.members),
		MembersNeeded:   whole.membersNeeded(),
		TimePerRecord:   g.timePerRecord,
		MaxPollInterval: g.maxPollInterval,
		Rebalances:      float64(len(g.rebalances.within(diagnose.RebalanceWindow, e.now))),
		HasObjective:    g.budget != nil,
		Framework:       g.framework,
	}
	if t := g.trouble; t != nil {
		facts.WellNeighbours = t.wellNeighbours
		facts.AfterRollout = t.membersReplaced != 0
	}
	if link := g.tie.Shown(); link != nil {
		facts.FirstStep = link.Advice
		facts.Flooded = link.IsFlood()
	}
	if origin := g.origin(); origin != "" && origin != linking.BrokerOrigin(facts.Broker) {
		facts.Broker = noLeader // it only happens to lead those partitions
	}
	for s := range whole.subscriptions() {
		if s.reading.behind >= g.reading.behind/2 {
			facts.MostPartitions = max(facts.MostPartitions, float64(s.reading.partitions))
		}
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
		LogStart:        at.logStart,
		LogEnd:          l.End,
		LastStable:      l.Stable,
		TransactionalID: l.TransactionalID,
		ProduceRate:     p.reading.produceRate,
		TrafficSkew:     e.trafficSkew(at.subscription, p),
	}
	if p.offset < p.rewoundFrom {
		facts.RewoundFrom = p.rewoundFrom
	}
	if at.owner != nil {
		facts.Owned = true
		facts.ClientID = at.owner.ClientID
		facts.Host = at.owner.Host
		facts.StillBeside = e.stillBeside(at)
	}
	return facts
}

// stillBeside counts the partitions on which a place's owner is behind and has stopped, and that the alert does not name.
func (e *Engine) stillBeside(at place) (count int) {
	g := at.subscription.group
	whole := e.groupSubject(g)
	for p := range whole.positions() {
		isNamed := slices.ContainsFunc(g.places, func(named place) bool { return named.position == p })
		if p.owner == at.owner && !isNamed && min(p.reading.behind, p.reading.stalledFor) >= diagnose.UnhealthyFrom.Seconds() {
			count++
		}
	}
	return count
}
