package policy

import (
	"maps"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

const (
	// minUpdateInterval is the least time between a message and an update that is not urgent.
	minUpdateInterval = time.Minute
	// causeChangeDelay is how long a new cause must last before it is announced.
	causeChangeDelay = time.Minute
	// linkChangeDelay is the same for a link. The groups of one trouble show it a few seconds apart.
	linkChangeDelay = 20 * time.Second
	// partialResolveDelay delays the news that some alerts have resolved. The rest often follow, and then one
	// closing message is enough.
	partialResolveDelay = 15 * time.Second

	// An incident is flapping once it has reopened flapsAfter times, each within reopenWithin of closing.
	// One that has itself fired for longer than that is an outage of its own.
	// Its closing message then waits for flapDamping, so that the next return is part of the same incident.
	// It does not wait if the last return came too late for that to have helped.
	reopenWithin = 15 * time.Minute
	flapsAfter   = 3
	flapDamping  = 10 * time.Minute
)

// An incident is what one receiver knows about one group. It is stored as JSON, so its tags must not change.
type incident struct {
	// Notified holds the fingerprints of the alerts that were firing in the last message, and still are.
	Notified map[string]bool `json:"told"`
	// Resolved holds the alerts that were firing in the last message, and have resolved since.
	Resolved map[string]alerting.Alert `json:"resolved,omitempty"`
	// ResolvedAt is when the first alert in Resolved resolved. Once Notified is empty, it is when the last one did.
	ResolvedAt time.Time `json:"left_at,omitzero"`

	// These four describe the last message. SentAt is zero before the first.
	SentAt   time.Time      `json:"sent_at"`
	Severity rules.Severity `json:"severity"`
	Cause    string         `json:"cause"`
	Link     linkState      `json:"link,omitzero"`

	Since    time.Time `json:"since"`    // see Message.Since
	Reopened int       `json:"reopened"` // see Message.Reopened
	// Calmed says that no alert had fired for longer than flapDamping when it reopened.
	Calmed bool `json:"calmed,omitempty"`
}

// linkState is what a receiver should know of a group's link.
type linkState struct {
	Origin  string `json:"origin,omitempty"`
	Related int    `json:"related,omitempty"` // counted only up to a few, among which one more is news
}

func linkStateOf(a alerting.Alert) linkState {
	const few = 5
	if link := a.Diagnosis.Link; link != nil {
		return linkState{Origin: link.Origin, Related: min(len(link.Related), few)}
	}
	return linkState{}
}

// isNewsAfter is false for groups that merely recover, since each says that itself.
func (l linkState) isNewsAfter(told linkState) bool {
	return l.Origin != told.Origin || l.Related > told.Related
}

type closedIncident struct {
	at, resolvedAt time.Time
	reopened       int
}

func (p *Policy) newIncident(key notifiers.IncidentKey, at time.Time) *incident {
	in := &incident{}
	if last, found := p.closed.Get(key); found && at.Sub(last.at) < reopenWithin {
		in.Reopened = last.reopened + 1
		in.Calmed = at.Sub(last.resolvedAt) > flapDamping
	}
	return in
}

// apply moves an alert from Notified to Resolved when it resolves, and back if it fires again.
func (in *incident) apply(t alerting.Transition, at time.Time) {
	fingerprint := t.Alert.Fingerprint
	_, resolveIsUnsent := in.Resolved[fingerprint]
	switch {
	case t.Kind == alerting.Resolved && in.Notified[fingerprint]:
		delete(in.Notified, fingerprint)
		if len(in.Resolved) == 0 || len(in.Notified) == 0 {
			in.ResolvedAt = at
		}
		if in.Resolved == nil {
			in.Resolved = map[string]alerting.Alert{}
		}
		in.Resolved[fingerprint] = t.Alert
	case t.Kind != alerting.Resolved && resolveIsUnsent: // for the receiver, the alert never stopped firing
		delete(in.Resolved, fingerprint)
		in.Notified[fingerprint] = true
	}
}

// wasBrief reports whether each alert that has resolved had fired for only a short time.
func (in *incident) wasBrief() bool {
	for _, a := range in.Resolved {
		if a.ResolvedAt.Sub(a.FiredAt) > reopenWithin {
			return false
		}
	}
	return true
}

// nextMessage returns the reason for the next message and when it is due, assuming that nothing else happens.
// The zero time means at once. The reason is empty if no message is coming.
func (in *incident) nextMessage(g *groupState, routed routedAlerts) (notifiers.Reason, time.Time) {
	var worstFiring, worstJoined, worstResolved rules.Severity
	for fingerprint := range routed.fingerprints {
		a := g.firing[fingerprint]
		worstFiring = max(worstFiring, a.Severity)
		if !in.Notified[fingerprint] {
			worstJoined = max(worstJoined, a.Severity)
		}
	}
	for _, a := range in.Resolved {
		worstResolved = max(worstResolved, a.Severity)
	}

	// While a warning or critical alert fires, an info alert that joins or resolves waits for the next message.
	worthAnUpdate := max(rules.Info, min(worstFiring, rules.Warning))
	nextUpdate := in.SentAt.Add(minUpdateInterval)
	allResolved := len(in.Notified) == 0 && len(routed.fingerprints) == 0

	switch {
	case in.SentAt.IsZero():
		return notifiers.Opened, time.Time{}
	case allResolved && in.Reopened >= flapsAfter && !in.Calmed && in.wasBrief():
		return notifiers.Closed, in.ResolvedAt.Add(flapDamping)
	case allResolved:
		return notifiers.Closed, time.Time{}
	case worstFiring > in.Severity:
		return notifiers.Escalated, time.Time{}
	case worstJoined >= worthAnUpdate:
		return notifiers.AlertsJoined, nextUpdate
	case worstResolved >= worthAnUpdate:
		return notifiers.AlertsLeft, later(nextUpdate, in.ResolvedAt.Add(partialResolveDelay))
	case len(routed.fingerprints) == 0: // all that fires is muted, or no longer routed here
		return "", time.Time{}
	case g.cause != in.Cause && g.cause != "none": // with the cause "none", the incident is about to close
		return notifiers.CauseChanged, later(nextUpdate, g.causeAt.Add(causeChangeDelay))
	case g.link.isNewsAfter(in.Link) && g.cause != "none":
		return notifiers.LinkChanged, later(nextUpdate, g.linkAt.Add(linkChangeDelay))
	case g.acknowledged != 0:
		return "", time.Time{}
	default:
		return notifiers.Reminder, in.SentAt.Add(routed.repeatInterval)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// notify returns a message with the incident's current state, and records that the receiver now knows that state.
func (in *incident) notify(key notifiers.IncidentKey, g *groupState, routed routedAlerts, reason notifiers.Reason, at time.Time) notifiers.Message {
	m := notifiers.Message{
		Receiver: key.Receiver,
		Cluster:  key.Cluster,
		Group:    key.Group,
		At:       at,
		Reason:   reason,
		Reopened: in.Reopened,
		Alerts:   slices.Collect(maps.Values(in.Resolved)),
	}

	notified := map[string]bool{}
	var severity rules.Severity
	for fingerprint, a := range g.firing {
		isNew := !in.Notified[fingerprint]
		if isNew && !routed.fingerprints[fingerprint] {
			continue
		}
		if isNew {
			m.NewAlerts = append(m.NewAlerts, fingerprint)
		}
		m.Alerts = append(m.Alerts, a)
		notified[fingerprint] = true
		severity = max(severity, a.Severity)
		if reason == notifiers.Opened {
			in.Since = notifiers.Earliest(in.Since, a.ActiveAt)
		}
	}
	m.Since = in.Since
	slices.Sort(m.NewAlerts)
	if reason != notifiers.Opened {
		m.News = m.NewAlerts
	}
	notifiers.SortAlerts(m.Alerts)

	in.Notified = notified
	in.Resolved = nil
	in.SentAt = at
	in.Severity = severity
	in.Cause = g.cause
	in.Link = g.link
	return m
}
