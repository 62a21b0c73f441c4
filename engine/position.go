package engine

import "math"

// A position is one group on one partition.
type position struct {
	partition int32
	committed bool // otherwise offset, once placed, is the watermark when it was first seen assigned
	// Its shard is being read again, and has not yet given this commit.
	unverified bool

	log   *partitionLog
	owner *member // nil when no member has it

	offset       int64      // the next to read; sampled apart from the log's end, so it can pass it
	progress     history    // empty until it is placed; starts again on a rewind
	advancedAt   instant    // a repeated commit is not progress
	recent       [4]instant // the times of its last commits, newest first; 0 for none
	reassignedAt instant    // when it first got a new owner since it advanced; else 0
	rewoundFrom  int64      // what it has to read again ends here
	backlog      backlog
	trend        trend

	judged
}

func (p *position) placed() bool { return len(p.progress) > 0 }

func (p *position) commit(offset int64, at instant) {
	if !p.placed() || offset < p.offset {
		p.progress = p.progress[:0]
		p.recent = [4]instant{}
	}
	if !p.placed() || offset != p.offset {
		p.advancedAt = at
		p.reassignedAt = 0
	}
	if at-p.recent[0] >= burst {
		p.recent = [4]instant{at, p.recent[0], p.recent[1], p.recent[2]}
	}
	p.offset = offset
	p.committed = true
	p.unverified = false
	p.progress.add(sample{at, offset}, commitSamples)
}

// place starts a partition that is assigned, but has no commit, from the log's end.
func (p *position) place(now instant) {
	p.offset = p.log.end
	p.advancedAt = now
	p.progress.add(sample{now, p.offset}, commitSamples)
}

func (p *position) uncommit() {
	p.committed = false
	p.unverified = false
	p.progress = p.progress[:0]
	p.recent = [4]instant{}
	p.rewoundFrom = 0
	p.backlog = backlog{}
}

// lastCommits gives the longest gap between them, and the time of the oldest.
func (p *position) lastCommits() (gap, oldest instant) {
	oldest = p.recent[0]
	for _, at := range p.recent[1:] {
		if at != 0 {
			gap = max(gap, oldest-at)
			oldest = at
		}
	}
	return gap, oldest
}

// rhythm is how soon a new owner can be expected to commit.
func (p *position) rhythm() instant {
	gap, _ := p.lastCommits()
	return gap
}

// consumeRate is measured from commit to commit, so that it does not sag between two.
// Only once a commit is overdue does the wait count against it.
func (p *position) consumeRate(now instant) float64 {
	interval, oldest := p.lastCommits()
	if now-p.advancedAt >= rateWindow+2*interval {
		return 0
	}
	if len(p.progress) < 2 {
		return math.NaN()
	}
	to := max(p.progress.last().at, now-interval)
	return p.progress.rate(min(to-rateWindow, oldest), to)
}

// aheadBy needs a watermark that was asked for after the commit, since any commit can pass an older one.
func (p *position) aheadBy() float64 {
	switch l := p.log; {
	case !l.known() || !p.placed():
		return nan
	case p.offset > l.end && l.ends.last().at > p.advancedAt:
		return float64(p.offset - l.end)
	default:
		return 0
	}
}

// heldBack is 0 beyond the stable offset, where only a read_uncommitted consumer can be.
func (p *position) heldBack() float64 {
	if l := p.log; p.offset <= l.stable {
		return min(p.reading.lag, float64(l.records(l.stable, l.end)))
	}
	return 0 * p.reading.lag
}
