package engine

import (
	"slices"

	"lagwatch/rules"
)

// A rule is one that is loaded, with how its evaluations have gone.
type rule struct {
	*rules.Rule
	unknownAt instant // since when it has been unknown on every subject; else 0
}

func (e *Engine) rulesFor(scope rules.Scope, group, topic string) []*rule {
	var matched []*rule
	for _, r := range e.rules {
		if r.Scope == scope && r.Applies(e.cluster, group, topic) {
			matched = append(matched, r)
		}
	}
	// Most subjects match the same rules, so they share the list.
	if last := &e.lastMatched[scope]; slices.Equal(matched, *last) {
		return *last
	}
	e.lastMatched[scope] = matched
	return matched
}

func (e *Engine) configureGroup(g *group) {
	o := e.overridden(g.name, nil)
	g.rules, g.labels, g.habit.set = e.rulesFor(rules.Group, g.name, ""), o.Labels, instant(o.CommitInterval)
}

func (e *Engine) configureSubscription(s *subscription) {
	group, topic := s.group.name, s.topic.name
	o := e.overridden(group, &topic)
	s.rules, s.partitionRules = e.rulesFor(rules.Topic, group, topic), e.rulesFor(rules.Partition, group, topic)
	s.labels = o.Labels
	s.ignoreLag = o.IgnoreLag
}

func (e *Engine) load(ruleSet []*rules.Rule, overrides []Override) {
	e.rules = make([]*rule, len(ruleSet))
	e.overrides = slices.Clone(overrides)
	for i, r := range ruleSet {
		e.rules[i] = &rule{Rule: r}
	}
}

// Reload swaps the rules and overrides, with effect from the next step. An alert lives on if
// a rule of its name and scope still gives it the same labels. Otherwise it is resolved as removed.
func (e *Engine) Reload(ruleSet []*rules.Rule, overrides []Override) {
	e.load(ruleSet, overrides)
	for _, g := range e.groups {
		var removals []Alert // what each alert would say if it ended now, in order
		for s := range e.subjects(g) {
			for i := range *s.alerts() {
				removals = append(removals, s.resolvedAlert(&(*s.alerts())[i], removed))
			}
		}
		e.configureGroup(g)
		for _, s := range g.topics {
			e.configureSubscription(s)
		}
		for s := range e.subjects(g) {
			n := len(*s.alerts())
			s.adoptRules(removals[:n])
			removals = removals[n:]
		}
		e.touch(g)
	}
}

func (s *subject) adoptRules(removals []Alert) {
	var kept []alert
	for i, a := range *s.alerts() {
		switch successor := s.ruleOf(removals[i]); {
		case successor != nil:
			a.rule = successor
			kept = append(kept, a)
		case a.firedAt == 0:
			s.group.pending--
		default:
			s.group.countFiring(&a, -1)
			s.engine.transitions = append(s.engine.transitions, Transition{Resolved, removals[i].resolved(s.engine.now, removed, ruleGone)})
		}
	}
	*s.alerts() = kept
	*s.windows() = slices.DeleteFunc(*s.windows(), func(w *window) bool {
		return !slices.ContainsFunc(s.rules(), func(r *rule) bool { return slices.ContainsFunc(r.Windows(), w.serves) })
	})
}

const ruleGone = "Its rule has been removed, no longer matches it, or gives it other labels."

// ruleOf finds the rule that would give the subject an alert of the same identity.
func (s *subject) ruleOf(a Alert) *rule {
	for _, r := range s.rules() {
		if r.Name == a.Labels["alertname"] && Fingerprint(s.labels(r)) == a.Fingerprint {
			return r
		}
	}
	return nil
}

// A RuleView is a loaded rule, and how it is doing.
type RuleView struct {
	Name     string `json:"name"`
	Scope    string `json:"scope"`
	Severity string `json:"severity"`
	Expr     string `json:"expr"`
	File     string `json:"file"`
	Subjects int    `json:"subjects"` // that it matches
	Pending  int    `json:"pending"`
	Firing   int    `json:"firing"`
	// "ok"; "unmatched" if it has no subjects; "unknown" if it has long been neither true nor false on any.
	Health string `json:"health"`
}

// Rules lists the loaded rules, in order.
func (e *Engine) Rules() []RuleView {
	views, byRule := make([]RuleView, len(e.rules)), map[*rule]*RuleView{}
	for i, r := range e.rules {
		views[i] = RuleView{Name: r.Name, Scope: r.Scope.String(), Severity: r.Severity.String(), Expr: r.Expr.String(), File: r.Origin(), Health: "ok"}
		byRule[r] = &views[i]
	}
	for _, g := range e.groups {
		for s := range e.subjects(g) {
			for _, r := range s.rules() {
				byRule[r].Subjects++
			}
			for _, a := range *s.alerts() {
				if a.firedAt == 0 {
					byRule[a.rule].Pending++
				} else {
					byRule[a.rule].Firing++
				}
			}
		}
	}
	for r, view := range byRule {
		patience := 5 * minute
		for _, call := range r.Windows() {
			patience = max(patience, instant(call.Argument)*second)
		}
		if view.Subjects == 0 && e.ready {
			view.Health = "unmatched"
		} else if r.unknownAt != 0 && e.now-r.unknownAt > patience {
			view.Health = "unknown"
		}
	}
	return views
}
