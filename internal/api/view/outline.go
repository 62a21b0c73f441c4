package view

import (
	"cmp"
	"maps"
	"strings"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// Wording an alert costs some fifty times what it costs to count, sort or match it. So a question goes through outlines,
// and has only those alerts worded that its answer shows.

// An Outline is the pending and firing alerts of one incident, without their words.
type Outline struct {
	Cluster, Key string  // see [alerting.Alert.Incident]
	Group        *Glance // without its signals; nil unless it is a group's
	Alerts       []Sketch
}

// A Sketch is one of those alerts.
type Sketch struct {
	Severity   rules.Severity
	Held       bool
	recovering bool

	// An alert is either kept in words, as lagwatch's own and the restored ones are, or it has the other fields.
	worded            *alerting.Alert
	subject           measure.Identity
	rule              *rules.Rule
	activeAt, firedAt series.Timestamp
}

// Sketches is for alerts that are already in words.
func Sketches(alerts []alerting.Alert) (sketches []Sketch) {
	for _, a := range alerts {
		sketches = append(sketches, Sketch{Severity: a.Severity, Held: a.Held, worded: &a})
	}
	return sketches
}

// OutlineOf has the same alerts as [AppendAlerts], in the same order.
func OutlineOf(e *engine.Engine, incident string) Outline {
	o := Outline{Cluster: e.Cluster.Name, Key: incident}
	if g := e.Cluster.Groups[incident]; g != nil && alerting.IsAboutGroup(incident) {
		o.Group = new(glanceWithoutSignals(e, g))
	}
	whole, isJudged := subjectWithAlerts(e, incident)
	if !isJudged {
		o.Alerts = Sketches(e.AlertsOf(incident))
		return o
	}
	if r := e.Memory.Restored[incident]; r != nil {
		o.Alerts = Sketches(r.Alerts)
	}
	for s, a := range whole.Alerts() {
		o.Alerts = append(o.Alerts, Sketch{
			Severity: a.Severity, Held: a.Held, recovering: o.Group != nil && o.Group.Recovering,
			subject: s.Identity(), rule: a.Rule.Rule, activeAt: a.ActiveAt, firedAt: a.FiredAt,
		})
	}
	return o
}

func subjectWithAlerts(e *engine.Engine, incident string) (whole measure.Subject, found bool) {
	if g := e.Cluster.Groups[incident]; g != nil && g.HasAlerts() {
		return e.Meter.Group(g), true
	}
	name, isLog := strings.CutPrefix(incident, alerting.LogPrefix)
	if t := e.Cluster.Topics[name]; isLog && t != nil && t.Watched != nil {
		return e.Meter.Log(t.Watched), t.Watched.HasAlerts()
	}
	return whole, false
}

// IsFiring is false while it is pending.
func (s *Sketch) IsFiring() bool {
	return s.firedAt != 0 || (s.worded != nil && s.worded.State == alerting.StateFiring)
}

// State is pending or firing.
func (s *Sketch) State() alerting.State {
	if s.IsFiring() {
		return alerting.StateFiring
	}
	return alerting.StatePending
}

// Labels writes the alert's labels over a map, and returns that.
func (s *Sketch) Labels(over map[string]string) map[string]string {
	clear(over)
	if s.worded != nil {
		maps.Copy(over, s.worded.Labels)
	} else {
		s.subject.PutLabels(over, s.rule, s.Severity)
	}
	return over
}

// Alert has only a plain summary for its annotations, unless it is kept in words. That stands if it ends before [Annotate] is called.
func (s *Sketch) Alert() alerting.Alert {
	if s.worded != nil {
		return *s.worded
	}
	labels := s.Labels(map[string]string{})
	a := alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels), State: s.State(), Held: s.Held, Recovering: s.recovering,
		Severity: s.Severity, Labels: labels, ActiveAt: s.activeAt.Time(),
		Annotations: map[string]string{"summary": s.rule.Name + ": " + cmp.Or(s.subject.Group, s.subject.Topic)},
	}
	if s.IsFiring() {
		a.FiredAt = s.firedAt.Time()
	}
	return a
}

// Annotate takes the Alert of each of an outline's sketches, and gives it the annotations that it has now.
func Annotate(e *engine.Engine, o Outline, alerts []alerting.Alert) {
	whole, found := subjectWithAlerts(e, o.Key)
	if !found {
		return
	}
	report := e.Report(whole)
	for s, a := range whole.Alerts() {
		id := s.Identity()
		for i := range o.Alerts {
			if k := &o.Alerts[i]; k.rule == a.Rule.Rule && k.subject.Topic == id.Topic && k.subject.Partition == id.Partition {
				alerts[i].Annotations = report.Alert(s, a).Annotations
			}
		}
	}
}
