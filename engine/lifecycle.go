package engine

import (
	"slices"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// An alert is the state of one rule on one subject. It begins as pending when the rule's expr is first true.
// It fires once expr has been true for the rule's "for", and it is dropped if expr turns false before that.
// It resolves once expr has been false, and "clear" true, for "keep_firing_for".
//
// While its subject cannot be judged, or its expr is unknown, the alert is held: it neither fires nor resolves.
type alert struct {
	rule     *rule
	severity rules.Severity // its rule's, unless an override lowers that
	activeAt series.Timestamp
	firedAt  series.Timestamp // 0 while it is pending
	held     bool
	restored bool  // it fired before a restart, and its subject's ages may still be too low
	timer    timer // counts towards "for" while it is pending, and towards "keep_firing_for" while it fires

	cause diagnose.Cause // the last cause that its group had
}

func (a *alert) isFiring() bool { return a.firedAt != 0 }

func (a *alert) hold() {
	a.held = true
	a.timer.pause()
}

// A timer adds up the time for which a condition has held. Time for which the condition was unknown does not count.
type timer struct {
	elapsed time.Duration
	lastAt  series.Timestamp // when it was last added to; 0 while it is paused
}

// run gives the total so far.
func (t *timer) run(now series.Timestamp) time.Duration {
	if t.lastAt != 0 {
		t.elapsed += now.Sub(t.lastAt)
	}
	t.lastAt = now
	return t.elapsed
}

func (t *timer) pause() { t.lastAt = 0 }

func (t *timer) hasStarted() bool { return *t != timer{} }

// holdAlerts holds every alert of a subject that cannot be judged at present.
func (s *subject) holdAlerts() {
	s.pauseWindows()
	alerts := s.alerts()
	for i := range alerts {
		alerts[i].hold()
	}
}

func (e *Engine) evaluate(s subject, c *rules.Condition) rules.Truth {
	e.subject = s // a pointer to s itself would move it to the heap
	truth := e.evaluator.Eval(c, &e.subject)
	e.evaluations++
	if truth == rules.Unknown {
		e.unknown++
	}
	return truth
}

// evaluateRule evaluates one rule on one subject, and moves its alert on.
func (e *Engine) evaluateRule(s subject, rule *rule) {
	truth := e.evaluate(s, rule.Expr)
	rule.noteResult(truth, e.now)

	i := s.indexOfAlert(rule)
	var severity rules.Severity
	if truth == rules.True {
		severity = s.severity(rule)
	}
	if truth == rules.True && severity == muted {
		truth = rules.False
	}
	if i < 0 && truth != rules.True {
		return
	}

	state := s.state()
	if i >= 0 && severity > state.alerts[i].severity { // the severity is a label, so another alert must take over
		e.replaceAlert(s, &state.alerts[i], severity)
	}
	if i < 0 {
		i = len(state.alerts)
		state.alerts = append(state.alerts, alert{rule: rule, severity: severity, activeAt: e.now})
		s.group.pending++
	}

	a := &state.alerts[i]
	a.held = false
	if cause := s.group.diagnosis.Cause; cause != diagnose.None {
		a.cause = cause
	}
	var ended bool
	if a.isFiring() {
		ended = e.advanceFiring(s, a, truth)
	} else {
		ended = e.advancePending(s, a, truth)
	}
	if ended {
		e.endAlert(s, a, recovered)
		state.alerts = slices.Delete(state.alerts, i, i+1)
	}
}

// replaceAlert gives an alert a higher severity. One that has fired resolves, and fires again at once.
func (e *Engine) replaceAlert(s subject, a *alert, severity rules.Severity) {
	if !a.isFiring() {
		a.severity = severity
		return
	}
	e.emit(Resolved, s.resolvedAlert(a, removed).resolved(e.now, removed, escalated))
	s.group.countFiring(a, -1)
	s.group.pending++
	a.severity = severity
	e.fire(s, a)
}

func (s *subject) indexOfAlert(of *rule) int {
	return slices.IndexFunc(s.alerts(), func(a alert) bool { return a.rule == of })
}

func (e *Engine) advancePending(s subject, a *alert, truth rules.Truth) (ended bool) {
	switch truth {
	case rules.False:
		return true
	case rules.Unknown:
		a.hold()
	case rules.True:
		if a.timer.run(e.now) >= a.rule.For {
			e.fire(s, a)
		}
	}
	return false
}

func (e *Engine) fire(s subject, a *alert) {
	g := s.group
	a.firedAt = e.now
	a.timer = timer{}
	g.pending--
	g.countFiring(a, +1)
	e.emit(Fired, e.sharedReport(g).alert(s, a))
}

func (e *Engine) advanceFiring(s subject, a *alert, truth rules.Truth) (ended bool) {
	cleared := rules.True
	if truth != rules.True && a.rule.Clear != nil {
		cleared = e.evaluate(s, a.rule.Clear)
	}
	a.restored = a.restored && s.predatesHistory() && a.rule.readsAges()

	switch {
	case truth == rules.True || cleared == rules.False:
		a.timer = timer{}
		return false
	case truth == rules.Unknown || cleared == rules.Unknown || a.restored:
		a.hold()
		return false
	default:
		return a.timer.run(e.now) >= a.rule.KeepFiringFor
	}
}

// removeAlerts ends the alerts of a subject that has gone away, or is no longer judged.
func (e *Engine) removeAlerts(s subject) {
	if !s.hasState() {
		return
	}
	state := s.state()
	for i := range state.alerts {
		e.endAlert(s, &state.alerts[i], removed)
	}
	state.alerts = nil
}

// endAlert resolves an alert if it has fired. The caller removes it from its subject.
func (e *Engine) endAlert(s subject, a *alert, how resolution) {
	g := s.group
	if !a.isFiring() {
		g.pending--
		return
	}
	g.countFiring(a, -1)
	g.resolvedMarks = addMark(g.resolvedMarks, a, new(e.now.Time()))
	e.emit(Resolved, s.resolvedAlert(a, how))
}

func (g *group) countFiring(a *alert, change int) {
	g.firing += change
	if a.severity > rules.Info {
		g.paged += change
	}
}

func (g *group) hasAlerts() bool { return g.firing+g.pending > 0 }
