// Package series keeps values over time in a fixed amount of memory, and does the arithmetic on them.
// It knows nothing of Kafka, and reads no clock.
//
// Throughout the package, NaN stands for a value that is unknown.
package series

import (
	"math"
	"time"
)

// A Timestamp is a time in Unix nanoseconds. Unlike a time.Time it holds no pointer, so the garbage collector
// need not scan millions of samples. Timestamps are compared with < and ==, and 0 stands for "not yet".
type Timestamp int64

// Never is later than every other timestamp.
const Never = Timestamp(math.MaxInt64)

// TimestampOf converts a time.
func TimestampOf(t time.Time) Timestamp { return Timestamp(t.UnixNano()) }

// Time converts the timestamp to a time in UTC.
func (t Timestamp) Time() time.Time { return time.Unix(0, int64(t)).UTC() }

// Add gives the timestamp that is d later.
func (t Timestamp) Add(d time.Duration) Timestamp { return t + Timestamp(d) }

// Sub gives the time from an earlier timestamp until this one.
func (t Timestamp) Sub(earlier Timestamp) time.Duration { return time.Duration(t - earlier) }

// Slot cuts time since 1970 into slots of one width, and gives the number of the slot that holds t.
func (t Timestamp) Slot(width time.Duration) int64 { return int64(t) / int64(width) }

// SlotStart gives the time at which a slot begins.
func SlotStart(slot int64, width time.Duration) Timestamp { return Timestamp(slot * int64(width)) }

// SameSecond reports whether two timestamps fall within one whole second.
func (t Timestamp) SameSecond(other Timestamp) bool {
	return t.Slot(time.Second) == other.Slot(time.Second)
}

// NextSecond gives the first whole second after t.
func (t Timestamp) NextSecond() Timestamp { return SlotStart(t.Slot(time.Second)+1, time.Second) }

// CeilSecond gives the first whole second at or after t.
func (t Timestamp) CeilSecond() Timestamp { return (t - 1).NextSecond() }

// Seconds converts a duration for use in a signal. It rounds once, where [time.Duration.Seconds] rounds twice
// and can give 1.1179999999999999 for 1,118 ms.
func Seconds(d time.Duration) float64 { return float64(d) / float64(time.Second) }

// Duration converts a signal's seconds back to a duration.
func Duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }
