package engine

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/rules"
)

// State is where an alert is in its life.
type State string

// The states of an alert.
const (
	StatePending  State = "pending" // its expr is true, but has not been for long enough
	StateFiring   State = "firing"
	StateResolved State = "resolved"
)

// An Alert is one rule on one subject, as it stood at one moment. Its maps must not be changed.
type Alert struct {
	Fingerprint string            `json:"fingerprint"` // depends on the labels alone
	State       State             `json:"state"`
	Held        bool              `json:"-"` // it cannot be judged at present, so it neither fires nor resolves
	Recovering  bool              `json:"-"` // as in its group's view; only [Engine.Alerts] sets it
	Severity    rules.Severity    `json:"severity"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	ActiveAt    time.Time         `json:"active_at"`            // when its expr became true
	FiredAt     time.Time         `json:"fired_at,omitzero"`    // zero while it is pending
	ResolvedAt  time.Time         `json:"resolved_at,omitzero"` // zero until it is resolved
	Diagnosis   Diagnosis         `json:"diagnosis,omitzero"`   // zero once it is resolved, and if it has no group
}

// A Diagnosis is the cause of an alert's group, and where that cause lies. It is what [Engine.Restore]
// takes back after a restart. The annotations say the same, but in a form that is meant for people.
type Diagnosis struct {
	Cause      string             `json:"cause"`
	Partitions map[string][]int32 `json:"partitions,omitempty"` // by topic; none if it concerns the whole group
	Link       *Link              `json:"link,omitempty"`       // nil if it has none
}

// Cluster is the alert's cluster label.
func (a Alert) Cluster() string { return a.Labels["cluster"] }

// Group is the alert's group label.
func (a Alert) Group() string { return a.Labels["group"] }

// resolved ends an alert whose subject is no longer there to be described.
func (a Alert) resolved(now series.Timestamp, how resolution, description string) Alert {
	annotations := map[string]string{"summary": a.Annotations["summary"], "description": description, "resolution": string(how)}
	if cause, has := a.Annotations["cause"]; has {
		annotations["cause"] = cause
	}
	a.State = StateResolved
	a.Held = false
	a.ResolvedAt = now.Time()
	a.Annotations = annotations
	a.Diagnosis = Diagnosis{}
	return a
}

// TransitionKind says what happened to an alert.
type TransitionKind uint8

// The transitions. A pending alert has none.
const (
	Fired    TransitionKind = iota
	Changed                 // it goes on firing, but its group has a new cause or a new link
	Resolved                // its "resolution" annotation says how
)

// A Transition is a change that someone may need to be told of.
type Transition struct {
	Kind  TransitionKind
	Alert Alert
}

// Fingerprint hashes labels as Alertmanager does, so that both give an alert the same identity.
func Fingerprint(labels map[string]string) string {
	h := fnv.New64a()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		h.Write([]byte(name + "\xff" + labels[name] + "\xff"))
	}
	return fmt.Sprintf("%016x", h.Sum64())
}

// Firing gives a group's firing alerts, with the numbers of its last evaluation.
// lagwatch's own alerts, and a log's, are under [Alert.Incident].
func (e *Engine) Firing(group string) []Alert {
	return slices.DeleteFunc(e.alertsOf(group), func(a Alert) bool { return a.State != StateFiring })
}

// Alerts lists the pending and firing alerts, by group.
func (e *Engine) Alerts() []Alert {
	names := slices.AppendSeq([]string{"", unwatchedIncident}, maps.Keys(e.restored))
	for g := range e.groupsAndLogs() {
		if g.hasAlerts() {
			names = append(names, g.name)
		}
	}
	slices.Sort(names)

	var alerts []Alert
	for _, name := range slices.Compact(names) {
		g := e.groups[name]
		isRecovering := g != nil && e.isRecovering(g)
		for _, a := range e.alertsOf(name) {
			a.Recovering = isRecovering
			alerts = append(alerts, a)
		}
	}
	return alerts
}

func (e *Engine) alertsOf(group string) (alerts []Alert) {
	if group == "" && e.blindness.firing != nil {
		alerts = append(alerts, *e.blindness.firing)
	}
	if group == unwatchedIncident {
		for _, fingerprint := range slices.Sorted(maps.Keys(e.unwatched)) {
			alerts = append(alerts, e.unwatched[fingerprint].Alert)
		}
	}
	if r := e.restored[group]; r != nil {
		alerts = append(alerts, r.alerts...)
	}
	if g := cmp.Or(e.groups[group], e.logs[group]); g != nil && g.hasAlerts() {
		r := e.newReport(g)
		for s, a := range e.alerts(g) {
			alerts = append(alerts, r.alert(s, a))
		}
	}
	return alerts
}
