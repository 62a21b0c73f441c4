package engine

import (
	"cmp"
	"slices"

	"lagwatch/offsets"
	"lagwatch/rules"
)

// maxExplained bounds the subjects that are shown for one rule.
const maxExplained = 10

// An Explanation says why a group's alerts fire, and why the others do not.
type Explanation struct {
	GroupView
	Held  string    `json:"held"` // why nothing of the group is judged; empty if it is
	Rules []Verdict `json:"rules"`
}

// A Verdict is how one rule stands on one subject.
type Verdict struct {
	Rule    string `json:"rule"`
	Subject string `json:"subject"`
	// "firing", "pending", "inactive", or "unmatched" if its match or exclude leaves the group out.
	State string `json:"state"`
	Held  string `json:"held"` // why it can neither fire nor resolve; empty if it can
	// The seconds left of "for" while it is pending, or of "keep_firing_for" while it clears; else nil.
	Remaining   *float64          `json:"remaining"`
	Expr        []rules.Part      `json:"expr"`
	Clear       []rules.Part      `json:"clear"`
	Fingerprint string            `json:"fingerprint"`
	Labels      map[string]string `json:"labels"`
}

// Explain shows every rule on a group: on the subjects that have an alert, or else on the worst.
func (e *Engine) Explain(name string) (Explanation, bool) {
	g := e.groups[name]
	if g == nil {
		return Explanation{}, false
	}
	x := Explanation{GroupView: e.groupView(g), Held: e.whyHeld(g), Rules: []Verdict{}}
	subjects := slices.Collect(e.subjects(g))
	slices.SortStableFunc(subjects, func(a, b subject) int {
		return cmp.Or(cmp.Compare(b.reading().behind, a.reading().behind), cmp.Compare(b.reading().lag, a.reading().lag))
	})
	for _, r := range e.rules {
		matched := slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return !slices.Contains(s.rules(), r) })
		if len(matched) == 0 {
			x.Rules = append(x.Rules, Verdict{Rule: r.Name, Subject: name, State: "unmatched", Expr: []rules.Part{}, Clear: []rules.Part{}, Labels: map[string]string{}})
			continue
		}
		shown := slices.DeleteFunc(slices.Clone(matched), func(s subject) bool { return s.alertOf(r) == nil })
		if len(shown) == 0 {
			shown = matched[:1]
		}
		for _, s := range shown[:min(len(shown), maxExplained)] {
			x.Rules = append(x.Rules, s.verdict(r))
		}
	}
	order := []string{string(StateFiring), string(StatePending), "inactive", "unmatched"}
	slices.SortStableFunc(x.Rules, func(a, b Verdict) int { return slices.Index(order, a.State) - slices.Index(order, b.State) })
	return x, true
}

func (e *Engine) whyHeld(g *group) string {
	switch {
	case g.shard.state == offsets.Loading:
		return "its commits are still loading"
	case g.shard.state == offsets.Blind:
		return "its commits cannot be read: " + g.shard.reason
	case !e.sees(g.shard):
		return "lagwatch has only just regained sight of its commits"
	case g.dormant:
		return "it is dormant: it has had no members and no commit for 24h"
	case g.reading.partitions == 0:
		return "it has no partitions that are watched"
	default:
		return ""
	}
}

func (s *subject) alertOf(r *rule) *alert {
	if i := slices.IndexFunc(*s.alerts(), func(a alert) bool { return a.rule == r }); i >= 0 {
		return &(*s.alerts())[i]
	}
	return nil
}

func (s *subject) verdict(r *rule) Verdict {
	labels, evaluator := s.labels(r), s.engine.evaluator
	v := Verdict{
		Rule: r.Name, Subject: s.name(), State: "inactive", Fingerprint: Fingerprint(labels), Labels: labels,
		Expr: evaluator.Explain(r.Expr, s), Clear: []rules.Part{},
	}
	a := s.alertOf(r)
	switch {
	case a == nil:
	case a.firedAt == 0:
		v.State, v.Remaining = string(StatePending), new((instant(r.For) - a.waited).seconds())
	default:
		v.State = string(StateFiring)
		if a.waitingAt != 0 || a.waited > 0 {
			v.Remaining = new((instant(r.KeepFiringFor) - a.waited).seconds())
		}
		if r.Clear != nil {
			v.Clear = evaluator.Explain(r.Clear, s)
		}
	}
	switch {
	case s.engine.whyHeld(s.group) != "":
	case s.subscription != nil && s.subscription.abandoned:
		v.Held = "the group no longer reads this topic"
	case !s.reading().fresh:
		v.Held = "its watermarks are stale"
	case a != nil && a.held && a.resumed:
		v.Held = "it fired before lagwatch restarted, and the true age of its records is not yet known"
	case a != nil && a.held:
		v.Held = "a signal that it needs is unknown"
	}
	return v
}
