package normal

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// BusyCommit is how many records a commit must take, for some to count as having waited ever since the commit before it.
const BusyCommit = 10

// An Advance is a commit that moved a group forward on one partition.
type Advance struct {
	At       series.Timestamp
	SeenAt   series.Timestamp // later than At if that is only the earliest that it can have been made
	Log      *topiclog.Log
	From, To int64
	Measured bool // the log's watermarks cover the time since the partition's last advance
	Excused  bool // the partition works off a backlog that began with no fault

	PartitionCommittedAt series.Timestamp // its commit before this one, even of the same offset; 0 if there was none
	PartitionAdvancedAt  series.Timestamp // when the group last moved forward on this partition
	GroupAdvancedAt      series.Timestamp // when it last did so on any partition
	MemberLostAt         series.Timestamp // when the group last lost a member
}

// A commit is an advance in terms of the times that records waited. Those leave out what the owner has declared.
type commit struct {
	at       series.Timestamp
	age      time.Duration // of the oldest record that it took
	youngest time.Duration // the age of the youngest
	served   time.Duration // the part of age for which the topic had a member
	left     time.Duration // the age of the oldest that it left
	gap      time.Duration // since the partition's last advance
	still    time.Duration // the part of gap for which the partition had records ready
	exact    bool          // the ages are from watermarks, and are no mere lower bounds
	aided    bool          // a member was replaced while its records waited, or just before
}

// leftBefore gives the age of the oldest record that the partition's last commit had left.
func (c *commit) leftBefore() time.Duration { return max(0, c.age-c.gap) }

// NoteAdvance learns from a commit, and brings its partition's backlog and its group's stops up to date.
// It reports whether the commit has shown that records which stay uncommitted are held back on purpose.
func (h *Habit) NoteAdvance(r Reader, b *Backlog, stops *Stops, a *Advance) (explained bool) {
	if h.learnBatch(a) {
		explained = true
		*b = Backlog{}
	}
	h.NoteOpening(&b.Pace, a.Log, a.To, a.At)
	h.noteStart(a)
	var c commit
	if hasWait := h.measure(a, &c); !hasWait {
		return explained
	}
	if a.Measured {
		h.Since = cmp.Or(h.Since, a.At)
	}
	if c.exact && h.learnFloor(b, &c) {
		explained = true
	}
	c.still = max(0, min(c.age-h.hold(), c.served, c.gap))

	allowed := h.Allowances(r, a.At)
	cadence, leftBefore := allowed.cadence, c.leftBefore()
	stops.note(b, a, c.still, cadence)
	isExcused := a.Excused && (b.Exists() || (a.Measured && h.IsKnown()))
	b.note(&c, isExcused || (c.exact && h.learnSilence(a, &c)))
	overshoot := c.age - allowed.age
	if c.aided && b.isFresh { // a restart may cost one commit
		overshoot -= cadence
	}
	b.overshoot = secondsOf(max(0, overshoot))
	b.gained = c.age-c.left > min(c.gap, cadence)*5/4
	b.isFresh = leftBefore <= allowed.left+CaughtUpWithin

	// A checkpoint commits where the job was when it began, so a slow rhythm may leave more behind.
	// A job that works in batches leaves up to a whole one more than it does at best.
	beyondFloor, byRhythm := c.left-h.hold()-h.slack(), c.still/3
	if h.IsKnown() {
		byRhythm = min(c.still, cadence, max(min(c.still, cadence)/3, h.hold()))
	}
	b.longestStill = min(b.longestStill, max(0, b.greatestAge-secondsOf(h.hold()))) // the floor may only just have been found
	longest := b.longestStill.duration()
	mayHaveBeenHeld := h.Floor.Settled == 0 && (!b.Exists() || longest > 2*c.gap) && longest > longWait
	switch {
	case beyondFloor <= byRhythm:
		h.learnStill(r, b, &c)
	case !h.IsKnown() && !c.aided && !mayHaveBeenHeld && longest <= cadence:
		// A group may never catch up, and still commit at a regular interval.
		h.stills().add(longest, a.At)
	}

	// An age that is rising is never learned, however slowly it rises.
	if beyondFloor <= 0 || (beyondFloor <= byRhythm && c.left <= leftBefore) {
		h.learnAge(b, &c)
		b.end()
	} else {
		b.extend(&c)
		h.workedUntil = max(h.workedUntil, a.At.Add(-c.left))
	}
	return explained
}

