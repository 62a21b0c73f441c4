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

const closedRemembered = 10_000

type groupKey struct{ cluster, group string }

func (a groupKey) compare(b groupKey) int {
	return cmp.Or(cmp.Compare(a.cluster, b.cluster), cmp.Compare(a.group, b.group))
}

type incidentKey struct {
	receiver string
	groupKey
}

// A trouble is a group with an alert firing, or with an incident that has yet to close.
type trouble struct {
	firing    map[string]engine.Alert  // by fingerprint, as is the next
	routed    map[string][]Destination // of those that fire
	incidents map[string]*incident     // by receiver, from its first message
	cause     string
	causeAt   time.Time
	due       time.Time // when to review it without a transition; zero if there is no need
}

// A Policy routes and mutes alerts, groups them into incidents, and decides when a receiver
// hears of one. It is not safe for concurrent use.
type Policy struct {
	routing  Routing
	silences []Silence
	holding  map[string]bool // ids of the silences that last until caught up, and have held an alert back
	firing   func(cluster, group string) []engine.Alert

	blindAlertMuted bool

	open    map[groupKey]*trouble // never evicted: a resolve would be lost
	closed  *lru.Cache[incidentKey, closedIncident]
	due     time.Time // no later than the earliest trouble's; zero if there is none
	changed bool      // the routing or the silences have, since the last step
	unsaved map[groupKey]bool
	over    []string // ids of silences
}

// NewPolicy gives a policy with nothing open. firing gives a group's firing alerts as they
// stand, so that a message carries fresh numbers.
func NewPolicy(routing Routing, firing func(cluster, group string) []engine.Alert) *Policy {
	closed, _ := lru.New[incidentKey, closedIncident](closedRemembered) // fails only for a size below 1
	return &Policy{routing: routing, firing: firing, holding: map[string]bool{}, open: map[groupKey]*trouble{}, closed: closed, unsaved: map[groupKey]bool{}}
}

// SetRouting takes effect at the next step. A receiver that has been told of an alert hears
// of it until it resolves, whatever the routes then say.
func (p *Policy) SetRouting(routing Routing) {
	p.routing = routing
	p.changed = true
	for key, t := range p.open {
		for fingerprint, a := range t.firing {
			t.routed[fingerprint] = routing.Destinations(a.Labels)
		}
		maps.DeleteFunc(t.incidents, func(receiver string, _ *incident) bool { return !slices.Contains(routing.Receivers, receiver) })
		p.unsaved[key] = true
	}
}

// SetSilences replaces the silences, with effect from the next step.
func (p *Policy) SetSilences(silences []Silence) {
	p.silences = silences
	p.changed = true
}

// MuteBlindAlert holds back [engine.BlindAlert] from the next step on, or lets it through again.
// A replica mutes it while it is another replica's turn to announce that the cluster cannot be read.
// A receiver that has already been told of the alert still gets its resolve.
func (p *Policy) MuteBlindAlert(muted bool) {
	p.blindAlertMuted = muted
	p.changed = true
}

// Due gives the next time, always a whole second, at which Step may have something to send
// even without transitions.
func (p *Policy) Due() (at time.Time, ok bool) { return p.due, !p.due.IsZero() }

// Step takes what happened at one instant, and gives the messages to send, in a fixed order.
func (p *Policy) Step(at time.Time, transitions []engine.Transition) []Message {
	timers := p.changed || (!p.due.IsZero() && !at.Before(p.due))
	if len(transitions) == 0 && !timers {
		return nil
	}
	touched := map[groupKey]*trouble{}
	for _, tr := range transitions {
		key := groupKey{tr.Alert.Cluster(), tr.Alert.Group()}
		touched[key] = p.trouble(key)
		p.unsaved[key] = true
		p.note(touched[key], tr, at)
	}
	if timers {
		p.due = time.Time{}
		for key, t := range p.open {
			if waits := t.due.IsZero() || t.due.After(at); waits && !p.changed {
				p.due = earliest(p.due, t.due)
			} else {
				touched[key] = t
			}
		}
		p.changed = false
	}

	var messages []Message
	for _, key := range slices.SortedFunc(maps.Keys(touched), groupKey.compare) {
		messages = append(messages, p.review(key, touched[key], at)...)
	}
	p.reviewSilences(at)
	return messages
}

