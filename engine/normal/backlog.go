package normal

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
)

// A Backlog is what one partition's last commits have shown. Its zero value is a partition that is caught up.
type Backlog struct {
	// These last until a commit catches up.
	onset, seenAt             series.Timestamp
	stall                     seconds
	longestStill, greatestAge seconds
	hasStopped                bool // a standstill that is no habit has made most of it
	wasAided                  bool // a member was replaced meanwhile
	isTainted                 bool // it says nothing of the group's habit

	onTime    uint8 // how many commits in a row came at the group's usual interval, counted up to 2
	gained    bool  // the last commit took well over an interval's traffic
	isFresh   bool  // the commit before the last left no more than usual
	run       run
	overshoot seconds // how much older than allowed the last commit's records were
	opening   float32 // a little more than the records that its first commit left; 0 until then
}

// Exists reports whether the partition's last commit left it behind.
func (b *Backlog) Exists() bool { return b.onset != 0 }

// Onset gives when the backlog's first record arrived. It is 0 if there is no backlog.
func (b *Backlog) Onset() series.Timestamp { return b.onset }

// SeenAt gives the time of the first commit that did not catch up.
func (b *Backlog) SeenAt() series.Timestamp { return b.seenAt }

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
	*b = Backlog{onTime: b.onTime, gained: b.gained, isFresh: b.isFresh, run: b.run, overshoot: b.overshoot, opening: b.opening}
}
