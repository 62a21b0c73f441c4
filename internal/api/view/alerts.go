package view

import (
	"iter"
	"slices"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
)

// Alerts lists the pending and firing alerts, by group.
func Alerts(e *engine.Engine) (alerts []alerting.Alert) {
	for _, incident := range e.Incidents() {
		g := e.Cluster.Groups[incident]
		isRecovering := g != nil && isRecovering(e, g)
		for _, a := range e.AlertsOf(incident) {
			a.Recovering = isRecovering
			alerts = append(alerts, a)
		}
	}
	return alerts
}

// A Firing is what names a firing alert. It costs far less than an Alert, whose annotations must be written.
type Firing struct {
	Labels map[string]string // they must not be changed
	Held   bool              // see Alert.Held
}

// FiringAlerts lists every firing alert, in no order.
func FiringAlerts(e *engine.Engine) (views []Firing) {
	for _, a := range e.Blindness.Alerts() {
		views = append(views, Firing{Labels: a.Labels})
	}
	for _, r := range e.Memory.Restored {
		for _, a := range r.Alerts {
			views = append(views, Firing{Labels: a.Labels, Held: a.Held})
		}
	}
	for whole := range e.Wholes() {
		views = slices.AppendSeq(views, FiringOn(whole))
	}
	return views
}

// FiringOn yields the firing alerts of a group or a log.
func FiringOn(whole measure.Subject) iter.Seq[Firing] {
	return func(yield func(Firing) bool) {
		if whole.Tally().Firing == 0 {
			return
		}
		for s, a := range whole.Alerts() {
			if a.IsFiring() && !yield(Firing{Labels: s.Labels(a.Rule, a.Severity), Held: a.Held}) {
				return
			}
		}
	}
}