func (p *Policy) trouble(key groupKey) *trouble {
	if p.open[key] == nil {
		p.open[key] = &trouble{firing: map[string]engine.Alert{}, routed: map[string][]Destination{}, incidents: map[string]*incident{}}
	}
	return p.open[key]
}

func (p *Policy) note(t *trouble, tr engine.Transition, at time.Time) {
	a := tr.Alert
	for _, in := range t.incidents {
		in.note(tr, at)
	}
	if tr.Kind == engine.Resolved {
		delete(t.firing, a.Fingerprint)
		delete(t.routed, a.Fingerprint)
		return
	}
	t.firing[a.Fingerprint] = a
	if t.routed[a.Fingerprint] == nil {
		t.routed[a.Fingerprint] = p.routing.Destinations(a.Labels)
	}
	if cause := a.Annotations["cause"]; cause != t.cause {
		t.cause = cause
		t.causeAt = at
	}
}

// An audience is what one receiver may be told of a group at present.
type audience struct {
	alerts map[string]bool // by fingerprint
	repeat time.Duration
}

// audiences also gives when what is muted could next change.
func (p *Policy) audiences(t *trouble, at time.Time) (byReceiver map[string]audience, unmuted time.Time) {
	byReceiver = map[string]audience{}
	for receiver := range t.incidents {
		byReceiver[receiver] = audience{}
	}
	for fingerprint, a := range t.firing {
		if p.blindAlertMuted && a.Labels["alertname"] == engine.BlindAlert {
			continue
		}
		if i := slices.IndexFunc(p.silences, func(s Silence) bool { return s.Mutes(a.Labels, at) }); i >= 0 {
			unmuted = earliest(unmuted, p.silences[i].EndsAt)
			continue
		}
		for _, d := range t.routed[fingerprint] {
			if p.routing.Muted(d, at) {
				unmuted = earliest(unmuted, at.Truncate(time.Minute).Add(time.Minute))
				continue
			}
			who := byReceiver[d.Receiver]
			if who.alerts == nil {
				who = audience{map[string]bool{}, p.routing.repeat(d)}
			}
			who.alerts[fingerprint], who.repeat = true, min(who.repeat, p.routing.repeat(d))
			byReceiver[d.Receiver] = who
		}
	}
	return byReceiver, unmuted
}

func (p *Policy) review(key groupKey, t *trouble, at time.Time) (messages []Message) {
	audiences, due := p.audiences(t, at)
	for _, receiver := range slices.Sorted(maps.Keys(audiences)) {
		id, who := incidentKey{receiver, key}, audiences[receiver]
		if t.incidents[receiver] == nil {
			t.incidents[receiver] = p.newIncident(id, at)
		}
		in := t.incidents[receiver]
		reason, when := in.next(t, who)
		if reason != "" && !when.After(at) {
			if len(messages) == 0 {
				p.refresh(key, t)
			}
			messages = append(messages, in.tell(id, t, who, reason, at))
			p.unsaved[key] = true
			if reason == Closed {
				p.closed.Add(id, closedIncident{at, in.Reopened})
				delete(t.incidents, receiver)
				continue
			}
			reason, when = in.next(t, who)
		}
		if reason != "" {
			due = earliest(due, when)
		}
	}
	if len(t.firing)+len(t.incidents) == 0 {
		delete(p.open, key)
	}
	t.due = time.Time{}
	if !due.IsZero() {
		t.due = due.Add(time.Second - 1).Truncate(time.Second)
		p.due = earliest(p.due, t.due)
	}
	return messages
}

func (p *Policy) refresh(key groupKey, t *trouble) {
	for _, a := range p.firing(key.cluster, key.group) {
		if _, fires := t.firing[a.Fingerprint]; fires {
			t.firing[a.Fingerprint] = a
		}
	}
}

func (p *Policy) reviewSilences(at time.Time) {
	for _, s := range p.silences {
		if !s.UntilCaughtUp {
			continue
		}
		holds := false
		for _, t := range p.open {
			for _, a := range t.firing {
				holds = holds || (a.Severity > rules.Info && s.Mutes(a.Labels, at))
			}
		}
		if holds {
			p.holding[s.ID] = true
		} else if p.holding[s.ID] {
			delete(p.holding, s.ID)
			p.over = append(p.over, s.ID)
		}
	}
}

// TakeCaughtUp gives the ids of the silences whose groups have caught up since it was last called.
func (p *Policy) TakeCaughtUp() []string {
	over := p.over
	p.over = nil
	return over
}

// earliest takes the zero time for none.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
