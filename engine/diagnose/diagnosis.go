package diagnose

import (
	"time"

	"lagwatch/engine/series"
)

const (
	// UnhealthyFrom is how far behind a group must be to get a cause.
	UnhealthyFrom = 15 * time.Second
	// HealthyWithin is how close it must get again to lose that cause.
	HealthyWithin = 10 * time.Second

	// Once someone has been told a cause, another must fit for this long, and for two commit intervals, to replace it.
	// The rates need that long to show that a consumer which has just come back is draining, and not slow.
	settleTime = time.Minute
	// A cause outlasts its evidence by this long if no other cause fits, if it was restored, or if records were lost.
	lingerTime = 5 * time.Minute
)

// A Diagnosis is one group's cause over time. Its zero value is a healthy group.
//
// The evidence changes from second to second, and the person on call must not be told a new cause each time.
// So a diagnosis is a state machine, and its state decides what happens when another cause fits:
//
//	state      the group has                                 another cause that fits
//	healthy    no cause                                      opens the diagnosis
//	tentative  a cause that nobody has been paged for        replaces it at once; "unknown" only challenges it
//	announced  a cause that someone has been paged for       challenges it, and replaces it once it has settled
//	draining   a backlog that is shrinking                   is ignored, since draining hides the evidence
//	restored   a cause from before lagwatch restarted        is ignored, since the evidence went with the history
//	skipped    just jumped over the records that it lost     is ignored, so that the loss stays in the alert
//
// In every state, a cause that rests on plain facts overrules one that is lower in the table of causes.
// The caller returns a diagnosis to healthy by giving it its zero value.
type Diagnosis struct {
	Cause    Cause
	Draining bool
	*inquiry // nil while the group is healthy, as nearly all are
}

type inquiry struct {
	present    Present
	updatedAt  series.Timestamp
	restoredAt series.Timestamp // 0 unless the cause is from an earlier run

	challenger    Cause         // the cause that has been fitting instead; None if there is none
	challengedFor time.Duration // how long it has
	challengedAt  series.Timestamp
}

// Present is what the last update saw. A cause outlasts its evidence, and an alert must not state what is no longer so.
type Present struct {
	Fits       bool // the cause still fits
	Sum        Sum  // of the lagging partitions, since the onset; only for a cause that is from rates
	Shown      Sum  // the same, but with their signals for rates. An alert gives no other rates, since those stand beside it
	StandStill bool // every one of those does
	// Of the members that have traffic, Lagging have a lagging partition.
	Lagging, Working int
}

type state uint8

const (
	healthy state = iota
	tentative
	announced
	draining
	restored
	skipped
)

// A transition is what one update does to a diagnosis.
type transition uint8

const (
	confirm   transition = iota // the same cause still fits
	replace                     // the cause that fits takes over
	challenge                   // the cause that fits takes over if it has fitted for long enough
	ignore                      // the cause stays, though another fits
)

// Symptoms are the few signals that say whether a group needs a cause at all. Behind is in seconds.
type Symptoms struct {
	Behind, Lost, AheadBy, Skipped float64
	IsFailing                      bool
	Deserted                       bool // it has lag and has lost all its members, and it is no scheduled job
}

// IsUnhealthy reports whether the group needs a cause.
func (d *Diagnosis) IsUnhealthy(s Symptoms) bool {
	limit := UnhealthyFrom
	if d.Cause != None {
		limit = HealthyWithin
	}
	return s.Behind >= limit.Seconds() || s.Lost > 0 || s.AheadBy > 0 || s.Skipped > 0 || s.Deserted || s.IsFailing
}

// IsDue reports whether an unhealthy group's diagnosis should be updated. Once a second is enough.
func (d *Diagnosis) IsDue(now series.Timestamp) bool {
	return d.Cause == None || !now.SameSecond(d.updatedAt)
}

// MakeDue is for an event that can change the cause at once, such as a rewind or a change of members.
func (d *Diagnosis) MakeDue() {
	if d.inquiry != nil {
		d.updatedAt = 0
	}
}

// Present is zero until the first update.
func (d *Diagnosis) Present() Present {
	if d.inquiry == nil {
		return Present{}
	}
	return d.present
}

// Restore takes back the cause that an earlier run had named.
func (d *Diagnosis) Restore(cause Cause, now series.Timestamp) {
	d.Cause = cause
	d.inquiry = &inquiry{restoredAt: now}
}

// IsRestored reports whether the cause is still the one from an earlier run.
func (d *Diagnosis) IsRestored() bool { return d.inquiry != nil && d.restoredAt != 0 }

