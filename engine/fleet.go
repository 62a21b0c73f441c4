package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/series"
)

const (
	// linkEvery is how often the unwell groups are compared. A group is unwell for half a minute before it is paged for.
	linkEvery = 5 * time.Second
	// onsetSettlesIn is how long after a trouble has shown its onset is still worked out anew.
	onsetSettlesIn = 45 * time.Second
	// floodShowsIn is how long after its onset a trouble is still traced upstream. Later, the topic's history is too coarse.
	floodShowsIn = 5 * time.Minute
	maxEnded     = 10_000
)

// fleetState is what the engine keeps in order to link groups.
type fleetState struct {
	unwell    map[*group]bool
	ended     []linking.Episode
	comebacks map[string]linking.Comeback // by group
	linkedAt  series.Timestamp
	report    *linking.Report // of the last linking; it is never changed

	peers       []*linking.Report
	peerMissing bool
	peerStands  map[linking.Record]bool
}

// A trouble is an unwell group, as it is compared with others.
type trouble struct {
	linking.Trouble
	topic           *topic
	shownAt         series.Timestamp
	tracedAt        series.Timestamp
	wellNeighbours  int
	membersReplaced series.Timestamp // when that began, if it was just before the onset; else 0
}

// FleetReport gives what the other replicas need, in order to link their groups with this engine's.
func (e *Engine) FleetReport() *linking.Report { return cmp.Or(e.fleet.report, &linking.Report{}) }

// HearFleet takes the latest report of each other replica, or nil for one that did not answer.
// No link is drawn or dropped while one is missing, since its groups might be the ones that refute it.
func (e *Engine) HearFleet(reports []*linking.Report) {
	f := &e.fleet
	f.peerMissing = slices.Contains(reports, nil)
	f.peers = slices.DeleteFunc(slices.Clone(reports), func(r *linking.Report) bool { return r == nil })
	f.peerStands = map[linking.Record]bool{}
	for _, r := range f.peers {
		for _, t := range r.Troubles {
			for _, stand := range cmp.Or(t, &linking.Trouble{}).Stands {
				f.peerStands[stand.Record] = f.peerStands[stand.Record] || stand.Owned
			}
		}
	}
}

// needsTrace reports whether the next diagnosis of a group should say where and when it fell behind.
func (e *Engine) needsTrace(g *group) bool {
	return g.trouble == nil || g.trouble.tracedAt.Slot(linkEvery) != e.now.Slot(linkEvery)
}

func (e *Engine) openTrouble(g *group) *trouble {
	if g.trouble == nil {
		g.trouble = &trouble{shownAt: e.now}
		g.trouble.Group = g.name
		g.trouble.Broker = noLeader
		e.tallies.Lock()
		defer e.tallies.Unlock()
		e.fleet.unwell[g] = true
	}
	return g.trouble
}

// noteTrace leaves a group that is catching up its last footprint, since its partitions drain one after another.
func (e *Engine) noteTrace(g *group, trace *diagnose.Trace, places []place) {
	t := e.openTrouble(g)
	t.tracedAt = e.now
	if trace == nil || (g.diagnosis.Draining && t.topic != nil) {
		return
	}
	onset := t.Onset
	t.Footprint = trace.Footprint
	if e.now.Sub(t.shownAt) > onsetSettlesIn || g.diagnosis.IsRestored() {
		t.Onset = onset
	}
	t.topic = places[trace.Worst].subscription.topic
	t.Topic = t.topic.name
	t.membersReplaced = cmp.Or(t.membersReplaced, g.rollout.justBefore(t.Onset, t.Slack))

	t.Stands = nil
	for _, i := range trace.Still[:min(len(trace.Still), linking.MaxStands)] {
		p := places[i].position
		stand := linking.Stand{Record: linking.Record{Topic: places[i].topic(), Partition: p.partition, Offset: p.offset}, Owned: p.isOwned()}
		if !p.log.Predates(p.offset) {
			stand.ArrivedAt = p.oldest.arrivedAt
		}
		t.Stands = append(t.Stands, stand)
	}
}

