package engine

import (
	"slices"

	"lagwatch/offsets"
	"lagwatch/rules"
)

// alert is the state of one rule on one subject, from when its expr is first true.
type alert struct {
	rule     *rule
	activeAt instant
	firedAt  instant // 0 while it is pending
	resumed  bool    // it fired before a restart, and its subject's ages may still be too low
	held     bool    // it could not be judged last time

	// The wait for "for" or, once firing, for "keep_firing_for". Unknown time pauses it.
	waited    instant
	waitingAt instant // when it was last added to; 0 while it is paused

	cause         cause // the group's, when it last had one
	skippedBefore int64 // the group's count when it fired
}

func (a *alert) wait(now instant) instant {
	if a.waitingAt != 0 {
		a.waited += now - a.waitingAt
	}
	a.waitingAt = now
	return a.waited
}

func (a *alert) hold() {
	a.held = true
	a.waitingAt = 0
}

// judge measures a group, and moves on each of its alerts.
func (e *Engine) judge(g *group) {
	if g.shard.state == offsets.Live && e.restored[g.name] != nil {
		e.resume(g)
	}
	if !e.sees(g.shard) {
		e.holdAll(g)
		return
	}
	e.noteHabit(g)
	wasDormant := g.dormant
	e.measure(g)
	if wasDormant && !g.dormant {
		e.lookSoon()
	}
	was, exempt := g.cause, g.dormant || g.reading.partitions == 0
	if exempt {
		e.clearDiagnosis(g)
	} else if g.reading.fresh {
		e.diagnose(g)
		g.chart.sample(e.now, &g.reading)
	}

	for s := range e.subjects(g) {
		switch {
		case exempt || (s.subscription != nil && s.subscription.abandoned):
			e.removeAlerts(s)
			s.pauseWindows()
		case !s.reading().fresh:
			holdAlerts(s)
		default:
			e.subject = s
			e.subject.sampleWindows()
			for _, rule := range s.rules() {
				e.evaluate(s, rule)
			}
		}
	}
	if g.cause != was && g.firing > 0 {
		for _, a := range e.Firing(g.name) {
			if !a.FiredAt.Equal(e.now.time()) {
				e.transitions = append(e.transitions, Transition{Changed, a})
			}
		}
	}
	g.due = e.nextDue(g)
	e.judgedReport = nil
}

func (e *Engine) holdAll(g *group) {
	g.due = never
	if g.shard.resumeAt > e.now {
		g.due = (g.shard.resumeAt - 1).nextSecond()
	}
	if g.reading.at != 0 || g.firing > 0 {
		for s := range e.subjects(g) {
			holdAlerts(s)
		}
	}
}

func holdAlerts(s subject) {
	s.pauseWindows()
	for i := range *s.alerts() {
		(*s.alerts())[i].hold()
	}
}

func (e *Engine) eval(s subject, c *rules.Condition) rules.Truth {
	e.subject = s
	truth := e.evaluator.Eval(c, &e.subject)
	e.stats.Evaluations++
	if truth == rules.Unknown {
		e.stats.Unknown++
	}
	return truth
}

func (e *Engine) evaluate(s subject, rule *rule) {
	truth, alerts := e.eval(s, rule.Expr), s.alerts()
	if truth != rules.Unknown {
		rule.unknownAt = 0
	} else if rule.unknownAt == 0 {
		rule.unknownAt = e.now
	}
	i := slices.IndexFunc(*alerts, func(a alert) bool { return a.rule == rule })
	if i < 0 {
		if truth != rules.True {
			return
		}
		i, *alerts = len(*alerts), append(*alerts, alert{rule: rule, activeAt: e.now})
		s.group.pending++
	}

	a := &(*alerts)[i]
	a.held = false
	if s.group.cause != causeNone {
		a.cause = s.group.cause
	}
	var over bool
	if a.firedAt == 0 {
		over = e.advancePending(s, a, truth)
	} else {
		over = e.advanceFiring(s, a, truth)
	}
	if over {
		e.end(s, a, recovered)
		*alerts = slices.Delete(*alerts, i, i+1)
	}
}

func (e *Engine) advancePending(s subject, a *alert, truth rules.Truth) (over bool) {
	switch {
	case truth == rules.Unknown:
		a.hold()
	case truth == rules.True && a.wait(e.now) >= instant(a.rule.For):
		a.firedAt = e.now
		a.waited = 0
		a.waitingAt = 0
		a.skippedBefore = s.group.skipped
		s.group.pending--
		s.group.countFiring(a, +1)
		e.transitions = append(e.transitions, Transition{Fired, e.report(s.group).alert(s, a)})
	}
	return truth == rules.False
}

func (e *Engine) advanceFiring(s subject, a *alert, truth rules.Truth) (over bool) {
	cleared := rules.True
	if truth != rules.True && a.rule.Clear != nil {
		cleared = e.eval(s, a.rule.Clear)
	}
	a.resumed = a.resumed && s.predatesHistory() && a.rule.readsAges()
	switch {
	case truth == rules.True || cleared == rules.False:
		a.waited = 0
		a.waitingAt = 0
	case truth == rules.Unknown || cleared == rules.Unknown || a.resumed:
		a.hold()
	default:
		return a.wait(e.now) >= instant(a.rule.KeepFiringFor)
	}
	return false
}

// removeAlerts ends the alerts of a subject that has gone away, or is no longer judged.
func (e *Engine) removeAlerts(s subject) {
	alerts := s.alerts()
	for i := range *alerts {
		e.end(s, &(*alerts)[i], removed)
	}
	*alerts = nil
}

func (e *Engine) end(s subject, a *alert, how resolution) {
	if a.firedAt == 0 {
		s.group.pending--
		return
	}
	s.group.countFiring(a, -1)
	s.group.chart.marks = addMark(s.group.chart.marks, a, new(e.now.time()))
	e.transitions = append(e.transitions, Transition{Resolved, s.resolvedAlert(a, how)})
}

func (g *group) countFiring(a *alert, change int) {
	g.firing += change
	if a.rule.Severity > rules.Info {
		g.paged += change
	}
}
