package habit

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

// A Backlog is what one partition's last commits have shown. Its zero value is a partition that is caught up.
type Backlog struct {
	// These last from a commit that has not caught up until one that has.
	onset, seenAt series.Timestamp
	stall         time.Duration

	opening   int64         // the records that its first commit left
	lastWait  time.Duration // the wait that the last commit ended, if a rhythm could be made of such waits; else 0
	overshoot time.Duration // how much later than allowed the last commit came
	gaps      [3]float32    // the seconds between its last advances, newest first; 0 where unknown
	onTime    uint8         // how many commits in a row came at the group's usual interval, counted up to 2
	hasOpened bool          // opening is known
	gained    bool          // the last commit left much younger records than the one before it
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
func (b *Backlog) Stall() time.Duration { return b.stall }

func (b *Backlog) extend(c *commit) {
	if !b.Exists() {
		b.onset = c.from()
		b.seenAt = c.to
	}
	b.stall = max(c.stall, b.stall*7/8)
}

func (b *Backlog) end() {
	b.onset = 0
	b.seenAt = 0
	b.stall = 0
}

func (b *Backlog) noteGap(gap time.Duration) {
	b.gaps = [...]float32{float32(gap.Seconds()), b.gaps[0], b.gaps[1]}
}

// wasHang reports whether the partition stood still after it had shown a much quicker rhythm.
func (b *Backlog) wasHang(stall time.Duration) bool {
	const timesAsLong = 3
	hasShownRhythm := b.gaps[2] > 0
	return hasShownRhythm && stall >= CaughtUpWithin && stall.Seconds() > timesAsLong*float64(slices.Max(b.gaps[:]))
}
