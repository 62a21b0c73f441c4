package measure

import (
	"maps"
	"slices"
	"strconv"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/rules"
)

// This file is what a subject tells package alerting: which rules and alerts it has, and what identifies those.

// Rules implements [alerting.Subject].
func (s *Subject) Rules() []*alerting.Rule {
	if s.Position != nil {
		return s.Subscription.PartitionRules
	}
	return s.Judged().Rules
}

// Slate implements [alerting.Subject].
func (s *Subject) Slate() *alerting.Slate {
	if s.Position != nil {
		return s.Position.Slate()
	}
	return s.Judged().Slate
}

// OpenSlate implements [alerting.Subject].
func (s *Subject) OpenSlate() *alerting.Slate {
	if s.Position != nil {
		return s.Position.OpenSlate()
	}
	if s.Judged().Slate == nil {
		s.Judged().Slate = &alerting.Slate{}
	}
	return s.Judged().Slate
}

// Tally implements [alerting.Subject].
func (s *Subject) Tally() *alerting.Tally {
	if s.Log != nil {
		return &s.Log.Tally
	}
	return &s.Group.Tally
}

// Cause implements [alerting.Subject]. A log has none.
func (s *Subject) Cause() diagnose.Cause {
	if s.Log != nil {
		return diagnose.None
	}
	return s.Group.Diagnosis.Cause
}

// An Identity is what names a subject in its alerts. It can be used on any goroutine.
type Identity struct {
	Scope                 rules.Scope
	Cluster, Group, Topic string
	Partition             int32
	fromOverrides         map[string]string
}

// Identity gives the subject's.
func (s *Subject) Identity() Identity {
	id := Identity{Scope: s.Scope(), Cluster: s.Meter.Name, fromOverrides: s.Judged().Labels}
	if s.Group != nil {
		id.Group = s.Group.Name
	}
	if t := s.Topic(); t != nil {
		id.Topic = t.Name
	}
	if s.Position != nil {
		id.Partition = s.Position.Partition
	}
	return id
}

// PutLabels writes the labels of a rule's alert. A rule's own win over those from overrides.
func (id Identity) PutLabels(labels map[string]string, rule *rules.Rule, severity rules.Severity) {
	labels["alertname"], labels["severity"], labels["cluster"] = rule.Name, severity.String(), id.Cluster
	if id.Scope != rules.Log {
		labels["group"] = id.Group
	}
	maps.Copy(labels, id.fromOverrides)
	if id.Scope != rules.Group {
		labels["topic"] = id.Topic
	}
	maps.Copy(labels, rule.Labels)
	if id.Scope == rules.Partition {
		labels["partition"] = strconv.Itoa(int(id.Partition))
	}
}

// Labels implements [alerting.Subject].
func (s *Subject) Labels(rule *alerting.Rule, severity rules.Severity) map[string]string {
	labels := map[string]string{}
	s.Identity().PutLabels(labels, rule.Rule, severity)
	return labels
}

// IsUnwell reports whether a topic has any part in its group's alerts.
func (m *Meter) IsUnwell(s *model.Subscription) bool {
	topic := m.Part(s, nil)
	hasLostPlace := s.Reading.Lost > 0 || topic.AheadBy() > 0 || topic.Skipped() > 0
	isFailing := s.Group.IsFailing() && slices.Contains(s.Group.Failure.Sources, s)
	return !s.Abandoned && (s.Reading.Lateness >= model.ClearLateness || hasLostPlace || isFailing)
}

// Severity implements [alerting.Subject].
// An override lowers only a built-in rule's. A group's alert gets the highest that any of its unwell topics allows.
func (s *Subject) Severity(r *alerting.Rule) rules.Severity {
	switch {
	case !r.Builtin:
		return r.Severity
	case s.Group != nil && s.Group.IsLeftover():
		return alerting.Muted
	case s.Subscription != nil || s.Log != nil:
		return min(r.Severity, s.Judged().MaxSeverity)
	case r.Severity == rules.Info: // these are about the group itself
		return min(r.Severity, s.Group.MaxSeverity)
	}
	allowed, anyUnwell := alerting.Muted, false
	for _, sub := range s.Group.Topics {
		if s.Meter.IsUnwell(sub) {
			allowed = max(allowed, sub.MaxSeverity)
			anyUnwell = true
		}
	}
	if !anyUnwell {
		allowed = s.Group.MaxSeverity
	}
	return min(r.Severity, allowed)
}

// CouldGive implements [alerting.Subject]. A group's severity depends on which of its topics are unwell.
func (s *Subject) CouldGive(r *alerting.Rule, severity rules.Severity) bool {
	if !r.Builtin || s.Scope() != rules.Group {
		return severity == s.Severity(r)
	}
	could := severity == min(r.Severity, s.Group.MaxSeverity)
	for _, sub := range s.Group.Topics {
		could = could || severity == min(r.Severity, sub.MaxSeverity)
	}
	return could
}
