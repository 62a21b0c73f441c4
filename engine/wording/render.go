package wording

import (
	"maps"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// render turns an alert's state into an Alert. To the given annotations it adds a summary,
// those of overrides, and the rule's own. A later one replaces an earlier, but an override's win over a built-in rule's.
func render(s measure.Subject, a *alerting.Instance, annotations map[string]string) alerting.Alert {
	labels := s.Labels(a.Rule, a.Severity)
	own, declared := a.Rule.Annotate(templateValues(&s, a.Rule.Rule, labels)), declaredAnnotations(s)
	if _, hasSummary := own["summary"]; !hasSummary {
		annotations["summary"] = a.Rule.Name + ": " + s.Name()
	}
	maps.Copy(annotations, declared)
	maps.Copy(annotations, own)
	if a.Rule.Builtin {
		maps.Copy(annotations, declared)
	}

	rendered := alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels),
		State:       alerting.StatePending,
		Held:        a.Held,
		Severity:    a.Severity,
		Labels:      labels,
		Annotations: annotations,
		ActiveAt:    a.ActiveAt.Time(),
	}
	if a.IsFiring() {
		rendered.State = alerting.StateFiring
		rendered.FiredAt = a.FiredAt.Time()
	}
	return rendered
}

// declaredAnnotations gives those of overrides. A group's alert has those of its unwell topic that is latest.
func declaredAnnotations(s measure.Subject) map[string]string {
	if s.Scope() != rules.Group {
		return s.Judged().Annotations
	}
	var latest *model.Subscription
	for _, sub := range s.Group.Topics {
		if s.Meter.IsUnwell(sub) && (latest == nil || measure.IsLaterThan(sub, latest)) {
			latest = sub
		}
	}
	if latest == nil {
		return s.Group.Annotations
	}
	return latest.Annotations
}

// Ended renders an alert that has ended. It keeps the cause that it had, though its group is healthy by now.
func Ended(s measure.Subject, a *alerting.Instance, how alerting.Resolution) alerting.Alert {
	how, description := describeEnd(s, a, how)
	rendered := render(s, a, map[string]string{"cause": a.Cause.String()})
	if s.Scope() == rules.Log {
		delete(rendered.Annotations, "cause")
	}
	rendered.State = alerting.StateResolved
	rendered.Held = false
	rendered.ResolvedAt = s.Meter.Now.Time()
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

// templateValues gives what a rule's annotations use of the alert's labels and the subject's signals. A label hides a signal of its name.
func templateValues(s *measure.Subject, rule *rules.Rule, labels map[string]string) map[string]any {
	values := map[string]any{"labels": labels}
	for name, signal := range rule.Fields() {
		if label, isLabel := labels[name]; isLabel {
			values[name] = label
		} else if signal >= 0 {
			values[name] = signalValue(s, signal)
		}
	}
	return values
}

func signalValue(s *measure.Subject, signal int) any {
	switch measure.Catalogue[signal].Unit {
	case rules.Text:
		return s.Text(signal)
	case rules.Duration:
		return durationValue(s.Number(signal))
	case rules.Rate:
		return rateValue(s.Number(signal))
	default:
		return plainValue(s.Number(signal))
	}
}
