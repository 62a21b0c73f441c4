package engine

import (
	"math"

	"lagwatch/offsets"
)

// A position is one group on one partition.
type position struct {
	partition int32
	committed bool // otherwise offset, once placed, is the watermark when it was first seen assigned
	// Its shard is being read again, and has not yet given this commit.
	unverified bool

	log   *partitionLog
	owner *offsets.Member // nil when no member has it

	offset     int64      // the next to read; sampled apart from the log's end, so it can pass it
	progress   history    // empty until it is placed; starts again on a rewind
	advancedAt instant    // a repeated commit is not progress
	recent     [4]instant // the times of its last commits, newest first; 0 for none

	reading reading
	alerts  []alert
}

func (p *position) placed() bool { return len(p.progress) > 0 }

func (p *position) commit(offset int64, at instant) {
	if !p.placed() || offset < p.offset {
		p.progress, p.recent = p.progress[:0], [4]instant{}
	}
	if !p.placed() || offset != p.offset {
		p.advancedAt = at
	}
	// Some clients commit several times in a burst, which says nothing of their rhythm.
	if at-p.recent[0] >= second/10 {
		p.recent = [4]instant{at, p.recent[0], p.recent[1], p.recent[2]}
	}
	p.offset, p.committed, p.unverified = offset, true, false
	p.progress.add(sample{at, offset}, commitSamples)
}

// place starts a partition that is assigned, but has no commit, from the log's end.
func (p *position) place(now instant) {
	p.offset, p.advancedAt = p.log.end, now
	p.progress.add(sample{now, p.offset}, commitSamples)
}

func (p *position) uncommit() {
	p.committed, p.unverified, p.progress, p.recent = false, false, p.progress[:0], [4]instant{}
}

// consumeRate is measured from commit to commit, so that it does not sag between two.
// Only once a commit is overdue does the wait count against it.
func (p *position) consumeRate(now instant) float64 {
	var interval instant // the longest of its last waits
	oldest := p.recent[0]
	for _, at := range p.recent[1:] {
		if at != 0 {
			interval, oldest = max(interval, oldest-at), at
		}
	}
	if now-p.advancedAt >= rateWindow+2*interval {
		return 0
	}
	if len(p.progress) < 2 {
		return math.NaN()
	}
	to := max(p.progress.last().at, now-interval)
	return p.progress.rate(min(to-rateWindow, oldest), to)
}
