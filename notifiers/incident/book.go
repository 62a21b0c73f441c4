// Package incident follows each trouble from its first alert to its last message, and knows what each receiver has heard of it.
//
// An incident is known by its subject: a group, a log, a storm, or lagwatch itself. Its rules, labels, owner and receivers may
// all change while it lasts. A [Book] has those of one cluster. It queues no message. It only says which receivers are behind,
// and [Book.Draft] words the difference when one is about to be sent. So no message is ever out of date.
//
// The caller passes each of the engine's steps to [Book.Step], and an empty one at each time that [Book.Due] names.
// After any call it must save what [Book.Take] gives, before it sends a draft.
// A book does no I/O and reads no clock, so a replay gives the same messages as a live run.
package incident

import (
	"maps"
	"reflect"
	"slices"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

// maxClosed is how many closed pages are remembered, in order to detect flapping.
const maxClosed = 10_000

// Settings are what a book goes by. Nothing in them is ever changed in place.
type Settings struct {
	Routing      policy.Routing
	Traits       map[string]notifiers.Traits // by receiver; one may have none
	Reachable    map[string]bool             // the receivers that this process can send to, those that have left the config too
	Silences     silence.List
	Failures     Failures
	ExternalURL  string // for the links in messages; may be empty
	ManyClusters bool   // see [notifiers.Message]
}

// Failures say what cannot be delivered at present.
type Failures struct {
	Receivers map[string]bool                // those that are failing
	Pages     map[notifiers.IncidentKey]bool // those that their receivers have failed to take
}

// A Book has the incidents of one engine. It is not safe for concurrent use. Only Step, Restore and SaveAll read the engine.
type Book struct {
	IsStored bool // otherwise it makes no records and no charts, to save the time

	engine     *engine.Engine
	settings   *Settings
	configured map[string]bool // the receivers of the settings
	mutesBlind bool

	now       time.Time
	knowsTime bool // it has had a step
	isInStep  bool
	reviewAll bool      // the next step reviews every incident, as after a change of the settings
	due       time.Time // no later than the earliest due time of any incident; zero if there is none
	minute    time.Time // in which all timelines were last added to

	incidents map[string]*incident // by key; never evicted, because a resolve would be lost
	openedAt  [2]time.Time         // of the last two that opened
	related   []string             // the last list that a summary was given; those of a storm can share one
	closed    *lru.Cache[notifiers.IncidentKey, closedPage]
	storms    storms
	muting    map[string]bool // the ids of the "until caught up" silences that are muting a warning or critical alert

	changes Changes
	unsaved map[*incident]bool
	urgent  []*incident // those of them that a message rests on
	taken   int         // how many of the others have been taken in this second
}

// An incident is all that is known of one subject, for as long as it has a firing alert or a receiver has yet to hear that it has none.
type incident struct {
	key     string // see [alerting.Alert.Incident]
	story          // its ID is empty until a warning or critical alert has fired
	firing  firingAlerts
	cursors map[string]*cursor // by receiver

	cause           string
	link            linkState
	causeAt, linkAt time.Time // when each last changed

	storm     string        // the id of the storm that it is part of, or that it is
	crowdWait time.Duration // how long its page may wait, since a storm may follow
	tallies   map[string]*Tally

	due        time.Time // when to review it even without a transition; zero if there is no need
	isReleased bool      // another replica has taken it over
}

// Changes are what has happened in a book since they were last taken.
type Changes struct {
	Records  []Record
	Notes    Notes
	Behind   []Behind // in order
	Moves    []Move
	CaughtUp []string // the ids of the "until caught up" silences that have muted an alert, and now mute none
}

// IsEmpty reports whether nothing has happened.
func (c Changes) IsEmpty() bool {
	return len(c.Records)+len(c.Notes.Notes)+len(c.Behind)+len(c.CaughtUp) == 0
}

// Behind says how urgently a receiver needs a message about a subject. It needs none if that is zero.
type Behind struct {
	notifiers.IncidentKey
	Address string
	Urgency notifiers.Urgency
}

// NewBook returns a book with no incidents.
func NewBook(e *engine.Engine, settings *Settings) *Book {
	closed, _ := lru.New[notifiers.IncidentKey, closedPage](maxClosed) // fails only for a size below 1
	b := &Book{engine: e, incidents: map[string]*incident{}, closed: closed, muting: map[string]bool{}, unsaved: map[*incident]bool{}}
	b.Configure(settings)
	return b
}

// Configure replaces the settings, with effect from the next step.
func (b *Book) Configure(settings *Settings) {
	if settings == b.settings {
		return
	}
	keepsRouting := b.settings != nil && reflect.DeepEqual(settings.Routing, b.settings.Routing) // as when a silence is added
	b.settings = settings
	b.reviewAll = true
	b.minute = time.Time{}
	if keepsRouting {
		return
	}
	b.configured = map[string]bool{}
	for _, name := range settings.Routing.Receivers {
		b.configured[name] = true
	}
	for _, in := range b.incidents {
		for _, a := range in.firing {
			a.destinations = nil
		}
	}
}

// MuteBlindAlert holds back the critical [alerting.BlindAlert] from the next step on, or lets it through again.
// A replica mutes it while it is another replica's turn to announce that the cluster cannot be read.
func (b *Book) MuteBlindAlert(muted bool) {
	b.mutesBlind = muted
	b.reviewAll = true
}

// Due returns the next time at which Step may have something to do even without transitions. It is a whole second, or zero.
func (b *Book) Due() time.Time {
	switch due := notifiers.Earliest(b.due, b.storms.due); {
	case !b.knowsTime:
		return time.Time{}
	case len(b.unsaved) > 0:
		return notifiers.Earliest(due, b.nextSecond())
	default:
		return due
	}
}

func (b *Book) nextSecond() time.Time { return b.now.Truncate(time.Second).Add(time.Second) }

// Step takes the transitions that happened at one time.
func (b *Book) Step(at time.Time, transitions []alerting.Transition) {
	silencesHaveChanged := b.reviewAll
	if !at.Before(b.nextSecond()) {
		b.taken = 0
		silencesHaveChanged = silencesHaveChanged || b.settings.Silences.ChangeBetween(b.now.Truncate(time.Second), at)
	}
	b.now, b.knowsTime = at.UTC(), true
	b.isInStep = true
	defer func() { b.isInStep = false }()

	toReview, mayJoinStorm := map[string]*incident{}, false
	for _, t := range transitions {
		in := b.ensure(t.Alert.Incident())
		b.apply(in, t)
		toReview[in.key] = in
		mayJoinStorm = mayJoinStorm || (t.Kind == alerting.Fired && in.storm == "")
	}
	if mayJoinStorm { // before any message is due
		b.findStorms()
	}
	for _, g := range b.engine.Memory.TakeCaughtUp() {
		b.closeUnseen(g.Name, g.Labels)
	}
	if minute := b.now.Truncate(time.Minute); !minute.Equal(b.minute) {
		b.minute = minute
		for _, in := range b.incidents {
			b.continueStory(in)
		}
	} else if silencesHaveChanged {
		for _, in := range b.incidents {
			if in.isOpen() {
				b.noteSilences(in)
			}
		}
	}

	mayEndSilence := b.reviewAll || len(transitions) > 0
	b.reviewDue(toReview)
	if isDue(b.storms.due, b.now) {
		b.surveyStorms()
	}
	if mayEndSilence {
		b.reviewSilences()
	}
}

// reviewDue reviews some incidents, and all others whose time has come, in a fixed order.
func (b *Book) reviewDue(toReview map[string]*incident) {
	if b.reviewAll || isDue(b.due, b.now) {
		b.due = time.Time{}
		for key, in := range b.incidents {
			if b.reviewAll || isDue(in.due, b.now) {
				toReview[key] = in
			} else {
				b.due = notifiers.Earliest(b.due, in.due)
			}
		}
		b.reviewAll = false
	}
	if len(toReview) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(toReview)) {
		in := toReview[key]
		if in.isTouched {
			b.continueStory(in)
		}
		b.followReceivers(in)
		b.review(in)
	}
}

