package engine

import (
	"math"
	"slices"
)

// A reading is the signals of a partition, topic or group. Times are seconds, and NaN is unknown.
type reading struct {
	fresh bool // measured just now; otherwise the values are the last that were

	lag, lost                float64
	produceRate, consumeRate float64
	lagAge, stalledFor       float64
	skew, lagShare           float64 // of a partition
	maxLag, maxLagTime       float64 // of a topic or group, as are the next two
	maxSkew                  float64
	partitions               float64
}

var (
	nan = math.NaN()

	unknownReading = reading{
		lag: nan, lost: nan, produceRate: nan, consumeRate: nan, lagAge: nan, stalledFor: nan,
		skew: nan, lagShare: nan, maxLag: nan, maxLagTime: nan, maxSkew: nan, partitions: nan,
	}
)

// lagTime is 0 without lag, whatever the rate: otherwise an idle group would be unknown,
// and its alert would never resolve.
func (r *reading) lagTime() float64 {
	if r.lag == 0 {
		return 0
	}
	return r.lag / r.consumeRate
}

// measure brings a group's readings up to now.
func (e *Engine) measure(g *group) {
	g.dormant = g.isDormant(e.now)
	g.reading = unknownReading
	g.reading.partitions = 0
	for _, s := range g.topics {
		s.abandoned = s.isAbandoned(e.now)
		e.measureTopic(s)
		if !s.abandoned {
			g.reading.include(&s.reading)
		}
	}
}

func (e *Engine) measureTopic(s *subscription) {
	lags := e.lags[:0]
	total := 0.0
	for _, p := range s.positions {
		e.measurePartition(p)
		if lag := p.reading.lag; !math.IsNaN(lag) {
			lags, total = append(lags, lag), total+lag
		}
	}
	slices.Sort(lags)
	e.lags = lags

	s.reading = unknownReading
	for _, p := range s.positions {
		r := &p.reading
		if r.fresh {
			r.skew, r.lagShare = skew(r.lag, lags), r.lag/max(1, total)
		}
		r.maxLag, r.maxLagTime, r.maxSkew, r.partitions = r.lag, r.lagTime(), r.skew, 1
		s.reading.include(r)
	}
}

// measurePartition leaves a stale partition its last values, so its clocks stop.
func (e *Engine) measurePartition(p *position) {
	r := &p.reading
	if r.fresh = e.fresh(p.log); !r.fresh {
		return
	}
	if !p.placed() {
		p.place(e.now)
	}
	records, first := p.log.unread(p.offset)
	r.lag, r.lost = float64(records), float64(max(0, p.log.start-p.offset))
	r.produceRate, r.consumeRate = p.log.produceRate, p.consumeRate(e.now)
	r.lagAge, r.stalledFor = 0, 0
	if records > 0 {
		waitingSince := p.log.ends.passed(first)
		r.lagAge, r.stalledFor = (e.now - waitingSince).seconds(), (e.now - max(waitingSince, p.advancedAt)).seconds()
	}
}

// skew compares a lag with the median of the others. sorted holds them all, itself too.
func skew(lag float64, sorted []float64) float64 {
	others := len(sorted) - 1
	if others == 0 {
		return 1
	}
	self, _ := slices.BinarySearch(sorted, lag)
	other := func(i int) float64 {
		if i >= self {
			i++
		}
		return sorted[i]
	}
	return lag / max(1, (other((others-1)/2)+other(others/2))/2)
}

// include adds a narrower reading to a wider one. What is unknown is left out, so one
// silent partition does not hide the rest.
func (r *reading) include(part *reading) {
	r.fresh = r.fresh || part.fresh
	sum(&r.lag, part.lag)
	sum(&r.lost, part.lost)
	sum(&r.produceRate, part.produceRate)
	sum(&r.consumeRate, part.consumeRate)
	sum(&r.partitions, part.partitions)
	greatest(&r.lagAge, part.lagAge)
	greatest(&r.stalledFor, part.stalledFor)
	greatest(&r.maxLag, part.maxLag)
	greatest(&r.maxLagTime, part.maxLagTime)
	greatest(&r.maxSkew, part.maxSkew)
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