func (e *Engine) endTrouble(g *group) {
	if g.trouble == nil {
		return
	}
	e.tallies.Lock()
	defer e.tallies.Unlock()
	if f := &e.fleet; len(f.ended) < maxEnded {
		f.ended = append(f.ended, g.trouble.Episode())
	}
	delete(e.fleet.unwell, g)
	g.trouble = nil
}

// noteComeback is called for a commit that moves forward, before the group takes it.
func (e *Engine) noteComeback(s *subscription, p *position, at series.Timestamp) {
	g := s.group
	stoodStillFor := at.Sub(g.advancedAt)
	if g.trouble == nil || min(stoodStillFor, series.Duration(p.reading.stalledFor)+time.Second) < linking.ShortestHang {
		return
	}
	e.fleet.comebacks[g.name] = linking.Comeback{Group: g.name, StoppedAt: g.advancedAt, ResumedAt: at, Period: s.habit.Cadence(s.reader())}
}

// link compares the unwell groups, and gives each its link.
func (e *Engine) link() {
	f := &e.fleet
	if f.linkedAt.Slot(linkEvery) == e.now.Slot(linkEvery) {
		return
	}
	f.linkedAt = e.now
	if len(f.unwell)+len(f.ended)+len(f.comebacks)+len(f.peers) == 0 {
		f.report = nil
		return
	}
	f.report = &linking.Report{}
	f.reportPast(e.now)
	reports := append([]*linking.Report{f.report}, f.peers...)
	judged := e.reportTroubles(reports)

	survey := linking.NewSurvey(e.now, reports...)
	f.report.Census = e.takeCensus(survey.BlankCensus())
	if f.peerMissing || len(judged) == 0 {
		return
	}
	links := survey.Links()
	for _, g := range judged {
		g.trouble.wellNeighbours = survey.WellNeighbours(&g.trouble.Trouble)
		before := g.linkNews()
		g.tie.Update(survey, links[g.name], linking.Standing{Cause: g.diagnosis.Cause, Paged: g.paged > 0, Draining: g.diagnosis.Draining})
		if g.firing > 0 && g.linkNews() != before {
			for _, a := range e.Firing(g.name) {
				e.emit(Changed, a)
			}
		}
	}
}

// reportPast adds the recent troubles and comebacks to the report, and forgets the others.
func (f *fleetState) reportPast(now series.Timestamp) {
	f.ended = slices.DeleteFunc(f.ended, func(ended linking.Episode) bool { return now.Sub(ended.Onset) > linking.Memory })
	maps.DeleteFunc(f.comebacks, func(_ string, c linking.Comeback) bool { return now.Sub(c.ResumedAt) > linking.Memory })
	f.report.Ended = slices.Clone(f.ended)
	f.report.Comebacks = slices.Collect(maps.Values(f.comebacks))
}

// reportTroubles adds the troubles to this engine's report. It returns their groups, without those that are held.
func (e *Engine) reportTroubles(reports []*linking.Report) (judged []*group) {
	copies := make([]linking.Trouble, 0, len(e.fleet.unwell))
	for g := range e.fleet.unwell {
		t := g.trouble
		t.Cause = g.diagnosis.Cause.String()
		if t.topic != nil && e.now.Sub(t.Onset) < floodShowsIn && !g.diagnosis.IsRestored() {
			t.Flood = linking.Trace(&t.Trouble, t.topic.traffic, e.now, reports...)
		} else if g.diagnosis.Cause.Side() != diagnose.Producers {
			t.Flood = nil
		}
		copies = append(copies, t.Trouble)
		e.fleet.report.Troubles = append(e.fleet.report.Troubles, &copies[len(copies)-1])
		if e.isJudged(g) {
			judged = append(judged, g)
		}
	}
	return judged
}

func (e *Engine) isJudged(g *group) bool {
	return e.canJudge(g.shard) && g.reading.fresh && !g.isExempt()
}

// traffic implements [linking.Traffic]. It adds the partitions in order, because that decides how floats are rounded.
func (t *topic) traffic(from, to series.Timestamp) float64 {
	total := nan
	for _, partition := range slices.Sorted(maps.Keys(t.logs)) {
		total = series.Sum(total, t.logs[partition].Ends.Rate(from, to))
	}
	return total
}