// measure fills in a commit. It reports false if nothing is known of how long the commit's records waited.
func (h *Habit) measure(a *Advance, c *commit) (hasWait bool) {
	held := h.Held()
	ageAt := func(offset int64) time.Duration { return max(0, a.Log.Waited(offset, a.At)-h.Declared().Delay) }
	c.at = a.At
	c.age = ageAt(a.From + held)
	c.left = ageAt(a.To + held)
	c.gap = max(0, a.At.Sub(a.PartitionAdvancedAt))
	c.exact = a.Measured && !a.Log.Predates(a.From)
	if c.exact && (h.Floor.Settled == 0 || h.Floor.Hold > 0) {
		c.youngest = a.Log.Waited(a.To-1+h.Declared().IgnoreLag, max(a.At, a.SeenAt))
	}

	// The commits from before lagwatch started have no watermarks to tell how long their records waited.
	// Nor do they say whether records were waiting while the same offset was committed again and again.
	sinceCommit := a.At.Sub(a.PartitionCommittedAt)
	switch isBusy := a.To-a.From >= BusyCommit && a.PartitionCommittedAt != 0 && held == 0; {
	case !a.Measured && isBusy && 2*sinceCommit > c.gap:
		c.age = max(c.age, sinceCommit)
	case !a.Measured && c.age == 0:
		return false
	case isBusy && a.From >= a.Log.End && h.Declared().Delay == 0: // they came after the last poll
		c.age = min(c.gap, a.At.Sub(a.Log.PolledAt()))
	}

	c.served = c.age
	if awaitedMember := h.arrivedAt > a.At.Add(-c.age); awaitedMember {
		c.served = max(0, a.At.Sub(h.arrivedAt))
		c.exact = false
	} else {
		c.aided = a.MemberLostAt >= a.At.Add(-c.age-longWait)
	}
	return true
}

// learnStill takes the longest standstill that a partition has had since it was last about caught up.
func (h *Habit) learnStill(r Reader, b *Backlog, c *commit) {
	stills, still := h.stills(), b.longestStill.duration()
	isExpected := still <= max(stills.expected(), h.learnedPeriod(r))+time.Second
	isNewRhythm := b.run.note(still, !isExpected && !b.isTainted && b.longestStill == secondsOf(c.still))
	b.longestStill = 0

	switch {
	case b.isTainted:
	case !c.exact && stills.isLearned() && still < stills.usual() && h.Since != 0: // it may have been longer
	case isExpected:
		stills.add(still, c.at)
	case isNewRhythm:
		stills.adopt(b.run.longest.duration(), c.at)
	default:
		w := wait{from: b.from(c), to: c.at, length: still}
		if stills.isLearned() && still > 3*stills.usual() {
			w.kind = hang
		}
		stills.consider(w, cmp.Or(h.Since, c.at))
		h.unsaved = true
	}
	b.hasStopped = b.hasStopped || (still > stills.expected()+time.Second && 2*still > b.greatestAge.duration()-h.hold())
}

// learnAge takes the greatest age that a partition has had since it was last caught up.
func (h *Habit) learnAge(b *Backlog, c *commit) {
	usual := h.stills().usual()
	switch age := b.greatestAge.duration() - h.hold(); {
	case b.isTainted || b.hasStopped || age <= usual+h.slack():
	case age <= max(usual+usual/3, h.ages().expected()):
		h.openAges().add(age, c.at)
	default:
		h.openAges().consider(wait{from: b.from(c), to: c.at, length: age, kind: slowDrain}, cmp.Or(h.Since, c.at))
		h.unsaved = true
	}
}

// A run is some unexpected standstills of one partition in a row, each of which one commit ended.
// A group that hangs shows its quick rhythm in between, so a run is a new rhythm, as a release may bring.
type run struct {
	longest seconds
	count   uint8
}

func (r *run) note(still time.Duration, belongs bool) (isRhythm bool) {
	if !belongs {
		*r = run{}
		return false
	}
	length := secondsOf(still)
	isAlike := 5*min(length, r.longest) >= 4*max(length, r.longest)
	*r = run{longest: max(length, r.longest), count: min(r.count+1, fewestWaits)}
	return isAlike || r.count == fewestWaits
}
