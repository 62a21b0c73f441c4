package engine

import "math"

// deletions follows a log's start, which retention moves a segment at a time.
type deletions struct {
	firstStart  int64  // when the log was first seen
	first, last sample // of the moves that were seen; at is 0 before the first
}

// deletionMemory bounds how long an old setting of retention weighs on the estimate.
const deletionMemory = 24 * 60 * minute

func (d *deletions) note(s sample) {
	if d.first.at == 0 {
		d.first = s
	} else if s.at-d.first.at > deletionMemory {
		d.first = d.last
	}
	d.last = s
}

// deleteRate is in offsets a second. It is unknown until retention has been seen at work.
func (l *partitionLog) deleteRate(now instant) float64 {
	d := &l.deletions
	span := d.last.at - d.first.at
	switch {
	case d.first.at == 0:
		return nan
	case span == 0: // in the long run, retention deletes what producers write
		return l.ends.rate(0, l.ends.last().at)
	default: // a pause longer than all that came before means that retention was raised
		return float64(d.last.offset-d.first.offset) / max(span, now-d.first.at-span).seconds()
	}
}

func (p *position) timeToLoss() float64 {
	r := &p.reading
	switch {
	case r.lost > 0:
		return 0
	case r.lag == 0:
		return inf
	}
	gaining := p.log.deleteRate(r.at) - r.consumeRate
	if math.IsNaN(gaining) {
		return nan
	} else if gaining <= 0 {
		return inf
	}
	return float64(max(0, p.offset-p.log.start)) / gaining
}

// lost counts the unread records that are gone. One last offset that was gone before the log
// was first seen is taken for a transaction's marker, since it can no longer be read.
func (l *partitionLog) lost(offset int64) int64 {
	if offset >= l.start || (offset+1 == l.start && l.start == l.deletions.firstStart) {
		return 0
	}
	return l.records(offset, l.start)
}
