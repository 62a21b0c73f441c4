package view

import (
	"cmp"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/fleet"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// maxExplained bounds the subjects that are shown for one rule.
const maxExplained = 10

// An Explanation says why a group's alerts fire, and why its other rules do not.
type Explanation struct {
	Glance
	Held  string    `json:"held"` // why the group is not judged at all; empty if it is judged
	Rules []Verdict `json:"rules"`

	Description, NextStep string `json:"-"` // as in its History

	Normal []Envelope     `json:"normal"` // for each topic that it reads
	Growth *Growth        `json:"growth"` // nil unless some partition lags
	Link   *alerting.Link `json:"link"`   // nil unless its trouble is shared, or comes from another group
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

// Show says how the rule stands, and what it waits for.
func (v Verdict) Show() Phrase {
	shown := Phrase{Text: v.State, Tone: map[string]Tone{string(alerting.StateFiring): Tone(v.Labels["severity"]), string(alerting.StatePending): Pending}[v.State]}
	switch {
	case v.State == stateUnmatched:
		shown.Text = "its match or exclude leaves this group out"
	case v.Remaining != nil && v.State == string(alerting.StatePending):
		shown.Text += ", and fires in " + human.Seconds(max(0, *v.Remaining))
	case v.Remaining != nil:
		shown.Text += ", and resolves in " + human.Seconds(max(0, *v.Remaining))
	}
	if v.Held != "" {
		shown.Text += "; held, because " + v.Held
	}
	return shown
}

// A verdict has these states besides those of an alert.
const (
	stateInactive  = "inactive"
	stateUnmatched = "unmatched"
)

var verdictOrder = []string{string(alerting.StateFiring), string(alerting.StatePending), stateInactive, stateUnmatched}

// Explain shows how every rule stands on a group. Each rule is shown on the subjects where it has an alert,
// or else on the subject that is furthest behind.
func Explain(e *engine.Engine, name string) (Explanation, bool) {
	g := e.Cluster.Groups[name]
	if g == nil {
		return Explanation{}, false
	}
	subjects := slices.SortedStableFunc(e.Meter.Group(g).Parts(), measure.FurthestBehindFirst)
	verdicts := []Verdict{}
	evaluator := rules.NewEvaluator(measure.Catalogue)
	for _, r := range e.Rulebook.InForce {
		if r.Scope == rules.Log || !e.Rulebook.IsFor(r, g.Team) {
			continue
		}
		shown := subjectsToExplain(subjects, r)
		for _, s := range shown {
			verdicts = append(verdicts, verdict(e, s, r, evaluator))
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
	description, nextStep := describe(e, g)
	return Explanation{
		Description: description,
		NextStep:    nextStep,
		Glance:      GlanceOf(e, g),
		Held:        whyNotJudged(e, g),
		Rules:       verdicts,
		Normal:      envelopes(e.Cluster, g),
		Growth:      growth(e, g),
		Link:        fleet.LinkOf(g),
	}, true
}

// subjectsToExplain picks from subjects that are sorted worst first. It picks none if the rule matches none.
func subjectsToExplain(subjects []measure.Subject, r *alerting.Rule) []measure.Subject {
	var matched, alerting []measure.Subject
	for _, s := range subjects {
		if !slices.Contains(s.Rules(), r) {
			continue
		}
		matched = append(matched, s)
		if s.Slate().AlertOf(r) != nil {
			alerting = append(alerting, s)
		}
	}
	if len(alerting) == 0 {
		return matched[:min(len(matched), 1)]
	}
	return alerting[:min(len(alerting), maxExplained)]
}

// whyNotJudged is empty for a group that is judged.
func whyNotJudged(e *engine.Engine, g *model.Group) string {
	switch {
	case g.Denial != nil:
		return "its commits cannot be read: " + g.Denial.Reason
	case g.ShardState() == offsets.Loading:
		return "its commits are still loading"
	case g.ShardState() == offsets.Blind:
		return "its commits cannot be read: " + g.Shard.Reason
	case !e.Cluster.CanJudge(g):
		return "lagwatch has only just regained sight of its commits"
	case g.Dormant:
		return "it is dormant: it has had no members and no commit for 24h"
	case g.Reading.Partitions == 0 && len(g.Topics) > 0 && g.Topics[0].Successor.Get() != "":
		return "it has been replaced by the group " + g.Topics[0].Successor.Get()
	case g.Reading.Partitions == 0:
		return "it has no partitions that are watched"
	default:
		return ""
	}
}

func verdict(e *engine.Engine, s measure.Subject, r *alerting.Rule, evaluator *rules.Evaluator) Verdict {
	a := s.Slate().AlertOf(r)
	severity := s.Severity(r)
	if a != nil {
		severity = a.Severity
	}
	labels := s.Labels(r, cmp.Or(severity, r.Severity))
	v := Verdict{
		Rule:        r.Name,
		Subject:     s.Name(),
		State:       stateInactive,
		Held:        whyHeld(e, s, a),
		Expr:        evaluator.Explain(r.Expr, &s),
		Clear:       []rules.Part{},
		Fingerprint: alerting.Fingerprint(labels),
		Labels:      labels,
	}
	switch {
	case severity != alerting.Muted || v.Held != "":
	case s.Group.IsLeftover():
		v.Held = "the group had stopped before lagwatch first saw it, and has not come back"
	default:
		v.Held = "an override gives it the severity none"
	}
	switch {
	case a == nil:
	case a.IsFiring():
		v.State = string(alerting.StateFiring)
		if a.Timer.HasStarted() {
			v.Remaining = new(series.Seconds(r.KeepFiringFor - a.Timer.Elapsed()))
		}
		if r.Clear != nil {
			v.Clear = evaluator.Explain(r.Clear, &s)
		}
	default:
		v.State = string(alerting.StatePending)
		v.Remaining = new(series.Seconds(r.For - a.Timer.Elapsed()))
	}
	return v
}

// whyHeld says why a rule can neither fire nor resolve on the subject. a is the rule's alert there, or nil.
func whyHeld(e *engine.Engine, s measure.Subject, a *alerting.Instance) string {
	switch {
	case whyNotJudged(e, s.Group) != "":
		return "" // the explanation says that once for the whole group
	case s.IsAbandoned():
		return "the group no longer reads this topic"
	case !s.Reading().Fresh:
		return "its watermarks are stale"
	case a == nil || !a.Held:
		return ""
	case a.Restored:
		return "it fired before lagwatch restarted, and the true age of its records is not yet known"
	default:
		return "a signal that it needs is unknown"
	}
}
