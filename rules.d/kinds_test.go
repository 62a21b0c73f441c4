package builtin_test

import (
	"math"
	"slices"
)

// kinds are the healthy consumers of the census.
var kinds = map[string]kind{
	"a quick timer": func(c *resident) func() { return c.commitAll },
	"a slow timer": func(c *resident) func() {
		interval := c.between(30, 900)
		return c.commitEach(func() float64 { return interval })
	},
	"commits at random": func(c *resident) func() {
		mean := c.between(10, 90)
		return c.commitEach(func() float64 { return mean * c.ExpFloat64() })
	},
	"uneven checkpoints": func(c *resident) func() { return c.checkpoints(0) },
	"a retry delay": func(c *resident) func() {
		delay := int(c.between(60, 1200))
		return c.eachLane(func(l *lane) int64 { return l.endAt(c.now - delay) })
	},
	"whole batches": func(c *resident) func() {
		size := int64(10 + c.rate*c.between(60, 400))
		return c.eachLane(func(l *lane) int64 { return l.read - l.read%size })
	},
	"regular dumps": func(c *resident) func() {
		every, work := 600*(1+c.IntN(18)), c.between(60, 480)
		return func() {
			for _, l := range c.lanes {
				if c.now%every == 300 {
					l.ends[len(l.ends)-1] += int64(work * 5 * max(1, c.rate) * (0.9 + c.Float64()/5))
				}
			}
			c.commitAll()
		}
	},
	"a job on a timetable": func(c *resident) func() {
		every, startsAt := 600*(1+c.IntN(18)), 0
		return func() {
			c.commitAll()
			hasLag := slices.ContainsFunc(c.lanes, func(l *lane) bool { return l.committed < l.end() })
			if c.isPresent && !hasLag {
				c.setPresent(false)
				startsAt = c.now - c.now%every + every + c.IntN(45)
			} else if !c.isPresent && c.now >= startsAt {
				c.setPresent(true)
			}
		}
	},

	// These five were thought of after the estimator's design was fixed.
	"checkpoints of which one in ten fails": func(c *resident) func() { return c.checkpoints(0.1) },
	"parallel work that commits up to its slowest record": func(c *resident) func() {
		usual, doneAt := c.between(2, 15), map[*lane]int{}
		return c.eachLane(func(l *lane) int64 {
			if l.read == l.committed || c.now < doneAt[l] {
				return 0
			}
			doneAt[l] = c.now + int(usual*math.Exp(0.8*c.NormFloat64()))
			return l.read
		})
	},
	"files of a size in bytes": func(c *resident) func() {
		usual, sizes := 10+c.rate*c.between(60, 400), map[*lane]int64{}
		return c.eachLane(func(l *lane) int64 {
			if l.read-l.committed < sizes[l] {
				return 0
			}
			sizes[l] = int64(usual * (0.7 + 0.6*c.Float64()))
			return l.read
		})
	},
	"a pause to reload a cache": func(c *resident) func() {
		every, pause, until := 1800*(1+c.IntN(12)), c.between(60, 300), 0
		phase := tick * c.IntN(every/tick)
		return func() {
			if c.now%every == phase {
				until = c.now + int(pause*(0.8+0.4*c.Float64()))
			}
			if c.now >= until {
				c.commitAll()
			}
		}
	},
	"rare commits at night, to save money": func(c *resident) func() {
		dusk, interval := c.IntN(secondsInDay), c.between(300, 1800)
		return c.commitEach(func() float64 {
			if (c.now+secondsInDay-dusk)%secondsInDay < secondsInDay/3 {
				return interval
			}
			return tick
		})
	},
}

// commitEach commits all that has been read, and then waits for some seconds.
func (c *resident) commitEach(wait func() float64) func() {
	next := 0
	return func() {
		if c.now >= next {
			c.commitAll()
			next = c.now + int(wait())
		}
	}
}

func (c *resident) eachLane(upTo func(*lane) int64) func() {
	return func() {
		for _, l := range c.lanes {
			c.commit(l, upTo(l))
		}
	}
}

// checkpoints commits where the logs ended when each began. A share of them fails, and commits nothing.
func (c *resident) checkpoints(failing float64) func() {
	interval, slowest := 60*(1+c.IntN(10)), c.between(10, 120)
	beganAt, endsAt := 0, 0
	return func() {
		if endsAt == 0 && c.now >= beganAt+interval {
			beganAt = c.now
			endsAt = c.now + 1 + int(slowest*c.Float64())
		}
		if endsAt == 0 || c.now < endsAt {
			return
		}
		endsAt = 0
		if c.Float64() >= failing {
			c.eachLane(func(l *lane) int64 { return l.endAt(beganAt) })()
		}
	}
}
