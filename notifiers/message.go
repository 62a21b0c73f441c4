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
	StormChanged Reason = "the storm has changed"
	Reminder     Reason = "repeat interval elapsed"
	Closed       Reason = "all alerts resolved"
)

// These annotations of a message's alerts hold ids.
const (
	IncidentAnnotation = "incident_id"
	StormAnnotation    = "storm_id" // of the storm that the incident is part of
)

// A Message is the whole state of one incident, for one receiver.
// For lagwatch's own alerts, a rule of log scope and a storm, Group is as [alerting.Alert.Incident] gives it.
type Message struct {
	Receiver string
	Cluster  string
	Group    string
	Key      string    // the GroupKey under which the page was opened; if empty, that of the three names above
	At       time.Time // when it became due, or last changed while it was
	Reason   Reason
	Reopened int // how many times in a row the incident has opened soon after closing
	// Since is when the first of the page's alerts became active. It tells a group's pages apart in stored threads, and is never shown.
	Since time.Time

	Onset      time.Time     // the incident's or, for alerts that open none, Since
	FirstOnset time.Time     // Onset as the page's opening gave it, for a wording that must not change
	Lasted     time.Duration // as the list of incidents gives it; only a closing has it

	// Alerts lists the firing alerts, worst first, then those resolved since the last message. It is never empty.
	Alerts []alerting.Alert

	ExternalURL  string // the address of lagwatch's server, for links; may be empty
	ManyClusters bool   // lagwatch watches more than one, so a reader must be told which this is
	Form         Form   // in which this attempt sends it
}

// Urgency says which of a receiver's messages go first. Its zero value means that none is due.
type Urgency uint8

// The urgencies, lowest first. A storm's own message is a page like any other, and those of its incidents are Crowded.
const (
	Afterthought Urgency = iota + 1 // a closing that may find no page open
	CrowdedUpdate
	CrowdedPage
	Update // this includes a closing
	Page
	OwnAlert // about lagwatch itself
)

// Wakes reports whether a message tells of a warning or critical alert for the first time.
func (u Urgency) Wakes() bool { return u == CrowdedPage || u >= Page }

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

// Incident gives the incident's id. It is empty for alerts that open none, such as info alerts.
func (m Message) Incident() string { return m.Alerts[0].Annotations[IncidentAnnotation] }

// Origin gives where the incident's trouble began, or "". It does not read the annotation, which a rule may set itself.
func (m Message) Origin() string { return cmp.Or(m.Alerts[0].Diagnosis.Link, &alerting.Link{}).Origin }

// OpensOrEscalates is true of the messages that should get someone's attention.
func (m Message) OpensOrEscalates() bool { return m.Reason == Opened || m.Reason == Escalated }

// GroupKey names the incident as Alertmanager would. Services know an open incident by it, so it must not change.
func (m Message) GroupKey() string {
	return cmp.Or(m.Key, fmt.Sprintf("{receiver=%q}:{cluster=%q, group=%q}", m.Receiver, m.Cluster, m.Group))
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
	if alerting.IsStorm(m.Group) {
		return "storm"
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
	if alerting.IsStorm(m.Group) && m.Incident() != "" {
		return m.ExternalURL + "/#/incident?id=" + m.Incident()
	}
	if !alerting.IsAboutGroup(m.Group) {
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
		Receiver:   receiver,
		Cluster:    labels["cluster"],
		Group:      labels["group"],
		At:         at,
		Reason:     Opened,
		Since:      at,
		Onset:      at,
		FirstOnset: at,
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
			cmp.Compare(a.Labels["receiver"], b.Labels["receiver"]),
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
