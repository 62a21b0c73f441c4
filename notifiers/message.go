// Package notifiers decides what to tell whom, and delivers it.
//
// A [Policy] routes and mutes alerts, and turns their transitions into messages. It does no I/O and reads no clock.
// An [Outbox] queues one receiver's messages, and retries them through a [Notifier].
package notifiers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

// A Notifier makes one attempt to deliver a message. An [Outbox] retries its errors,
// unless they wrap [ErrRejected]. It must be safe for concurrent use.
type Notifier interface {
	Notify(ctx context.Context, m Message) error
}

// Reason says why a message was sent. Where Alertmanager has the same reason, so are the words.
type Reason string

// The reasons for a message.
const (
	Opened       Reason = "first notification"
	Escalated    Reason = "severity rose"
	AlertsJoined Reason = "new alerts added"
	AlertsLeft   Reason = "some alerts resolved"
	CauseChanged Reason = "cause changed"
	Reminder     Reason = "repeat interval elapsed"
	Closed       Reason = "all alerts resolved"
)

// Notes are what a notifier must remember across a restart. They are safe for concurrent use.
type Notes interface {
	Get(key NoteKey) []byte
	Set(key NoteKey, value []byte) // nil deletes
	All() map[NoteKey][]byte
}

// A NoteKey names a note about one incident.
type NoteKey struct{ Cluster, Group, Name string }

// A Message is the whole state of one incident: one consumer group, for one receiver.
// lagwatch's own alerts have no group.
type Message struct {
	Receiver string    `json:"receiver"`
	Cluster  string    `json:"cluster"`
	Group    string    `json:"group"`
	At       time.Time `json:"at"` // when the policy decided to send it
	Reason   Reason    `json:"reason"`
	Since    time.Time `json:"since"`    // when the incident's first alert became active
	Reopened int       `json:"reopened"` // how many times in a row it has opened soon after closing
	// All that fire, worst first, then those resolved since the last message. Never empty.
	Alerts []engine.Alert `json:"alerts"`

	ExternalURL string `json:"external_url"` // of lagwatch's server, for links; may be empty
	Serial      uint64 `json:"serial"`       // its place in a [Journal]

	fresh  []string // fingerprints that the receiver cannot have heard of yet
	merged bool     // it has superseded another since the journal last had it
}

// Firing reports whether the incident is still open.
func (m Message) Firing() bool { return slices.ContainsFunc(m.Alerts, isFiring) }

func isFiring(a engine.Alert) bool { return a.State == engine.StateFiring }

func (m Message) status() string {
	if m.Firing() {
		return "firing"
	}
	return "resolved"
}

func (m Message) isNews() bool { return m.Reason == Opened || m.Reason == Escalated }

func (m Message) groupKey() string {
	return fmt.Sprintf("{receiver=%q}:{cluster=%q, group=%q}", m.Receiver, m.Cluster, m.Group)
}

// id is the same for each attempt at a message.
func (m Message) id() string {
	return "msg_" + digestOf(fmt.Sprint(m.groupKey(), m.At.UnixNano(), m.Reason))[:32]
}

func digestOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// link leads to the incident's group on the dashboard.
func (m Message) link() string {
	if m.ExternalURL == "" || m.Group == "" {
		return m.ExternalURL
	}
	return m.ExternalURL + "/#/group?" + url.Values{"cluster": {m.Cluster}, "group": {m.Group}}.Encode()
}

// Trial gives a message that tests a receiver, or the one that resolves it.
func Trial(receiver string, at time.Time, resolved bool) Message {
	labels := map[string]string{"alertname": "LagwatchTest", "severity": "warning", "cluster": "test", "group": "lagwatch-test"}
	a := engine.Alert{
		Fingerprint: engine.Fingerprint(labels), State: engine.StateFiring, Severity: rules.Warning, Labels: labels, ActiveAt: at, FiredAt: at,
		Annotations: map[string]string{"summary": "This is a test of lagwatch", "description": "Alerts reach the receiver " + receiver + ". Nothing is wrong.", "cause": "none"},
	}
	m := Message{Receiver: receiver, Cluster: labels["cluster"], Group: labels["group"], At: at, Since: at, Reason: Opened}
	if resolved {
		m.At = at.Add(time.Millisecond)
		m.Reason = Closed
		a.State = engine.StateResolved
		a.ResolvedAt = m.At
		a.Annotations["resolution"] = "recovered"
	}
	m.Alerts = []engine.Alert{a}
	return m
}

// sortAlerts puts first the alert that best sums up an incident.
func sortAlerts(alerts []engine.Alert) {
	slices.SortFunc(alerts, func(a, b engine.Alert) int {
		return cmp.Or(
			cmp.Compare(a.State, b.State), // "firing" before "resolved"
			cmp.Compare(b.Severity, a.Severity),
			cmp.Compare(a.Labels["topic"], b.Labels["topic"]),
			cmp.Compare(len(a.Labels["partition"]), len(b.Labels["partition"])),
			cmp.Compare(a.Labels["partition"], b.Labels["partition"]),
			cmp.Compare(a.Labels["alertname"], b.Labels["alertname"]),
		)
	})
}
