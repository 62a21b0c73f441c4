package engine

import (
	"math"

	"lagwatch/rules"
)

// A window is cut into this many buckets, so its far edge is true to a sixteenth of its length.
const windowBuckets = 16

// A window is one signal's recent past on one subject. A value holds until the next sample.
type window struct {
	signal int
	span   instant

	value     float64 // NaN while it is unknown
	sampledAt instant
	newest    int64 // that bucket's number since 1970
	buckets   [windowBuckets + 1]bucket
}

type bucket struct {
	covered     float64 // seconds; 0 if it is empty
	middle      float64 // the mean time of what it covers, in seconds from its start
	mean        float64
	squares     float64 // of differences from the mean, weighted by time
	least, most float64
}

func (b *bucket) add(value, from, seconds float64) {
	if b.covered == 0 {
		*b = bucket{covered: seconds, middle: from + seconds/2, mean: value, least: value, most: value}
		return
	}
	b.merge(bucket{covered: seconds, middle: from + seconds/2, mean: value, least: value, most: value})
}

func (b *bucket) merge(other bucket) {
	share, apart := other.covered/(b.covered+other.covered), other.mean-b.mean
	b.squares += other.squares + apart*apart*b.covered*share
	b.mean = b.mean + apart*share
	b.middle = b.middle + (other.middle-b.middle)*share
	b.covered = b.covered + other.covered
	b.least = min(b.least, other.least)
	b.most = max(b.most, other.most)
}

func (w *window) width() instant { return w.span / windowBuckets }

func (w *window) bucket(number int64) *bucket { return &w.buckets[number%int64(len(w.buckets))] }

// sample credits the time since the last sample to that sample's value, and takes a new one.
func (w *window) sample(now instant, value float64) {
	width := w.width()
	last := int64(now / width)
	for n := max(w.newest, last-windowBuckets-1) + 1; n <= last; n++ {
		*w.bucket(n) = bucket{}
	}
	for from := max(w.sampledAt, instant(last-windowBuckets)*width); from < now && !math.IsNaN(w.value); {
		to := min(now, from-from%width+width)
		w.bucket(int64(from/width)).add(w.value, (from % width).seconds(), (to - from).seconds())
		from = to
	}
	w.value = value
	w.sampledAt = now
	w.newest = last
}

// parts gives the buckets that are not empty, with times from the window's start. Of the
// oldest, only the share that still lies in the window counts.
func (w *window) parts(into []bucket) []bucket {
	width := w.width()
	for i := range int64(len(w.buckets)) {
		b := *w.bucket(w.newest - windowBuckets + i)
		if i == 0 {
			share := 1 - float64(w.sampledAt%width)/float64(width)
			b.covered = b.covered * share
			b.squares = b.squares * share
		}
		b.middle += (instant(i) * width).seconds()
		if b.covered > 0 {
			into = append(into, b)
		}
	}
	return into
}

func (w *window) result(f rules.Func) float64 {
	parts := w.parts(make([]bucket, 0, len(w.buckets)))
	if len(parts) == 0 {
		return nan
	}
	all := parts[0]
	for _, b := range parts[1:] {
		all.merge(b)
	}
	if !math.IsNaN(w.value) { // the present has no weight yet, but can be an extreme
		all.least = min(all.least, w.value)
		all.most = max(all.most, w.value)
	}
	switch {
	case all.covered < w.span.seconds()/2:
		return nan
	case f == rules.MinOver:
		return all.least
	case f == rules.MaxOver, f == rules.AvgOver && math.IsInf(all.most, 1):
		return all.most
	case f == rules.AvgOver:
		return all.mean
	case f == rules.StddevOver:
		return math.Sqrt(all.squares / all.covered)
	default:
		return slope(parts, all)
	}
}

// slope is the least-squares line through the buckets' means.
func slope(parts []bucket, all bucket) float64 {
	var rise, run float64
	for _, b := range parts {
		apart := b.middle - all.middle
		rise = rise + b.covered*apart*(b.mean-all.mean)
		run = run + b.covered*apart*apart
	}
	return rise / run
}

func (w *window) serves(call rules.Call) bool {
	return w.signal == call.Signal && w.span == instant(call.Argument*float64(second))
}

// window is nil for one that no rule has had the subject keep.
func (s *subject) window(call rules.Call) *window {
	for _, w := range *s.windows() {
		if w.serves(call) {
			return w
		}
	}
	return nil
}

// sampleWindows keeps the past that a subject's rules ask for.
func (s *subject) sampleWindows() {
	for _, rule := range s.rules() {
		for _, call := range rule.Windows() {
			w := s.window(call)
			if w == nil {
				w = &window{signal: call.Signal, span: instant(call.Argument * float64(second)), value: nan}
				*s.windows() = append(*s.windows(), w)
			}
			w.sample(s.engine.now, s.Number(call.Signal))
		}
	}
}

// pauseWindows leaves uncovered the time from their last sample until the next.
func (s *subject) pauseWindows() {
	for _, w := range *s.windows() {
		w.value = nan
	}
}
