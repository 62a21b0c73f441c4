package engine

import (
	"maps"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/wording"
)

// Report gives what the alerts of a subject's group, or of a log, have in common.
func (e *Engine) Report(s measure.Subject) *wording.Report {
	s.Subscription = nil
	s.Position = nil
	return wording.NewReport(s, e.Fleet, e.links)
}

// Firing gives the firing alerts of an incident, with the numbers of their last evaluation. See [alerting.Alert.Incident].
func (e *Engine) Firing(incident string) []alerting.Alert {
	return slices.DeleteFunc(e.AlertsOf(incident), func(a alerting.Alert) bool { return a.State != alerting.StateFiring })
}

// Incidents names, in order, all that may have pending or firing alerts.
func (e *Engine) Incidents() []string {
	names := slices.AppendSeq([]string{"", alerting.UnwatchedIncident}, maps.Keys(e.Memory.Restored))
	names = slices.AppendSeq(names, maps.Keys(e.logs.watched))
	for _, g := range e.Cluster.Listed {
		if g.HasAlerts() {
			names = append(names, g.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// AlertsOf gives the pending and firing alerts of an incident.
func (e *Engine) AlertsOf(incident string) (alerts []alerting.Alert) {
	if alerting.IsAboutLagwatch(incident) {
		alerts = slices.DeleteFunc(e.Blindness.Alerts(), func(a alerting.Alert) bool { return a.Incident() != incident })
	}
	if r := e.Memory.Restored[incident]; r != nil {
		alerts = append(alerts, r.Alerts...)
	}

	var whole measure.Subject
	switch g, l := e.Cluster.Groups[incident], e.logs.watched[incident]; {
	case g != nil && g.HasAlerts():
		whole = e.Meter.Group(g)
	case l != nil && l.HasAlerts():
		whole = e.Meter.Log(l)
	default:
		return alerts
	}
	report := e.Report(whole)
	for s, a := range whole.Alerts() {
		alerts = append(alerts, report.Alert(s, a))
	}
	return alerts
}
