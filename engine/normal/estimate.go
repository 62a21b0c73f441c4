package normal

import (
	"math"
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// An estimate keeps the longest wait of each slot. With five, it always covers a whole week.
	slotWidth = 2 * day
	slotCount = 5

	// An estimate is used once it rests on this many waits, because one short gap at the start is no rhythm.
	fewestWaits = 3
	// The mean follows about this many of the last waits. Until there have been as many, a much longer one may be yet to come.
	manyWaits = 24
)

// An estimate is how long one kind of wait gets while a group is healthy. It is stored as JSON, so its tags must not change.
type estimate struct {
	Highs     [slotCount]seconds `json:"highs"` // newest first; time without any wait does not age them
	round     seconds            // the waits of several partitions that overlap are one round, and count once
	SlotAt    series.Timestamp   `json:"slot_at"`
	Mean      seconds            `json:"mean"`
	Count     int32              `json:"count"`
	Surprises []surprise         `json:"surprises,omitempty"`
	roundAt   series.Timestamp
}

// seconds is a length of time in half of the memory, since there is an estimate for each topic of each group.
type seconds float32

func secondsOf(d time.Duration) seconds { return seconds(d.Seconds()) }

func (s seconds) duration() time.Duration {
	return time.Duration(float64(s)*1000+0.5) * time.Millisecond
}

func (e *estimate) isLearned() bool { return e.Count >= fewestWaits }

// usual gives the longest healthy wait that is remembered.
func (e *estimate) usual() time.Duration {
	var longest seconds
	for _, high := range e.Highs {
		if high > longest { // max would look for NaN too, and each commit comes here several times
			longest = high
		}
	}
	return longest.duration()
}

// add takes a wait that is known to be healthy.
func (e *estimate) add(wait time.Duration, at series.Timestamp) {
	if at.Sub(e.SlotAt) >= max(slotWidth, e.Highs[0].duration()) {
		copy(e.Highs[1:], e.Highs[:])
		e.Highs[0] = 0
		e.SlotAt = at
	}
	length := secondsOf(min(wait, Longest))
	e.Highs[0] = max(e.Highs[0], length)

	// The first round is left out of the mean, because it began in the middle of an interval.
	weight := 1 / seconds(min(max(1, e.Count-1), manyWaits))
	if at.Sub(e.roundAt) <= wait-wait/8 {
		e.Mean += max(0, length-e.round) * weight
		e.round = max(e.round, length)
		return
	}
	e.Mean += (length - e.Mean) / seconds(min(max(1, e.Count), manyWaits))
	e.Count = min(e.Count, math.MaxInt32-1) + 1
	e.round = length
	e.roundAt = at
}

// adopt takes a wait that has turned out to be the group's habit.
func (e *estimate) adopt(wait time.Duration, at series.Timestamp) {
	e.add(wait, at)
	e.Count = max(e.Count, fewestWaits)
	e.Surprises = slices.DeleteFunc(e.Surprises, func(s surprise) bool { return s.Length.duration() <= wait })
}

// margin gives how far beyond the usual wait a healthy one may yet go. It follows from the spread: a timer's waits
// are all alike, so it gets next to none. The upper bound sets the rate of false pages for waits that come at random.
func (e *estimate) margin() time.Duration {
	usual := e.usual()
	least := min(usual/12, 20*time.Minute)
	most := min(usual, usual*15/32+90*time.Second)
	return min(max(2*(usual-e.Mean.duration()), least), most)
}

// expected gives the longest wait that would be no surprise.
func (e *estimate) expected() time.Duration {
	usual, mean := e.usual(), e.Mean.duration()
	if isUneven := 2*usual > 3*mean; isUneven && e.Count < manyWaits {
		return max(usual+e.margin(), min(8*mean, assumedWithMembers))
	}
	return usual + e.margin()
}

// allowance gives the wait from which a group is behind. It is late only a tolerance after that,
// so that much of the margin is not counted twice.
func (e *estimate) allowance() time.Duration { return max(e.usual(), e.expected()-DefaultTolerance) }
