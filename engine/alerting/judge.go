package alerting

import (
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A Subject is what rules are evaluated on.
type Subject interface {
	rules.Subject

	Rules() []*Rule
	// Slate is nil until OpenSlate is first called, since most partitions never need one.
	Slate() *Slate
	OpenSlate() *Slate
	Tally() *Tally

	Cause() diagnose.Cause
	// MayMislead reports whether a rule reads ages, while the subject's are only lower bounds.
	MayMislead(*Rule) bool
	// Severity gives what a rule's alert would have now, or Muted if there is to be none.
	Severity(*Rule) rules.Severity
	// CouldGive reports whether a rule's alert can have some severity, at present or at another time.
	CouldGive(*Rule, rules.Severity) bool
	Labels(*Rule, rules.Severity) map[string]string

	Render(*Instance) Alert
	RenderEnd(*Instance, Resolution) Alert
}

// Muted is the highest severity of a group or a topic that is never paged for.
const Muted rules.Severity = 0

const escalated = "An alert of a higher severity takes its place."

// A Judge evaluates rules, and gathers what happens to their alerts. Each goroutine needs one of its own.
type Judge struct {
	Now                  series.Timestamp
	Transitions          []Transition
	Evaluations, Unknown int64

	evaluator *rules.Evaluator
}

// NewJudge takes the catalogue that the rules were loaded against.
func NewJudge(catalogue rules.Catalogue) *Judge {
	return &Judge{evaluator: rules.NewEvaluator(catalogue)}
}

// Emit reports what has happened to alerts.
func (j *Judge) Emit(ts ...Transition) { j.Transitions = append(j.Transitions, ts...) }

// Evaluate evaluates each of a subject's rules, and moves its alert on.
func (j *Judge) Evaluate(s Subject) {
	ruleSet := s.Rules()
	for _, rule := range ruleSet {
		sampleWindows(s, rule, j.Now)
	}
	var signals rules.Subject = s
	hasAlerts := len(s.Slate().Alerts()) > 0
	for _, rule := range ruleSet {
		truth := j.evaluate(signals, rule.Expr)
		rule.noteResult(truth, j.Now)
		if hasAlerts || truth == rules.True {
			j.advance(s, rule, truth)
		}
	}
	if len(s.Slate().Alerts()) > 1 {
		j.giveWay(s)
	}
}

// giveWay ends each alert whose expr no longer holds, if another of its family fires in its place.
func (j *Judge) giveWay(s Subject) {
	slate := s.Slate()
	for i := len(slate.alerts) - 1; i >= 0; i-- {
		old := &slate.alerts[i]
		heir := slices.IndexFunc(slate.alerts, func(a Instance) bool { return a.isTrue && a.IsFiring() && a.Rule.Family == old.Rule.Family })
		if old.isTrue || !old.IsFiring() || old.Rule.Family == "" || heir < 0 {
			continue
		}
		s.Tally().noteEnd(old, j.Now)
		j.Emit(s.RenderEnd(old, Removed).End(j.Now, Removed, "The trouble goes on, and "+slate.alerts[heir].Rule.Name+" takes this alert's place."))
		slate.alerts = slices.Delete(slate.alerts, i, i+1)
	}
}

func (j *Judge) evaluate(s rules.Subject, c *rules.Condition) rules.Truth {
	truth := j.evaluator.Eval(c, s)
	j.Evaluations++
	if truth == rules.Unknown {
		j.Unknown++
	}
	return truth
}

func (j *Judge) advance(s Subject, rule *Rule, truth rules.Truth) {
	var severity rules.Severity
	if truth == rules.True {
		severity = s.Severity(rule)
	}
	if truth == rules.True && severity == Muted {
		truth = rules.False
	}

	a := s.Slate().AlertOf(rule)
	switch {
	case a == nil && truth != rules.True:
		return
	case a == nil:
		a = add(s, Instance{Rule: rule, Severity: severity, ActiveAt: j.Now})
	case severity > a.Severity && a.IsFiring(): // the severity is a label, so another alert must take over
		j.Emit(s.RenderEnd(a, Removed).End(j.Now, Removed, escalated))
		j.fire(s, a, severity)
	case severity > a.Severity:
		a.Severity = severity
	}
	if cause := s.Cause(); cause != diagnose.None {
		a.Cause = cause
	}

	a.isTrue = truth == rules.True
	hasEnded := truth == rules.False
	if a.IsFiring() {
		isOver := j.isOver(s, a, truth)
		a.Held = isOver == rules.Unknown
		hasEnded = a.Timer.Await(isOver, rule.KeepFiringFor, j.Now)
	} else {
		a.Held = truth == rules.Unknown
		if a.Timer.Await(truth, rule.For, j.Now) {
			j.fire(s, a, a.Severity)
		}
	}
	if hasEnded {
		j.end(s, a, Recovered)
		slate := s.Slate()
		slate.alerts = slices.DeleteFunc(slate.alerts, func(other Instance) bool { return other.Rule == rule })
	}
}

// isOver says whether a firing alert's expr is false, and its "clear" true.
func (j *Judge) isOver(s Subject, a *Instance, truth rules.Truth) rules.Truth {
	cleared := rules.True
	if truth != rules.True && a.Rule.Clear != nil {
		cleared = j.evaluate(s, a.Rule.Clear)
	}
	a.Restored = a.Restored && s.MayMislead(a.Rule)
	switch {
	case truth == rules.True || cleared == rules.False:
		return rules.False
	case truth == rules.Unknown || a.Restored:
		return rules.Unknown
	default:
		return cleared
	}
}

func add(s Subject, a Instance) *Instance {
	slate := s.OpenSlate()
	slate.alerts = append(slate.alerts, a)
	s.Tally().count(&a, +1)
	return &slate.alerts[len(slate.alerts)-1]
}

func (j *Judge) fire(s Subject, a *Instance, severity rules.Severity) {
	s.Tally().count(a, -1)
	a.Severity = severity
	a.FiredAt = j.Now
	a.Timer = Timer{}
	s.Tally().count(a, +1)
	j.Emit(Transition{Kind: Fired, Alert: s.Render(a)})
}

// end resolves an alert if it has fired. The caller removes it from its slate.
func (j *Judge) end(s Subject, a *Instance, how Resolution) {
	s.Tally().noteEnd(a, j.Now)
	if a.IsFiring() {
		j.Emit(Transition{Kind: Resolved, Alert: s.RenderEnd(a, how)})
	}
}

// Remove ends the alerts of a subject that has gone away, or is no longer judged.
func (j *Judge) Remove(s Subject) {
	slate := s.Slate()
	if slate == nil {
		return
	}
	for i := range slate.alerts {
		j.end(s, &slate.alerts[i], Removed)
	}
	slate.alerts = nil
	slate.Hold()
}
