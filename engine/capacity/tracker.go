package capacity

import (
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// A Tracker is all that is kept of one group's capacity.
type Tracker struct {
	Gauge
	Strength Strength
	scaler   *Scaler // nil until someone asks how many members the group should have
}

// Advise says how many members the group should have. It remembers what it has said, so that its advice does not flap.
func (t *Tracker) Advise(state State) (Advice, error) {
	if t.scaler == nil {
		t.scaler = &Scaler{}
	}
	return t.scaler.Advise(state, &t.Strength)
}

// MarkForStoring reports whether the strength is to be stored anew.
func (t *Tracker) MarkForStoring() bool { return t.Strength.MarkForStoring(t.scaler != nil) }

// Stints are what one member has done between each two of its last commits.
type Stints struct {
	last, beforeLast         stint
	backlogged               int64 // those of the last one's records whose partitions were behind
	lastPace, paceBeforeLast diagnose.Pace
	busyInARow               uint8 // how many stints before the last had a backlog, counted up to 2
}

type stint struct {
	took    time.Duration // 0 if a rebalance has cut into it
	records int64
}

// Add is called for each partition of a commit that moves forward.
func (s *Stints) Add(records int64, wasBehind bool) {
	s.last.records += records
	if wasBehind {
		s.backlogged += records
	}
}

// BeginStint is called as a member's commit begins to come in, which it does one partition at a time.
// It reports whether the gauge is worth saving again.
//
// A stint shows the member's speed only if those before and after it had a backlog too. The first of a backlog may hold a hang,
// and the last may end idle. Its partitions need not be the same, since a Java consumer drains them one after another.
func (g *Gauge) BeginStint(of *Stints, took time.Duration, pace diagnose.Pace, now series.Timestamp) (changed bool) {
	past := *of
	*of = Stints{last: stint{took: took}, lastPace: pace, beforeLast: past.last, paceBeforeLast: past.lastPace}
	if 2*past.backlogged <= past.last.records {
		return false
	}
	of.busyInARow = min(past.busyInARow+1, 2)

	measured := past.beforeLast
	isOrdinary := measured.took > 0 && measured.took <= 3*past.last.took && past.paceBeforeLast != diagnose.UnevenPace
	return past.busyInARow == 2 && isOrdinary && g.NoteWork(measured.records, measured.took, past.paceBeforeLast == diagnose.SlowedPace, now)
}
