package notifiers

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/rules"
)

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

// A Message is the whole state of one incident: one consumer group, for one receiver.
// For lagwatch's own alerts and for a rule of log scope, Group is as [alerting.Alert.Incident] gives it.
// It is stored as JSON until it is sent, so its tags must not change.
type Message struct {
	Receiver string    `json:"receiver"`
	Cluster  string    `json:"cluster"`
	Group    string    `json:"group"`
	At       time.Time `json:"at"` // when the policy decided to send it
	Reason   Reason    `json:"reason"`
	Since    time.Time `json:"since"`    // when the incident's first alert became active
	Reopened int       `json:"reopened"` // how many times in a row the incident has opened soon after closing
	// Alerts lists the firing alerts, worst first, then those resolved since the last message. It is never empty.
	Alerts []alerting.Alert `json:"alerts"`

	ExternalURL string `json:"external_url"` // the address of lagwatch's server, for links; may be empty
	Serial      uint64 `json:"serial"`       // identifies and orders the message in an outbox's journal

	// NewAlerts has the fingerprints of the alerts that the receiver cannot have heard of yet.
	NewAlerts []string `json:"-"`
	// News also has those that a failed attempt may have told it of. It is empty in an opening, all of which is news.
	News []string `json:"news,omitempty"`
	Form Form     `json:"-"` // in which this attempt sends it
}

// A Subject is what an incident is about: a group, a log, or lagwatch itself. Group is as in a [Message].
type Subject struct{ Cluster, Group string }

// SubjectOf gives the subject of an alert's incident.
func SubjectOf(a alerting.Alert) Subject { return Subject{a.Cluster(), a.Incident()} }

// Compare orders subjects by cluster, and then by group.
func (s Subject) Compare(other Subject) int {
	return cmp.Or(cmp.Compare(s.Cluster, other.Cluster), cmp.Compare(s.Group, other.Group))
}

// An IncidentKey names what one receiver knows of one subject.
type IncidentKey struct {
	Receiver string
	Subject
}

// Subject gives what the message is about.
func (m Message) Subject() Subject { return Subject{m.Cluster, m.Group} }

// IncidentKey names the incident whose state the message is.
func (m Message) IncidentKey() IncidentKey { return IncidentKey{m.Receiver, m.Subject()} }

// Firing reports whether the incident is still open.
func (m Message) Firing() bool { return slices.ContainsFunc(m.Alerts, IsFiring) }

// IsFiring tells an alert that fires from one that has resolved.
func IsFiring(a alerting.Alert) bool { return a.State == alerting.StateFiring }

// Status is firing or resolved.
func (m Message) Status() string {
	if m.Firing() {
		return "firing"
	}
	return "resolved"
}

// IsNews reports whether one of the message's alerts fires, and the receiver may not know that.
func (m Message) IsNews(a alerting.Alert) bool {
	return IsFiring(a) && (m.Reason == Opened || slices.Contains(m.News, a.Fingerprint))
}

// Origin gives where the incident's trouble began, or "". It does not read the annotation, which a rule may set itself.
func (m Message) Origin() string { return cmp.Or(m.Alerts[0].Diagnosis.Link, &alerting.Link{}).Origin }

// OpensOrEscalates is true of the messages that should get someone's attention.
func (m Message) OpensOrEscalates() bool { return m.Reason == Opened || m.Reason == Escalated }

// GroupKey names the incident as Alertmanager would. Services know an open incident by it, so it must not change.
func (m Message) GroupKey() string {
	return fmt.Sprintf("{receiver=%q}:{cluster=%q, group=%q}", m.Receiver, m.Cluster, m.Group)
}

// ID identifies a message. It is the same for every attempt to send it.
func (m Message) ID() string {
	return "msg_" + Hash(fmt.Sprint(m.GroupKey(), m.At.UnixNano(), m.Reason))[:32]
}

// Hash gives the SHA-256 of some text, in hexadecimal.
func Hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// IsOfLog reports whether the message is about a topic, and no group.
func (m Message) IsOfLog() bool {
	return len(m.Alerts) > 0 && m.Alerts[0].Group() != m.Alerts[0].Incident() && !alerting.IsAboutLagwatch(m.Group)
}

// Name names the message's group or topic for people.
func (m Message) Name() string {
	if m.IsOfLog() {
		return "topic " + m.Alerts[0].Labels["topic"]
	}
	if alerting.IsAboutLagwatch(m.Group) {
		return ""
	}
	return m.Group
}

// Link returns the address of the group's page on the dashboard, or "" without an ExternalURL.
func (m Message) Link() string {
	if m.ExternalURL == "" || alerting.IsAboutLagwatch(m.Group) {
		return m.ExternalURL
	}
	if m.IsOfLog() {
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
	a := alerting.Alert{
		Fingerprint: alerting.Fingerprint(labels),
		State:       alerting.StateFiring,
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
		a.State = alerting.StateResolved
		a.ResolvedAt = m.At
		a.Annotations["resolution"] = "recovered"
	}
	m.Alerts = []alerting.Alert{a}
	return m
}

// SortAlerts puts first the alert that best sums up an incident. Notifiers call it the lead alert.
func SortAlerts(alerts []alerting.Alert) {
	slices.SortFunc(alerts, func(a, b alerting.Alert) int {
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

// Earliest returns the earlier of two times, ignoring one that is zero.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
