package incident

import (
	"cmp"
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
	// A storm's totals are sent after a tenth of the time that it has lasted, and at least this often, if they have changed.
	slowestStormUpdate = 15 * time.Minute

	// A page is flapping once it has reopened flapsAfter times, each within reopenWithin of closing.
	// One that has itself fired for longer than that is an outage of its own.
	// Its closing message then waits for flapDamping, so that the next return is part of the same incident.
	// It does not wait if the last return came too late for that to have helped.
	reopenWithin = 15 * time.Minute
	flapsAfter   = 3
	flapDamping  = 10 * time.Minute
)

// A cursor is what one receiver may believe of one incident. It is stored as JSON, so its tags must not change.
//
// An alert enters it when a message becomes due, before anything is sent, since an attempt that fails or is cut off by
// a crash may still arrive. The alert is then Unsure until a message has been delivered.
type cursor struct {
	Firing   map[string]bool           `json:"told"`               // by fingerprint: it may believe that they fire, and they do
	Resolved map[string]alerting.Alert `json:"resolved,omitempty"` // it may believe that they fire, and they do not
	Unsure   map[string]bool           `json:"unsure,omitempty"`   // those of both that it may also believe not to fire
	// ResolvedAt is when the first alert in Resolved resolved. Once Firing is empty, it is when the last one did.
	ResolvedAt time.Time `json:"left_at,omitzero"`

	// These say where the page was opened, so that it can be closed there.
	Address string `json:"address,omitempty"`
	Key     string `json:"key,omitempty"` // see Message.Key

	Incident string    `json:"incident,omitempty"` // the id; empty if it has heard only of alerts that open none
	Since    time.Time `json:"since"`              // see Message.Since
	Onset    time.Time `json:"onset,omitzero"`     // see Message.FirstOnset; if zero, that is Since
	Reopened int       `json:"reopened"`           // see Message.Reopened
	// Calmed says that no alert had fired for longer than flapDamping when it reopened.
	Calmed bool `json:"calmed,omitempty"`
	// InStorm says that the receiver hears of the incident through its storm, and only a page that it already has is kept true.
	InStorm    bool `json:"in_storm,omitempty"`
	MostGroups int  `json:"most_groups,omitempty"` // only of a storm

	gist                  // of the last message that was delivered
	DeliveredAt time.Time `json:"delivered_at,omitzero"` // of the last that had news
	Error       string    `json:"error,omitempty"`       // why that one did not reach everyone

	Due   notifiers.Reason `json:"due,omitempty"`   // empty unless the receiver is behind
	DueAt time.Time        `json:"due_at,omitzero"` // see Message.At

	hasChanged bool // since DueAt
	isSending  bool
	overtaken  string    // why the message that is being sent is no longer the one that is due; empty if it still is
	hasFailed  bool      // its last attempt has
	heldSince  time.Time // since when a message has waited to see whether a storm takes its place
	part       part
}

