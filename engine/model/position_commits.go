package model

import (
	"math"
	"time"

	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
)

// A position that keeps up remembers its commits only for as long as its rate needs them. Before those, its log's
// watermarks tell where it was. One that falls behind gets a longer history, until it has long kept up again.
const (
	longHistorySamples = 16
	// CommitsShownFor is how far back people are shown a partition's lag.
	CommitsShownFor = 20 * time.Minute
)

type longHistory struct {
	commits  series.History
	behindAt series.Timestamp // the last commit at which the position was
}

// An offsetSource says where a position's offset comes from.
type offsetSource uint8

const (
	noOffset offsetSource = iota
	assumedOffset
	committedOffset
)

// HasOffset is true of an assumed offset too.
func (p *Position) HasOffset() bool { return p.source != noOffset }

// LastCommitAt is 0 if it has had no commit.
func (p *Position) LastCommitAt() series.Timestamp {
	if p.source != committedOffset {
		return 0
	}
	return p.offsetAt
}

// KeptCommits counts the position's offsets that are remembered, up to [series.TrailSamples].
func (p *Position) KeptCommits() int {
	if !p.HasOffset() {
		return 0
	}
	return p.trail.Len()
}

// AppendCommits appends the position's offset over time to a history.
func (p *Position) AppendCommits(to series.History) series.History {
	switch long := p.troubleOrNone().long; {
	case long != nil:
		return append(to, long.commits...)
	case p.HasOffset():
		return p.trail.AppendTo(to, p.lastSample())
	default:
		return to
	}
}

// OffsetAt gives where a position that has an offset was at some time. If that is not known, it gives the earliest that is.
func (p *Position) OffsetAt(at series.Timestamp) (offset int64, isKnown bool) {
	commits, ends := p.AppendCommits(make(series.History, 0, longHistorySamples)), p.Log.Ends
	first := commits[0]
	if at < first.At && p.keptPace && len(ends) > 0 {
		return first.Offset - (ends.OffsetAt(first.At) - ends.OffsetAt(at)), at >= ends[0].At
	}
	return commits.OffsetAt(at), at >= first.At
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
		p.remember(series.Sample{At: at, Offset: offset}, now)
	}
	p.Offset = offset
	p.offsetAt = at
	p.source = committedOffset
	p.hasRate = false
	p.Committed = true
	p.WasCommitted = true
	p.Unclaimed = false
	p.unverified = false
	p.shedTrouble(now)
}

// remember is called before the position takes a commit.
func (p *Position) remember(next series.Sample, now series.Timestamp) {
	if p.hasFallenBehind() {
		t := p.openTrouble()
		if t.long == nil {
			t.long = &longHistory{commits: p.AppendCommits(make(series.History, 0, longHistorySamples))}
		}
		t.long.behindAt = now
	}

	var neededFrom series.Timestamp
	switch long := p.troubleOrNone().long; {
	case long != nil:
		long.commits.Add(next, longHistorySamples)
	case p.MeasuredAt != 0 && p.Log.Known() && !p.Log.Predates(p.Offset): // otherwise it may have been behind since before the first poll
		neededFrom = next.At.Add(-topiclog.RateWindow)
		p.keptPace = p.keptPace || p.trail.Len() == series.TrailSamples
	}
	p.trail.Add(p.lastSample(), next, now, neededFrom)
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
	p.source = assumedOffset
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
	p.source = noOffset
	p.keptPace = false
	p.offsetAt = 0
	p.trail = series.Trail{}
	p.gaps = [3]uint32{}
	p.hasRate = false
	if p.trouble != nil {
		p.trouble.long = nil
	}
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
		p.ConsumeRate = p.AppendCommits(make(series.History, 0, longHistorySamples)).Rate(from, to)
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