func (b *Book) ensure(key string) *incident {
	if b.incidents[key] == nil {
		b.incidents[key] = &incident{key: key, cursors: map[string]*cursor{}}
	}
	return b.incidents[key]
}

func (b *Book) apply(in *incident, t alerting.Transition) {
	b.unsaved[in] = true
	if in.isTracked(t.Alert) {
		b.tell(in, t)
	}
	for _, c := range in.cursors {
		c.apply(t, b.now)
	}

	a := t.Alert
	if t.Kind == alerting.Resolved {
		in.firing.remove(a.Fingerprint)
		return
	}
	in.firing.put(a)
	if cause := a.Annotations["cause"]; cause != in.cause {
		in.cause = cause
		in.causeAt = b.now
	}
	if link := linkStateOf(a); link != in.link {
		in.link = link
		in.linkAt = b.now
	}
}

// review works out which receivers are behind on an incident, and when to look again.
func (b *Book) review(in *incident) {
	if ack := in.Acknowledged; ack != nil && in.isOpen() && in.severity() > ack.Severity {
		in.Acknowledged = nil
		b.touch(in)
	}
	b.clampTimes(in)

	views, due := b.viewsOf(in)
	isFresh := !b.isInStep
	for _, receiver := range slices.Sorted(maps.Keys(views)) {
		isNew, next := b.reviewCursor(in, receiver, views[receiver])
		due = notifiers.Earliest(due, next)
		if isNew && !isFresh { // once is enough for all receivers
			isFresh = true
			b.refresh(in)
		}
	}

	if in.isOver() {
		delete(b.incidents, in.key)
		b.unsaved[in] = true
	}
	in.due = ceilSecond(due)
	b.due = notifiers.Earliest(b.due, in.due)
	if !alerting.IsStorm(in.key) {
		b.surveySoon()
	}
}

