package engine

import "math"

const (
	sustained = minute
	// After this long, a capacity gives way to the next that is measured, since code changes.
	capacityLasts = 24 * 60 * minute
)

// A capacity is the best consume rate that a group or topic has kept up with records to spare.
type capacity struct {
	rate    float64 // 0 until a backlog was seen
	members int     // that had partitions then
	at      instant
}

// noteCapacity needs a backlog on most of the traffic. Otherwise the rate is just the producers'.
func (s *subject) noteCapacity() {
	now, r, c := s.engine.now, s.reading(), s.capacity()
	var backlogged, all float64
	for p := range s.positions() {
		weight := max(p.reading.produceRate, p.reading.consumeRate)
		sum(&all, weight)
		if p.backlog.from != 0 && now-p.backlog.to >= sustained {
			sum(&backlogged, weight)
		}
	}
	if backlogged > all*3/4 && r.consumeRate > 0 && (r.consumeRate > c.rate || now-c.at > capacityLasts) {
		*c = capacity{r.consumeRate, len(s.group.members) - int(s.idleMembers()), now}
	}
}

func (s *subject) capacity() *capacity {
	if s.subscription != nil {
		return &s.subscription.capacity
	}
	return &s.group.capacity
}

func (c *capacity) best() float64 {
	if c.rate == 0 {
		return nan
	}
	return c.rate
}

func (c *capacity) membersFor(produceRate float64) float64 {
	if c.members == 0 {
		return nan
	}
	return max(1, math.Ceil(produceRate/c.best()*float64(c.members)))
}
