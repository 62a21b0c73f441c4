package habit

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
)

const (
	// A group keeps up once its commits have taken fresh records for this long, and at least three times.
	keepsUpAfter = 2 * time.Minute
	// For this long after a group was last seen at its usual troughs, higher ones are a backlog however level they are.
	settledFor = day

	// A floor rests on at least this many level cycles.
	fewestCycles = 3
	// If the group never catches up, they must also span this long, so that slow growth has time to show.
	levelFor = 10 * time.Minute
	// No higher floor is learned. It would more likely be a backlog that the group merely keeps pace with.
	highestFloor = time.Hour
)

// A floor is how old a record must be before the group commits it. Its exported fields are stored.
//
// A backlog that neither grows nor shrinks looks exactly the same. So a floor is learned only for a group
// that has not shown that it can do better.
type floor struct {
	Hold   time.Duration `json:"hold_ns,omitempty"`   // the age of the youngest record that its commits take
	Left   time.Duration `json:"left_ns,omitempty"`   // the age of the oldest record that they leave
	Jitter time.Duration `json:"jitter_ns,omitempty"` // how much the longest waits of its cycles differ
	Cycles int           `json:"cycles,omitempty"`    // that those rest on

	settledAt   series.Timestamp // when it was last seen at its usual troughs; 0 if those are not known
	firstSeenAt series.Timestamp // of its first commit whose backlog could be counted
	streak      streak
	level       level
}

func (f *floor) isSettled() bool { return f.settledAt != 0 }

// noteOpening keeps how many records a partition's first commit left, which may turn out to be its floor.
func (f *floor) noteOpening(backlog *Backlog, a Advance) {
	if backlog.hasOpened || !a.Log.Known() || a.At < a.Log.Ends[0].At {
		return
	}
	f.firstSeenAt = cmp.Or(f.firstSeenAt, a.At)
	backlog.opening, _ = a.Log.Unread(a.To)
	backlog.hasOpened = true
}

// isOnTrial reports whether a backlog of some age has been there from the start, and may yet be learned as a floor.
// That takes its own length for the first records to come through, and then the level cycles.
func (f *floor) isOnTrial(age time.Duration, now series.Timestamp) bool {
	return !f.isSettled() && age <= highestFloor && now.Sub(f.firstSeenAt) < 2*age+max(levelFor, age)+2*time.Minute
}

// A streak is some commits in a row that took fresh records and left none that were old.
type streak struct {
	from, to series.Timestamp
	commits  int
}

// A level is some cycles in a row whose longest waits are alike. A cycle is a long wait, and the commits that follow
// within half of its length.
type level struct {
	cycles         int
	from, cycleAt  series.Timestamp // when the first and the newest cycle began
	peak           time.Duration    // of the newest cycle
	firstPeak      time.Duration    // the higher of the first two
	lowest, height time.Duration    // the least and the greatest peak
	youngest, left time.Duration    // the least and the greatest of its commits
}

// learnFloor reports whether the floor has risen.
func (h *Habit) learnFloor(c *commit) (raised bool) {
	f := &h.floor
	if !c.exact || c.disturbed {
		f.level = level{}
		return false
	}
	if f.isSettled() && c.left <= f.Left+CaughtUpWithin {
		f.settledAt = c.to
	}
	if h.keepsUp(c) {
		if !f.isSettled() || f.Cycles > 0 || f.level.cycles > 0 {
			h.setFloor(floor{settledAt: c.to, streak: f.streak})
		}
		return false
	}

	if !f.level.add(c) || !f.level.isFloor() {
		return false
	}
	l := f.level
	jitter := l.height - l.lowest
	found := floor{Hold: l.youngest, Left: max(l.left, l.youngest) + jitter, Jitter: jitter, Cycles: l.cycles, settledAt: c.to}
	raised = found.Left > f.Left
	hasDoneBetter := f.isSettled() && c.to.Sub(f.settledAt) < settledFor
	isAboutTheSame := f.isSettled() && alikeWaits(found.Left, f.Left)
	if f.Cycles > 0 && found.Hold <= f.Hold+CaughtUpWithin { // the same floor, of which more has been seen
		f.Left = max(f.Left, min(found.Left, l.lowest))
		f.Jitter = max(f.Jitter, jitter)
	}
	if isAboutTheSame || (raised && hasDoneBetter) || h.declared.Delay > 0 {
		return false
	}
	h.setFloor(found)
	h.waits = waits{count: h.waits.count}
	h.waits.adopt(wait{to: c.to, age: l.height})
	return raised
}

func (h *Habit) setFloor(f floor) {
	if f.Left != h.floor.Left || !h.floor.isSettled() {
		h.unsaved = true
	}
	h.floor = f
}

// keepsUp adds a commit to the streak, and reports whether that shows a group with no floor.
func (h *Habit) keepsUp(c *commit) bool {
	s := &h.floor.streak
	switch {
	case c.left > CaughtUpWithin:
		*s = streak{}
		return false
	case c.youngest > CaughtUpWithin: // on a quiet topic, even the youngest record may have waited for the timer
		return false
	case s.commits == 0:
		*s = streak{from: c.to, to: c.to, commits: 1}
	case c.to.Sub(s.to) >= time.Second:
		s.to = c.to
		s.commits++
	}
	return s.commits >= fewestCycles && s.to.Sub(s.from) >= max(keepsUpAfter, h.floor.Left)
}

// add reports whether the commit began a new cycle.
func (l *level) add(c *commit) (isNewCycle bool) {
	if c.age >= 2*CaughtUpWithin && c.to.Sub(l.cycleAt) >= l.peak/2 {
		isNewCycle = true
		l.beginCycle(c)
	}
	l.peak = max(l.peak, c.age)
	l.height = max(l.height, c.age)
	if l.cycles <= 2 {
		l.firstPeak = l.height
	}
	l.youngest = min(l.youngest, c.youngest)
	l.left = max(l.left, c.left)
	return isNewCycle
}

func (l *level) beginCycle(c *commit) {
	lowest := min(l.lowest, c.age)
	allowed := 15*time.Second + lowest/8
	if isCheckpoint := c.left > CaughtUpWithin && 2*c.stall >= c.age; isCheckpoint { // how long one takes varies with the load
		allowed = 15*time.Second + lowest/2
	}
	if spread := max(l.height, c.age) - lowest; l.cycles == 0 || spread > allowed {
		*l = level{from: c.to, youngest: c.youngest}
		lowest = c.age
	}
	l.cycles++
	l.cycleAt = c.to
	l.peak = c.age
	l.lowest = lowest
}

func (l *level) isFloor() bool {
	catchesUp := l.youngest <= CaughtUpWithin
	longEnough := catchesUp || l.cycleAt.Sub(l.from) >= max(levelFor, l.height)
	grows := l.peak > l.firstPeak+3*time.Second+l.firstPeak/100
	return l.cycles >= fewestCycles && longEnough && !grows && l.youngest <= highestFloor
}
