package engine

import (
	"math"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// The values of the signal "shape", which describes the curve of a subject's lag.
const (
	shapeSteady    = "steady"
	shapeSawtooth  = "sawtooth"
	shapeGrowing   = "growing"
	shapeStaircase = "staircase"
	shapeDraining  = "draining"
)

var shapes = []string{shapeSteady, shapeSawtooth, shapeGrowing, shapeStaircase, shapeDraining}

// Lag rises and falls with any commit interval. From this interval on, a chart of it shows a sawtooth.
const sawtoothFrom = 20 * time.Second

// advanceTrends ends the period of a group's trends once it is long enough to have held a commit, and so a trough.
func (g *group) advanceTrends(now series.Timestamp) {
	period := time.Minute
	for _, s := range g.topics {
		if !s.abandoned {
			period = max(period, s.period()*11/10)
		}
	}
	if ended := g.periods.Advance(now, period); !ended {
		return
	}
	for _, s := range g.topics {
		for _, p := range s.positions {
			p.trend.EndPeriod()
		}
	}
}

func (s *subject) shape() string {
	// Rates that differ by more than this factor show where the lag is going, without the help of its troughs.
	const clearly = 1.25

	g, r := s.group, s.reading()
	switch {
	case r.behind < diagnose.HealthyWithin.Seconds():
		// It is healthy, so only its commit interval shapes the curve.
	case g.diagnosis.Cause.IsStaircase() && !g.diagnosis.Draining:
		return shapeStaircase
	case r.consumeRate > r.produceRate*clearly:
		return shapeDraining
	case r.produceRate > r.consumeRate*clearly, s.troughsGo(up):
		return shapeGrowing
	case s.troughsGo(down):
		return shapeDraining
	}
	for sub := range s.subscriptions() {
		if sub.habit.IsKnown() && sub.period() >= sawtoothFrom && r.produceRate > 0 {
			return shapeSawtooth
		}
	}
	return shapeSteady
}

// The directions of a trend.
const up, down = +1.0, -1.0

// troughsGo reports whether the troughs of the subject's lag have gone one way by more than chance would explain:
// four times by a hundredth of the traffic in all, or twice by a tenth.
func (s *subject) troughsGo(direction float64) bool {
	return s.lastTroughsGo(direction, 4, 0.01) || s.lastTroughsGo(direction, 2, 0.1)
}

func (s *subject) lastTroughsGo(direction float64, troughs int, shareOfTraffic float64) bool {
	var steps [series.TrendPeriods - 1]float64
	for p := range s.positions() {
		for i := range troughs {
			if rise := p.trend.Rise(i); !math.IsNaN(rise) {
				steps[i] += rise * direction
			}
		}
	}
	total := 0.0
	for _, step := range steps[:troughs] {
		if step <= 0 {
			return false
		}
		total += step
	}
	traffic := s.reading().produceRate * series.Seconds(s.group.periods.Span(troughs))
	return total >= traffic*shareOfTraffic
}
