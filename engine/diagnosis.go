package engine

import "slices"

const (
	// A group needs explaining from when it is this far behind, until it is back within the second.
	unwellFrom, wellWithin = 15 * second, 10 * second
	// Once someone has been told a cause, another must fit for this long to replace it: rates
	// need a minute and two commits to show that a consumer which has just come back is draining.
	causeSettles = minute
	// A cause outlasts its evidence by this long if no other fits, or if it is lost records.
	causeLingers = 5 * minute
)

// A diagnosis is why a group is unwell, and where.
type diagnosis struct {
	cause    cause
	places   []place // where the cause lay when it last fitted
	draining bool
	leader   int32 // of all that lags, or noLeader

	resumedAt   instant // when the cause was restored from an earlier run; 0 once it is this run's
	diagnosedAt instant
	rival       cause   // what has fitted instead of the cause
	rivalFor    instant // and for how long
}

func (g *group) isUnwell() bool {
	limit := unwellFrom
	if g.cause != causeNone {
		limit = wellWithin
	}
	if r := &g.reading; r.behind >= limit.seconds() || r.lost > 0 {
		return true
	}
	if g.hadMembers && len(g.members) == 0 && g.reading.lag > 0 && !g.habit.comesAndGoes() {
		return true
	}
	return (&subject{group: g}).total((*position).aheadBy) > 0
}

// diagnose names the cause of a group that was just measured, at most once a second.
func (e *Engine) diagnose(g *group) {
	if !g.isUnwell() {
		if g.resumedAt == 0 || !(&subject{group: g}).predatesHistory() {
			e.clearDiagnosis(g)
		}
		return
	}
	if g.cause != causeNone && e.now/second == g.diagnosedAt/second {
		return
	}
	ev := e.gather(g)
	elapsed := min(e.now-g.diagnosedAt, 2*second)
	g.diagnosedAt, g.draining = e.now, ev.isDraining()
	e.suspect(g, ev.soleLeader())
	for s := range e.subjects(g) {
		if s.position == nil {
			s.noteCapacity()
		}
	}

	fitting, places := ev.firstFit()
	certain := fitting <= causeRewound || fitting == causeRebalanceLoop // facts, not readings of rates
	switch {
	case fitting == g.cause, g.cause == causeNone:
	case fitting != causeDataLoss && g.cause == causeDataLoss && e.now-g.skippedAt < causeLingers:
		return
	case certain && fitting < g.cause && (!g.draining || fitting != causeRebalanceLoop):
	case g.draining, g.resumedAt != 0 && (fitting == causeUnknown || e.now-g.resumedAt < causeLingers):
		return
	case g.paged > 0 || fitting == causeUnknown:
		if fitting != g.rival {
			g.rival = fitting
			g.rivalFor = 0
		}
		settles := causeSettles + 2*g.interval()
		if fitting == causeUnknown {
			settles += causeLingers
		}
		g.rivalFor += elapsed
		if g.rivalFor < settles {
			return
		}
	}
	if fitting != g.cause || !g.draining {
		g.places = slices.Clone(places[:min(len(places), maxPlaces)])
	}
	if fitting != g.cause {
		g.resumedAt = 0
	}
	g.cause = fitting
	g.rival = causeNone
}

func (ev *evidence) firstFit() (cause, []place) {
	for c := causeDataLoss; c < causeUnknown; c++ {
		if c > causeNoMembers && len(ev.lagging) == 0 {
			break
		}
		if fits, places := tests[c](ev); fits {
			return c, places
		}
	}
	return causeUnknown, nil
}

func (e *Engine) clearDiagnosis(g *group) {
	e.suspect(g, noLeader)
	g.diagnosis = diagnosis{leader: noLeader}
}
