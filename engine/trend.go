package engine

import "math"

// A trend is the least lag of each period: the troughs of the sawtooth. A group's partitions
// share their periods, so their trends can be summed.
type trend struct {
	floor  float32    // of the period so far; NaN before its first sample
	floors [5]float32 // of whole periods, newest first; NaN where unknown
}

var unknownTrend = func() trend {
	n := float32(nan)
	return trend{n, [5]float32{n, n, n, n, n}}
}()

func (t *trend) sample(lag float64) {
	if n := float32(lag); !(n >= t.floor) {
		t.floor = n
	}
}

func (t *trend) endPeriod() {
	copy(t.floors[1:], t.floors[:])
	t.floors[0], t.floor = t.floor, float32(nan)
}

// period is long enough to hold a commit, and so a trough.
func (g *group) period() instant { return max(minute, g.interval()*11/10) }

func (g *group) turnPeriod(now instant) {
	if now-g.periodsAt[0] < g.period() {
		return
	}
	first := g.periodsAt[0] == 0
	copy(g.periodsAt[1:], g.periodsAt[:])
	g.periodsAt[0] = now
	for _, s := range g.topics {
		for _, p := range s.positions {
			if !first {
				p.trend.endPeriod()
			}
		}
	}
}

// baseline falls as soon as the lag does, but rises only with a whole period.
func (p *position) baseline() float64 {
	last, current := float64(p.trend.floors[0]), float64(p.trend.floor)
	if current < last {
		return current
	}
	return last
}

// baselineGrowth is in records a second, from the oldest trough that is known to the newest.
func (g *group) baselineGrowth(p *position) float64 {
	floors := &p.trend.floors
	for i := len(floors) - 1; i > 0; i-- {
		if rise := float64(floors[0] - floors[i]); !math.IsNaN(rise) {
			return rise / (g.periodsAt[0] - g.periodsAt[i]).seconds()
		}
	}
	return nan
}

type shape uint8

const (
	steady shape = iota
	sawtooth
	growing
	staircase
	draining
)

var shapeNames = [...]string{steady: "steady", sawtooth: "sawtooth", growing: "growing", staircase: "staircase", draining: "draining"}

const (
	// Lag breathes with any commit interval. From this one on, a chart shows teeth.
	shortestTooth = 20 * second
	// Rates that differ by more than this factor need no trend to show where the lag goes.
	clearly = 1.25
)

func (s *subject) shape() shape {
	g, r := s.group, s.reading()
	switch {
	case r.behind < wellWithin.seconds():
	case g.cause == causeIntermittent && !g.draining:
		return staircase
	case r.consumeRate > r.produceRate*clearly:
		return draining
	case r.produceRate > r.consumeRate*clearly, s.troughsKeep(+1, 4, 0.01), s.troughsKeep(+1, 2, 0.1):
		return growing
	case s.troughsKeep(-1, 4, 0.01), s.troughsKeep(-1, 2, 0.1):
		return draining
	}
	if g.habit.learned && g.interval() >= shortestTooth && r.produceRate > 0 {
		return sawtooth
	}
	return steady
}

// troughsKeep reports whether each of the last few troughs has been above the one before (+1) or
// below it (-1), and by more than chance would do: a share of the traffic, in all.
func (s *subject) troughsKeep(direction float64, troughs int, share float64) bool {
	steps := make([]float64, len(unknownTrend.floors)-1)[:troughs]
	for p := range s.positions() {
		for i := range steps {
			if step := float64(p.trend.floors[i] - p.trend.floors[i+1]); !math.IsNaN(step) {
				steps[i] += step * direction
			}
		}
	}
	total := 0.0
	for _, step := range steps {
		total += step
		if step <= 0 {
			return false
		}
	}
	span := s.group.periodsAt[0] - s.group.periodsAt[len(steps)]
	return total >= s.reading().produceRate*span.seconds()*share
}
