package alerting

import (
	"cmp"
	"maps"
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A change of the config says nothing of whether a group has recovered, so it ends no page.
//
// An alert belongs to the rule of its name. If that gives it other labels now, an heir with those labels fires in its place.
// If there is no such rule, a warning or critical alert goes on as an orphan, until the caller ends it with [Judge.EndOrphans].

// These describe alerts that end without their group having recovered.
const (
	RuleGone   = "Its rule has been removed, or no longer matches it."
	relabelled = "The trouble goes on, and an alert with other labels takes this one's place."
	overridden = "An override has turned it off."
)

// Adopt gives a subject an alert that fired before a restart. It reports whether that goes on, in any form.
func (j *Judge) Adopt(s Subject, sent Alert) (goesOn bool) {
	own := maps.Clone(sent.Labels)
	maps.DeleteFunc(own, func(name, _ string) bool { return name == "cluster" || name == TeamLabel })
	a := Instance{
		Rule:     &Rule{Rule: &rules.Rule{Name: sent.Labels["alertname"], Severity: sent.Severity, Labels: own}}, // all that is known of it
		Severity: sent.Severity,
		ActiveAt: series.TimestampOf(sent.ActiveAt),
		FiredAt:  series.TimestampOf(sent.FiredAt),
		Held:     true,
		Restored: true,
		Cause:    cmp.Or(diagnose.Named(sent.Diagnosis.Cause), s.Cause()),
	}
	return j.pass(s, a, sent)
}

// Carry is for a subject that has been given new rules or labels. sent has each firing alert as it was rendered before.
func (j *Judge) Carry(s Subject, sent map[*Instance]Alert) {
	slate := s.Slate()
	if slate == nil {
		return
	}
	before := slate.alerts
	slate.alerts = nil
	for i, a := range before {
		s.Tally().count(&a, -1)
		j.pass(s, a, sent[&before[i]])
	}
	slate.dropWindowsUnusedBy(s.Rules())
}

// pass puts an alert on a subject's slate, under the rules that are in force.
func (j *Judge) pass(s Subject, a Instance, sent Alert) (goesOn bool) {
	why := RuleGone
	switch i := slices.IndexFunc(s.Rules(), func(r *Rule) bool { return r.Name == a.Rule.Name }); {
	case i >= 0:
		why = overridden
		a.Rule = s.Rules()[i]
		a.OrphanedAt = 0
		if !s.CouldGive(a.Rule, a.Severity) {
			a.Severity = s.Severity(a.Rule)
		}
	case a.IsFiring() && a.Severity > rules.Info:
		a.OrphanedAt = cmp.Or(a.OrphanedAt, j.Now)
		a.isTrue = false
	default:
		a.Severity = Muted
	}

	switch {
	case !a.IsFiring():
	case a.Severity == Muted:
		j.Emit(sent.End(j.Now, Removed, why))
	default:
		j.relabel(sent, s.Labels(a.Rule, a.Severity), a.Severity)
	}
	if a.Severity != Muted {
		add(s, a)
	}
	return a.Severity != Muted
}

func (j *Judge) relabel(sent Alert, labels map[string]string, severity rules.Severity) {
	heir := sent
	heir.Labels = labels
	heir.Severity = severity
	heir.Fingerprint = Fingerprint(labels)
	if heir.Fingerprint != sent.Fingerprint {
		j.Emit(sent.HandOver(j.Now, heir.Fingerprint, relabelled), Transition{Kind: Fired, Alert: heir})
	}
}

// EndOrphans resolves those of a subject's orphans that are over. An heir may be empty, or is the fingerprint of an alert that fires.
func (j *Judge) EndOrphans(s Subject, fate func(Instance) (heir string, isOver bool)) {
	slate := s.Slate()
	if slate == nil {
		return
	}
	slate.alerts = slices.DeleteFunc(slate.alerts, func(a Instance) bool {
		if a.OrphanedAt == 0 {
			return false
		}
		heir, isOver := fate(a)
		if !isOver {
			return false
		}
		s.Tally().noteEnd(&a, j.Now)
		j.Emit(s.RenderEnd(&a, Removed).HandOver(j.Now, heir, RuleGone))
		return true
	})
}
