package wording

import (
	"math"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// A description and a next step stand beside the subject's signals. Whatever they say of its pace is decided here.

// stoppedFor gives the seconds for which every partition with work to do has stalled, or 0 if that is too short to be a stop.
// The consume rate alone cannot tell: it is an average, so for a minute into a stall it seems to say that records still move.
func stoppedFor(s measure.Subject) float64 {
	shortestStall := s.Min(func(p *model.Position) float64 {
		if hasWork := p.Lag != 0 || p.ProduceRate() > 0; hasWork {
			return p.StalledFor()
		}
		return math.NaN()
	})
	sinceAdvance := s.Min(func(p *model.Position) float64 { return series.Seconds(s.Meter.Now.Sub(p.AdvancedAt)) })
	shortestStall = min(shortestStall, sinceAdvance) // a partition that has no work may only just have finished it

	limit := max(diagnose.UnhealthyFrom+s.CommitInterval(), 30*time.Second)
	if d := &s.Group.Diagnosis; d.Cause == diagnose.Stalled && d.Present().Fits { // some commit is overdue, and no other has got further
		limit = 30 * time.Second
	}
	if !s.Group.Diagnosis.Draining && shortestStall >= series.Seconds(limit) {
		return shortestStall
	}
	return 0
}

// hasStopped reports whether the description says that the subject consumes nothing.
func hasStopped(s measure.Subject) bool { return s.Reading().ConsumeRate == 0 || stoppedFor(s) > 0 }

// mayCatchUp is false while the signal catch_up_time says never.
func mayCatchUp(s measure.Subject) bool { return !math.IsInf(s.Reading().CatchUpTime(), 1) }

// isDraining needs the signals to agree with the diagnosis, which looks only at the members that lag.
func isDraining(s measure.Subject) bool { return s.Group.Diagnosis.Draining && mayCatchUp(s) }
