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

// A Notifier makes one attempt to deliver a message. An [Outbox] retries its errors.
// It must be safe for concurrent use.
type Notifier interface {
	Notify(ctx context.Context, m Message) error
}

// Reason says why a message was sent. Where Alertmanager has the same reason, the text is Alertmanager's.
type Reason string

// The reasons for a message.
const (
	Opened       Reason = "first notification"
	Escalated    Reason = "severity rose"
	AlertsJoined Reason = "new alerts added"
	AlertsLeft   Reason = "some alerts resolved"
	CauseChanged Reason = "cause changed"
	LinkChanged  Reason = "link to other groups changed"
	Reminder     Reason = "repeat interval elapsed"
	Closed       Reason = "all alerts resolved"
)

// Notes is a key-value store for what a notifier must remember across a restart, such as the Slack thread of an
// incident. It must be safe for concurrent use.
type Notes interface {
	Get(key NoteKey) []byte
	Set(key NoteKey, value []byte) // nil deletes
	All() map[NoteKey][]byte
}

// A NoteKey names a note about one incident.
type NoteKey struct{ Cluster, Group, Name string }

// A Message is the whole state of one incident: one consumer group, for one receiver.
// For lagwatch's own alerts and for a rule of log scope, Group is as [engine.Alert.Incident] gives it.
type Message struct {
	Receiver string    `json:"receiver"`
	Cluster  string    `json:"cluster"`
	Group    string    `json:"group"`
	At       time.Time `json:"at"` // when the policy decided to send it
	Reason   Reason    `json:"reason"`
	Since    time.Time `json:"since"`    // when the incident's first alert became active
	Reopened int       `json:"reopened"` // how many times in a row the incident has opened soon after closing
	// Alerts lists the firing alerts, worst first, then those resolved since the last message. It is never empty.
	Alerts []engine.Alert `json:"alerts"`

	ExternalURL string `json:"external_url"` // the address of lagwatch's server, for links; may be empty
	Serial      uint64 `json:"serial"`       // identifies and orders the message in a [Journal]

	newAlerts []string // fingerprints of the alerts that the receiver cannot have heard of yet
	news      []string // the same, but also those that a failed attempt may have told it of
	form      form     // in which this attempt sends it
	silenced  bool     // a silence has held it back
	merged    bool     // it has superseded another message, so the journal's copy is out of date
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

// isNews reports whether one of the message's alerts fires, and the receiver may not know that.
func (m Message) isNews(a engine.Alert) bool {
	return isFiring(a) && (m.Reason == Opened || slices.Contains(m.news, a.Fingerprint))
}

// origin gives where the incident's trouble began, or "". It does not read the annotation, which a rule may set itself.
func (m Message) origin() string { return linkStateOf(m.Alerts[0]).Origin }

func (m Message) opensOrEscalates() bool { return m.Reason == Opened || m.Reason == Escalated }

func (m Message) groupKey() string {
	return fmt.Sprintf("{receiver=%q}:{cluster=%q, group=%q}", m.Receiver, m.Cluster, m.Group)
}

// id identifies a message. It is the same for every attempt to send it.
func (m Message) id() string {
	return "msg_" + sha256Hex(fmt.Sprint(m.groupKey(), m.At.UnixNano(), m.Reason))[:32]
}

func sha256Hex(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// isOfLog reports whether the message is about a topic, and no group.
func (m Message) isOfLog() bool {
	return len(m.Alerts) > 0 && m.Alerts[0].Group() != m.Alerts[0].Incident() && !engine.IsAboutLagwatch(m.Group)
}

// subject names the message's group or topic for people.
func (m Message) subject() string {
	if m.isOfLog() {
		return "topic " + m.Alerts[0].Labels["topic"]
	}
	if engine.IsAboutLagwatch(m.Group) {
		return ""
	}
	return m.Group
}

// link returns the address of the group's page on the dashboard, or "" without an ExternalURL.
func (m Message) link() string {
	if m.ExternalURL == "" || engine.IsAboutLagwatch(m.Group) {
		return m.ExternalURL
	}
	if m.isOfLog() {
		return m.ExternalURL + "/#/alerts"
	}
	return m.ExternalURL + "/#/group?" + url.Values{"cluster": {m.Cluster}, "group": {m.Group}}.Encode()
}

// Trial returns a test message for a receiver or, if resolved is set, the message that resolves the test.
func Trial(receiver string, at time.Time, resolved bool) Message {
	labels := map[string]string{
		"alertname": "LagwatchTest",
		"severity":  "warning",
		"cluster":   "test",
		"group":     "lagwatch-test",
	}
	a := engine.Alert{
		Fingerprint: engine.Fingerprint(labels),
		State:       engine.StateFiring,
		Severity:    rules.Warning,
		Labels:      labels,
		Annotations: map[string]string{
			"summary":     "This is a test of lagwatch",
			"description": "Alerts reach the receiver " + receiver + ". Nothing is wrong.",
			"cause":       "none",
		},
		ActiveAt: at,
		FiredAt:  at,
	}
	m := Message{
		Receiver: receiver,
		Cluster:  labels["cluster"],
		Group:    labels["group"],
		At:       at,
		Reason:   Opened,
		Since:    at,
	}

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

// sortAlerts puts first the alert that best sums up an incident. Notifiers call it the lead alert.
func sortAlerts(alerts []engine.Alert) {
	slices.SortFunc(alerts, func(a, b engine.Alert) int {
		return cmp.Or(
			cmp.Compare(a.State, b.State), // "firing" before "resolved"
			cmp.Compare(b.Severity, a.Severity),
			cmp.Compare(a.Labels["topic"], b.Labels["topic"]),
			cmp.Compare(len(a.Labels["partition"]), len(b.Labels["partition"])), // so that 9 sorts before 10
			cmp.Compare(a.Labels["partition"], b.Labels["partition"]),
			cmp.Compare(a.Labels["alertname"], b.Labels["alertname"]),
		)
	})
}
