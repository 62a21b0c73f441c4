package engine

import (
	"math"
	"sort"
)

const (
	watermarkSamples = 64
	commitSamples    = 16

	// Samples closer than this are merged, so that a fast committer's history is not all one minute.
	finest = second
)

type sample struct {
	at     instant
	offset int64
}

// A history is an offset over time, straight between its samples. Neither time nor
// offset ever falls. The first and last samples are exact; when it is full, it drops the
// one between them whose loss matters least.
type history []sample

func (h history) last() sample { return h[len(h)-1] }

func (h *history) add(s sample, limit int) {
	old, n := *h, len(*h)
	if n > 0 {
		s.at = max(s.at, old[n-1].at)
	}
	switch {
	case n >= 2 && old[n-2].offset == s.offset: // a flat run needs only its two ends
		old[n-1] = s
	case n >= 3 && old[n-1].at-old[n-2].at < finest && s.at-old[n-1].at < finest && old[n-3].offset != old[n-2].offset:
		old[n-1] = s
	case n == limit:
		i := old.leastUseful(s.at)
		copy(old[i:], old[i+1:])
		old[n-1] = s
	case n == 1 && cap(old) < limit: // it is moving, so it will fill
		*h = append(make(history, 0, limit), old[0], s)
	default:
		*h = append(*h, s)
	}
}

// leastUseful weighs each sample by the error in age that its loss would cause, as a
// share of that age: being 10s out matters at one minute and not at an hour.
func (h history) leastUseful(now instant) int {
	const spreading = 1.0 / 64 // among equals, keeps samples spaced in proportion to their age
	// A cost is a fraction, compared without dividing: a cold start comes here for most of its commits.
	best, least, leastPer := 1, math.Inf(1), 1.0
	for i := 1; i < len(h)-1; i++ {
		before, s, after := h[i-1], h[i], h[i+1]
		span, rise, miss := float64(after.at-before.at), 1.0, 0.0
		if after.offset > before.offset {
			rise = float64(after.offset - before.offset)
			miss = math.Abs(float64(s.at-before.at)*rise - span*float64(s.offset-before.offset))
		}
		if cost, per := miss+span*spreading*rise, float64(now-s.at+second)*rise; cost*leastPer < least*per {
			best = i
			least = cost
			leastPer = per
		}
	}
	return best
}

// passed gives when the offset went beyond the one given, which the last sample must
// have done. For one from before the history, that is the first sample's time.
func (h history) passed(offset int64) instant {
	i := sort.Search(len(h), func(i int) bool { return h[i].offset > offset })
	if i == 0 {
		return h[0].at
	}
	before, after := h[i-1], h[i]
	share := float64(offset+1-before.offset) / float64(after.offset-before.offset)
	return min(after.at, before.at+instant(share*float64(after.at-before.at)))
}

// rate gives the offsets gained each second between two times. It is unknown if the
// history covers none of that span. After its last sample, the offset stands still.
func (h history) rate(from, to instant) float64 {
	if len(h) == 0 || to <= max(from, h[0].at) {
		return math.NaN()
	}
	from = max(from, h[0].at)
	return (h.gainedBy(to) - h.gainedBy(from)) / (to - from).seconds()
}

// gainedBy counts from the first sample, since a float cannot hold every offset.
func (h history) gainedBy(at instant) float64 {
	i := sort.Search(len(h), func(i int) bool { return h[i].at > at })
	before := h[i-1]
	gained := float64(before.offset - h[0].offset)
	if i < len(h) {
		gained += float64(h[i].offset-before.offset) * float64(at-before.at) / float64(h[i].at-before.at)
	}
	return gained
}
