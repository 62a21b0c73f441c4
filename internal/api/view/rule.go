package view

import (
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
)

// A Rule is a loaded rule, and how it is doing.
type Rule struct {
	Name     string `json:"name"`
	Scope    string `json:"scope"`
	Severity string `json:"severity"`
	Expr     string `json:"expr"`
	File     string `json:"file"`
	Subjects int    `json:"subjects"` // that it matches
	Pending  int    `json:"pending"`
	Firing   int    `json:"firing"`
	// Health is "ok", or "unmatched" if the rule has no subjects, or "unknown" if it has long been neither true nor
	// false on any of them.
	Health string `json:"health"`
	Shown  Phrase `json:"shown,omitzero"` // its health, or that its file has since been broken

	Team   string            `json:"team,omitempty"` // whose groups alone it judges
	Labels map[string]string `json:"-"`              // those written in the rule; they must not be changed
}

// Rules lists the loaded rules, in order.
func Rules(e *engine.Engine) []Rule {
	views := make([]Rule, len(e.Rulebook.InForce))
	viewOf := map[*alerting.Rule]*Rule{}
	for i, r := range e.Rulebook.InForce {
		views[i] = Rule{
			Name: r.Name, Scope: r.Scope.String(), Severity: r.Severity.String(), Expr: r.Expr.String(), File: r.Origin(),
			Team: r.Team, Labels: r.Labels,
		}
		viewOf[r] = &views[i]
	}
	count := func(rules []*alerting.Rule, subjects int) {
		for _, r := range rules {
			viewOf[r].Subjects += subjects
		}
	}
	for whole := range e.Wholes() {
		count(whole.Rules(), 1)
		if whole.Group != nil {
			for _, s := range whole.Group.Topics {
				count(s.Rules, 1)
				count(s.PartitionRules, len(s.Positions))
			}
		}
		if !whole.Tally().HasAlerts() {
			continue
		}
		for _, a := range whole.Alerts() {
			if a.IsFiring() {
				viewOf[a.Rule].Firing++
			} else {
				viewOf[a.Rule].Pending++
			}
		}
	}
	for r, view := range viewOf {
		view.Subjects += e.SparedLogs(r)
		view.Health = ruleHealth(e, r, view.Subjects)
	}
	return views
}

func ruleHealth(e *engine.Engine, r *alerting.Rule, subjects int) string {
	// A rule with a window is unknown until that has filled, which is no fault.
	tolerated := 5 * time.Minute
	for _, call := range r.Windows() {
		tolerated = max(tolerated, time.Duration(call.Argument)*time.Second)
	}
	switch {
	case subjects == 0 && e.Cluster.Ready:
		return "unmatched"
	case r.UnknownFor(e.Cluster.Now) > tolerated:
		return "unknown"
	default:
		return "ok"
	}
}
