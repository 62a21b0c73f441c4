package offsets

import (
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	// A larger difference from the wall clock is a jump. It may be a correction, the end of a suspend, or a fault.
	largestDrift = 10 * time.Second
	// jumpLasts is how long a jump must last before it is believed. A false one would age every record and every habit.
	jumpLasts = 30 * time.Second
)

// A clock gives times that always increase, in whole microseconds so that a recording holds them exactly. It runs at the
// pace of the monotonic clock. It follows a jump of the wall clock only once that has lasted, and Kafka has not gainsaid it.
type clock struct {
	log *slog.Logger // may be nil

	mu          sync.Mutex
	last        time.Time // what now last returned, which has no monotonic reading
	lastReading time.Time // what time.Now returned then
	jumpedAt    time.Time // by this clock, when the wall clock jumped or was last gainsaid; zero while the two agree
	isAhead     bool      // the wall clock was set back, and that is believed
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	reading := time.Now()
	elapsed := reading.Sub(c.lastReading)
	c.lastReading = reading
	return c.advance(reading.UTC().Truncate(time.Microsecond), elapsed.Truncate(time.Microsecond))
}

// advance takes the wall clock's time, and the monotonic time since the last call.
func (c *clock) advance(wall time.Time, elapsed time.Duration) time.Time {
	if c.last.IsZero() {
		c.last = wall
		return wall
	}

	c.last = c.last.Add(max(elapsed, time.Microsecond))
	jump := wall.Sub(c.last)
	switch {
	case jump.Abs() <= largestDrift:
		c.jumpedAt = time.Time{}
	case c.jumpedAt.IsZero():
		c.jumpedAt = c.last
		if c.log != nil {
			c.log.Warn("the machine's clock has jumped; lagwatch follows it if that lasts, and Kafka's does not disagree", "by", jump.Round(time.Second))
		}
		return c.last
	case c.last.Sub(c.jumpedAt) < jumpLasts:
		return c.last
	default:
		c.isAhead = jump < 0
	}

	if jump > 0 {
		c.last = wall
	}
	return c.last
}

// hear takes a commit that its broker has dated as this clock would have, as a sign that the wall clock is wrong.
func (c *clock) hear(events []Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	agrees := func(e Event) bool { return e.Kind == KindCommit && e.TS.Sub(c.last).Abs() < largestDrift/2 }
	if !c.jumpedAt.IsZero() && slices.ContainsFunc(events, agrees) {
		c.jumpedAt = c.last
	}
}

func (c *clock) wasSetBack() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isAhead
}
