package model

import (
	"math"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// commitsMatterFor is how far back a position's commits are of use, from the onset of its backlog or else from now.
const commitsMatterFor = time.Hour

// HasOffset is true of an assumed offset too.
func (p *Position) HasOffset() bool { return p.hasOffset }

// LastCommitAt is 0 if it has had no commit.
func (p *Position) LastCommitAt() series.Timestamp {
	if p.isAssumed {
		return 0
	}
	return p.offsetAt
}

// KeptCommits gives how many samples AppendCommits has.
func (p *Position) KeptCommits() int {
	if !p.HasOffset() {
		return 0
	}
	return p.trail.Len()
}

// AppendCommits appends the position's offset over time to a history.
func (p *Position) AppendCommits(to series.History) series.History {
	if !p.HasOffset() {
		return to
	}
	return p.trail.AppendTo(to, p.lastSample())
}

func (p *Position) lastSample() series.Sample { return series.Sample{At: p.offsetAt, Offset: p.Offset} }

func (p *Position) commit(offset int64, at, now series.Timestamp) {
	if offset < p.Offset {
		p.forgetCommits()
	}
	if !p.HasOffset() || offset != p.Offset {
		p.AdvancedAt = at
		p.ArrivedAt = 0
		p.trouble.noteMove()
	}
	if gap := at.Sub(p.offsetAt); gap >= commitBurst && p.LastCommitAt() != 0 {
		p.gaps = [...]uint32{uint32(min(gap.Milliseconds(), math.MaxUint32)), p.gaps[0], p.gaps[1]}
	}
	at = max(at, p.offsetAt)
	if p.HasOffset() {
		p.trail.Add(p.lastSample(), series.Sample{At: at, Offset: offset}, now, p.troubleOrNone().since(now).Add(-commitsMatterFor))
	}
	p.Offset = offset
	p.offsetAt = at
	p.hasOffset = true
	p.isAssumed = false
	p.hasRate = false
	p.Committed = true
	p.WasCommitted = true
	p.Unclaimed = false
	p.unverified = false
	p.shedTrouble()
}

// AssumeOffset gives an offset to a partition that has no commit. If it has an owner, that may have read all of it.
func (p *Position) AssumeOffset(now series.Timestamp) {
	p.Offset = p.Log.End
	if p.Unclaimed {
		p.Offset = p.Log.Start
	}
	p.offsetAt = now
	p.AdvancedAt = now
	p.ArrivedAt = 0
	p.hasOffset = true
	p.isAssumed = true
}

func (p *Position) uncommit() {
	p.forgetCommits()
	p.Committed = false
	p.unverified = false
	p.setBacklog(normal.Backlog{})
	if p.trouble != nil {
		p.trouble.rewoundFrom = 0
	}
}

func (p *Position) forgetCommits() {
	p.hasOffset = false
	p.offsetAt = 0
	p.trail = series.Trail{}
	p.gaps = [3]uint32{}
	p.hasRate = false
}

// MeasureConsumeRate measures from commit to commit, so that the rate does not sag between two commits.
// The time since the last one counts only once the next is overdue. Until then, the rate stays as it is.
func (p *Position) MeasureConsumeRate(now series.Timestamp) {
	longestGap := time.Duration(max(p.gaps[0], p.gaps[1], p.gaps[2])) * time.Millisecond
	isOverdue := now.Sub(p.LastCommitAt()) > longestGap
	switch {
	case now.Sub(p.AdvancedAt) >= topiclog.RateWindow+2*longestGap:
		p.ConsumeRate = 0
	case p.hasRate && !isOverdue:
	case p.KeptCommits() < 2:
		p.ConsumeRate = math.NaN()
	default:
		to := max(p.offsetAt, now.Add(-longestGap))
		from := min(to.Add(-topiclog.RateWindow), p.lastCommitTimes()[0])
		p.ConsumeRate = p.AppendCommits(make(series.History, 0, series.TrailSamples)).Rate(from, to)
	}
	p.hasRate = true
}

// lastCommitTimes gives them oldest first. The oldest is repeated if the position has had fewer.
func (p *Position) lastCommitTimes() (times [4]series.Timestamp) {
	times[3] = p.LastCommitAt()
	for i, gap := range p.gaps {
		times[2-i] = times[3-i].Add(-time.Duration(gap) * time.Millisecond)
	}
	return times
}
