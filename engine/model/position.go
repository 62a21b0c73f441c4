package model

import (
	"math"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// A Position is one group on one partition. There can be millions, so its size counts, and a test pins it.
// The fields that each judgement needs come first, so that they share few lines of the processor's cache.
type Position struct {
	Log   *PartitionLog
	Owner *Member         // nil when no member has it
	Slate *alerting.Slate // nil until a rule needs it

	Partition    int32
	Committed    bool // otherwise its offset is only assumed: see AssumeOffset
	WasCommitted bool // it has had a commit at some time
	Unclaimed    bool // the group should read it, but has neither been assigned it nor committed on it
	InBurst      bool // it is behind because producers wrote a great deal at once
	unverified   bool // its shard is being read again, and has not yet given this commit

	Offset     int64            // the next one to read; it can pass the log's end, which is polled separately
	AdvancedAt series.Timestamp // when its offset last changed; committing the same offset is not progress
	ExcusedAt  series.Timestamp // since when its backlog is no fault while it shrinks; else 0
	wasAheadBy int64            // the most that its offset has been beyond the log's end, while it still is
	Reading    Reading
	Trend      series.Trend // of its lag
	Oldest     OldestRecord
	Rhythm     Rhythm
	Commits    series.ShortHistory // empty until it has an offset; a rewind starts it again

	Backlog      normal.Backlog
	ReassignedAt series.Timestamp // when it first got a new owner since its offset changed; else 0
	RewoundFrom  int64            // its offset before the last rewind
}

// A Rhythm is the times of a position's last commits.
type Rhythm struct {
	lastAt     series.Timestamp // 0 if there is none
	gaps       [3]uint32        // the milliseconds between them, newest first; 0 where there is none
	isMeasured bool             // the position's reading has the consume rate up to the last one
}

func (r *Rhythm) note(at series.Timestamp) {
	r.isMeasured = false
	gap := at.Sub(r.lastAt)
	if gap < commitBurst {
		return
	}
	if r.lastAt != 0 {
		r.gaps = [...]uint32{uint32(min(gap.Milliseconds(), math.MaxUint32)), r.gaps[0], r.gaps[1]}
	}
	r.lastAt = at
}

// LongestGap is 0 until there have been two commits.
func (r *Rhythm) LongestGap() time.Duration {
	return time.Duration(max(r.gaps[0], r.gaps[1], r.gaps[2])) * time.Millisecond
}

func (r *Rhythm) firstAt() series.Timestamp {
	span := time.Duration(r.gaps[0]) + time.Duration(r.gaps[1]) + time.Duration(r.gaps[2])
	return r.lastAt.Add(-span * time.Millisecond)
}

// An OldestRecord is the first that a position has not read. It is kept because the log's history of it gets coarser.
type OldestRecord struct {
	Offset    int64
	ArrivedAt series.Timestamp // 0 until it has been looked up
	FirstSeen series.Sample    // the first watermark beyond it
}

// ArrivalOf gives when the position's oldest unread record arrived.
func (p *Position) ArrivalOf(first int64) series.Timestamp {
	if p.Oldest.ArrivedAt == 0 || p.Oldest.Offset != first {
		p.Oldest = OldestRecord{Offset: first, ArrivedAt: p.Log.Ends.PassedAt(first), FirstSeen: p.Log.Ends.FirstBeyond(first)}
	}
	return p.Oldest.ArrivedAt
}

// IsOwned reports whether a member has it.
func (p *Position) IsOwned() bool { return p.Owner != nil }

// HasOffset is true of an assumed offset too.
func (p *Position) HasOffset() bool { return p.Commits.Len() > 0 }

// LastCommitAt is 0 if it has had no commit.
func (p *Position) LastCommitAt() series.Timestamp { return p.Rhythm.lastAt }

func (p *Position) commit(offset int64, at, now series.Timestamp) {
	if !p.HasOffset() || offset < p.Offset {
		p.forgetCommits()
	}
	if !p.HasOffset() || offset != p.Offset {
		p.wasAheadBy = 0
		p.AdvancedAt = at
		p.ReassignedAt = 0
	}
	p.Rhythm.note(at)
	p.Offset = offset
	p.Committed = true
	p.WasCommitted = true
	p.Unclaimed = false
	p.unverified = false
	p.Commits.Add(series.Sample{At: at, Offset: offset}, now)
}

// AssumeOffset gives an offset to a partition that has no commit. If it has an owner, that may have read all of it.
func (p *Position) AssumeOffset(now series.Timestamp) {
	p.Offset = p.Log.End
	if p.Unclaimed {
		p.Offset = p.Log.Start
	}
	p.AdvancedAt = now
	p.Commits.Add(series.Sample{At: now, Offset: p.Offset}, now)
}

func (p *Position) uncommit() {
	p.forgetCommits()
	p.Committed = false
	p.unverified = false
	p.RewoundFrom = 0
	p.Backlog = normal.Backlog{}
}

func (p *Position) forgetCommits() {
	p.Commits.Clear()
	p.Rhythm = Rhythm{}
}

// MeasureConsumeRate measures from commit to commit, so that the rate does not sag between two commits.
// The time since the last one counts only once the next is overdue. Until then, the rate stays as it is.
func (p *Position) MeasureConsumeRate(now series.Timestamp) {
	gap := p.Rhythm.LongestGap()
	isOverdue := now.Sub(p.LastCommitAt()) > gap
	switch r := &p.Reading; {
	case now.Sub(p.AdvancedAt) >= topiclog.RateWindow+2*gap:
		r.ConsumeRate = 0
	case p.Rhythm.isMeasured && !isOverdue:
	case p.Commits.Len() < 2:
		r.ConsumeRate = math.NaN()
	default:
		to := max(p.Commits.Last().At, now.Add(-gap))
		from := min(to.Add(-topiclog.RateWindow), p.Rhythm.firstAt())
		r.ConsumeRate = p.Commits.AppendTo(make(series.History, 0, series.ShortSamples)).Rate(from, to)
	}
	p.Rhythm.isMeasured = true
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
