package engine

import (
	"math"
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// A position is one group on one partition. There can be millions, so its size counts, and a test pins it.
// The fields that each judgement needs come first, so that they share few lines of the processor's cache.
type position struct {
	log       *partitionLog
	owner     *member    // nil when no member has it
	ruleState *ruleState // nil until a rule needs it

	partition    int32
	committed    bool // otherwise its offset is only assumed: see assumeOffset
	wasCommitted bool // it has had a commit at some time
	unclaimed    bool // the group should read it, but has neither been assigned it nor committed on it
	unverified   bool // its shard is being read again, and has not yet given this commit

	offset     int64            // the next one to read; it can pass the log's end, which is polled separately
	advancedAt series.Timestamp // when its offset last changed; committing the same offset is not progress
	excusedAt  series.Timestamp // since when its backlog is no fault while it shrinks; else 0
	wasAheadBy int64            // the most that its offset has been beyond the log's end, while it still is
	reading    reading
	trend      series.Trend // of its lag
	oldest     oldestRecord
	rhythm     rhythm
	commits    series.ShortHistory // empty until it has an offset; a rewind starts it again

	backlog      habit.Backlog
	reassignedAt series.Timestamp // when it first got a new owner since its offset changed; else 0
	rewoundFrom  int64            // its offset before the last rewind
}

// A rhythm is the times of a position's last commits.
type rhythm struct {
	lastAt     series.Timestamp // 0 if there is none
	gaps       [3]uint32        // the milliseconds between them, newest first; 0 where there is none
	isMeasured bool             // the position's reading has the consume rate up to the last one
}

func (r *rhythm) note(at series.Timestamp) {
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

func (r *rhythm) longestGap() time.Duration {
	return time.Duration(max(r.gaps[0], r.gaps[1], r.gaps[2])) * time.Millisecond
}

func (r *rhythm) firstAt() series.Timestamp {
	span := time.Duration(r.gaps[0]) + time.Duration(r.gaps[1]) + time.Duration(r.gaps[2])
	return r.lastAt.Add(-span * time.Millisecond)
}

// An oldestRecord is the first that a position has not read. It is kept because the log's history of it gets coarser.
type oldestRecord struct {
	offset    int64
	arrivedAt series.Timestamp // 0 until it has been looked up
	firstSeen series.Sample    // the first watermark beyond it
}

// arrivalOf gives when the position's oldest unread record arrived.
func (p *position) arrivalOf(first int64) series.Timestamp {
	if p.oldest.arrivedAt == 0 || p.oldest.offset != first {
		p.oldest = oldestRecord{offset: first, arrivedAt: p.log.Ends.PassedAt(first), firstSeen: p.log.Ends.FirstBeyond(first)}
	}
	return p.oldest.arrivedAt
}

func (p *position) isOwned() bool { return p.owner != nil }

func (p *position) hasOffset() bool { return p.commits.Len() > 0 }

func (p *position) lastCommitAt() series.Timestamp { return p.rhythm.lastAt }

func (p *position) commit(offset int64, at, now series.Timestamp) {
	if !p.hasOffset() || offset < p.offset {
		p.forgetCommits()
	}
	if !p.hasOffset() || offset != p.offset {
		p.wasAheadBy = 0
		p.advancedAt = at
		p.reassignedAt = 0
	}
	p.rhythm.note(at)
	p.offset = offset
	p.committed = true
	p.wasCommitted = true
	p.unclaimed = false
	p.unverified = false
	p.commits.Add(series.Sample{At: at, Offset: offset}, now)
}

// assumeOffset gives an offset to a partition that has no commit. If it has an owner, that may have read all of it.
func (p *position) assumeOffset(now series.Timestamp) {
	p.offset = p.log.End
	if p.unclaimed {
		p.offset = p.log.Start
	}
	p.advancedAt = now
	p.commits.Add(series.Sample{At: now, Offset: p.offset}, now)
}

func (p *position) uncommit() {
	p.forgetCommits()
	p.committed = false
	p.unverified = false
	p.rewoundFrom = 0
	p.backlog = habit.Backlog{}
}

func (p *position) forgetCommits() {
	p.commits.Clear()
	p.rhythm = rhythm{}
}

// measureConsumeRate measures from commit to commit, so that the rate does not sag between two commits.
// The time since the last one counts only once the next is overdue. Until then, the rate stays as it is.
func (p *position) measureConsumeRate(now series.Timestamp) {
	gap := p.rhythm.longestGap()
	isOverdue := now.Sub(p.lastCommitAt()) > gap
	switch r := &p.reading; {
	case now.Sub(p.advancedAt) >= topiclog.RateWindow+2*gap:
		r.consumeRate = 0
	case p.rhythm.isMeasured && !isOverdue:
	case p.commits.Len() < 2:
		r.consumeRate = nan
	default:
		to := max(p.commits.Last().At, now.Add(-gap))
		from := min(to.Add(-topiclog.RateWindow), p.rhythm.firstAt())
		r.consumeRate = p.commits.AppendTo(make(series.History, 0, series.ShortSamples)).Rate(from, to)
	}
	p.rhythm.isMeasured = true
}

// aheadBy gives how far the commit lies beyond the log's end. Only a watermark that was asked for after the commit
// counts, because any commit can pass an older one.
func (p *position) aheadBy() float64 {
	l := p.log
	switch {
	case !l.Known() || !p.hasOffset():
		return nan
	case p.offset > l.End && l.PolledAt() > p.advancedAt:
		return float64(p.offset - l.End)
	default:
		return 0
	}
}

// heldBack gives the part of the lag that is behind an open transaction.
func (p *position) heldBack() float64 {
	l := p.log
	switch {
	case math.IsNaN(p.reading.lag):
		return nan
	case p.offset > l.Stable: // only a read_uncommitted consumer can get here, and nothing holds that back
		return 0
	default:
		return min(p.reading.lag, float64(l.Records(l.Stable, l.End)))
	}
}

// timeToLoss estimates the seconds until retention deletes a record that the group has not read.
func (p *position) timeToLoss() float64 {
	r := &p.reading
	switch {
	case r.lost > 0:
		return 0
	case r.lag == 0:
		return inf
	}
	closingRate := p.log.DeleteRate(r.at) - r.consumeRate
	if closingRate <= 0 {
		return inf
	}
	return float64(max(0, p.offset-p.log.Start)) / closingRate // which is unknown if either rate is
}
