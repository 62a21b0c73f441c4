package engine

import (
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// judge measures a group, diagnoses it, and evaluates its rules.
func (e *Engine) judge(g *group) {
	if g.shard.state == offsets.Live && e.restored[g.name] != nil {
		e.adoptRestoredAlerts(g)
	}
	if !e.canJudge(g.shard) {
		e.holdGroup(g)
		return
	}

	e.measure(g)
	if g.reading.fresh && !g.isExempt() {
		e.countObjective(g)
		g.noteHighs()
	}
	e.noteHabitIfChanged(g)

	previousCause := g.diagnosis.Cause
	if g.isExempt() {
		e.clearDiagnosis(g)
	} else if g.reading.fresh {
		e.diagnose(g)
		e.noteStrength(g)
		g.chart.Sample(e.now, g.reading.lag, g.reading.produceRate, g.reading.consumeRate)
	}

	for s := range e.subjects(g) {
		e.judgeSubject(s)
	}
	if g.diagnosis.Cause != previousCause && g.firing > 0 {
		e.announceNewCause(g)
	}
	if !g.hasAlerts() {
		g.writeOffs = nil
	}
	g.due = e.nextDue(g)
	e.judgedReport = nil
}

// isExempt reports whether a group is only listed, and no rule is evaluated on it.
func (g *group) isExempt() bool { return g.dormant || g.reading.partitions == 0 }

func (e *Engine) judgeSubject(s subject) {
	switch {
	case len(s.rules()) == 0: // as is true of most partitions
	case s.group.isExempt() || s.isAbandoned():
		e.removeAlerts(s)
		s.pauseWindows()
	case !s.reading().fresh:
		s.holdAlerts()
	default:
		e.evaluateRules(s)
	}
}

func (e *Engine) evaluateRules(s subject) {
	e.subject = s // a pointer to s itself would move it to the heap
	e.subject.sampleWindows()
	for _, rule := range s.rules() {
		e.evaluateRule(s, rule)
	}
}

// announceNewCause reports each firing alert as changed, except those that have only just fired with that cause.
func (e *Engine) announceNewCause(g *group) {
	for _, a := range e.Firing(g.name) {
		if !a.FiredAt.Equal(e.now.Time()) {
			e.emit(Changed, a)
		}
	}
}

// holdGroup keeps a group's alerts as they are, while its commits cannot be trusted.
func (e *Engine) holdGroup(g *group) {
	g.due = series.Never
	if g.shard.graceEndsAt > e.now {
		g.due = g.shard.graceEndsAt.CeilSecond()
	}
	if g.reading.at == 0 && g.firing == 0 {
		return // it has never been judged, as is true of every group while lagwatch starts
	}
	for s := range e.subjects(g) {
		s.holdAlerts()
	}
}

// nextDue gives when time alone could next change something about a group that was just measured.
func (e *Engine) nextDue(g *group) series.Timestamp {
	if g.reading.fresh && (g.reading.lag > 0 || g.hasAlerts() || g.skip != nil) {
		return e.now.NextSecond()
	}
	// Nothing is waiting, so all that can happen is that a watermark goes stale, or is trusted again.
	due := series.Never
	for _, s := range g.topics {
		for _, p := range s.positions {
			if p.reading.fresh {
				due = min(due, e.staleAt(p.log))
			} else if p.log.graceEndsAt > e.now {
				due = min(due, p.log.graceEndsAt)
			}
		}
	}
	if due == series.Never {
		return series.Never
	}
	return due.CeilSecond()
}
