package normal

import (
	"math"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

const (
	// No higher floor is assumed. It would more likely be a backlog that the group merely keeps pace with.
	highestFloor = 90 * time.Minute
	// A floor falls once the group has done better for this long. Its owner is told of one that has stood for three times that.
	floorFallsIn = 10 * time.Minute
)

// A floor is how old a record must be before the group commits it, as with a retry delay. It is stored as JSON.
//
// A backlog that neither grows nor shrinks looks exactly the same. So a group has a floor only if it has never
// done better, and a floor never rises.
type floor struct {
	Hold    seconds          `json:"hold,omitempty"`    // until it is settled, the age of the youngest record that any commit has taken
	Settled series.Timestamp `json:"settled,omitempty"` // when Hold last changed; 0 while no commit has shown whether it has one

	betterSince series.Timestamp // since when its commits have all taken younger records; else 0
}

// hold gives the floor that is in force.
func (h *Habit) hold() time.Duration {
	if h.Floor.Settled == 0 || h.Declared().Delay > 0 || h.Declared().saysHowLong() {
		return 0
	}
	return h.Floor.Hold.duration()
}

// slack gives how far the age of a held record can be off, since old watermarks are kept only roughly.
func (h *Habit) slack() time.Duration { return CaughtUpWithin + h.hold()/32 }

// learnFloor takes a commit whose ages are exact, and reports whether that has shown a floor.
func (h *Habit) learnFloor(b *Backlog, c *commit) (found bool) {
	f, youngest := &h.Floor, secondsOf(c.youngest)
	switch {
	case f.Settled == 0:
		if f.Hold == 0 || youngest < f.Hold {
			f.Hold = youngest
		}
		// On a quiet topic even the youngest record waits for the timer. Only records that are left behind again show a floor.
		isLevel := b.Exists() && c.left > CaughtUpWithin && c.left >= c.leftBefore()-c.gap/4
		if c.youngest <= CaughtUpWithin || (isLevel && f.Hold.duration() <= highestFloor) {
			h.setFloor(f.Hold, c.at)
		}
		return h.hold() > 0
	case c.youngest >= f.Hold.duration()-h.slack()-h.stills().usual()/3:
		f.betterSince = 0
	case f.betterSince == 0:
		f.betterSince = c.at
	case c.at.Sub(f.betterSince) >= min(f.Hold.duration(), floorFallsIn):
		h.setFloor(youngest, c.at)
	}
	return false
}

func (h *Habit) setFloor(hold seconds, at series.Timestamp) {
	if hold.duration() <= CaughtUpWithin {
		hold = 0
	}
	h.Floor = floor{Hold: hold, Settled: at}
	h.unsaved = true
}

// NoteOpening keeps how many records a commit has left, while those may turn out to be the floor.
func (h *Habit) NoteOpening(p *Pace, l *topiclog.Log, offset int64, at series.Timestamp) {
	if h.Floor.Settled != 0 || !l.Known() || at < l.FirstPoll.At {
		return
	}
	unread, _ := l.Unread(offset)
	level, byChance := float32(unread), float32(2*math.Sqrt(float64(unread))+1)
	if hasHalved := 2*(level+3*byChance) < p.opening; p.opening == 0 || hasHalved {
		p.opening = level + byChance
	}
}

// NoteLate is called when the topic has become late. The backlog that this leaves must not be taken for a floor.
// But a running group that has yet to make its first commit may be holding its first records.
func (h *Habit) NoteLate(r Reader, now series.Timestamp) {
	if h.Floor.Settled == 0 && h.Floor.Hold == 0 && (h.stills().Count > 0 || (r.HadMembers && !h.present)) {
		h.setFloor(0, now)
	}
}

// NewFloor gives the floor for a while after it has stopped falling, and otherwise 0.
func (h *Habit) NewFloor(now series.Timestamp) time.Duration {
	if stood := now.Sub(h.Floor.Settled); stood < 3*floorFallsIn || stood >= 4*floorFallsIn {
		return 0
	}
	return h.hold()
}
