// Package alerting runs the life of an alert: pending, firing, resolved. It does that for any [Subject], and knows
// nothing of how one is measured or described. The caller keeps each subject's [Slate], and passes in the time.
package alerting

import (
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
	Recovering  bool              `json:"-"` // as in its group's view; it is set only in a list of all alerts
	Severity    rules.Severity    `json:"severity"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	ActiveAt    time.Time         `json:"active_at"`            // when its expr became true
	FiredAt     time.Time         `json:"fired_at,omitzero"`    // zero while it is pending
	ResolvedAt  time.Time         `json:"resolved_at,omitzero"` // zero until it is resolved
	Diagnosis   Diagnosis         `json:"diagnosis,omitzero"`   // zero once it is resolved, and if it has no group
}

// A Diagnosis is the cause of an alert's group, and where that cause lies. It is what an engine
// takes back after a restart. The annotations say the same, but in a form that is meant for people.
type Diagnosis struct {
	Cause      string             `json:"cause"`
	Partitions map[string][]int32 `json:"partitions,omitempty"` // by topic; none if it concerns the whole group
	Link       *Link              `json:"link,omitempty"`       // nil if it has none
}

// Add notes that the cause lies on a partition.
func (d *Diagnosis) Add(topic string, partition int32) {
	if d.Partitions == nil {
		d.Partitions = map[string][]int32{}
	}
	d.Partitions[topic] = append(d.Partitions[topic], partition)
}

// A Link ties a group's trouble to other groups, or to where it began.
type Link struct {
	Origin   string    `json:"origin"`  // such as "host 192.0.2.7" or "group order-enrich"; empty if none can be named
	Related  []string  `json:"related"` // the other groups that are in the same trouble, sorted; at most 100, and 8 kB
	Began    time.Time `json:"began,omitzero"`
	Evidence string    `json:"evidence"`
	Advice   string    `json:"advice"`
}

// Cluster is the alert's cluster label.
func (a Alert) Cluster() string { return a.Labels["cluster"] }

// Group is the alert's group label.
func (a Alert) Group() string { return a.Labels["group"] }

// A Resolution says how an alert ended. It is the value of the annotation of that name.
type Resolution string

// The resolutions.
const (
	Recovered Resolution = "recovered" // its records were read
	Skipped   Resolution = "skipped"   // the group jumped over records
	Truncated Resolution = "truncated" // the log lost the records that were waiting
	Expected  Resolution = "expected"  // its lag is now known to be normal
	Removed   Resolution = "removed"   // its subject or its rule has gone
)

// End resolves an alert whose subject is no longer there to be described.
func (a Alert) End(now series.Timestamp, how Resolution, description string) Transition {
	annotations := map[string]string{"summary": a.Annotations["summary"], "description": description, "resolution": string(how)}
	if cause, has := a.Annotations["cause"]; has {
		annotations["cause"] = cause
	}
	a.State = StateResolved
	a.Held = false
	a.ResolvedAt = now.Time()
	a.Annotations = annotations
	a.Diagnosis = Diagnosis{}
	return Transition{Kind: Resolved, Alert: a}
}

// HandOver ends an alert without saying that its fault is over. heir is the fingerprint of the alert that takes its place, if one does.
func (a Alert) HandOver(now series.Timestamp, heir, description string) Transition {
	end := a.End(now, Removed, description)
	end.Heir = heir
	return end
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
	// Heir is the fingerprint of the alert that goes on in place of one that a change of the config has ended; else empty.
	Heir string
}

// Fingerprint hashes labels as Alertmanager does, so that both give an alert the same identity.
func Fingerprint(labels map[string]string) string {
	h := fnv.New64a()
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		h.Write([]byte(name + "\xff" + labels[name] + "\xff"))
	}
	return fmt.Sprintf("%016x", h.Sum64())
}
