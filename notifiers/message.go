// Package notifiers decides what to tell whom, and delivers it.
//
// A [Policy] turns alerts' transitions into messages. It does no I/O and reads no clock.
// An [Outbox] queues one receiver's messages, and retries them through a [Notifier].
package notifiers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/engine"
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

// A Message is the whole state of one incident: one consumer group, for one receiver.
type Message struct {
	Receiver string
	Cluster  string
	Group    string
	At       time.Time // when the policy decided to send it
	Reason   Reason
	Since    time.Time // when the incident's first alert became active
	Reopened int       // how many times in a row it has opened within an hour of closing
	// All that fire, worst first, then those resolved since the last message. Never empty.
	Alerts []engine.Alert
}

// Firing reports whether the incident is still open.
func (m Message) Firing() bool { return slices.ContainsFunc(m.Alerts, isFiring) }

func isFiring(a engine.Alert) bool { return a.State == engine.StateFiring }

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
