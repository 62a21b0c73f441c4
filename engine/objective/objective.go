// Package objective counts the time for which a group has met or missed its objective. It reads no clock.
package objective

import (
	"cmp"
	"math"
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// Period is the time over which an objective is to be met.
	Period = 28 * day
	// LongestWindow is the furthest back that a burn rate can look.
	LongestWindow = 6 * time.Hour

	day      = 24 * time.Hour
	keptDays = 36 // for reports, which can cover as much as the history
)

// A Ledger is the time that one group has been watched for, and the part of it in which the group missed its objective.
// Time in which lagwatch was down or blind is in neither. It is stored as JSON, so its tags must not change.
type Ledger struct {
	Within time.Duration `json:"within_ns"` // what the time was measured against
	Days   []Bucket      `json:"days"`      // oldest first
	Misses []Bucket      `json:"misses"`    // the recent minutes in which it missed, oldest first
}

// A Bucket is one day or minute. Its times are in seconds.
type Bucket struct {
	Slot    int64   `json:"slot"`
	Watched float64 `json:"watched"`
	Missed  float64 `json:"missed"`
}

// Add counts a short time that has just ended.
func (l *Ledger) Add(now series.Timestamp, elapsed time.Duration, missed bool) {
	l.Days = add(l.Days, now.Slot(day), keptDays, elapsed, missed)
	if missed {
		l.Misses = add(l.Misses, now.Slot(time.Minute), int(LongestWindow/time.Minute)+1, elapsed, true)
	}
}

// add keeps a number of buckets, and not a span of time, so that a clock which is wrong for a while costs few of them.
func add(buckets []Bucket, slot int64, kept int, elapsed time.Duration, missed bool) []Bucket {
	i, found := slices.BinarySearchFunc(buckets, slot, func(b Bucket, slot int64) int { return cmp.Compare(b.Slot, slot) })
	if !found {
		buckets = slices.Insert(buckets, i, Bucket{Slot: slot})
	}
	buckets[i].Watched += elapsed.Seconds()
	if missed {
		buckets[i].Missed += elapsed.Seconds()
	}
	return slices.Delete(buckets, 0, max(0, len(buckets)-kept))
}

// Between sums the days, in UTC, from that of one time to that of another.
func (l *Ledger) Between(from, to series.Timestamp) (watched, missed float64) {
	for _, b := range l.Days {
		if from.Slot(day) <= b.Slot && b.Slot <= to.Slot(day) {
			watched += b.Watched
			missed += b.Missed
		}
	}
	return watched, missed
}

// BudgetLeft gives the share that is left of the time for which the objective may be missed. It is negative once that is spent.
func (l *Ledger) BudgetLeft(now series.Timestamp, share float64) float64 {
	_, missed := l.Between(now.Add(day-Period), now)
	return 1 - missed/((1-share)*Period.Seconds())
}

// BurnRate gives how fast the budget went in a window that ends now. At 1 it would last for just the Period.
func (l *Ledger) BurnRate(now series.Timestamp, window time.Duration, share float64) float64 {
	from := now.Add(-window)
	var missed float64
	for _, b := range slices.Backward(l.Misses) {
		inWindow := series.SlotStart(b.Slot+1, time.Minute).Sub(from)
		if inWindow <= 0 {
			break
		}
		if b.Slot <= now.Slot(time.Minute) { // a later one is from when the clock was ahead
			missed += b.Missed * math.Min(1, inWindow.Minutes())
		}
	}
	return min(1, missed/window.Seconds()) / (1 - share)
}

// A Standing is how one group has done against its objective, over some days. Its times are in seconds.
type Standing struct {
	Cluster string            `json:"cluster"`
	Group   string            `json:"group"`
	Labels  map[string]string `json:"labels"`
	Within  float64           `json:"within_seconds"`
	Share   float64           `json:"share"`

	Watched    float64 `json:"watched_seconds"`
	Missed     float64 `json:"missed_seconds"`
	BudgetLeft float64 `json:"budget_left"` // as of now, whatever the days
}
