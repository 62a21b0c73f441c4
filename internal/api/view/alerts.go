package view

import (
	"lagwatch/engine"
	"lagwatch/engine/alerting"
)

// Alerts lists the pending and firing alerts, by group.
func Alerts(e *engine.Engine) (alerts []alerting.Alert) {
	for _, incident := range e.Incidents() {
		alerts = AppendAlerts(alerts, e, incident)
	}
	return alerts
}

// AppendAlerts appends those of one incident.
func AppendAlerts(alerts []alerting.Alert, e *engine.Engine, incident string) []alerting.Alert {
	g := e.Cluster.Groups[incident]
	isRecovering := g != nil && isRecovering(e, g)
	for _, a := range e.AlertsOf(incident) {
		a.Recovering = isRecovering
		alerts = append(alerts, a)
	}
	return alerts
}
