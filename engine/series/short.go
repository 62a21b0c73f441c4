package series

import (
	"math"
	"time"
)

// ShortSamples is how many samples a ShortHistory holds.
const ShortSamples = 16

// A ShortHistory is a [History] in half the memory, and with no pointer, for those of which there are millions.
// Its zero value is empty.
//
// Its times are rounded down to whole milliseconds after the first. It spans at most 49 days and 4 billion offsets,
// and forgets its oldest samples to stay within that.
type ShortHistory struct {
	length int
	first  Sample
	later  [ShortSamples - 1]distance
}

// A distance is how far a sample lies from the first.
type distance struct{ milliseconds, offsets uint32 }

// Len gives the number of samples.
func (h *ShortHistory) Len() int { return h.length }

// Clear drops all samples.
func (h *ShortHistory) Clear() { h.length = 0 }

// Last gives the newest sample. The history must not be empty.
func (h *ShortHistory) Last() Sample { return h.sample(h.length - 1) }

// AppendTo appends the samples to a history.
func (h *ShortHistory) AppendTo(samples History) History {
	for i := range h.length {
		samples = append(samples, h.sample(i))
	}
	return samples
}

func (h *ShortHistory) sample(i int) Sample {
	if i == 0 {
		return h.first
	}
	d := h.later[i-1]
	return Sample{At: h.first.At.Add(time.Duration(d.milliseconds) * time.Millisecond), Offset: h.first.Offset + int64(d.offsets)}
}

// Add appends a sample, as [History.Add] does. The older the sample is by now, the more readily it is merged
// with its neighbours. A past that is loaded at once thus skips most of the samples that it would drop again.
func (h *ShortHistory) Add(s Sample, now Timestamp) {
	const samplesPerAge = 16

	if h.length > 0 {
		s.At = max(s.At, h.Last().At)
	}
	for h.length > 0 && !h.reaches(s) {
		h.dropFirst()
	}
	switch n := h.length; {
	case n >= 2 && canReplace(h.sample(max(0, n-3)), h.sample(n-2), h.sample(n-1), s, max(resolution, now.Sub(s.At)/samplesPerAge)):
		h.length--
	case n == ShortSamples:
		i := h.AppendTo(make(History, 0, ShortSamples)).leastUseful(s.At)
		copy(h.later[i-1:], h.later[i:])
		h.length--
	}
	h.push(s)
}

func (h *ShortHistory) reaches(s Sample) bool {
	return s.At.Sub(h.first.At).Milliseconds() <= math.MaxUint32 && uint64(s.Offset-h.first.Offset) <= math.MaxUint32
}

func (h *ShortHistory) push(s Sample) {
	if h.length == 0 {
		h.first = s
	} else {
		h.later[h.length-1] = distance{uint32(s.At.Sub(h.first.At).Milliseconds()), uint32(s.Offset - h.first.Offset)}
	}
	h.length++
}

func (h *ShortHistory) dropFirst() {
	samples := h.AppendTo(nil)
	h.Clear()
	for _, s := range samples[1:] {
		h.push(s)
	}
}
