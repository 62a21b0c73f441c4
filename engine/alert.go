package engine

import (
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"strconv"
	"time"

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
	Severity    rules.Severity    `json:"severity"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	ActiveAt    time.Time         `json:"active_at"`            // when its expr became true
	FiredAt     time.Time         `json:"fired_at,omitzero"`    // zero while it is pending
	ResolvedAt  time.Time         `json:"resolved_at,omitzero"` // zero until it is resolved
}

// resolved ends an alert whose subject is not at hand to describe it.
func (a Alert) resolved(now instant, how resolution, description string) Alert {
	annotations := map[string]string{"summary": a.Annotations["summary"], "description": description, "resolution": string(how)}
	if cause, has := a.Annotations["cause"]; has {
		annotations["cause"] = cause
	}
	a.State, a.Held, a.ResolvedAt, a.Annotations = StateResolved, false, now.time(), annotations
	return a
}

// Cluster is the alert's cluster label.
func (a Alert) Cluster() string { return a.Labels["cluster"] }

// Group is the alert's group label.
func (a Alert) Group() string { return a.Labels["group"] }

// TransitionKind says what happened to an alert.
type TransitionKind uint8

// The transitions. A pending alert has none.
const (
	Fired    TransitionKind = iota
	Changed                 // it fires on, but its group has a new cause
	Resolved                // its "resolution" annotation says how
)

// A Transition is a change that someone may need to be told of.
type Transition struct {
	Kind  TransitionKind
	Alert Alert
}

func (s *subject) labels(rule *rule) map[string]string {
	labels := map[string]string{"alertname": rule.Name, "severity": rule.Severity.String(), "cluster": s.engine.cluster, "group": s.group.name}
	if s.subscription == nil {
		maps.Copy(labels, s.group.labels)
	} else {
		maps.Copy(labels, s.subscription.labels)
		labels["topic"] = s.subscription.topic.name
	}
	maps.Copy(labels, rule.Labels)
	if s.position != nil {
		labels["partition"] = strconv.Itoa(int(s.position.partition))
	}
	return labels
}

// Fingerprint hashes labels as Alertmanager does, so that both give an alert one identity.
func Fingerprint(labels map[string]string) string {
	h := fnv.New64a()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		h.Write([]byte(name + "\xff" + labels[name] + "\xff"))
	}
	return fmt.Sprintf("%016x", h.Sum64())
}

// Firing gives a group's firing alerts, with the numbers of its last evaluation.
// BlindAlert counts among those of the group with no name.
func (e *Engine) Firing(group string) []Alert {
	return slices.DeleteFunc(e.alertsNamed(group), func(a Alert) bool { return a.State != StateFiring })
}

func (e *Engine) alertsNamed(group string) (alerts []Alert) {
	if group == "" && e.blindness.firing != nil {
		alerts = append(alerts, *e.blindness.firing)
	}
	if r := e.restored[group]; r != nil {
		alerts = append(alerts, r.alerts...)
	}
	if g := e.groups[group]; g != nil {
		alerts = append(alerts, e.alertsOf(g)...)
	}
	return alerts
}

func (e *Engine) alertsOf(g *group) []Alert {
	if g.firing+g.pending == 0 {
		return nil
	}
	var alerts []Alert
	r := e.newReport(g)
	for s := range e.subjects(g) {
		for i := range *s.alerts() {
			alerts = append(alerts, r.alert(s, &(*s.alerts())[i]))
		}
	}
	return alerts
}
