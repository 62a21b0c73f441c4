package engine

import (
	"errors"
	"math"
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// A stint is what one member has done between two commits.
type stint struct {
	took       time.Duration // 0 if a rebalance has cut into it
	records    int64
	backlogged int64 // those of the records whose partitions were behind
	pace       diagnose.Pace
}

func (s stint) isBacklogged() bool { return 2*s.backlogged > s.records }

// noteStint is called for each partition of a commit that moves forward, after the member has taken that commit.
func (e *Engine) noteStint(g *group, p *position, records int64) {
	latest := &g.committer(p).stints[0]
	latest.records += records
	if p.reading.fresh && p.reading.behind >= diagnose.HealthyWithin.Seconds() && e.canJudge(g.shard) {
		latest.backlogged += records
	}
}

// beginStint is called as a member's commit begins to come in, which it does one partition at a time.
//
// A stint shows the member's speed only if those before and after it had a backlog too. The first of a backlog may hold a hang,
// and the last may end idle. Its partitions need not be the same, since a Java consumer drains them one after another.
func (g *group) beginStint(m *member, at series.Timestamp) {
	after, measured, before := m.stints[0], m.stints[1], m.stints[2]
	next := stint{pace: g.diagnosis.Cause.Pace()}
	if g.diagnosis.Draining {
		next.pace = diagnose.UsualPace
	}
	if m.committedAt > g.membersAt {
		next.took = at.Sub(m.committedAt)
	}
	m.stints = [...]stint{next, after, measured}

	wasBusy := before.isBacklogged() && measured.isBacklogged() && after.isBacklogged()
	isOrdinary := measured.took > 0 && measured.took <= 3*after.took && measured.pace != diagnose.UnevenPace
	if wasBusy && isOrdinary && g.gauge.NoteWork(measured.records, measured.took, measured.pace == diagnose.SlowedPace, at) {
		g.habitUnsaved = true
	}
}

// workingMembers counts those that own a partition. A group that assigns its own partitions counts as one.
func (s *subject) workingMembers() float64 {
	if !s.group.hasOwners() {
		return 1
	}
	whole := s.engine.groupSubject(s.group)
	return float64(len(s.group.members)) - whole.idleMembers()
}

func (g *group) hasOwners() bool { return g.hadMembers && !g.assignsItself && !g.isShareGroup }

// capacity leaves a topic what the group's other topics do not take.
func (s *subject) capacity() float64 {
	all := s.group.gauge.Current() * s.workingMembers()
	if s.subscription == nil || len(s.group.topics) == 1 {
		return all
	}
	return max(0, all-(s.group.reading.produceRate-s.reading().produceRate))
}

func (s *subject) sustainedRate() float64 {
	if s.group.gauge.Sustained.Rate == 0 {
		return nan
	}
	return s.group.gauge.Sustained.Rate * s.workingMembers()
}

func (s *subject) membersNeeded() float64 {
	perMember := s.group.gauge.Current()
	if !s.group.hasOwners() || math.IsNaN(perMember) {
		return nan
	}
	members, _ := s.engine.load(s.group).MembersFor(perMember)
	return members
}

func (e *Engine) load(g *group) capacity.Load {
	whole := e.groupSubject(g)
	return capacity.Load{
		Traffic:    g.reading.produceRate,
		Hottest:    whole.max(func(p *position) float64 { return p.reading.produceRate }),
		Partitions: int(g.reading.partitions),
	}
}

// busiestRate gives the consume rate of the busiest member. It is 0 while that rate could still be the work of others.
func (e *Engine) busiestRate(g *group) (busiest float64) {
	if e.now.Sub(max(g.membersAt, g.seenAt)) < time.Minute || g.skip != nil || g.reading.lost > 0 {
		return 0
	}
	rates := make([]float64, max(1, len(g.members)))
	whole := e.groupSubject(g)
	for p := range whole.positions() {
		if p.owner != nil || !g.hasOwners() {
			index := g.committer(p).index
			rates[index] = series.Sum(rates[index], p.reading.consumeRate)
			busiest = max(busiest, rates[index])
		}
	}
	return busiest
}

// Forecasts says how each group that has traffic would do at a multiple of its peak, in no order.
// A group that has no members at present is taken to have one.
func (e *Engine) Forecasts(multiple float64) (forecasts []capacity.Forecast) {
	for _, g := range e.groups {
		members := 0
		if g.hasOwners() {
			members = max(1, len(g.members))
		}
		if f, hasTraffic := g.gauge.Forecast(e.load(g), members, multiple); hasTraffic && !g.isExempt() {
			f.Cluster = e.cluster
			f.Group = g.name
			f.Labels = e.viewWithoutSignals(g).Labels
			forecasts = append(forecasts, f)
		}
	}
	return forecasts
}

// noteStrength is called for a group that was just diagnosed.
func (e *Engine) noteStrength(g *group) {
	whole, r := e.groupSubject(g), &g.reading
	switch {
	case !g.strength.IsKnown() && g.bornAt != 0:
		g.strength.NoteWell(len(g.members), e.now)
	case g.diagnosis.Cause != diagnose.None || r.behind >= diagnose.HealthyWithin.Seconds() || (len(g.members) == 0 && r.lag > 0):
		g.strength.NoteTrouble()
	case g.strength.IsKnown() || !whole.predatesHistory(): // just after a start, an old backlog looks new
		g.strength.NoteWell(len(g.members), e.now)
	}
	if g.hasOwners() && g.strength.MarkForStoring(g.scaler != nil) {
		g.habitUnsaved = true
	}
}

// Scale says how many members a group should have, or why it cannot tell. found is false if there is no such group.
// It remembers what it has said, so that its advice does not flap. That changes no alert.
func (e *Engine) Scale(name string) (advice capacity.Advice, found bool, err error) {
	g := e.groups[name]
	switch {
	case g == nil:
		return advice, false, nil
	case !e.canJudge(g.shard) || g.reading.partitions == 0:
		return advice, true, errors.New(e.whyNotJudged(g))
	case !g.hasOwners():
		return advice, true, errors.New("Kafka does not say which of its members has which partition") //nolint:staticcheck // a name
	}

	state := capacity.State{
		Now: e.now, Load: e.load(g), Members: len(g.members), ChangedAt: g.membersAt,
		ConsumeRate: g.reading.consumeRate, HasLag: g.reading.lag > 0,
		PerMember: g.gauge.Current(), AtLeast: g.gauge.Sustained.Rate,
	}
	whole := e.groupSubject(g)
	state.Latest = whole.sum(func(p *position) float64 {
		if !p.log.Known() {
			return nan
		}
		return p.log.Ends.Rate(p.log.PolledAt().Add(-capacity.LatestWindow), p.log.PolledAt())
	})
	for p := range whole.positions() {
		if !p.reading.fresh {
			return advice, true, errors.New("some of its watermarks are stale")
		}
		if p.reading.behind >= diagnose.HealthyWithin.Seconds() {
			state.Backlog += p.reading.lag
		}
	}
	if cause := g.diagnosis.Cause; cause != diagnose.None && !cause.NeedsMembers() && !g.diagnosis.Draining {
		state.Incurable = cause.String()
	}
	if g.scaler == nil {
		g.scaler = &capacity.Scaler{}
	}
	advice, err = g.scaler.Advise(state, &g.strength)
	return advice, true, err
}
