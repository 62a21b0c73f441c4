// Package blindness raises lagwatch's own alerts: a critical one when it cannot read a cluster, a warning for each
// thing that stays unwatched, and one summary of what was wrong before it came.
package blindness

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A Watch raises BlindAlert for one cluster.
type Watch struct {
	cluster   *model.Cluster
	suspended func() map[string][]string
	runbook   string

	critical    *ownAlert            // nil unless it fires
	warnings    map[string]*ownAlert // by fingerprint
	Due         series.Timestamp     // when to check again; Never if nothing could change without an event
	checkedAt   series.Timestamp
	transitions []alerting.Transition // of the present check
}

// An ownAlert fires. Like a rule's alert with a keep_firing_for, it resolves once all has been clear for the grace period.
type ownAlert struct {
	alerting.Alert
	timer alerting.Timer
}

// reword leaves alone the annotations that have been handed out.
func (a *ownAlert) reword(description string) {
	annotations := map[string]string{}
	maps.Copy(annotations, a.Annotations)
	annotations["description"] = description
	a.Annotations = annotations
}

// New takes a function that names the suspended rules of each team. runbook is a URL, or empty.
func New(c *model.Cluster, suspended func() map[string][]string, runbook string) *Watch {
	return &Watch{cluster: c, suspended: suspended, runbook: runbook, warnings: map[string]*ownAlert{}, Due: series.Never}
}

// CheckSoon is called when something begins that could turn into a blind spot.
func (w *Watch) CheckSoon() { w.Due = min(w.Due, w.cluster.Now.NextSecond()) }

// Check fires and resolves the alerts. It goes through every partition, so it does that once a second
// while the critical alert fires, and otherwise only at the times when an alert could fire. A blind spot that begins
// just after one check is due at the next, so nothing needs to foresee it.
func (w *Watch) Check() []alerting.Transition {
	now := w.cluster.Now
	if now < w.Due && (!w.IsBlind() || now.SameSecond(w.checkedAt)) {
		return nil
	}
	w.checkedAt = now
	w.Due = series.Never
	w.transitions = nil
	w.checkGaps()
	w.checkSpots()
	return w.transitions
}

func (w *Watch) checkSpots() {
	c := w.cluster
	spots := []blindSpot{w.unreadableShards(), w.unfinishedStart(), w.staleWatermarks()}
	oldest := slices.MinFunc(spots, func(a, b blindSpot) int { return cmp.Compare(a.since, b.since) })
	oldest.description = describeAll(spots)
	if w.hasLasted(oldest) {
		w.critical = w.raise(w.critical, w.newAlert(alerting.BlindAlert, rules.Critical, "lagwatch cannot see all of "+c.Name, oldest, map[string]string{}))
		return
	}
	if len(c.Groups)+len(w.warnings) > 0 {
		w.Due = min(w.Due, c.Now.Add(blindAfter).CeilSecond())
	}
	isClear := (oldest.since == series.Never || c.Now.Sub(oldest.since) <= c.StaleAfter) && c.AllShardsLive()
	if isClear {
		oldest.description = "lagwatch can read all of " + c.Name + " again. This closes if that lasts."
	}
	if w.IsBlind() && oldest.description != "" {
		w.critical.reword(oldest.description)
	}
	if w.IsBlind() && w.settle(w.critical, isClear, alerting.Recovered, "lagwatch can see "+c.Name+" again.") {
		w.critical = nil
	}
}

// describeAll leaves no spot out, since one outage most often takes both commits and watermarks.
func describeAll(spots []blindSpot) (text string) {
	for _, spot := range spots {
		text = strings.TrimSpace(text + " " + spot.description)
	}
	return text
}

