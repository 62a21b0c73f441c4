package engine

import "lagwatch/rules"

// muted is the highest severity of a group or a topic that is never paged for.
const muted rules.Severity = 0

// escalated describes an alert that ends because one of a higher severity takes its place.
const escalated = "An alert of a higher severity takes its place."

func (s *subscription) isMuted() bool { return s.maxSeverity == muted }

// isUnwell reports whether a topic has any part in its group's alerts.
func (e *Engine) isUnwell(s *subscription) bool {
	topic := e.topicSubject(s)
	hasLostPlace := s.reading.lost > 0 || topic.sum((*position).aheadBy) > 0 || topic.skipped() > 0
	return !s.abandoned && (s.reading.lateness >= clearLateness || hasLostPlace)
}

// severity gives the severity that a rule's alert on the subject would have now. It is muted if there is to be none.
// An override lowers only a built-in rule's. A group's alert gets the highest that any of its unwell topics allows.
func (s *subject) severity(r *rule) rules.Severity {
	switch {
	case !r.Builtin:
		return r.Severity
	case s.subscription != nil:
		return min(r.Severity, s.subscription.maxSeverity)
	case r.Severity == rules.Info: // these are about the group itself
		return min(r.Severity, s.group.maxSeverity)
	}
	allowed, anyUnwell := muted, false
	for _, sub := range s.group.topics {
		if s.engine.isUnwell(sub) {
			allowed = max(allowed, sub.maxSeverity)
			anyUnwell = true
		}
	}
	if !anyUnwell {
		allowed = s.group.maxSeverity
	}
	return min(r.Severity, allowed)
}

// couldGive reports whether a rule's alert on the subject can have some severity, whichever topics are unwell.
func (s *subject) couldGive(r *rule, severity rules.Severity) bool {
	if !r.Builtin || s.subscription != nil {
		return severity == s.severity(r)
	}
	could := severity == min(r.Severity, s.group.maxSeverity)
	for _, sub := range s.group.topics {
		could = could || severity == min(r.Severity, sub.maxSeverity)
	}
	return could
}
