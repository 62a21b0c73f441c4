package engine

import (
	"math"
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
)

// A reading holds the signals that are needed whenever a partition, a topic or a group is judged.
// The other signals are worked out when a rule or a view asks for them. Times are in seconds, and NaN is unknown.
type reading struct {
	partitions int32
	fresh      bool             // it was measured just now; otherwise it holds the last values that were measured
	at         series.Timestamp // when those were measured

	lag, lost                  float64
	produceRate, consumeRate   float64
	lagAge, stalledFor, behind float64
	lateness                   float64
}

var (
	nan = math.NaN()
	inf = math.Inf(1)

	unknownReading = reading{lag: nan, lost: nan, produceRate: nan, consumeRate: nan, lagAge: nan, stalledFor: nan, behind: nan, lateness: nan}
)

// lagTime is 0 when there is no lag, whatever the rate. Otherwise it would be unknown for an idle group,
// whose alert would then never resolve.
func (r *reading) lagTime() float64 {
	if r.lag == 0 {
		return 0
	}
	return r.lag / r.consumeRate
}

func (r *reading) catchUpTime() float64 {
	if r.lag == 0 {
		return 0
	}
	return r.lag / max(0, r.consumeRate-r.produceRate)
}

// include adds a partition's reading to its topic's, or a topic's to its group's. What is unknown is left out,
// so that one partition without watermarks does not hide the others.
func (r *reading) include(part *reading) {
	r.fresh = r.fresh || part.fresh
	r.at = max(r.at, part.at)
	r.partitions += part.partitions
	r.lag = series.Sum(r.lag, part.lag)
	r.lost = series.Sum(r.lost, part.lost)
	r.produceRate = series.Sum(r.produceRate, part.produceRate)
	r.consumeRate = series.Sum(r.consumeRate, part.consumeRate)
	r.lagAge = series.Max(r.lagAge, part.lagAge)
	r.stalledFor = series.Max(r.stalledFor, part.stalledFor)
	r.behind = series.Max(r.behind, part.behind)
	r.lateness = series.Max(r.lateness, part.lateness)
}

// measure brings the readings of a group, its topics and its partitions up to now.
func (e *Engine) measure(g *group) {
	e.sorted.of = nil
	g.dormant = g.isDormant(e.now)
	g.advanceTrends(e.now)
	g.updateSkip(e.now)
	e.excused = habit.Headway{}

	g.reading = unknownReading
	for _, s := range g.topics {
		e.updateAbandoned(s)
		e.claimPartitions(s)
		s.reading = unknownReading
		for _, p := range s.positions {
			e.measurePartition(s, p)
			s.reading.include(&p.reading)
		}
		if !s.abandoned {
			g.reading.include(&s.reading)
		}
	}
	g.catchUp.Note(e.excused, g.advancedAt, e.now)

	whole := e.groupSubject(g)
	if latest := whole.latestTopic(); latest != nil { // which leaves out the topics that are never paged for
		g.reading.lateness = latest.reading.lateness
	}
}

// measurePartition leaves a partition with stale watermarks its last values, so that its ages stop growing.
func (e *Engine) measurePartition(s *subscription, p *position) {
	r, l := &p.reading, p.log
	r.partitions = 1
	r.fresh = e.isFresh(l)
	if !r.fresh {
		return
	}
	if !p.hasOffset() {
		p.assumeOffset(e.now)
	}
	e.excuseOutage(s.group, p)
	records, first := l.Unread(p.offset)
	if ignored := s.habit.IgnoreLag(); records <= ignored {
		records = 0
	} else if ignored > 0 { // the records that may wait for ever say nothing of how late the others are
		_, first = l.Unread(first + ignored)
	}
	e.followAhead(s, p)
	r.at = e.now
	r.lag = float64(records)
	r.lost = float64(l.Lost(p.offset))
	r.produceRate = l.ProduceRate
	p.measureConsumeRate(e.now)
	p.trend.Sample(r.lag)

	if records == 0 {
		r.lagAge = 0
		r.stalledFor = 0
		r.behind = 0
		r.lateness = 0
		p.excusedAt = 0
		return
	}
	e.measureAges(s, p, first)
}

// measureAges works out the ages for a partition whose oldest unread record is at first.
func (e *Engine) measureAges(s *subscription, p *position, first int64) {
	r, l := &p.reading, p.log
	sinceAdvance := e.now.Sub(p.advancedAt)

	// Producers' clocks can be wrong, so an age that rests on them never exceeds the time since the group advanced.
	observed := e.now.Sub(p.arrivalOf(first))
	if first < l.EstimatedUntil {
		observed = min(observed, sinceAdvance)
	}
	age := max(observed, min(l.EstimatedAge(first, e.now), sinceAdvance))
	r.lagAge = series.Seconds(age)
	r.stalledFor = series.Seconds(min(age, sinceAdvance))

	// For the same reason, an estimate makes a group behind only once a commit is overdue by our own clock.
	if observed <= min(s.interval(), longestGrace)+5*time.Second {
		age = observed
	}
	e.measureBehind(s, p, first, age)
}
