package engine

import (
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/wording"
	"lagwatch/rules"
)

// Reload replaces the rules and overrides, with effect from the next step. An alert lives on if a rule of the same
// name and scope still gives it the same labels. Otherwise it is resolved as removed.
func (e *Engine) Reload(ruleSet []*rules.Rule, overrides []rulebook.Override) {
	e.Rulebook.Load(ruleSet, overrides)
	e.workers[0].reconfigure()
}

// reconfigure gives every subject the rules that are in force now, and what the overrides say of it.
func (w *worker) reconfigure() {
	w.Blindness.CheckSoon()
	for whole := range w.Wholes() {
		// The alerts are rendered first, while their subjects still have the labels that they were sent with.
		sent := map[*alerting.Instance]alerting.Alert{}
		for s, a := range whole.Alerts() {
			sent[a] = wording.Ended(s, a, alerting.Removed)
		}

		if g := whole.Group; g != nil {
			w.configure(g)
			w.Cluster.MarkDirty(g)
		} else {
			w.Rulebook.ConfigureLog(whole.Log)
			w.markLogDirty(whole.Log)
		}
		for s := range whole.Parts() {
			w.judge.Carry(w.on(s), sent)
		}
	}
}

func (e *Engine) configure(g *model.Group) {
	e.Rulebook.ConfigureGroup(g)
	measure.KeepWeeks(g)
	for _, s := range g.Topics {
		e.Rulebook.ConfigureSubscription(s)
	}
}
