package engine

import "math"

// A reading is the signals that every judgement needs, of a partition, topic or group. The
// rest are worked out when a rule or a view asks. Times are seconds, and NaN is unknown.
type reading struct {
	fresh bool    // measured just now; otherwise the values are the last that were
	at    instant // when that was

	lag, lost                  float64
	produceRate, consumeRate   float64
	lagAge, stalledFor, behind float64
	partitions                 float64
}

var (
	nan = math.NaN()
	inf = math.Inf(1)

	unknownReading = reading{lag: nan, lost: nan, produceRate: nan, consumeRate: nan, lagAge: nan, stalledFor: nan, behind: nan}
)

// lagTime is 0 without lag, whatever the rate: otherwise an idle group would be unknown,
// and its alert would never resolve.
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

// measure brings a group's readings up to now.
func (e *Engine) measure(g *group) {
	e.ranking.of = nil
	g.dormant = g.isDormant(e.now)
	g.turnPeriod(e.now)
	whole, interval := unknownReading, g.interval()
	for _, s := range g.topics {
		s.abandoned = s.isAbandoned(e.now)
		s.reading = unknownReading
		for _, p := range s.positions {
			e.measurePartition(s, p, interval)
			s.reading.include(&p.reading)
		}
		if !s.abandoned {
			whole.include(&s.reading)
		}
	}
	g.reading = whole
}

// measurePartition leaves a stale partition its last values, so its clocks stop.
func (e *Engine) measurePartition(s *subscription, p *position, interval instant) {
	r, l := &p.reading, p.log
	r.fresh = e.fresh(l)
	r.partitions = 1
	if !r.fresh {
		return
	}
	if !p.placed() {
		p.place(e.now)
	}
	records, first := l.unread(p.offset)
	if records <= s.ignoreLag {
		records = 0
	}
	r.at, r.lag, r.lost = e.now, float64(records), float64(l.lost(p.offset))
	r.produceRate, r.consumeRate = l.produceRate, p.consumeRate(e.now)
	p.trend.sample(r.lag)
	if records == 0 {
		r.lagAge = 0
		r.stalledFor = 0
		r.behind = 0
		return
	}

	seen := e.now - l.ends.passed(first)
	if first < l.estimatedUntil {
		seen = min(seen, e.now-p.advancedAt)
	}
	age := max(seen, min(l.estimatedAge(first, e.now), e.now-p.advancedAt))
	stalled := min(age, e.now-p.advancedAt)
	r.lagAge, r.stalledFor = age.seconds(), stalled.seconds()

	// Producers' clocks can lie, so an estimate counts only once a commit is overdue by our own.
	if seen <= interval+5*second {
		age = seen
		stalled = min(seen, stalled)
	}
	behind := max(0, age-interval, age-stalled-s.group.habit.left).seconds()
	if !(behind > r.behind && e.excuses(s.group, p, interval)) {
		r.behind = behind
	}
}

// excuses reports whether a partition has yet to have its chance to commit, since it got a new
// owner or since lagwatch lost sight of it. Meanwhile it falls no further behind.
func (e *Engine) excuses(g *group, p *position, interval instant) bool {
	if resumed := max(p.log.resumeAt, g.shard.resumeAt) - grace; p.recent[0] < resumed && e.now < resumed+interval {
		return true
	}
	return p.reassignedAt != 0 && e.now < p.reassignedAt+min(interval, p.rhythm())
}

// include adds a narrower reading to a wider one. What is unknown is left out, so one
// silent partition does not hide the rest.
func (r *reading) include(part *reading) {
	r.fresh = r.fresh || part.fresh
	r.at = max(r.at, part.at)
	r.partitions = r.partitions + part.partitions
	sum(&r.lag, part.lag)
	sum(&r.lost, part.lost)
	sum(&r.produceRate, part.produceRate)
	sum(&r.consumeRate, part.consumeRate)
	greatest(&r.lagAge, part.lagAge)
	greatest(&r.stalledFor, part.stalledFor)
	greatest(&r.behind, part.behind)
}

func sum(total *float64, n float64) {
	if math.IsNaN(*total) {
		*total = n
	} else if !math.IsNaN(n) {
		*total += n
	}
}

func greatest(most *float64, n float64) {
	if n > *most || math.IsNaN(*most) {
		*most = n
	}
}

func least(smallest *float64, n float64) {
	if n < *smallest || math.IsNaN(*smallest) {
		*smallest = n
	}
}