// A gist is what a message has said, as far as a change of that calls for another.
type gist struct {
	SentAt   time.Time      `json:"sent_at"`           // zero before the first
	Severity rules.Severity `json:"severity,omitzero"` // zero while no page is open, and once its closing is due
	Cause    string         `json:"cause"`
	Link     linkState      `json:"link,omitzero"`
	Groups   int            `json:"groups,omitempty"`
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

type closedPage struct {
	at, resolvedAt time.Time
	reopened       int
}

// put sets an entry of a map that may be nil. Most of a cursor's maps are empty most of the time.
func put[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}

// apply moves an alert from Firing to Resolved when it resolves, and back if it fires again. Its heir takes its place.
func (c *cursor) apply(t alerting.Transition, at time.Time) {
	c.hasChanged = true
	fingerprint := t.Alert.Fingerprint
	_, resolveIsUnsent := c.Resolved[fingerprint]
	switch {
	case t.Kind == alerting.Resolved && c.Firing[fingerprint]:
		delete(c.Firing, fingerprint)
		if _, heirIsKnown := c.Resolved[t.Heir]; t.Heir != "" && !c.Firing[t.Heir] && !heirIsKnown {
			c.doubt(t.Heir)
		}
		if len(c.Resolved) == 0 || len(c.Firing) == 0 {
			c.ResolvedAt = at
		}
		put(&c.Resolved, fingerprint, t.Alert)
	case t.Kind != alerting.Resolved && resolveIsUnsent:
		delete(c.Resolved, fingerprint)
		put(&c.Firing, fingerprint, true)
	}
}

// doubt notes a firing alert that the receiver may or may not know of.
func (c *cursor) doubt(fingerprint string) {
	put(&c.Firing, fingerprint, true)
	put(&c.Unsure, fingerprint, true)
}

func (c *cursor) isBlank() bool { return len(c.Firing)+len(c.Resolved) == 0 }

func (c *cursor) worstResolved() (worst rules.Severity) {
	for _, a := range c.Resolved {
		worst = max(worst, a.Severity)
	}
	return worst
}

// isFlapping also asks that each alert which has resolved had fired for only a short time.
func (c *cursor) isFlapping() bool {
	for _, a := range c.Resolved {
		if a.ResolvedAt.Sub(a.FiredAt) > reopenWithin {
			return false
		}
	}
	return c.Reopened >= flapsAfter && !c.Calmed
}

// next returns the reason for the next message and when it is due, assuming that nothing else happens.
// The zero time means at once. The reason is empty if no message is coming.
func (c *cursor) next(in *incident, v *view) (notifiers.Reason, time.Time) {
	// While a warning or critical alert fires, an info alert that joins or resolves waits for the next message.
	worthAnUpdate := max(rules.Info, min(v.open, rules.Warning))
	nextUpdate := c.SentAt.Add(minUpdateInterval)
	resolved := c.worstResolved()
	isOver := v.open <= rules.Info && resolved > v.open // an info alert holds no page open

	switch {
	case isOver && c.Severity != 0 && c.isFlapping():
		return notifiers.Closed, c.ResolvedAt.Add(flapDamping)
	case isOver:
		return notifiers.Closed, time.Time{}
	case v.audible < worthAnUpdate: // all that matters is muted
		return "", time.Time{}
	case c.Severity == 0 && v.audible == rules.Info && !c.SentAt.IsZero(): // or the page that has just closed would seem to reopen
		return notifiers.Opened, c.SentAt.Add(cmp.Or(v.repeat, reopenWithin))
	case c.Severity == 0:
		return notifiers.Opened, time.Time{}
	case v.audible > c.Severity:
		return notifiers.Escalated, time.Time{}
	case v.news >= worthAnUpdate:
		return notifiers.AlertsJoined, nextUpdate
	case resolved >= worthAnUpdate:
		return notifiers.AlertsLeft, later(nextUpdate, c.ResolvedAt.Add(partialResolveDelay))
	case v.repeat == 0:
		return "", time.Time{}
	case v.groups != 0 && v.groups != c.Groups:
		return notifiers.StormChanged, later(nextUpdate, c.SentAt.Add(min(c.SentAt.Sub(c.Since)/10, slowestStormUpdate)))
	case in.cause != c.Cause && in.cause != "none": // with the cause "none", the incident is about to close
		return notifiers.CauseChanged, later(nextUpdate, in.causeAt.Add(causeChangeDelay))
	case in.link.isNewsAfter(c.Link) && in.cause != "none":
		return notifiers.LinkChanged, later(nextUpdate, in.linkAt.Add(linkChangeDelay))
	case v.isAcknowledged:
		return "", time.Time{}
	default:
		return notifiers.Reminder, c.SentAt.Add(v.repeat)
	}
}

// reviewCursor reports whether a new message has become due for a receiver, and when to look again.
func (b *Book) reviewCursor(in *incident, receiver string, v *view) (isNew bool, again time.Time) {
	c := in.cursors[receiver]
	if c == nil {
		c = &cursor{Address: b.settings.Traits[receiver].Address}
		in.cursors[receiver] = c
	}
	reason, when := c.next(in, v)
	mayCloseNewPage := nameOf(receiver) != receiver && in.isOpen() // a former address can lead to the same place
	if !b.configured[receiver] && (reason != notifiers.Closed || mayCloseNewPage) {
		reason = ""
	}
	reason, when = b.deferToStorm(in, receiver, v, reason, when)
	if reason != "" && when.After(b.now) {
		reason, again = "", when
	}
	if reason == notifiers.Closed && !b.configured[receiver] {
		again = c.ResolvedAt.Add(AbsenceLimit)
	}
	if isDue(again, b.now) { // nobody can be told
		c.Firing, c.Resolved, reason, again = nil, nil, "", time.Time{}
	}

	before := c.decision()
	isNew = reason != "" && b.fallBehind(in, receiver, v, reason)
	c.Due = reason
	b.noteDecision(in, receiver, v, before)
	if before.reason != "" || reason != "" {
		b.changes.Behind = append(b.changes.Behind, Behind{b.keyOf(in, receiver), c.Address, c.urgency(in, v)})
	}
	if c.isBlank() && v.audible == 0 && !c.InStorm && !c.isSending {
		delete(in.cursors, receiver)
		b.unsaved[in] = true
	}
	return isNew, again
}

// fallBehind notes all that a message which is due could make the receiver believe. It reports whether that is a new message.
func (b *Book) fallBehind(in *incident, receiver string, v *view, reason notifiers.Reason) (isNew bool) {
	c, key := in.cursors[receiver], b.keyOf(in, receiver)
	for fingerprint := range c.Resolved {
		put(&c.Unsure, fingerprint, true)
	}
	for _, a := range v.alerts {
		if !c.Firing[a.Fingerprint] && reason != notifiers.Closed {
			c.doubt(a.Fingerprint)
			c.hasChanged = true
		}
	}
	if reason == c.Due && !c.hasChanged {
		return false
	}

	switch {
	case reason == notifiers.Opened && reason != c.Due:
		c.Since, c.Reopened, c.Calmed, c.Incident, c.MostGroups = time.Time{}, 0, false, "", v.groups
		for _, a := range v.alerts {
			c.Since = notifiers.Earliest(c.Since, a.ActiveAt)
		}
		if last, found := b.closed.Get(key); found && b.now.Sub(last.at) < reopenWithin && !alerting.IsStorm(in.key) {
			c.Reopened = last.reopened + 1
			c.Calmed = b.now.Sub(last.resolvedAt) > flapDamping
		}
	case reason == notifiers.Closed:
		c.Severity = 0
		b.closed.Add(key, closedPage{at: b.now, resolvedAt: c.ResolvedAt, reopened: c.Reopened})
	}
	if in.isOpen() && v.open > rules.Info {
		c.Incident = in.ID
	}
	if reason == notifiers.Opened {
		c.Onset = in.onsetFor(c)
	}
	c.Key = notifiers.Message{Receiver: receiver, Cluster: key.Cluster, Group: key.Group, Key: c.Key}.GroupKey()
	c.DueAt = later(b.now, c.DueAt.Add(time.Millisecond)) // which gives each message an id of its own
	c.hasChanged = false
	b.unsaved[in] = true
	return true
}

func (c *cursor) urgency(in *incident, v *view) notifiers.Urgency {
	wakes := c.Due != notifiers.Closed && v.news > rules.Info
	isCrowded := in.storm != "" && !alerting.IsStorm(in.key)
	switch {
	case c.Due == "":
		return 0
	case alerting.IsAboutLagwatch(in.key) && wakes:
		return notifiers.OwnAlert
	case wakes && isCrowded:
		return notifiers.CrowdedPage
	case wakes:
		return notifiers.Page
	case c.Due == notifiers.Closed && c.DeliveredAt.IsZero():
		return notifiers.Afterthought
	case isCrowded || c.wasInStorm(in) || max(v.open, c.worstResolved()) == rules.Info:
		return notifiers.CrowdedUpdate
	default:
		return notifiers.Update
	}
}

func (c *cursor) wasInStorm(in *incident) bool { return in.Storm != "" && c.Incident == in.ID }
