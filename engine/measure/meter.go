// Package measure gives the signals of a subject. [Meter.Measure] takes the readings that every judgement needs,
// and the [Catalogue] works out the other signals when a rule or a view asks for them.
package measure

import (
	"maps"
	"math"
	"slices"
	"time"

	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

var nan, inf = math.NaN(), math.Inf(1)

// A Meter measures the subjects of one model. It holds scratch space, so each goroutine needs one of its own.
type Meter struct {
	*model.Cluster
	declared func(*model.Group) normal.Declared

	partition model.Reading
	lags      []float64
	sorted    sortedTopic
	evidence  evidence
	allowed   normal.Allowances // of the topic that is being measured, once a partition has needed it
	excused   normal.Headway    // of the excused partitions of the group that is being measured
}

// NewMeter takes a function that gives what overrides say of a group as a whole.
func NewMeter(c *model.Cluster, declared func(*model.Group) normal.Declared) *Meter {
	m := &Meter{Cluster: c, declared: declared}
	m.evidence.group.IsShared = func(i int) bool { return m.othersStandAt(m.evidence.places[i]) }
	return m
}

// Measure brings the readings of a group, its topics and its partitions up to now.
func (m *Meter) Measure(g *model.Group) {
	m.ForgetOrder()
	m.Refresh(g)
	m.excused = normal.Headway{}

	measuredAt := g.Reading.At
	g.Reading = model.UnknownReading
	for _, s := range g.Topics {
		s.Reading = model.UnknownReading
		m.allowed = normal.Allowances{}
		for _, p := range s.Positions { // in a loop of its own, the processor fetches all their memory at once
			p.Fresh = m.IsFresh(p.Log)
		}
		for _, p := range s.Positions {
			m.measurePartition(s, p)
			s.Reading.Include(new(s.ReadingOf(p)))
		}
		m.noteLateness(s)
		if s.Reading.Lateness >= model.ClearLateness || s.Habit.HasSpell() {
			m.followSpell(s)
		}
		if !s.Abandoned {
			g.Reading.Include(&s.Reading)
		}
	}
	if m.excused.Partitions > 0 || g.CatchUp.IsOpen() {
		g.CatchUp.Open().Note(m.excused, g.AdvancedAt, m.Now)
	}

	if g.IsAbsent() {
		g.Reading.Fresh = m.SeesAllGroups()
	}

	whole := m.Group(g)
	if latest := whole.latestTopic(); latest != nil { // which leaves out the topics that are never paged for
		g.Reading.Lateness = latest.Reading.Lateness
	}
	m.noteBehind(g, measuredAt)
}

// measurePartition leaves a partition with stale watermarks its last values, so that its ages stop growing.
func (m *Meter) measurePartition(s *model.Subscription, p *model.Position) {
	l := p.Log
	if !p.Fresh {
		return
	}
	if !p.HasOffset() {
		p.AssumeOffset(m.Now)
	}
	m.ExcuseOutage(s, p)
	records, first := l.Unread(p.Offset)
	if ignored := s.Habit.Declared().IgnoreLag; records <= ignored {
		records = 0
	} else if ignored > 0 { // the records that may wait for ever say nothing of how late the others are
		_, first = l.Unread(first + ignored)
	}
	m.FollowAhead(s, p)
	// Kafka Streams deletes what it has just committed, and a poll may show the deletion before the commit.
	if mayBeCommitted := s.Group.MembersArePolled && m.Now.Sub(l.DeletedAt()) < m.StaleAfter; p.Lost() > 0 || !mayBeCommitted {
		p.SetLost(float64(l.Lost(p.Offset)))
	}
	wasBehind := p.Behind()
	p.MeasuredAt = m.Now
	p.Lag = float64(records)
	p.MeasureConsumeRate(m.Now)
	p.Trend.Sample(p.Lag)

	if records == 0 {
		p.LagAge = 0
		p.SetBehind(0)
		p.ExcusedAt = 0
		p.SetInBurst(false)
		disinherit(s, p)
		return
	}
	m.measureBehind(s, p, first, m.measureAge(s, p, first), wasBehind)
}

// measureAge is for a partition whose oldest unread record is at first. It gives the part of that age which can make it behind.
func (m *Meter) measureAge(s *model.Subscription, p *model.Position, first int64) time.Duration {
	l := p.Log
	sinceAdvance := m.Now.Sub(p.AdvancedAt)

	// Producers' clocks can be wrong, so an age that rests on them never exceeds the time since the group advanced.
	observed := m.Now.Sub(p.ArrivalOf(first))
	if first < l.EstimatedUntil {
		observed = min(observed, sinceAdvance)
	}
	age := max(observed, min(l.EstimatedAge(first, m.Now), sinceAdvance))
	p.LagAge = series.Seconds(age)

	// For the same reason, an estimate makes a group behind only once a commit is overdue by our own clock.
	if age > observed && observed <= min(s.Interval(), model.LongestGrace)+5*time.Second {
		return observed
	}
	return age
}

// MeasureLog needs every partition, since a rate that lacks one could end an alert that should go on.
func (m *Meter) MeasureLog(w *model.WatchedLog) {
	r := model.UnknownReading
	r.At = m.Now
	r.Partitions = int32(len(w.Topic.Logs))
	r.Fresh = r.Partitions > 0 && m.Now.Sub(w.Topic.FirstPolledAt) >= m.StaleAfter // by then, every broker has given its part
	r.ProduceRate = 0
	for _, partition := range slices.Sorted(maps.Keys(w.Topic.Logs)) { // in order, because that decides how floats are rounded
		l := w.Topic.Logs[partition]
		if !m.IsFresh(l) {
			w.Reading.Fresh = false
			return
		}
		r.ProduceRate += l.ProduceRate
		if l.PolledAt().Sub(l.FirstPoll.At) < topiclog.RateWindow { // a few seconds without a record do not make a rate of 0
			r.ProduceRate = nan
		}
	}
	w.Reading = r
}