func (w *Watch) checkGaps() {
	c := w.cluster
	found := map[string]bool{}
	for _, g := range slices.Concat(limitGaps(slices.Concat(w.hiddenTopics(), w.deniedGroups())), w.fullModel(), suspendedRules(w.suspended())) {
		labels := map[string]string{alerting.UnwatchedLabel: g.what}
		if g.team != "" {
			labels[alerting.TeamLabel] = g.team
		}
		a := w.newAlert(alerting.BlindAlert, rules.Warning, "lagwatch cannot watch "+g.what+" on "+c.Name, g.blindSpot, labels)
		found[a.Fingerprint] = true
		if known := w.warnings[a.Fingerprint]; known != nil || g.since == 0 || w.hasLasted(g.blindSpot) {
			w.warnings[a.Fingerprint] = w.raise(known, a)
		}
	}

	canTell := c.SeesAllGroups() && !w.IsBlind()
	if a, isDue := w.summarise(); isDue && (canTell || w.warnings[a.Fingerprint] != nil) {
		found[a.Fingerprint] = true
		w.warnings[a.Fingerprint] = w.raise(w.warnings[a.Fingerprint], a)
	}
	for _, fingerprint := range slices.Sorted(maps.Keys(w.warnings)) {
		a, how, description := w.warnings[fingerprint], alerting.Recovered, "lagwatch can watch it again, or no longer needs to."
		if a.Labels["alertname"] == alerting.LegacyAlert {
			how, description = alerting.Expected, summaryEnded
		}
		if w.settle(a, canTell && !found[fingerprint], how, description) {
			delete(w.warnings, fingerprint)
		}
	}
}

// hasLasted reports whether a blind spot is old enough for an alert. If it is not, the next check is no later than it could be.
func (w *Watch) hasLasted(spot blindSpot) bool {
	if spot.since == series.Never {
		return false
	}
	if w.cluster.Now.Sub(spot.since) > blindAfter {
		return true
	}
	w.Due = min(w.Due, spot.since.Add(blindAfter).NextSecond())
	return false
}

// newAlert adds lagwatch's own labels to those that it is given.
func (w *Watch) newAlert(name string, severity rules.Severity, summary string, spot blindSpot, labels map[string]string) alerting.Alert {
	maps.Copy(labels, map[string]string{"alertname": name, "severity": severity.String(), "cluster": w.cluster.Name})
	a := alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels),
		State:       alerting.StateFiring,
		Severity:    severity,
		Labels:      labels,
		ActiveAt:    cmp.Or(spot.since, w.cluster.Now).Time(),
		FiredAt:     w.cluster.Now.Time(),
		Annotations: map[string]string{"summary": summary, "description": spot.description, "next_step": spot.nextStep},
	}
	if w.runbook != "" {
		a.Annotations["runbook_url"] = w.runbook + "#" + strings.ToLower(name)
	}
	return a
}

// raise fires an alert, or brings it up to date if it is known already.
func (w *Watch) raise(known *ownAlert, a alerting.Alert) *ownAlert {
	if known != nil {
		a.ActiveAt = known.ActiveAt
		a.FiredAt = known.FiredAt
	}
	if known != nil && known.Fingerprint != a.Fingerprint {
		w.transitions = append(w.transitions, known.HandOver(w.cluster.Now, a.Fingerprint, "The cluster is now named "+w.cluster.Name+"."))
	}
	if known == nil || known.Fingerprint != a.Fingerprint {
		w.transitions = append(w.transitions, alerting.Transition{Kind: alerting.Fired, Alert: a})
	}
	return &ownAlert{Alert: a}
}

// settle takes whether an alert's reason has gone, and reports whether it has resolved the alert.
func (w *Watch) settle(a *ownAlert, isClear bool, how alerting.Resolution, description string) (resolved bool) {
	truth := rules.False
	if isClear {
		truth = rules.True
	}
	resolved = a.timer.Await(truth, model.GracePeriod, w.cluster.Now)
	if resolved {
		w.transitions = append(w.transitions, a.End(w.cluster.Now, how, description))
	} else if isClear {
		w.CheckSoon()
	}
	return resolved
}

// Restore takes back one of its alerts that fired before a restart.
func (w *Watch) Restore(a alerting.Alert) {
	if a.Incident() == alerting.UnwatchedIncident {
		w.warnings[a.Fingerprint] = &ownAlert{Alert: a}
		w.CheckSoon()
	} else {
		w.critical = &ownAlert{Alert: a}
	}
}

// IsBlind reports whether the critical alert fires.
func (w *Watch) IsBlind() bool { return w.critical != nil }

// Reason says what cannot be read, and why. It is known before the critical alert fires, and is empty if all can be read.
func (w *Watch) Reason() string {
	if w.IsBlind() {
		return w.critical.Annotations["description"]
	}
	return w.unreadableShards().description
}

// Alerts lists those that fire, with the critical one first.
func (w *Watch) Alerts() (alerts []alerting.Alert) {
	if w.IsBlind() {
		alerts = append(alerts, w.critical.Alert)
	}
	for _, fingerprint := range slices.Sorted(maps.Keys(w.warnings)) {
		alerts = append(alerts, w.warnings[fingerprint].Alert)
	}
	return alerts
}
