package series

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"
)

// Samples that are closer together than this are merged. Otherwise a consumer that commits many times a second
// would fill its history with the last minute alone.
const resolution = time.Second

// A Sample is an offset at one time.
type Sample struct {
	At     Timestamp
	Offset int64
}

// A History is an offset over time, such as a partition's high-watermark or a group's commits on it.
// Between two samples the offset is taken to rise in a straight line. Neither the time nor the offset ever falls.
//
// The first and last samples are exact. A full history drops the sample between them whose loss matters least.
type History []Sample

// Last gives the newest sample. The history must not be empty.
func (h History) Last() Sample { return h[len(h)-1] }

// Add appends a sample, and keeps the history within limit samples.
func (h *History) Add(s Sample, limit int) {
	samples := *h
	n := len(samples)
	if n > 0 {
		s.At = max(s.At, samples[n-1].At)
	}
	switch {
	case n >= 2 && canReplace(samples[max(0, n-3)], samples[n-2], samples[n-1], s, resolution):
		samples[n-1] = s
	case n == limit:
		i := samples.leastUseful(s.At)
		copy(samples[i:], samples[i+1:])
		samples[n-1] = s
	case n == 1 && cap(samples) < limit:
		// A history that gets a second sample will fill up, so its memory is allocated once.
		*h = append(make(History, 0, limit), samples[0], s)
	default:
		*h = append(*h, s)
	}
}

// canReplace reports whether the last of three samples adds nothing once the next one is there.
// Where a history has only two, the earliest is the same as the middle one.
func canReplace(earliest, middle, last, next Sample, resolution time.Duration) bool {
	if middle.Offset == next.Offset {
		return true // a flat stretch needs only its two ends
	}
	if earliest.Offset == middle.Offset {
		return false // the first rise after a flat stretch is kept
	}
	return last.At.Sub(middle.At) < resolution && next.At.Sub(last.At) < resolution
}

// Insert adds a sample of any time, unless the history has one of that time. Where samples disagree, because an
// earlier one has a higher offset than a later one, the lower offset wins.
func (h *History) Insert(s Sample, limit int) {
	i, found := slices.BinarySearchFunc(*h, s.At, func(other Sample, at Timestamp) int { return cmp.Compare(other.At, at) })
	if found {
		return
	}
	samples := slices.Insert(*h, i, s)
	for i := len(samples) - 2; i >= 0; i-- {
		samples[i].Offset = min(samples[i].Offset, samples[i+1].Offset)
	}
	if len(samples) > limit {
		i := samples.leastUseful(samples.Last().At)
		samples = slices.Delete(samples, i, i+1)
	}
	*h = samples
}

// leastUseful finds the sample to drop. Dropping a sample puts an error into the ages that are read from the
// history, and its cost is that error as a share of its age: 10 s matter at one minute, and not at an hour.
func (h History) leastUseful(now Timestamp) int {
	// Samples on one straight line cause no error. This small cost keeps them spaced in proportion to their age.
	const spacingCost = 1.0 / 64

	// Each cost is a fraction, and they are compared by cross-multiplying. Dividing would be slow,
	// and most commits come here.
	best := 1
	bestCost, bestDivisor := math.Inf(1), 1.0
	for i := 1; i < len(h)-1; i++ {
		before, s, after := h[i-1], h[i], h[i+1]
		span := float64(after.At.Sub(before.At))
		rise, miss := 1.0, 0.0
		if after.Offset > before.Offset {
			rise = float64(after.Offset - before.Offset)
			miss = math.Abs(float64(s.At.Sub(before.At))*rise - span*float64(s.Offset-before.Offset))
		}
		cost := miss + span*spacingCost*rise
		divisor := float64(now.Sub(s.At)+time.Second) * rise
		if cost*bestDivisor < bestCost*divisor {
			best = i
			bestCost = cost
			bestDivisor = divisor
		}
	}
	return best
}

// Cap lowers every offset that is above a limit to it.
func (h History) Cap(limit int64) {
	for i := range h {
		h[i].Offset = min(h[i].Offset, limit)
	}
}

// FirstBeyond gives the first sample that is beyond an offset. The last sample must be.
func (h History) FirstBeyond(offset int64) Sample {
	return h[sort.Search(len(h), func(i int) bool { return h[i].Offset > offset })]
}

// PassedAt gives the time at which the history went beyond an offset. The last sample must be beyond it.
// For an offset from before the history, it gives the time of the first sample.
func (h History) PassedAt(offset int64) Timestamp {
	i := len(h) - 1
	for i > 0 && h[i-1].Offset > offset { // from the end, where a healthy group's offsets are
		i--
	}
	if i == 0 {
		return h[0].At
	}
	before, after := h[i-1], h[i]
	share := float64(offset+1-before.Offset) / float64(after.Offset-before.Offset)
	return min(after.At, before.At.Add(time.Duration(share*float64(after.At.Sub(before.At)))))
}

// LongestFlatSince gives the ends of the longest stretch after a time in which the offset did not rise.
// They are the same sample if there is none. The history must not be empty.
func (h History) LongestFlatSince(since Timestamp) (from, to Sample) {
	from, to = h.Last(), h.Last()
	for i := len(h) - 1; i > 0 && h[i].At > since; i-- {
		if h[i].Offset == h[i-1].Offset && h[i].At.Sub(h[i-1].At) > to.At.Sub(from.At) {
			from, to = h[i-1], h[i]
		}
	}
	return from, to
}

// Rate gives the offsets gained each second between two times. It is unknown if the history covers none of
// that time. After the last sample, the offset is taken to stand still.
func (h History) Rate(from, to Timestamp) float64 {
	if len(h) == 0 || to <= max(from, h[0].At) {
		return math.NaN()
	}
	from = max(from, h[0].At)
	return (h.GainedBy(to) - h.GainedBy(from)) / Seconds(to.Sub(from))
}

// OffsetAt gives the first offset for a time before the history. The history must not be empty.
func (h History) OffsetAt(at Timestamp) int64 {
	return h[0].Offset + int64(math.Round(h.GainedBy(max(at, h[0].At))))
}

// GainedBy gives how far the offset had risen by a time, which must not be before the first sample.
// It counts from the first sample, because a float cannot hold every offset exactly.
func (h History) GainedBy(at Timestamp) float64 {
	i := sort.Search(len(h), func(i int) bool { return h[i].At > at })
	before := h[i-1]
	gained := float64(before.Offset - h[0].Offset)
	if i < len(h) {
		after := h[i]
		gained += float64(after.Offset-before.Offset) * float64(at.Sub(before.At)) / float64(after.At.Sub(before.At))
	}
	return gained
}
