package topiclog

import (
	"math"
	"time"

	"lagwatch/engine/series"
)

// retentionMemory bounds how long an old retention setting weighs on the rate of deletion.
const retentionMemory = 24 * time.Hour

// retention follows a log's start offset, which the broker moves on a segment at a time.
type retention struct {
	firstStart  int64         // the start offset when the log was first seen
	first, last series.Sample // of the deletions that were seen; At is 0 before the first one
}

func (r *retention) noteDeletion(s series.Sample) {
	if r.first.At == 0 {
		r.first = s
	} else if s.At.Sub(r.first.At) > retentionMemory {
		r.first = r.last
	}
	r.last = s
}

// DeleteRate gives the offsets that retention deletes each second. It is unknown until a deletion has been seen.
func (l *Log) DeleteRate(now series.Timestamp) float64 {
	r := &l.retention
	if r.first.At == 0 {
		return math.NaN()
	}
	span := r.last.At.Sub(r.first.At)
	if span == 0 {
		// One deletion gives no rate. In the long run, retention deletes as much as producers write.
		return l.Ends.Rate(0, l.PolledAt())
	}
	// A pause that is longer than all the deletions before it means that retention was raised.
	pause := now.Sub(r.last.At)
	return float64(r.last.Offset-r.first.Offset) / series.Seconds(max(span, pause))
}

// DeletedAt gives when the log's start was last seen to move. It is 0 if it has not.
func (l *Log) DeletedAt() series.Timestamp { return l.retention.last.At }

// Lost counts the records at or after an offset that retention has deleted.
func (l *Log) Lost(offset int64) int64 {
	// A single offset that was gone before the log was first seen can no longer be read to find out what it held.
	// It is taken for a transaction marker.
	likelyMarker := offset+1 == l.Start && l.Start == l.retention.firstStart
	if offset >= l.Start || likelyMarker {
		return 0
	}
	return l.Records(offset, l.Start)
}
