package normal

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
)

// A Backlog is what one partition's last commits have shown. Its zero value is a partition that is caught up.
type Backlog struct {
	Pace
	Arrears
}

// Pace is the part of a backlog that a partition has even while it keeps up.
type Pace struct {
	overshoot seconds // how much older than allowed the last commit's records were
	opening   float32 // a little more than the records that its first commit left; 0 until then
	onTime    uint8   // how many commits in a row came at the group's usual interval, counted up to 2
	gained    bool    // the last commit took well over an interval's traffic
	isFresh   bool    // the commit before the last left no more than usual
}

// Arrears is the part that is zero for such a partition, so that it need not be kept.
type Arrears struct {
	// These last until a commit catches up.
	onset, seenAt             series.Timestamp
	stall                     seconds
	longestStill, greatestAge seconds
	hasStopped                bool // a standstill that is no habit has made most of it
	wasAided                  bool // a member was replaced meanwhile
	isTainted                 bool // it says nothing of the group's habit

	run run
}

// Exists reports whether the partition's last commit left it behind.
func (a *Arrears) Exists() bool { return a.onset != 0 }

// Onset gives when the backlog's first record arrived. It is 0 if there is no backlog.
func (a *Arrears) Onset() series.Timestamp { return a.onset }

// SeenAt gives the time of the first commit that did not catch up.
func (a *Arrears) SeenAt() series.Timestamp { return a.seenAt }

// HasGained reports whether the partition's last commit won back time.
func (b *Backlog) HasGained() bool { return b.gained }

// Stall gives roughly the longest that the partition stood still before any of its last few commits.
func (b *Backlog) Stall() time.Duration { return b.stall.duration() }

func (b *Backlog) note(c *commit, isExcused bool) {
	b.longestStill = max(b.longestStill, secondsOf(c.still))
	b.greatestAge = max(b.greatestAge, secondsOf(c.served))
	b.wasAided = b.wasAided || c.aided
	b.isTainted = b.isTainted || c.aided || isExcused
}

// from gives when the first record arrived that a commit has caught up with.
func (b *Backlog) from(c *commit) series.Timestamp { return cmp.Or(b.onset, c.at.Add(-c.age)) }

func (b *Backlog) extend(c *commit) {
	if !b.Exists() {
		b.onset = c.at.Add(-c.age)
		b.seenAt = c.at
	}
	b.stall = max(secondsOf(c.still), b.stall*7/8)
}

func (b *Backlog) end() {
	b.Arrears = Arrears{run: b.run}
}
