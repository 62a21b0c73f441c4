package notifiers

import (
	"cmp"
	"maps"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"lagwatch/engine"
	"lagwatch/rules"
)

const (
	updateEvery = time.Minute // at most
	causeHolds  = time.Minute
	remindEvery = 4 * time.Hour
	// When one alert resolves, the rest often follow, and one closing message says it all.
	awaitClosing = 15 * time.Second

	reopenWithin     = time.Hour
	closedRemembered = 10_000
)

type incidentKey struct{ receiver, cluster, group string }

func (a incidentKey) compare(b incidentKey) int {
	return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.group, b.group), cmp.Compare(a.receiver, b.receiver))
}

// An incident is open from its first alert's firing until its last one's resolving.
type incident struct {
	firing   map[string]engine.Alert // by fingerprint, as are the next two
	told     map[string]bool         // firing in the last message
	resolved map[string]engine.Alert // told, and resolved since

	cause   string
	causeAt time.Time
	leftAt  time.Time // when resolved last became non-empty

	sentAt       time.Time // zero before the first message
	toldSeverity rules.Severity
	toldCause    string
	since        time.Time
	reopened     int
	due          time.Time
}

type closedIncident struct {
	at       time.Time
	reopened int
}

// A Policy groups alerts into incidents, and decides when a receiver hears of one.
// It is not safe for concurrent use.
type Policy struct {
	receivers []string
	firing    func(cluster, group string) []engine.Alert
	open      map[incidentKey]*incident // never evicted: its resolve would be lost
	closed    *lru.Cache[incidentKey, closedIncident]
	due       time.Time // no later than the earliest incident's; zero if none is open
}

// NewPolicy sends every incident to every receiver. firing gives a group's firing
// alerts as they stand, so that a message carries fresh numbers.
func NewPolicy(receivers []string, firing func(cluster, group string) []engine.Alert) *Policy {
	closed, _ := lru.New[incidentKey, closedIncident](closedRemembered) // fails only for a size below 1
	return &Policy{receivers: slices.Clone(receivers), firing: firing, open: map[incidentKey]*incident{}, closed: closed}
}

// Due gives the next time, always a whole second, at which Step has something to send
// even without transitions.
func (p *Policy) Due() (at time.Time, ok bool) { return p.due, !p.due.IsZero() }

// Step takes what happened at one instant, and gives the messages to send, in a fixed order.
func (p *Policy) Step(at time.Time, transitions []engine.Transition) []Message {
	timers := !p.due.IsZero() && !at.Before(p.due)
	if len(transitions) == 0 && !timers {
		return nil
	}
	touched := map[incidentKey]*incident{}
	for _, t := range transitions {
		for _, receiver := range p.receivers {
			key := incidentKey{receiver, t.Alert.Cluster(), t.Alert.Group()}
			if p.open[key] == nil {
				p.open[key] = p.newIncident(key, at)
			}
			touched[key] = p.open[key]
			touched[key].note(t, at)
		}
	}
	if timers {
		p.due = time.Time{}
		for key, in := range p.open {
			if in.due.After(at) {
				p.wakeAt(in.due)
			} else {
				touched[key] = in
			}
		}
	}

	var messages []Message
	for _, key := range slices.SortedFunc(maps.Keys(touched), incidentKey.compare) {
		if m, send := p.decide(key, touched[key], at); send {
			messages = append(messages, m)
		}
	}
	return messages
}

func (p *Policy) wakeAt(due time.Time) {
	if p.due.IsZero() || due.Before(p.due) {
		p.due = due
	}
}

func (p *Policy) newIncident(key incidentKey, at time.Time) *incident {
	in := &incident{firing: map[string]engine.Alert{}, resolved: map[string]engine.Alert{}}
	if last, found := p.closed.Get(key); found && at.Sub(last.at) < reopenWithin {
		in.reopened = last.reopened + 1
	}
	return in
}

func (in *incident) note(t engine.Transition, at time.Time) {
	a := t.Alert
	if t.Kind == engine.Resolved {
		delete(in.firing, a.Fingerprint)
		if in.told[a.Fingerprint] {
			if len(in.resolved) == 0 {
				in.leftAt = at
			}
			in.resolved[a.Fingerprint] = a
		}
		return
	}
	in.firing[a.Fingerprint] = a
	delete(in.resolved, a.Fingerprint)
	if in.since.IsZero() {
		in.since = a.ActiveAt
	}
	if cause := a.Annotations["cause"]; cause != in.cause {
		in.cause, in.causeAt = cause, at
	}
}

func (p *Policy) decide(key incidentKey, in *incident, at time.Time) (m Message, send bool) {
	if len(in.firing) == 0 {
		delete(p.open, key)
		if in.sentAt.IsZero() {
			return m, false
		}
		p.closed.Add(key, closedIncident{at, in.reopened})
		return p.message(key, in, at, Closed), true
	}
	reason, when := in.next()
	if send = !when.After(at); send {
		m = p.message(key, in, at, reason)
		_, when = in.next()
	}
	in.due = when.Add(time.Second - 1).Truncate(time.Second)
	p.wakeAt(in.due)
	return m, send
}

// next gives the next message of an open incident, if nothing more happens to it.
func (in *incident) next() (Reason, time.Time) {
	var severity, joined, left rules.Severity
	for fingerprint, a := range in.firing {
		if severity = max(severity, a.Severity); !in.told[fingerprint] {
			joined = max(joined, a.Severity)
		}
	}
	for _, a := range in.resolved {
		left = max(left, a.Severity)
	}
	// While something graver fires, news of an info alert waits for the next message.
	news := min(severity, rules.Warning)
	allowed := in.sentAt.Add(updateEvery)
	switch {
	case in.sentAt.IsZero():
		return Opened, time.Time{}
	case severity > in.toldSeverity:
		return Escalated, time.Time{}
	case joined >= news:
		return AlertsJoined, allowed
	case left >= news:
		return AlertsLeft, later(allowed, in.leftAt.Add(awaitClosing))
	case in.cause != in.toldCause && in.cause != "none": // "none" is an incident about to close
		return CauseChanged, later(allowed, in.causeAt.Add(causeHolds))
	default:
		return Reminder, in.sentAt.Add(remindEvery)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// message records that the receiver is told of the incident as it stands.
func (p *Policy) message(key incidentKey, in *incident, at time.Time, reason Reason) Message {
	for _, a := range p.firing(key.cluster, key.group) {
		if _, fires := in.firing[a.Fingerprint]; fires {
			in.firing[a.Fingerprint] = a
		}
	}
	alerts := slices.AppendSeq(slices.Collect(maps.Values(in.firing)), maps.Values(in.resolved))
	sortAlerts(alerts)

	in.sentAt, in.toldCause, in.toldSeverity, in.told = at, in.cause, 0, map[string]bool{}
	for fingerprint, a := range in.firing {
		in.told[fingerprint], in.toldSeverity = true, max(in.toldSeverity, a.Severity)
	}
	clear(in.resolved)
	return Message{
		Receiver: key.receiver, Cluster: key.cluster, Group: key.group,
		At: at, Reason: reason, Since: in.since, Reopened: in.reopened, Alerts: alerts,
	}
}
