package engine

import (
	"cmp"
	"slices"

	"lagwatch/engine/series"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// maxExplained bounds the subjects that are shown for one rule.
const maxExplained = 10

// An Explanation says why a group's alerts fire, and why its other rules do not.
type Explanation struct {
	GroupView
	Held  string    `json:"held"` // why the group is not judged at all; empty if it is judged
	Rules []Verdict `json:"rules"`

	Normal []Envelope `json:"normal"` // for each topic that it reads
	Growth *Growth    `json:"growth"` // nil unless some partition lags
	Link   *Link      `json:"link"`   // nil unless its trouble is shared, or comes from another group
}

// A Verdict is how one rule stands on one subject.
type Verdict struct {
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
	// State is "firing", "pending" or "inactive", or "unmatched" if the rule's match or exclude leaves the group out.
	State string `json:"state"`
	Held  string `json:"held"` // why it can neither fire nor resolve; empty if it can
	// Remaining is the seconds left of "for" while it is pending, or of "keep_firing_for" while it clears; else nil.
	Remaining   *float64          `json:"remaining"`
	Expr        []rules.Part      `json:"expr"`
	Clear       []rules.Part      `json:"clear"`
	Fingerprint string            `json:"fingerprint"`
	Labels      map[string]string `json:"labels"`
}

// A verdict has these states besides those of an alert.
const (
	stateInactive  = "inactive"
	stateUnmatched = "unmatched"
)

var verdictOrder = []string{string(StateFiring), string(StatePending), stateInactive, stateUnmatched}

// Explain shows how every rule stands on a group. Each rule is shown on the subjects where it has an alert,
// or else on the subject that is furthest behind.
func (e *Engine) Explain(name string) (Explanation, bool) {
	g := e.groups[name]
	if g == nil {
		return Explanation{}, false
	}
	subjects := slices.SortedStableFunc(e.subjects(g), furthestBehindFirst)
	verdicts := []Verdict{}
	for _, r := range e.rules {
		if r.Scope == rules.Log || !r.isFor(g.team) {
			continue
		}
		shown := subjectsToExplain(subjects, r)
		for _, s := range shown {
			verdicts = append(verdicts, s.verdict(r))
		}
		if len(shown) == 0 {
			verdicts = append(verdicts, Verdict{
				Rule: r.Name, Subject: name, State: stateUnmatched,
				Expr: []rules.Part{}, Clear: []rules.Part{}, Labels: map[string]string{},
			})
		}
	}
	slices.SortStableFunc(verdicts, func(a, b Verdict) int {
		return slices.Index(verdictOrder, a.State) - slices.Index(verdictOrder, b.State)
	})
	return Explanation{
		GroupView: e.groupView(g),
		Held:      e.whyNotJudged(g),
		Rules:     verdicts,
		Normal:    g.envelopes(),
		Growth:    e.growth(g),
		Link:      g.link(),
	}, true
}

// subjectsToExplain picks from subjects that are sorted worst first. It picks none if the rule matches none.
func subjectsToExplain(subjects []subject, r *rule) []subject {
	var matched, alerting []subject
	for _, s := range subjects {
		if !slices.Contains(s.rules(), r) {
			continue
		}
		matched = append(matched, s)
		if s.alertOf(r) != nil {
			alerting = append(alerting, s)
		}
	}
	if len(alerting) == 0 {
		return matched[:min(len(matched), 1)]
	}
	return alerting[:min(len(alerting), maxExplained)]
}

// whyNotJudged is empty for a group that is judged.
func (e *Engine) whyNotJudged(g *group) string {
	switch {
	case g.shard.state == offsets.Loading:
		return "its commits are still loading"
	case g.shard.state == offsets.Blind:
		return "its commits cannot be read: " + g.shard.reason
	case !e.canJudge(g.shard):
		return "lagwatch has only just regained sight of its commits"
	case g.dormant:
		return "it is dormant: it has had no members and no commit for 24h"
	case g.reading.partitions == 0 && len(g.topics) > 0 && g.topics[0].successor != "":
		return "it has been replaced by the group " + g.topics[0].successor
	case g.reading.partitions == 0:
		return "it has no partitions that are watched"
	default:
		return ""
	}
}

// alertOf gives nil if the rule has no alert on the subject.
func (s *subject) alertOf(r *rule) *alert {
	if i := s.indexOfAlert(r); i >= 0 {
		return &s.alerts()[i]
	}
	return nil
}

func (s *subject) verdict(r *rule) Verdict {
	evaluator := s.engine.evaluator
	a := s.alertOf(r)
	severity := s.severity(r)
	if a != nil {
		severity = a.severity
	}
	labels := s.labels(r, cmp.Or(severity, r.Severity))
	v := Verdict{
		Rule:        r.Name,
		Subject:     s.name(),
		State:       stateInactive,
		Held:        s.whyHeld(a),
		Expr:        evaluator.Explain(r.Expr, s),
		Clear:       []rules.Part{},
		Fingerprint: Fingerprint(labels),
		Labels:      labels,
	}
	if severity == muted && v.Held == "" {
		v.Held = "an override gives it the severity none"
	}
	switch {
	case a == nil:
	case a.isFiring():
		v.State = string(StateFiring)
		if a.timer.hasStarted() {
			v.Remaining = new(series.Seconds(r.KeepFiringFor - a.timer.elapsed))
		}
		if r.Clear != nil {
			v.Clear = evaluator.Explain(r.Clear, s)
		}
	default:
		v.State = string(StatePending)
		v.Remaining = new(series.Seconds(r.For - a.timer.elapsed))
	}
	return v
}

// whyHeld says why a rule can neither fire nor resolve on the subject. a is the rule's alert there, or nil.
func (s *subject) whyHeld(a *alert) string {
	switch {
	case s.engine.whyNotJudged(s.group) != "":
		return "" // the explanation says that once for the whole group
	case s.isAbandoned():
		return "the group no longer reads this topic"
	case !s.reading().fresh:
		return "its watermarks are stale"
	case a == nil || !a.held:
		return ""
	case a.restored:
		return "it fired before lagwatch restarted, and the true age of its records is not yet known"
	default:
		return "a signal that it needs is unknown"
	}
}
