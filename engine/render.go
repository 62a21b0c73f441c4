package engine

import (
	"maps"
	"strconv"

	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// labels gives the labels that identify a rule's alert on the subject. A rule's own win over those from overrides.
func (s *subject) labels(rule *rule, severity rules.Severity) map[string]string {
	labels := map[string]string{
		"alertname": rule.Name,
		"severity":  severity.String(),
		"cluster":   s.engine.cluster,
		"group":     s.group.name,
	}
	if s.subscription == nil {
		maps.Copy(labels, s.group.labels)
	} else {
		maps.Copy(labels, s.subscription.labels)
	}
	if t := s.topic(); t != nil {
		labels["topic"] = t.name
	}
	if s.scope() == rules.Log {
		delete(labels, "group")
	}
	maps.Copy(labels, rule.Labels)
	if s.position != nil {
		labels["partition"] = strconv.Itoa(int(s.position.partition))
	}
	return labels
}

// render turns an alert's state into an Alert. To the given annotations it adds a summary,
// those of overrides, and the rule's own. A later one replaces an earlier, but an override's win over a built-in rule's.
func (s *subject) render(a *alert, annotations map[string]string) Alert {
	labels := s.labels(a.rule, a.severity)
	annotations["summary"] = a.rule.Name + ": " + s.name()
	own, declared := a.rule.Annotate(s.templateValues(labels)), s.declaredAnnotations()
	if a.rule.Builtin {
		maps.Copy(annotations, mergeLabels(declared, own))
	} else {
		maps.Copy(annotations, mergeLabels(own, declared))
	}

	rendered := Alert{
		Fingerprint: Fingerprint(labels),
		State:       StatePending,
		Held:        a.held,
		Severity:    a.severity,
		Labels:      labels,
		Annotations: annotations,
		ActiveAt:    a.activeAt.Time(),
	}
	if a.isFiring() {
		rendered.State = StateFiring
		rendered.FiredAt = a.firedAt.Time()
	}
	return rendered
}

// declaredAnnotations gives those of overrides. A group's alert has those of its unwell topic that is latest.
func (s *subject) declaredAnnotations() map[string]string {
	if s.subscription != nil {
		return s.subscription.annotations
	}
	var latest *subscription
	for _, sub := range s.group.topics {
		if s.engine.isUnwell(sub) && (latest == nil || sub.isLaterThan(latest)) {
			latest = sub
		}
	}
	if latest == nil {
		return s.group.annotations
	}
	return latest.annotations
}

// resolvedAlert renders an alert that has ended. It keeps the cause that it had, though its group is healthy by now.
func (s *subject) resolvedAlert(a *alert, how resolution) Alert {
	how, description := s.describeEnd(a, how)
	rendered := s.render(a, map[string]string{"cause": a.cause.String()})
	if s.scope() == rules.Log {
		delete(rendered.Annotations, "cause")
	}
	rendered.State = StateResolved
	rendered.Held = false
	rendered.ResolvedAt = s.engine.now.Time()
	rendered.Annotations["description"] = description
	rendered.Annotations["resolution"] = string(how)
	delete(rendered.Annotations, "next_step") // which the rule may have given
	return rendered
}

// In a template these numbers print as people read them, and still work with printf, gt and lt.
type (
	plainValue    float64
	rateValue     float64
	durationValue float64
)

func (v plainValue) String() string    { return human.Number(float64(v)) }
func (v rateValue) String() string     { return human.Rate(float64(v)) }
func (v durationValue) String() string { return human.Seconds(float64(v)) }

// templateValues gives what a rule's annotations can use: the subject's signals, and the alert's labels.
func (s *subject) templateValues(labels map[string]string) map[string]any {
	values := map[string]any{"labels": labels}
	for i := range catalogue {
		signal := &catalogue[i]
		if !signal.isValueAt(s.scope()) {
			continue
		}
		switch signal.Unit {
		case rules.Text:
			values[signal.Name] = signal.text(s)
		case rules.Duration:
			values[signal.Name] = durationValue(signal.number(s))
		case rules.Rate:
			values[signal.Name] = rateValue(signal.number(s))
		default:
			values[signal.Name] = plainValue(signal.number(s))
		}
	}
	for name, value := range labels {
		values[name] = value
	}
	return values
}
