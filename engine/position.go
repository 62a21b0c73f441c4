package engine

import (
	"math"
	"time"

	"lagwatch/internal/habit"
	"lagwatch/internal/series"
	"lagwatch/internal/topiclog"
)

// commitSamples is how many commits a position remembers.
const commitSamples = 16

// A position is one group on one partition.
type position struct {
	partition    int32
	committed    bool // otherwise its offset is only assumed: see assumeOffset
	wasCommitted bool // it has had a commit at some time
	unclaimed    bool // the group should read it, but has neither been assigned it nor committed on it
	unverified   bool // its shard is being read again, and has not yet given this commit

	log   *partitionLog
	owner *member // nil when no member has it

	offset       int64               // the next one to read; it can pass the log's end, which is polled separately
	commits      series.History      // empty until it has an offset; a rewind starts it again
	advancedAt   series.Timestamp    // when its offset last changed; committing the same offset is not progress
	commitTimes  [4]series.Timestamp // of its last commits, newest first; 0 where there is none
	reassignedAt series.Timestamp    // when it first got a new owner since its offset changed; else 0
	rewoundFrom  int64               // its offset before the last rewind
	wasAheadBy   int64               // the most that its offset has been beyond the log's end, while it still is
	excusedAt    series.Timestamp    // since when its backlog is no fault while it shrinks; else 0
	oldest       oldestRecord
	backlog      habit.Backlog
	trend        series.Trend // of its lag

	ruleState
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

func (p *position) hasOffset() bool { return len(p.commits) > 0 }

func (p *position) lastCommitAt() series.Timestamp { return p.commitTimes[0] }

func (p *position) commit(offset int64, at series.Timestamp) {
	if !p.hasOffset() || offset < p.offset {
		p.forgetCommits()
	}
	if !p.hasOffset() || offset != p.offset {
		p.wasAheadBy = 0
		p.advancedAt = at
		p.reassignedAt = 0
	}
	if at.Sub(p.lastCommitAt()) >= commitBurst {
		p.commitTimes = [...]series.Timestamp{at, p.commitTimes[0], p.commitTimes[1], p.commitTimes[2]}
	}
	p.offset = offset
	p.committed = true
	p.wasCommitted = true
	p.unclaimed = false
	p.unverified = false
	p.commits.Add(series.Sample{At: at, Offset: offset}, commitSamples)
}

// assumeOffset gives an offset to a partition that has no commit. If it has an owner, that may have read all of it.
func (p *position) assumeOffset(now series.Timestamp) {
	p.offset = p.log.End
	if p.unclaimed {
		p.offset = p.log.Start
	}
	p.advancedAt = now
	p.commits.Add(series.Sample{At: now, Offset: p.offset}, commitSamples)
}

func (p *position) uncommit() {
	p.forgetCommits()
	p.committed = false
	p.unverified = false
	p.rewoundFrom = 0
	p.backlog = habit.Backlog{}
}

func (p *position) forgetCommits() {
	p.commits = p.commits[:0]
	clear(p.commitTimes[:])
}

// recentCommits gives the longest gap between the position's last commits, and the time of the oldest of them.
func (p *position) recentCommits() (longestGap time.Duration, oldest series.Timestamp) {
	oldest = p.commitTimes[0]
	for _, at := range p.commitTimes[1:] {
		if at != 0 {
			longestGap = max(longestGap, oldest.Sub(at))
			oldest = at
		}
	}
	return longestGap, oldest
}

// consumeRate is measured from commit to commit, so that it does not sag between two commits.
// The time since the last one counts only once the next is overdue.
func (p *position) consumeRate(now series.Timestamp) float64 {
	gap, oldest := p.recentCommits()
	if now.Sub(p.advancedAt) >= topiclog.RateWindow+2*gap {
		return 0
	}
	if len(p.commits) < 2 {
		return nan
	}
	to := max(p.commits.Last().At, now.Add(-gap))
	from := min(to.Add(-topiclog.RateWindow), oldest)
	return p.commits.Rate(from, to)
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
