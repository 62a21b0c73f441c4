package series

import (
	"math"
	"time"
)

// TrendPeriods is how many whole periods a trend remembers.
const TrendPeriods = 5

// Periods are the times at which the last periods of some trends began, newest first.
// The partitions of a group share their periods, so that their trends can be summed.
type Periods [TrendPeriods]Timestamp

// Advance begins a new period if the current one has lasted for length. It reports whether a period has ended,
// in which case the caller must call [Trend.EndPeriod] on each trend.
func (p *Periods) Advance(now Timestamp, length time.Duration) (ended bool) {
	if now.Sub(p[0]) < length {
		return false
	}
	ended = p[0] != 0
	copy(p[1:], p[:])
	p[0] = now
	return ended
}

// Span gives the length of the last few whole periods together.
func (p *Periods) Span(periods int) time.Duration { return p[0].Sub(p[periods]) }

// A Trend follows the troughs of a sawtooth, by keeping the lowest value of each period.
// Lag rises until each commit and then falls, so only its troughs show whether it is really growing.
type Trend struct {
	current float32               // the lowest value of this period so far
	troughs [TrendPeriods]float32 // of the whole periods, newest first
}

// NewTrend gives a trend whose troughs are all unknown.
func NewTrend() Trend {
	t := Trend{current: float32(math.NaN())}
	for i := range t.troughs {
		t.troughs[i] = t.current
	}
	return t
}

// Sample notes a value in the current period.
func (t *Trend) Sample(value float64) {
	if !(float32(value) >= t.current) { // which also holds while the current trough is unknown
		t.current = float32(value)
	}
}

// EndPeriod makes the lowest value of the current period the newest trough.
func (t *Trend) EndPeriod() {
	copy(t.troughs[1:], t.troughs[:])
	t.troughs[0] = t.current
	t.current = float32(math.NaN())
}

// Baseline gives the latest trough. It falls as soon as the value does, but rises only when a period ends.
func (t *Trend) Baseline() float64 {
	if t.current < t.troughs[0] {
		return float64(t.current)
	}
	return float64(t.troughs[0])
}

// Growth gives how much the troughs rise each second, from the oldest that is known to the newest.
func (t *Trend) Growth(periods *Periods) float64 {
	for i := TrendPeriods - 1; i > 0; i-- {
		if rise := float64(t.troughs[0] - t.troughs[i]); !math.IsNaN(rise) {
			return rise / Seconds(periods.Span(i))
		}
	}
	return math.NaN()
}

// Rise gives how far a trough lies above the one before it. The newest trough is number 0.
func (t *Trend) Rise(trough int) float64 { return float64(t.troughs[trough] - t.troughs[trough+1]) }
