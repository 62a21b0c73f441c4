package engine

import (
	"math"
	"time"
)

// An instant is Unix nanoseconds, or a span of them. Unlike a time.Time it holds no
// pointer, so the collector need not scan millions of samples.
type instant int64

const (
	second = instant(time.Second)
	minute = instant(time.Minute)
	never  = instant(math.MaxInt64)
)

func instantOf(t time.Time) instant { return instant(t.UnixNano()) }

func (i instant) time() time.Time { return time.Unix(0, int64(i)).UTC() }

func (i instant) seconds() float64 { return float64(i) / float64(second) }

// nextSecond gives the first whole second after i.
func (i instant) nextSecond() instant { return i - i%second + second }

// dated gives a time that an event may carry, but never one in the future.
func (e *Engine) dated(t time.Time) instant {
	if t.IsZero() {
		return e.now
	}
	return min(instantOf(t), e.now)
}
