package view

import (
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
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
	var count RuleCount
	count.Begin(e)
	for _, g := range e.Cluster.Listed {
		count.Add(e, g)
	}
	return count.Finish(e)
}

// A RuleCount makes that list a group at a time.
type RuleCount struct {
	inForce []*alerting.Rule // as it began
	viewOf  map[*alerting.Rule]*Rule
}

// Begin counts the logs.
func (c *RuleCount) Begin(e *engine.Engine) {
	c.inForce = slices.Clone(e.Rulebook.InForce)
	c.viewOf = map[*alerting.Rule]*Rule{}
	for _, t := range e.Cluster.Topics {
		if t.Watched != nil {
			c.addWhole(e.Meter.Log(t.Watched))
		}
	}
}

// Add counts a group, its topics and their partitions.
func (c *RuleCount) Add(e *engine.Engine, g *model.Group) {
	c.addWhole(e.Meter.Group(g))
	for _, s := range g.Topics {
		c.addSubjects(s.Rules, 1)
		c.addSubjects(s.PartitionRules, len(s.Positions))
	}
}

func (c *RuleCount) addWhole(whole measure.Subject) {
	c.addSubjects(whole.Rules(), 1)
	if !whole.Tally().HasAlerts() {
		return
	}
	for _, a := range whole.Alerts() {
		if a.IsFiring() {
			c.of(a.Rule).Firing++
		} else {
			c.of(a.Rule).Pending++
		}
	}
}

func (c *RuleCount) addSubjects(rules []*alerting.Rule, subjects int) {
	for _, r := range rules {
		c.of(r).Subjects += subjects
	}
}

func (c *RuleCount) of(r *alerting.Rule) *Rule {
	view := c.viewOf[r]
	if view == nil {
		view = &Rule{
			Name: r.Name, Scope: r.Scope.String(), Severity: r.Severity.String(), Expr: r.Expr.String(), File: r.Origin(),
			Team: r.Team, Labels: r.Labels,
		}
		c.viewOf[r] = view
	}
	return view
}

// Finish counts again if the rules have changed since Begin.
func (c *RuleCount) Finish(e *engine.Engine) []Rule {
	if !slices.Equal(c.inForce, e.Rulebook.InForce) {
		return Rules(e)
	}
	views := make([]Rule, len(c.inForce))
	for i, r := range c.inForce {
		views[i] = *c.of(r)
		views[i].Subjects += e.SparedLogs(r)
		views[i].Health = ruleHealth(e, r, views[i].Subjects)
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
