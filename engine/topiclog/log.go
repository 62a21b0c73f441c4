// Package topiclog holds what is known of one partition's log, and answers how many records wait at an offset
// and for how long. Every group that reads the partition shares one [Log].
package topiclog

import (
	"slices"
	"time"

	"lagwatch/engine/series"
)

const (
	// RateWindow is the time over which produce and consume rates are measured.
	RateWindow = time.Minute
	// Samples is how many watermarks a log remembers.
	Samples = 64

	maxEstimates = 128
)

// A Log is one partition. Its zero value is a partition whose watermarks have not been seen yet.
// Callers read its fields, and change them only through its methods.
type Log struct {
	// Every commit and judgement reads these, so they lie together.
	Start, End  int64 // End is the high-watermark
	ProduceRate float64
	polledAt    series.Timestamp // of the last of Ends
	FirstPoll   series.Sample    // the first of them
	gaps        []Gap            // in order, and not touching one another

	Ends           series.History // the polled high-watermarks
	EstimatedUntil int64          // up to this offset, Ends too is from producers' timestamps
	Estimates      series.History // the high-watermarks before the first poll, from producers' timestamps
	retention      retention

	Stable          int64            // the last stable offset, which is below End while a transaction is open
	StableSince     series.Timestamp // since when Stable has stood where it is, below End
	TransactionalID string           // of the transaction that is open at Stable, if that is known
}

// A Watermark is one poll's answer.
type Watermark struct {
	AskedAt            series.Timestamp
	Start, End, Stable int64
	Estimated          bool // it comes from producers' timestamps, as in a recording of the past
}

// Known reports whether the log's watermarks have been seen.
func (l *Log) Known() bool { return len(l.Ends) > 0 }

// PolledAt gives when the newest watermark was asked for. The log must be known.
func (l *Log) PolledAt() series.Timestamp { return l.polledAt }

// Observe takes a watermark that is no older than the last one.
func (l *Log) Observe(w Watermark) {
	if w.Estimated {
		l.EstimatedUntil = w.End
	}
	if w.End < l.End {
		l.truncate(w)
	}
	if !l.Known() {
		l.retention = retention{firstStart: w.Start}
	} else if w.Start > l.Start {
		l.retention.noteDeletion(series.Sample{At: w.AskedAt, Offset: w.Start})
	}
	if !l.Known() || l.Stable == l.End || w.Stable != l.Stable {
		l.StableSince = w.AskedAt
		l.TransactionalID = ""
	}

	l.Start = w.Start
	l.End = w.End
	l.Stable = w.Stable
	l.Ends.Add(series.Sample{At: w.AskedAt, Offset: w.End}, Samples)
	l.FirstPoll = l.Ends[0]
	l.polledAt = l.Ends.Last().At
	l.ProduceRate = l.Ends.Rate(w.AskedAt.Add(-RateWindow), w.AskedAt)
}

// truncate follows a high-watermark that has fallen. After a small fall, the records below it are still the same,
// and keep their ages. After a large one, this may be another log of the same name.
func (l *Log) truncate(w Watermark) {
	const fewRecords = 10
	if w.Start < l.Start || l.End-w.End > max(fewRecords, (l.End-l.Start)/10) {
		l.Ends = l.Ends[:0]
		l.Estimates = nil
		l.EstimatedUntil = 0
		l.gaps = nil
		return
	}
	l.Ends.Cap(w.End)
	l.Estimates.Cap(w.End)
	l.EstimatedUntil = min(l.EstimatedUntil, w.End)
	l.gaps = slices.DeleteFunc(l.gaps, func(gap Gap) bool { return gap.To > w.End })
}

// AddEstimate takes an estimate of the high-watermark at a time before the first poll. Estimates may come in any
// order. Where they disagree the lower offset wins, which makes records seem younger and not older.
func (l *Log) AddEstimate(s series.Sample) {
	if !l.Known() || s.At < l.FirstPoll.At {
		l.Estimates.Insert(s, maxEstimates)
	}
}

// NameTransaction notes whose transaction starts at an offset, if that one still holds the log back.
func (l *Log) NameTransaction(offset int64, transactionalID string) {
	if l.Stable == offset {
		l.TransactionalID = transactionalID
	}
}

// Predates reports whether an offset was written before the first poll, so that its true age is not known.
// The log must be known.
func (l *Log) Predates(offset int64) bool { return offset < l.FirstPoll.Offset }

// EstimatedAge gives the age of a record from before the first poll. It is 0 if no estimate covers the record.
func (l *Log) EstimatedAge(offset int64, now series.Timestamp) time.Duration {
	if len(l.Estimates) == 0 || offset >= l.Estimates.Last().Offset || !l.Predates(offset) {
		return 0
	}
	return now.Sub(l.Estimates.PassedAt(offset))
}

// Waited gives how long the first record at or after an offset had waited by some time, at the least.
// It is 0 if there is no such record.
func (l *Log) Waited(offset int64, at series.Timestamp) time.Duration {
	records, first := l.Unread(offset)
	if records == 0 {
		return 0
	}
	return max(0, at.Sub(l.Ends.PassedAt(first)))
}

// Between gives how long producers took to get from one offset to a later one.
func (l *Log) Between(from, to int64, at series.Timestamp) time.Duration {
	if !l.Known() || !l.Predates(from) {
		return l.Waited(from, at) - l.Waited(to, at)
	}
	// The history does not reach back that far, so the produce rate stands in for it.
	const longest = 365 * 24 * time.Hour
	if seconds := float64(min(to, l.End)-from) / l.ProduceRate; seconds < longest.Seconds() {
		return series.Duration(seconds)
	}
	return longest
}

// BlockedFor gives how long the transaction that blocks a consumer at an offset has been seen open.
// It is 0 if no transaction is open, or if the consumer has records to read before it.
func (l *Log) BlockedFor(offset int64) time.Duration {
	// The offset just before the stable one can be a transaction marker, which a consumer need not commit.
	reached := offset <= l.Stable && l.Records(offset, l.Stable) <= 1
	if !reached || l.Stable >= l.End {
		return 0
	}
	return l.PolledAt().Sub(l.StableSince)
}
