package series

import (
	"math"
	"slices"
	"time"
)

// TrailSamples is how many samples a Trail leads back to, with the last one.
const TrailSamples = 7

// A Trail is a short [History] with no pointer, for those of which there are millions. Its owner keeps the last sample,
// and it has the strides that led there, newest first. Its zero value has none.
//
// Its times are to the millisecond. It forgets what lies before a stride of more than 49 days or 4 billion offsets.
type Trail [TrailSamples - 1]stride

// A stride leads from one sample to the next. The first that is zero ends a trail.
type stride struct{ milliseconds, offsets uint32 }

// strideOf is zero if the stride is too long.
func strideOf(milliseconds, offsets uint64) stride {
	if milliseconds > math.MaxUint32 || offsets > math.MaxUint32 {
		return stride{}
	}
	return stride{uint32(milliseconds), uint32(offsets)}
}

func (s stride) and(next stride) stride {
	return strideOf(uint64(s.milliseconds)+uint64(next.milliseconds), uint64(s.offsets)+uint64(next.offsets))
}

func (s stride) before(to Sample) Sample {
	return Sample{At: to.At.Add(-time.Duration(s.milliseconds) * time.Millisecond), Offset: to.Offset - int64(s.offsets)}
}

// Len gives the number of samples, with the last one.
func (t *Trail) Len() int {
	if end := slices.Index(t[:], stride{}); end >= 0 {
		return end + 1
	}
	return TrailSamples
}

// AppendTo appends the samples to a history.
func (t *Trail) AppendTo(samples History, last Sample) History {
	first, count := len(samples), t.Len()
	samples = slices.Grow(samples, count)[:first+count]
	samples[first+count-1] = last
	for i := range count - 1 {
		last = t[i].before(last)
		samples[first+count-2-i] = last
	}
	return samples
}

// Add goes on from the last sample to the next, as [History.Add] does. The older that is by now, the more readily it is
// merged with its neighbours. A past that is loaded at once thus skips most of the samples that it would drop again.
//
// A full trail first drops what it does not need to reach back to neededFrom.
func (t *Trail) Add(last, next Sample, now, neededFrom Timestamp) {
	const samplesPerAge = 8

	milliseconds, offsets := next.At.Slot(time.Millisecond)-last.At.Slot(time.Millisecond), next.Offset-last.Offset
	if milliseconds == 0 && offsets == 0 {
		return
	}
	added := strideOf(uint64(milliseconds), uint64(offsets))
	middle := t[0].before(last)
	mayMerge := t[0] != stride{} && added != stride{}
	if mayMerge && canReplace(t[1].before(middle), middle, last, next, max(resolution, now.Sub(next.At)/samplesPerAge)) {
		t[0] = t[0].and(added)
		return
	}

	dropped := len(t) - 1 // the stride whose place is taken
	if t.Len() == TrailSamples {
		if samples := t.AppendTo(make(History, 0, TrailSamples), last); samples[1].At > neededFrom {
			dropped = t.join(len(t) - 1 - samples.leastUseful(next.At))
		}
	}
	copy(t[1:dropped+1], t[:dropped])
	t[0] = added
}

// join adds a stride to the one before it, and gives the place that is then free. That is the last if the two are too long for one.
func (t *Trail) join(i int) (free int) {
	joined := t[i+1].and(t[i])
	if joined == (stride{}) {
		return len(t) - 1
	}
	t[i+1] = joined
	return i
}
