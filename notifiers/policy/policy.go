// Package policy decides which receiver is told of which alerts, and when. It takes the engine's transitions, applies
// routes, silences and mute windows, and returns the messages that are due.
//
// It does no I/O and reads no clock, so a replay gives the same messages as a live run.
package policy

import (
	"maps"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

// maxClosedIncidents is how many closed incidents are remembered, in order to detect flapping.
const maxClosedIncidents = 10_000

// AbsenceLimit is how long a receiver can be out of the config, and still be told of the incidents that ended meanwhile.
const AbsenceLimit = 24 * time.Hour

// A groupState is what the policy knows about a consumer group that has a firing alert or an open incident.
type groupState struct {
	firing       map[string]alerting.Alert // by fingerprint
	destinations map[string][]Destination  // of each firing alert, by fingerprint
	incidents    map[string]*incident      // by receiver; an incident begins with the receiver's first message

	cause   string
	causeAt time.Time // when the cause last changed
	link    linkState
	// acknowledged is the severity at which someone said that they are seeing to it; else 0.
	acknowledged rules.Severity
	linkAt       time.Time // when the link last changed
	due          time.Time // when to review the group even without a transition; zero if there is no need
}

// A Policy routes and mutes alerts, groups them into incidents, and decides when each receiver is notified.
// It is not safe for concurrent use.
type Policy struct {
	routing         Routing
	silences        silence.List
	blindAlertMuted bool
	failures        Failures
	latestAlerts    func(cluster, group string) []alerting.Alert

	// reviewAll makes the next step review every group. It is set when one of the settings above changes, and
	// when groups are restored or released.
	reviewAll bool

	groups  map[notifiers.Subject]*groupState // never evicted, because a resolve would be lost
	closed  *lru.Cache[notifiers.IncidentKey, closedIncident]
	due     time.Time                  // no later than the earliest due time of any group; zero if there is none
	unsaved map[notifiers.Subject]bool // the groups that have changed since TakeRecords

	// These two hold ids of silences that last until their groups have caught up.
	muting   map[string]bool // those that are muting a warning or critical alert
	caughtUp []string        // those that have stopped doing so since TakeCaughtUp
}

// New returns a policy with no open incidents. firing must return a group's firing alerts as they are now,
// so that a message carries current numbers.
func New(routing Routing, firing func(cluster, group string) []alerting.Alert) *Policy {
	closed, _ := lru.New[notifiers.IncidentKey, closedIncident](maxClosedIncidents) // fails only for a size below 1
	return &Policy{
		routing:      routing,
		latestAlerts: firing,
		groups:       map[notifiers.Subject]*groupState{},
		closed:       closed,
		unsaved:      map[notifiers.Subject]bool{},
		muting:       map[string]bool{},
	}
}

// SetRouting replaces the routing, with effect from the next step. A receiver that has been notified of an alert
// keeps getting it until it resolves, whatever the new routes say. One that is removed gets nothing, but if it is put
// back within [AbsenceLimit], it is told what has become of its incidents.
func (p *Policy) SetRouting(routing Routing) {
	p.routing = routing
	p.reviewAll = true

	for _, g := range p.groups {
		for fingerprint, a := range g.firing {
			g.destinations[fingerprint] = routing.Destinations(a.Labels)
		}
	}
}

// SetSilences replaces the silences, with effect from the next step.
func (p *Policy) SetSilences(silences []silence.Silence) {
	p.silences = silences
	p.reviewAll = true
}

// Failures say what cannot be delivered at present.
type Failures struct {
	Receivers map[string]bool                // those that are failing
	Pages     map[notifiers.IncidentKey]bool // those that their receivers have failed to take
}

// SetFailures has each page that none of its receivers takes sent to a stand-in too, from the next step on.
func (p *Policy) SetFailures(failures Failures) {
	p.failures = failures
	p.reviewAll = true
}

// MuteBlindAlert holds back the critical [alerting.BlindAlert] from the next step on, or lets it through again.
// A replica mutes it while it is another replica's turn to announce that the cluster cannot be read.
// A receiver that has already been notified of the alert still gets its resolve.
func (p *Policy) MuteBlindAlert(muted bool) {
	p.blindAlertMuted = muted
	p.reviewAll = true
}

// Acknowledge stops a group's reminders, until it becomes more severe or its warning and critical alerts have resolved.
// Every other message is still sent.
func (p *Policy) Acknowledge(cluster, group string) {
	key := notifiers.Subject{Cluster: cluster, Group: group}
	if g := p.groups[key]; g != nil {
		g.acknowledged = g.severity()
		p.unsaved[key] = true
	}
}

func (g *groupState) severity() (worst rules.Severity) {
	for _, a := range g.firing {
		worst = max(worst, a.Severity)
	}
	return worst
}

// Due returns the next time at which Step may have something to send even without transitions.
// That time is always a whole second.
func (p *Policy) Due() (at time.Time, ok bool) { return p.due, !p.due.IsZero() }

// Step takes the transitions that happened at one time, and returns the messages to send, in a fixed order.
func (p *Policy) Step(at time.Time, transitions []alerting.Transition) []notifiers.Message {
	checkAllGroups := p.reviewAll || isDue(p.due, at)
	if len(transitions) == 0 && !checkAllGroups {
		return nil
	}

	toReview := map[notifiers.Subject]*groupState{}
	for _, t := range transitions {
		key := notifiers.SubjectOf(t.Alert)
		g := p.ensureGroup(key)
		p.apply(g, t, at)
		p.unsaved[key] = true
		toReview[key] = g
	}

	if checkAllGroups {
		p.due = time.Time{}
		for key, g := range p.groups {
			if p.reviewAll || isDue(g.due, at) {
				toReview[key] = g
			} else {
				p.due = notifiers.Earliest(p.due, g.due)
			}
		}
		p.reviewAll = false
	}

	var messages []notifiers.Message
	for _, key := range slices.SortedFunc(maps.Keys(toReview), notifiers.Subject.Compare) {
		messages = append(messages, p.review(key, toReview[key], at)...)
	}
	p.reviewSilences(at)
	return messages
}

func (p *Policy) ensureGroup(key notifiers.Subject) *groupState {
	if p.groups[key] == nil {
		p.groups[key] = &groupState{
			firing:       map[string]alerting.Alert{},
			destinations: map[string][]Destination{},
			incidents:    map[string]*incident{},
		}
	}
	return p.groups[key]
}

// apply updates a group and its incidents with one transition.
func (p *Policy) apply(g *groupState, t alerting.Transition, at time.Time) {
	for _, in := range g.incidents {
		in.apply(t, at)
	}

	a := t.Alert
	if t.Kind == alerting.Resolved {
		delete(g.firing, a.Fingerprint)
		delete(g.destinations, a.Fingerprint)
		return
	}

	g.firing[a.Fingerprint] = a
	if g.destinations[a.Fingerprint] == nil {
		g.destinations[a.Fingerprint] = p.routing.Destinations(a.Labels)
	}
	if cause := a.Annotations["cause"]; cause != g.cause {
		g.cause = cause
		g.causeAt = at
	}
	if link := linkStateOf(a); link != g.link {
		g.link = link
		g.linkAt = at
	}
}

// routedAlerts are the firing alerts of one group that are routed to one receiver, and are not muted.
type routedAlerts struct {
	fingerprints   map[string]bool
	repeatInterval time.Duration // the shortest among their routes
}

// route returns a group's unmuted alerts by receiver. A receiver with an open incident has an entry even if it
// has no such alert. muteMayEnd is the earliest time at which a muted alert could be unmuted, or zero.
func (p *Policy) route(g *groupState, at time.Time) (byReceiver map[string]routedAlerts, muteMayEnd time.Time) {
	byReceiver = map[string]routedAlerts{}
	for receiver := range g.incidents {
		byReceiver[receiver] = routedAlerts{}
	}

	for fingerprint, a := range g.firing {
		if p.blindAlertMuted && a.Labels["alertname"] == alerting.BlindAlert && a.Severity == rules.Critical {
			continue
		}
		if until := p.silences.MutedUntil(a.Labels, at); !until.IsZero() {
			muteMayEnd = notifiers.Earliest(muteMayEnd, until)
			continue
		}

		open := slices.DeleteFunc(slices.Clone(g.destinations[fingerprint]), func(d Destination) bool { return p.routing.Muted(d, at) })
		if len(open) < len(g.destinations[fingerprint]) {
			nextMinute := at.Truncate(time.Minute).Add(time.Minute) // mute windows end on whole minutes
			muteMayEnd = notifiers.Earliest(muteMayEnd, nextMinute)
		}
		for _, d := range p.withStandIn(a, open) {
			repeatInterval := p.routing.repeatInterval(d)
			routed := byReceiver[d.Receiver]
			if routed.fingerprints == nil {
				routed = routedAlerts{map[string]bool{}, repeatInterval}
			}
			routed.fingerprints[fingerprint] = true
			routed.repeatInterval = min(routed.repeatInterval, repeatInterval)
			byReceiver[d.Receiver] = routed
		}
	}
	return byReceiver, muteMayEnd
}

// withStandIn adds a receiver that works to the destinations of a page that is stuck at every one of them.
func (p *Policy) withStandIn(a alerting.Alert, destinations []Destination) []Destination {
	takesIt := func(d Destination) bool {
		return !p.failures.Pages[notifiers.IncidentKey{Receiver: d.Receiver, Subject: notifiers.SubjectOf(a)}]
	}
	if a.Severity == rules.Info || len(destinations) == 0 || slices.ContainsFunc(destinations, takesIt) {
		return destinations
	}
	for _, name := range p.routing.standIns(a.Labels) {
		if !p.failures.Receivers[name] {
			return append(destinations, Destination{Receiver: name})
		}
	}
	return destinations
}

// review returns the messages that are due for one group, and schedules the group's next review.
func (p *Policy) review(key notifiers.Subject, g *groupState, at time.Time) (messages []notifiers.Message) {
	if severity := g.severity(); severity > g.acknowledged || severity <= rules.Info {
		g.acknowledged = 0
	}
	g.clampTo(at)
	byReceiver, due := p.route(g, at)
	for _, receiver := range slices.Sorted(maps.Keys(byReceiver)) {
		id := notifiers.IncidentKey{Receiver: receiver, Subject: key}
		routed := byReceiver[receiver]
		if g.incidents[receiver] == nil {
			g.incidents[receiver] = p.newIncident(id, at)
		}
		in := g.incidents[receiver]
		if !in.SentAt.IsZero() && !slices.Contains(p.routing.Receivers, receiver) {
			due = notifiers.Earliest(due, p.awaitReturn(id, g, at))
			continue
		}

		reason, when := in.nextMessage(g, routed)
		if reason != "" && !when.After(at) {
			if len(messages) == 0 { // once is enough for all receivers
				p.updateFiring(key, g)
			}
			messages = append(messages, in.notify(id, g, routed, reason, at))
			p.unsaved[key] = true
			if reason == notifiers.Closed {
				p.closed.Add(id, closedIncident{at: at, resolvedAt: in.ResolvedAt, reopened: in.Reopened})
				delete(g.incidents, receiver)
				continue
			}
			reason, when = in.nextMessage(g, routed)
		}
		if reason != "" {
			due = notifiers.Earliest(due, when)
		}
	}

	if len(g.firing) == 0 && len(g.incidents) == 0 {
		delete(p.groups, key)
	}
	g.due = time.Time{}
	if !due.IsZero() {
		g.due = due.Add(time.Second - 1).Truncate(time.Second) // rounded up
		p.due = notifiers.Earliest(p.due, g.due)
	}
	return messages
}

// clampTo takes the times that were stored while the clock was ahead to be now. Each would hold back a message until it came.
func (g *groupState) clampTo(now time.Time) {
	clamp := func(at *time.Time) {
		if at.Sub(now) > time.Minute { // replicas' clocks differ a little
			*at = now
		}
	}
	clamp(&g.causeAt)
	for _, in := range g.incidents {
		clamp(&in.SentAt)
		clamp(&in.ResolvedAt)
	}
}

// awaitReturn keeps the incident of a receiver that has been removed, until it has been over for AbsenceLimit.
// It returns when to look again, or zero.
func (p *Policy) awaitReturn(id notifiers.IncidentKey, g *groupState, at time.Time) time.Time {
	in := g.incidents[id.Receiver]
	if len(in.Notified) > 0 {
		return time.Time{}
	}
	if forgetAt := in.ResolvedAt.Add(AbsenceLimit); at.Before(forgetAt) {
		return forgetAt
	}
	delete(g.incidents, id.Receiver)
	p.unsaved[id.Subject] = true
	return time.Time{}
}

// updateFiring replaces the group's firing alerts with the engine's latest copies, which have current numbers.
func (p *Policy) updateFiring(key notifiers.Subject, g *groupState) {
	for _, a := range p.latestAlerts(key.Cluster, key.Group) {
		if _, fires := g.firing[a.Fingerprint]; fires {
			g.firing[a.Fingerprint] = a
		}
	}
}

// reviewSilences finds the "until caught up" silences that have muted an alert, and now mute none.
func (p *Policy) reviewSilences(at time.Time) {
	for _, s := range p.silences {
		if !s.UntilCaughtUp {
			continue
		}
		if p.mutesWarningOrWorse(s, at) {
			p.muting[s.ID] = true
		} else if p.muting[s.ID] {
			delete(p.muting, s.ID)
			p.caughtUp = append(p.caughtUp, s.ID)
		}
	}
}

func (p *Policy) mutesWarningOrWorse(s silence.Silence, at time.Time) bool {
	for _, g := range p.groups {
		for _, a := range g.firing {
			if a.Severity > rules.Info && s.Mutes(a.Labels, at) {
				return true
			}
		}
	}
	return false
}

// TakeCaughtUp returns the ids of the silences whose groups have caught up since it was last called.
func (p *Policy) TakeCaughtUp() []string {
	ids := p.caughtUp
	p.caughtUp = nil
	return ids
}

// isDue reports whether a due time has come. The zero time never comes.
func isDue(due, now time.Time) bool { return !due.IsZero() && !due.After(now) }

// Notified gives the receivers for which the policy has decided on a message that has an alert as firing, each with
// the time of its last such message. That message may not have been delivered.
func (p *Policy) Notified(a alerting.Alert) map[string]time.Time {
	sentAt := map[string]time.Time{}
	if g := p.groups[notifiers.SubjectOf(a)]; g != nil {
		for receiver, in := range g.incidents {
			if in.Notified[a.Fingerprint] {
				sentAt[receiver] = in.SentAt
			}
		}
	}
	return sentAt
}
