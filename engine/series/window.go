package series

import (
	"math"
	"time"
)

// A window is cut into this many buckets, so its far edge is accurate to a sixteenth of its length.
const windowBuckets = 16

// A Window is one value's recent past, for functions such as avg_over. Each sample's value holds until the
// next sample, so the results are weighted by time and not by the number of samples.
type Window struct {
	length time.Duration

	value     float64   // of the last sample
	since     Timestamp // when it took that value
	sampledAt Timestamp
	past      *ring // nil while no other value lies in the window, as is true of most signals of a healthy group
}

// A ring has a bucket for each slot of a window, and one extra for the slot that is partly out of the window.
type ring struct {
	width   time.Duration // of a slot
	newest  int64         // the slot of the newest bucket
	buckets [windowBuckets + 1]bucket
}

// A bucket sums up the values of one slot.
type bucket struct {
	covered  float64 // the seconds for which the value was known; 0 if the bucket is empty
	middle   float64 // the mean time of those seconds, counted from the bucket's start
	mean     float64
	squares  float64 // of the differences from the mean, weighted by time
	min, max float64
}

// add notes that a value held for some seconds, starting so many seconds into the bucket.
func (b *bucket) add(value, from, seconds float64) {
	part := bucket{covered: seconds, middle: from + seconds/2, mean: value, min: value, max: value}
	if b.covered == 0 {
		*b = part
		return
	}
	b.merge(part)
}

func (b *bucket) merge(other bucket) {
	share := other.covered / (b.covered + other.covered)
	difference := other.mean - b.mean
	b.squares += other.squares + difference*difference*b.covered*share
	b.mean += difference * share
	b.middle += (other.middle - b.middle) * share
	b.covered += other.covered
	b.min = min(b.min, other.min)
	b.max = max(b.max, other.max)
}

// NewWindow gives an empty window of a length.
func NewWindow(length time.Duration) Window { return Window{length: length, value: math.NaN()} }

// Length gives how far back the window reaches.
func (w *Window) Length() time.Duration { return w.length }

func (w *Window) bucketWidth() time.Duration { return w.length / windowBuckets }

func (r *ring) bucket(slot int64) *bucket { return &r.buckets[slot%int64(len(r.buckets))] }

// hold moves the ring on to a time, and credits a value with the time since an earlier one.
func (r *ring) hold(value float64, from, now Timestamp) {
	newest := now.Slot(r.width)
	oldest := newest - windowBuckets
	for slot := max(r.newest+1, oldest); slot <= newest; slot++ {
		*r.bucket(slot) = bucket{}
	}
	r.newest = newest

	from = max(from, SlotStart(oldest, r.width))
	for from < now && !math.IsNaN(value) {
		slot := from.Slot(r.width)
		start := SlotStart(slot, r.width)
		to := min(now, start.Add(r.width))
		r.bucket(slot).add(value, Seconds(from.Sub(start)), Seconds(to.Sub(from)))
		from = to
	}
}

// flatRing gives the ring of a window that holds only its present value.
func (w *Window) flatRing() ring {
	r := ring{width: w.bucketWidth()}
	r.hold(w.value, w.since, w.sampledAt)
	return r
}

// Sample credits the time since the last sample to that sample's value, and then takes a new value.
func (w *Window) Sample(now Timestamp, value float64) {
	if w.past != nil {
		w.past.hold(w.value, w.sampledAt, now)
	}
	w.sampledAt = now
	w.take(value)
	if w.past != nil && now.Sub(w.since) > w.length+w.past.width {
		w.past = nil
	}
}

func (w *Window) take(value float64) {
	if value == w.value || (math.IsNaN(value) && math.IsNaN(w.value)) {
		return
	}
	if w.past == nil && !math.IsNaN(w.value) {
		w.past = new(w.flatRing())
	}
	w.value = value
	w.since = w.sampledAt
}

// Pause makes the time from the last sample until the next one count as unknown.
func (w *Window) Pause() { w.take(math.NaN()) }

// Stats are what a window's values come to. Slope is the change each second.
type Stats struct{ Min, Max, Mean, Stddev, Slope float64 }

// Stats sums up the window. Everything is unknown unless the value was known for at least half of its length.
func (w *Window) Stats() Stats {
	unknown := Stats{math.NaN(), math.NaN(), math.NaN(), math.NaN(), math.NaN()}
	if w.sampledAt == 0 {
		return unknown
	}
	past := w.past
	if past == nil {
		past = new(w.flatRing())
	}
	buckets := past.appendFilled(make([]bucket, 0, len(past.buckets)), w.sampledAt)
	if len(buckets) == 0 {
		return unknown
	}
	all := buckets[0]
	for _, b := range buckets[1:] {
		all.merge(b)
	}
	if all.covered < Seconds(w.length)/2 {
		return unknown
	}

	stats := Stats{
		// The present value has no weight yet, but it can be the least or the greatest.
		Min:    Min(all.min, w.value),
		Max:    Max(all.max, w.value),
		Mean:   all.mean,
		Stddev: math.Sqrt(all.squares / all.covered),
		Slope:  slope(buckets, all),
	}
	if math.IsInf(stats.Max, 1) { // merging an infinite mean with a finite one gives NaN
		stats.Mean = stats.Max
	}
	return stats
}

// appendFilled appends the buckets that are not empty, with their times counted from the window's start.
// The oldest bucket counts only for the share of it that still lies in the window.
func (r *ring) appendFilled(buckets []bucket, now Timestamp) []bucket {
	for i := range int64(len(r.buckets)) {
		b := *r.bucket(r.newest - windowBuckets + i)
		if i == 0 {
			share := 1 - float64(now.Sub(SlotStart(r.newest, r.width)))/float64(r.width)
			b.covered *= share
			b.squares *= share
		}
		b.middle += Seconds(time.Duration(i) * r.width)
		if b.covered > 0 {
			buckets = append(buckets, b)
		}
	}
	return buckets
}

// slope fits a least-squares line through the buckets' means.
func slope(buckets []bucket, all bucket) float64 {
	var rise, run float64
	for _, b := range buckets {
		distance := b.middle - all.middle
		rise += b.covered * distance * (b.mean - all.mean)
		run += b.covered * distance * distance
	}
	return rise / run
}
