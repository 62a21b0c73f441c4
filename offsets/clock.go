package offsets

import (
	"sync"
	"time"
)

// A clock gives times that always increase, in whole microseconds so that a recording holds them
// exactly. It follows the wall clock forward, as after a suspend, but never back.
type clock struct {
	mu          sync.Mutex
	last        time.Time // what now last returned, which has no monotonic reading
	lastReading time.Time // what time.Now returned then
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()

	reading := time.Now()
	now := reading.UTC().Truncate(time.Microsecond)
	if !c.lastReading.IsZero() {
		elapsed := reading.Sub(c.lastReading).Truncate(time.Microsecond)
		steady := c.last.Add(max(elapsed, time.Microsecond))
		if steady.After(now) {
			now = steady
		}
	}

	c.last = now
	c.lastReading = reading
	return now
}
