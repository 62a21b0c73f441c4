package engine

import (
	"slices"
	"sync/atomic"
	"time"

	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A rule is a loaded rule, with how its evaluations have gone.
type rule struct {
	*rules.Rule
	unknownSince atomic.Int64 // the timestamp since when it has been unknown on every subject; else 0
	replacedBy   []string     // the teams that have a rule of the same name
}

// noteResult is called by all workers, so it writes only what has changed.
func (r *rule) noteResult(truth rules.Truth, now series.Timestamp) {
	switch wasUnknown := r.unknownSince.Load() != 0; {
	case truth != rules.Unknown && wasUnknown:
		r.unknownSince.Store(0)
	case truth == rules.Unknown && !wasUnknown:
		r.unknownSince.Store(int64(now))
	}
}

// unknownFor gives how long the rule has been unknown on every subject.
func (r *rule) unknownFor(now series.Timestamp) time.Duration {
	if since := r.unknownSince.Load(); since != 0 {
		return now.Sub(series.Timestamp(since))
	}
	return 0
}

// readsAges reports whether the rule reads a signal that is too low just after a restart.
func (r *rule) readsAges() bool {
	for i := range catalogue {
		if catalogue[i].restsOnAges && r.Reads(i) {
			return true
		}
	}
	return false
}

func (e *Engine) setRules(ruleSet []*rules.Rule, overrides []Override) {
	e.overrides = slices.Clone(overrides)
	e.ruleSet = ruleSet
	e.accounts = openAccounts(ruleSet)
	e.setLogRules(ruleSet)
}

// admitRules puts in force all the rules that are not suspended.
func (e *Engine) admitRules() {
	e.rules = nil
	for _, r := range e.ruleSet {
		if !e.isSuspended(r) {
			e.rules = append(e.rules, &rule{Rule: r})
		}
	}
	noteReplacements(e.rules)
}

// rulesFor gives the rules of one scope that match a topic and a group, which some team owns.
func (e *Engine) rulesFor(scope rules.Scope, team, group, topic string) []*rule {
	var matched []*rule
	for _, r := range e.rules {
		if r.Scope == scope && r.isFor(team) && r.Applies(e.cluster, group, topic) {
			matched = append(matched, r)
		}
	}
	// Most subjects match the same rules, so they share one list.
	if !slices.Equal(matched, e.lastMatched[scope]) {
		e.lastMatched[scope] = matched
	}
	return e.lastMatched[scope]
}

// configureGroup gives a group its rules, and what the overrides say of it.
func (e *Engine) configureGroup(g *group) {
	if g.log != nil {
		e.configureLog(g)
		return
	}
	o := e.overrideFor(g.team, g.name, nil)
	g.rules = e.rulesFor(rules.Group, g.team, g.name, "")
	g.labels = o.Labels
	g.annotations = o.Annotations
	g.maxSeverity = o.maxSeverity()
	g.keepWeeks()
}

func (e *Engine) configureSubscription(s *subscription) {
	team, group, topic := s.group.team, s.group.name, s.topic.name
	o := e.overrideFor(team, group, &topic)
	s.rules = e.rulesFor(rules.Topic, team, group, topic)
	s.partitionRules = e.rulesFor(rules.Partition, team, group, topic)
	s.labels = o.Labels
	s.annotations = o.Annotations
	s.maxSeverity = o.maxSeverity()
	s.objective = o.Objective
	s.declaredDelay = o.Delay
	if changed := s.habit.Declare(o.declared()); changed {
		s.group.writeOff(writeOff{kind: redeclared, at: e.now, topic: topic})
	}
}

// Reload replaces the rules and overrides, with effect from the next step. An alert lives on if a rule of the same
// name and scope still gives it the same labels. Otherwise it is resolved as removed.
func (e *Engine) Reload(ruleSet []*rules.Rule, overrides []Override) {
	e.setRules(ruleSet, overrides)
	for _, g := range e.listed {
		e.assignOwner(g)
	}
	e.suspendCostlyRules()
	e.reconfigure()
}

// reconfigure gives every group the rules that are admitted now, and what the overrides say of it.
func (e *Engine) reconfigure() {
	e.admitRules()
	e.checkBlindnessSoon()
	for g := range e.groupsAndLogs() {
		// The alerts are rendered first, while the group still has the labels that they were sent with.
		before := map[*alert]Alert{}
		for s, a := range e.alerts(g) {
			before[a] = s.resolvedAlert(a, removed)
		}

		e.configureGroup(g)
		for _, s := range g.topics {
			e.configureSubscription(s)
		}
		for s := range e.subjects(g) {
			if s.hasState() {
				s.moveAlertsToNewRules(before)
				s.dropUnusedWindows()
			}
		}
		e.markDirty(g)
	}
}

// moveAlertsToNewRules keeps each alert that still has a rule, and ends the others.
func (s *subject) moveAlertsToNewRules(before map[*alert]Alert) {
	e, state := s.engine, s.state()
	var kept []alert
	for i := range state.alerts {
		a := &state.alerts[i]
		switch successor := s.ruleOf(before[a]); {
		case successor != nil:
			a.rule = successor
			kept = append(kept, *a)
		case a.isFiring():
			s.group.countFiring(a, -1)
			e.emit(Resolved, before[a].resolved(e.now, removed, ruleGone))
		default:
			s.group.pending--
		}
	}
	state.alerts = kept
}

func (s *subject) dropUnusedWindows() {
	state := s.state()
	state.windows = slices.DeleteFunc(state.windows, func(w *window) bool {
		usesIt := func(r *rule) bool { return slices.ContainsFunc(r.Windows(), w.serves) }
		return !slices.ContainsFunc(s.rules(), usesIt)
	})
}

// ruleOf finds the rule that would give the subject an alert with the same identity. It is nil if there is none.
func (s *subject) ruleOf(a Alert) *rule {
	for _, r := range s.rules() {
		if r.Name == a.Labels["alertname"] && s.couldGive(r, a.Severity) && Fingerprint(s.labels(r, a.Severity)) == a.Fingerprint {
			return r
		}
	}
	return nil
}