// A Verdict is what an update found, besides the cause.
type Verdict struct {
	Leader int32  // the broker that leads every lagging partition, or NoLeader
	Trace  *Trace // nil unless it was asked for, and some partition lags

	// Located is false if the cause is taken to lie where it did before. Otherwise it lies at Partitions,
	// which are indexes into the group's. A cause that concerns the whole group has none.
	Located    bool
	Partitions []int
}

// Update weighs the evidence on an unhealthy group.
func (d *Diagnosis) Update(g *Group) Verdict {
	if d.inquiry == nil {
		d.inquiry = &inquiry{}
	}
	// Time in which the group was not diagnosed says nothing for a challenger.
	elapsed := min(g.Now.Sub(d.updatedAt), 2*time.Second)
	d.updatedAt = g.Now

	ev := newEvidence(g)
	defer spareEvidence.Put(ev)
	d.Draining = ev.isDraining()
	fitting, at := firstFit(ev)

	verdict := Verdict{Leader: ev.soleLeader()}
	verdict.Located = d.apply(d.transition(fitting, ev), fitting, elapsed, g)
	d.present = Present{
		Fits:       fitting == d.Cause,
		StandStill: ev.lagging.all(standsStill),
		Lagging:    ev.laggingOwners(),
		Working:    ev.countOwners(func(o owner) bool { return o.lags || o.hasTraffic }),
	}
	if d.Cause.row().isFromRates {
		d.present.Sum, d.present.Shown = ev.lagging.sum(), ev.lagging.shown()
	}
	if g.NeedsTrace {
		verdict.Trace = ev.trace()
	}
	if verdict.Located {
		for _, p := range at {
			verdict.Partitions = append(verdict.Partitions, p.index)
		}
	}
	return verdict
}

func (d *Diagnosis) state(g *Group) state {
	switch {
	case d.Cause == None:
		return healthy
	case d.Cause.row().staysOnSkip && g.Now.Sub(g.SkippedAt) < lingerTime:
		return skipped
	case d.Draining:
		return draining
	case d.IsRestored() && g.Now.Sub(d.restoredAt) < lingerTime:
		return restored
	case g.Paged:
		return announced
	default:
		return tentative
	}
}

// transition chooses what to do, given the first cause that fits the evidence.
func (d *Diagnosis) transition(fitting Cause, ev *evidence) transition {
	switch {
	case fitting == d.Cause:
		return confirm
	case d.isOverruledBy(fitting), d.Cause.row().isEvent:
		return replace
	case fitting == unknown && d.IsRestored():
		return ignore // an earlier run's cause says more than "unknown", however old it is
	}

	switch d.state(ev.Group) {
	case healthy:
		return replace
	case tentative:
		if fitting == unknown {
			return challenge
		}
		return replace
	case announced:
		if d.Cause.row().isFromRates && fitting.row().isFromRates && ev.lagging.sum().isLevel() {
			return ignore // with no growth to account for, chance would choose between the causes that rest on rates
		}
		return challenge
	default: // draining, restored or skipped
		return ignore
	}
}

func (d *Diagnosis) isOverruledBy(fitting Cause) bool {
	when := fitting.row().overrules
	if d.Cause.row().losesMembers && fitting == rebalanceLoop {
		return false
	}
	return fitting < d.Cause && (when == always || (when == unlessDraining && !d.Draining))
}

// apply carries out a transition. It reports whether the cause now lies where the evidence says.
func (d *Diagnosis) apply(t transition, fitting Cause, elapsed time.Duration, g *Group) (located bool) {
	switch t {
	case ignore:
		return false
	case confirm:
		d.challenger = None
		return !d.Draining // partitions drain one after another, and the alert keeps naming them all
	case challenge:
		if !d.hasSettled(fitting, elapsed, g) {
			return false
		}
	case replace:
	}
	d.Cause = fitting
	d.challenger = None
	d.restoredAt = 0
	return true
}

// hasSettled credits a challenger with the time since the last update, and reports whether it has fitted long enough.
func (d *Diagnosis) hasSettled(challenger Cause, elapsed time.Duration, g *Group) bool {
	if challenger != d.challenger {
		d.challenger = challenger
		d.challengedFor = 0
		d.challengedAt = g.Now
	}
	d.challengedFor += elapsed

	needed := settleTime + 2*g.CommitInterval
	if hasCommittedAgain := g.AdvancedAt.Sub(d.challengedAt) > HealthyWithin; hasCommittedAgain {
		needed = min(needed, 3*settleTime)
	}
	if challenger == unknown {
		needed += lingerTime
	}
	return d.challengedFor >= needed
}
