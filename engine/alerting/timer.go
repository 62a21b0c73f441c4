package alerting

import (
	"cmp"
	"time"

	"lagwatch/engine/series"
	"lagwatch/rules"
)

// A Timer adds up the time for which a condition has held. Every alert waits on one, to fire and then to resolve.
type Timer struct {
	elapsed time.Duration
	lastAt  series.Timestamp // when it was last added to; 0 while it is paused
}

// Await takes the condition's present value, and reports whether it has now held for long enough.
// A false one starts the count again. Time for which it was unknown does not count.
func (t *Timer) Await(truth rules.Truth, wait time.Duration, now series.Timestamp) bool {
	switch truth {
	case rules.False:
		*t = Timer{}
	case rules.Unknown:
		t.lastAt = 0
	case rules.True:
		t.elapsed += now.Sub(cmp.Or(t.lastAt, now))
		t.lastAt = now
	}
	return truth == rules.True && t.elapsed >= wait
}

// Elapsed gives the total so far.
func (t *Timer) Elapsed() time.Duration { return t.elapsed }

// HasStarted reports whether the condition has held since it was last false.
func (t *Timer) HasStarted() bool { return *t != Timer{} }
