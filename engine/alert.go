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
	Fingerprint string // depends on the labels alone
	State       State
	Held        bool // it cannot be judged at present, so it neither fires nor resolves
	Severity    rules.Severity
	Labels      map[string]string
	Annotations map[string]string
	ActiveAt    time.Time // when its expr became true
	FiredAt     time.Time // zero while it is pending
	ResolvedAt  time.Time // zero until it is resolved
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

func (s *subject) labels(rule *rules.Rule) map[string]string {
	labels := map[string]string{"alertname": rule.Name, "severity": rule.Severity.String(), "cluster": s.engine.cluster, "group": s.group.name}
	maps.Copy(labels, rule.Labels)
	if s.subscription != nil {
		labels["topic"] = s.subscription.topic.name
	}
	if s.position != nil {
		labels["partition"] = strconv.Itoa(int(s.position.partition))
	}
	return labels
}

// fingerprint hashes labels as Alertmanager does, so that both give an alert one identity.
func fingerprint(labels map[string]string) string {
	h := fnv.New64a()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		h.Write([]byte(name + "\xff" + labels[name] + "\xff"))
	}
	return fmt.Sprintf("%016x", h.Sum64())
}

// Firing gives a group's firing alerts, with the numbers of its last evaluation.
func (e *Engine) Firing(group string) []Alert {
	g := e.groups[group]
	if g == nil {
		return nil
	}
	return slices.DeleteFunc(e.alertsOf(g), func(a Alert) bool { return a.State != StateFiring })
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
