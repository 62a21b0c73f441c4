package notifiers

import (
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

const (
	updateEvery = time.Minute // at most
	causeHolds  = time.Minute
	// When one alert resolves, the rest often follow, and one closing message says it all.
	awaitClosing = 15 * time.Second

	// An incident that has come back this many times, each soon after it closed, is flapping.
	// Its closing waits, so that its next return is no news.
	reopenWithin = 15 * time.Minute
	flapsAfter   = 3
	flapDamping  = 10 * time.Minute
)

// An incident is what one receiver knows of one group. Its fields are stored.
type incident struct {
	Told     map[string]bool         `json:"told"`               // fired at its last message, and still do; by fingerprint
	Resolved map[string]engine.Alert `json:"resolved,omitempty"` // told, and resolved since
	LeftAt   time.Time               `json:"left_at,omitzero"`   // when the first of those did, or the last if none is left

	SentAt   time.Time      `json:"sent_at"` // zero before the first message
	Severity rules.Severity `json:"severity"`
	Cause    string         `json:"cause"`
	Since    time.Time      `json:"since"`
	Reopened int            `json:"reopened"`
}

type closedIncident struct {
	at       time.Time
	reopened int
}

func (p *Policy) newIncident(key incidentKey, at time.Time) *incident {
	in := &incident{}
	if last, found := p.closed.Get(key); found && at.Sub(last.at) < reopenWithin {
		in.Reopened = last.reopened + 1
	}
	return in
}

func (in *incident) note(t engine.Transition, at time.Time) {
	fingerprint := t.Alert.Fingerprint
	_, back := in.Resolved[fingerprint]
	switch {
	case t.Kind == engine.Resolved && in.Told[fingerprint]:
		delete(in.Told, fingerprint)
		if len(in.Resolved) == 0 || len(in.Told) == 0 {
			in.LeftAt = at
		}
		if in.Resolved == nil {
			in.Resolved = map[string]engine.Alert{}
		}
		in.Resolved[fingerprint] = t.Alert
	case t.Kind != engine.Resolved && back: // the receiver never knew that it had gone
		delete(in.Resolved, fingerprint)
		in.Told[fingerprint] = true
	}
}

// next gives the next message, if nothing more happens. The reason is empty if there is none.
func (in *incident) next(t *trouble, who audience) (Reason, time.Time) {
	var severity, joined, left rules.Severity
	for fingerprint := range who.alerts {
		a := t.firing[fingerprint]
		severity = max(severity, a.Severity)
		if !in.Told[fingerprint] {
			joined = max(joined, a.Severity)
		}
	}
	for _, a := range in.Resolved {
		left = max(left, a.Severity)
	}
	// While something graver fires, news of an info alert waits for the next message.
	news := max(rules.Info, min(severity, rules.Warning))
	allowed := in.SentAt.Add(updateEvery)
	switch over := len(in.Told)+len(who.alerts) == 0; {
	case in.SentAt.IsZero():
		return Opened, time.Time{}
	case over && in.Reopened >= flapsAfter:
		return Closed, in.LeftAt.Add(flapDamping)
	case over:
		return Closed, time.Time{}
	case severity > in.Severity:
		return Escalated, time.Time{}
	case joined >= news:
		return AlertsJoined, allowed
	case left >= news:
		return AlertsLeft, later(allowed, in.LeftAt.Add(awaitClosing))
	case len(who.alerts) == 0:
		return "", time.Time{}
	case t.cause != in.Cause && t.cause != "none": // "none" is an incident about to close
		return CauseChanged, later(allowed, t.causeAt.Add(causeHolds))
	default:
		return Reminder, in.SentAt.Add(who.repeat)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// tell records that the receiver is told of the incident as it stands.
func (in *incident) tell(key incidentKey, t *trouble, who audience, reason Reason, at time.Time) Message {
	m := Message{
		Receiver: key.receiver, Cluster: key.cluster, Group: key.group, At: at, Reason: reason, Reopened: in.Reopened,
		Alerts: slices.Collect(maps.Values(in.Resolved)),
	}
	told := map[string]bool{}
	in.SentAt = at
	in.Cause = t.cause
	in.Severity = 0
	for fingerprint, a := range t.firing {
		if !in.Told[fingerprint] && !who.alerts[fingerprint] {
			continue
		}
		if !in.Told[fingerprint] {
			m.fresh = append(m.fresh, fingerprint)
		}
		m.Alerts = append(m.Alerts, a)
		told[fingerprint] = true
		in.Severity = max(in.Severity, a.Severity)
		if reason == Opened {
			in.Since = earliest(in.Since, a.ActiveAt)
		}
	}
	in.Told = told
	in.Resolved = nil
	m.Since = in.Since
	slices.Sort(m.fresh)
	sortAlerts(m.Alerts)
	return m
}
