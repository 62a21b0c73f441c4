package model

import (
	"math"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A Reading holds the signals that are needed whenever a partition, a topic or a group is judged.
// The other signals are worked out when a rule or a view asks for them. Times are in seconds, and NaN is unknown.
type Reading struct {
	Partitions int32
	Fresh      bool             // it was measured just now; otherwise it holds the last values that were measured
	LacksSome  bool             // some of its partitions were not
	At         series.Timestamp // when those were measured

	Lag, Lost                  float64
	ProduceRate, ConsumeRate   float64
	LagAge, StalledFor, Behind float64
	Lateness                   float64
}

var unknown = math.NaN()

// UnknownReading is that of a subject which has not been measured.
var UnknownReading = Reading{Lag: unknown, Lost: unknown, ProduceRate: unknown, ConsumeRate: unknown, LagAge: unknown, StalledFor: unknown, Behind: unknown, Lateness: unknown}

// ClearLateness is the lateness below which the built-in rules clear. They fire above 1.
const ClearLateness = 0.2

// LagTime is 0 when there is no lag, whatever the rate. Otherwise it would be unknown for an idle group,
// whose alert would then never resolve.
func (r Reading) LagTime() float64 {
	if r.Lag == 0 {
		return 0
	}
	return r.Lag / r.ConsumeRate
}

// CatchUpTime is infinite when the lag is not shrinking.
func (r Reading) CatchUpTime() float64 {
	if r.Lag == 0 {
		return 0
	}
	return r.Lag / max(0, r.ConsumeRate-r.ProduceRate)
}

// Include adds a partition's reading to its topic's, or a topic's to its group's. What is unknown is left out,
// so that one partition without watermarks does not hide the others.
func (r *Reading) Include(part *Reading) {
	r.Fresh = r.Fresh || part.Fresh
	r.LacksSome = r.LacksSome || part.LacksSome || (part.Partitions > 0 && !part.Fresh)
	r.At = max(r.At, part.At)
	r.Partitions += part.Partitions
	r.Lag = series.Sum(r.Lag, part.Lag)
	r.Lost = series.Sum(r.Lost, part.Lost)
	r.ProduceRate = series.Sum(r.ProduceRate, part.ProduceRate)
	r.ConsumeRate = series.Sum(r.ConsumeRate, part.ConsumeRate)
	r.LagAge = series.Max(r.LagAge, part.LagAge)
	r.StalledFor = series.Max(r.StalledFor, part.StalledFor)
	r.Behind = series.Max(r.Behind, part.Behind)
	r.Lateness = series.Max(r.Lateness, part.Lateness)
}

// Urgency is behind, but sped up for a group that may be less late than others, so that it has a cause in time.
func (r Reading) Urgency() float64 {
	return max(r.Behind, r.Lateness*normal.DefaultTolerance.Seconds())
}
