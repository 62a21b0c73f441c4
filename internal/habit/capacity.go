package habit

import (
	"math"
	"time"

	"lagwatch/internal/series"
)

// After this long, a capacity gives way to the next one that is measured, because the consumer's code changes.
const capacityLifetime = 24 * time.Hour

// A Capacity is the best consume rate that a group or one of its topics has kept up while it had a backlog.
type Capacity struct {
	rate       float64 // 0 until a backlog has been seen
	members    int     // how many had partitions at that time
	measuredAt series.Timestamp
}

// Note takes a consume rate that was measured under a backlog, and the number of members that achieved it.
func (c *Capacity) Note(rate float64, members int, now series.Timestamp) {
	if rate > 0 && (rate > c.rate || now.Sub(c.measuredAt) > capacityLifetime) {
		*c = Capacity{rate: rate, members: members, measuredAt: now}
	}
}

// Rate gives the capacity in records a second. It is NaN until one has been measured.
func (c *Capacity) Rate() float64 {
	if c.rate == 0 {
		return math.NaN()
	}
	return c.rate
}

// MembersFor gives how many members would keep up with a produce rate, if each did its share of the capacity.
// It is NaN if that is not known.
func (c *Capacity) MembersFor(produceRate float64) float64 {
	if c.members == 0 {
		return math.NaN()
	}
	return max(1, math.Ceil(produceRate/c.Rate()*float64(c.members)))
}
