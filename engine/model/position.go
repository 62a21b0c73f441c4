package model

import (
	"cmp"
	"math"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
)

// A Position is one group on one partition. There can be millions, so its size counts, and a test pins it.
// It has only what a partition needs that keeps up. The rest is its [trouble].
type Position struct {
	Log     *PartitionLog
	Owner   *Member  // nil when no member has it
	trouble *trouble // nil while that would be empty

	Partition    int32
	Committed    bool // otherwise its offset is only assumed: see AssumeOffset
	WasCommitted bool // it has had a commit at some time
	Unclaimed    bool // the group should read it, but has neither been assigned it nor committed on it
	unverified   bool // its shard is being read again, and has not yet given this commit

	Offset     int64            // the next one to read; it can pass the log's end, which is polled separately
	offsetAt   series.Timestamp // when that was last committed or assumed
	AdvancedAt series.Timestamp // when it last changed; committing the same offset is not progress
	ExcusedAt  series.Timestamp // since when its backlog is no fault while it shrinks; else 0
	ArrivedAt  series.Timestamp // when its oldest unread record did; 0 until ArrivalOf has looked that up

	// These are the part of its Reading that does not follow from something else.
	MeasuredAt               series.Timestamp
	Lag, LagAge, ConsumeRate float64
	Fresh                    bool

	source   offsetSource
	keptPace bool      // with its log, before the commits that it remembers
	hasRate  bool      // ConsumeRate is up to its last commit
	gaps     [3]uint32 // the milliseconds between its last commits, newest first; 0 where there is none
	behind   float32   // in seconds
	pace     normal.Pace
	Trend    series.Trend // of its lag
	trail    series.Trail // of its commits; a rewind starts it again
}

// NewPosition gives a position that has no offset, and has not been measured.
func NewPosition(partition int32, log *PartitionLog) *Position {
	return &Position{Partition: partition, Log: log, Lag: unknown, LagAge: unknown, ConsumeRate: unknown, Trend: series.NewTrend()}
}

// IsOwned reports whether a member has it.
func (p *Position) IsOwned() bool { return p.Owner != nil }

var noOwner Member

// OwnerOrNone is for reading. The fields of none are empty.
func (p *Position) OwnerOrNone() *Member { return cmp.Or(p.Owner, &noOwner) }

// ReadingOf gives what was last measured of one of the topic's partitions.
func (s *Subscription) ReadingOf(p *Position) Reading {
	return Reading{
		Partitions: 1, Fresh: p.Fresh, At: p.MeasuredAt, Lag: p.Lag, Lost: p.Lost(), ProduceRate: p.ProduceRate(), ConsumeRate: p.ConsumeRate,
		LagAge: p.LagAge, StalledFor: p.StalledFor(), Behind: p.Behind(), Lateness: s.LatenessOf(p),
	}
}

// LatenessOf is a part of a position's Reading.
func (s *Subscription) LatenessOf(p *Position) float64 {
	if p.behind == 0 {
		return p.onceMeasured(0)
	}
	return s.Habit.Lateness(p.behindBy(), series.Duration(p.LagAge))
}

// Behind is a part of the position's Reading.
func (p *Position) Behind() float64 {
	if p.behind == 0 {
		return p.onceMeasured(0)
	}
	return series.Seconds(p.behindBy())
}

// SetBehind keeps it to the millisecond, or to seven digits if that is less exact.
func (p *Position) SetBehind(by time.Duration) { p.behind = float32(series.Seconds(by)) }

func (p *Position) behindBy() time.Duration {
	return time.Duration(float64(p.behind)*1000+0.5) * time.Millisecond
}

// ProduceRate is a part of the position's Reading.
func (p *Position) ProduceRate() float64 { return p.onceMeasured(p.Log.ProduceRate) }

// StalledFor is a part of the position's Reading.
func (p *Position) StalledFor() float64 {
	if !(p.LagAge > 0) {
		return p.LagAge
	}
	return min(p.LagAge, series.Seconds(max(0, p.MeasuredAt.Sub(p.AdvancedAt))))
}

func (p *Position) onceMeasured(value float64) float64 {
	if p.MeasuredAt == 0 {
		return unknown
	}
	return value
}

// ArrivalOf gives when the position's oldest unread record arrived. It is kept, because the log's history of it gets coarser.
func (p *Position) ArrivalOf(first int64) series.Timestamp {
	if passedOver := first - p.Offset; p.ArrivedAt == 0 || passedOver != p.troubleOrNone().passedOver {
		p.setArrival(first, p.Log.Ends.PassedAt(first))
	}
	return p.ArrivedAt
}

func (p *Position) setArrival(first int64, at series.Timestamp) {
	p.ArrivedAt = at
	if first != p.Offset || p.trouble != nil {
		t := p.openTrouble()
		t.passedOver = first - p.Offset
		t.firstSight = Sight{}
	}
}

// AheadBy gives how far the commit lies beyond the log's end. Only a watermark that was asked for after the commit
// counts, because any commit can pass an older one.
func (p *Position) AheadBy() float64 {
	l := p.Log
	switch {
	case !l.Known() || !p.HasOffset():
		return math.NaN()
	case p.Offset > l.End && l.PolledAt() > p.AdvancedAt:
		return float64(p.Offset - l.End)
	default:
		return 0
	}
}