func (in *incident) isOver() bool {
	isGathering := alerting.IsStorm(in.key) && in.storm != ""
	return len(in.firing) == 0 && len(in.cursors) == 0 && !isGathering
}

// refresh replaces the firing alerts with the engine's latest copies, so that a message has current numbers.
func (b *Book) refresh(in *incident) {
	for _, latest := range b.engine.Firing(in.key) {
		if a := in.firing.get(latest.Fingerprint); a != nil {
			a.Alert = latest
		}
	}
}

func (in *incident) severity() (worst rules.Severity) {
	for _, a := range in.firing {
		worst = max(worst, a.Severity)
	}
	return worst
}

// clampTimes takes the times that were stored while the clock was ahead to be now. Each would hold back a message until it came.
func (b *Book) clampTimes(in *incident) {
	clamp := func(at *time.Time) {
		if at.Sub(b.now) > time.Minute { // replicas' clocks differ a little
			*at = b.now
		}
	}
	clamp(&in.causeAt)
	for _, c := range in.cursors {
		clamp(&c.SentAt)
		clamp(&c.DueAt)
		clamp(&c.ResolvedAt)
	}
}

// reviewSilences finds the "until caught up" silences that have muted an alert, and now mute none.
func (b *Book) reviewSilences() {
	for _, s := range b.settings.Silences {
		if !s.UntilCaughtUp {
			continue
		}
		isMuting := false
		for _, in := range b.incidents {
			if in.isMutedBy(s, b.now) {
				isMuting = true
				break
			}
		}
		if isMuting {
			b.muting[s.ID] = true
		} else if b.muting[s.ID] {
			delete(b.muting, s.ID)
			b.changes.CaughtUp = append(b.changes.CaughtUp, s.ID)
		}
	}
}

// isMutedBy reports whether a silence mutes one of the incident's warning or critical alerts.
func (in *incident) isMutedBy(s silence.Silence, at time.Time) bool {
	for _, a := range in.firing {
		if a.Severity > rules.Info && s.Mutes(silence.InStorm(a.Labels, in.storm), at) {
			return true
		}
	}
	return false
}

func (b *Book) keyOf(in *incident, receiver string) notifiers.IncidentKey {
	return notifiers.IncidentKey{Receiver: receiver, Subject: notifiers.Subject{Cluster: b.engine.Cluster.Name, Group: in.key}}
}

// isDue reports whether a due time has come. The zero time never comes.
func isDue(due, now time.Time) bool { return !due.IsZero() && !due.After(now) }

func ceilSecond(t time.Time) time.Time { return t.Add(time.Second - 1).Truncate(time.Second) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
