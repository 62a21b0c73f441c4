package engine

import (
	"cmp"
	"slices"

	"lagwatch/offsets"
)

const (
	rateWindow   = minute
	maxGaps      = 32
	maxEstimates = 128
	noLeader     = -1
)

// A partitionLog is what is known of one partition's log, shared by its groups.
type partitionLog struct {
	start, end, stable int64
	leader             int32
	ends               history // empty until it first answers
	estimates          history // of its end before that, from producers' timestamps
	estimatedUntil     int64   // ends is itself from such timestamps up to this offset
	holder             string  // the transactional id behind the stable offset, if that is known
	addedAt            instant
	deletions          deletions
	produceRate        float64
	stableAt           instant // since when the stable offset has stood below the end
	resumeAt           instant // when to trust it again, after it was stale
	gaps               []gap   // in order, and apart
}

// A gap is offsets that hold nothing that a consumer would be handed.
type gap struct {
	from, to int64
	assumed  bool // nobody has looked
}

func (l *partitionLog) known() bool { return len(l.ends) > 0 }

func (l *partitionLog) observe(w offsets.Watermark, asked instant) {
	if w.End < l.end { // truncated: what was sampled is no longer in the log
		l.ends = l.ends[:0]
		l.estimates = nil
		l.estimatedUntil = 0
		l.gaps = nil
	}
	if !l.known() {
		l.deletions = deletions{firstStart: w.Start}
	} else if w.Start > l.start {
		l.deletions.note(sample{asked, w.Start})
	}
	if !l.known() || l.stable == l.end || w.Stable != l.stable {
		l.stableAt = asked
		l.holder = ""
	}
	l.start = w.Start
	l.end = w.End
	l.stable = w.Stable
	l.ends.add(sample{asked, w.End}, watermarkSamples)
	l.produceRate = l.ends.rate(asked-rateWindow, asked)
}

// estimate takes samples in any order. Where timestamps disagree, the lower offset wins,
// which makes records younger.
func (l *partitionLog) estimate(s sample) {
	i, found := slices.BinarySearchFunc(l.estimates, s.at, func(e sample, at instant) int { return cmp.Compare(e.at, at) })
	if found || (l.known() && s.at >= l.ends[0].at) {
		return
	}
	l.estimates = slices.Insert(l.estimates, i, s)
	for i := len(l.estimates) - 2; i >= 0; i-- {
		l.estimates[i].offset = min(l.estimates[i].offset, l.estimates[i+1].offset)
	}
	if len(l.estimates) > maxEstimates {
		i := l.estimates.leastUseful(l.estimates.last().at)
		l.estimates = slices.Delete(l.estimates, i, i+1)
	}
}

// estimatedAge is 0 for a record that no estimate reaches.
func (l *partitionLog) estimatedAge(offset int64, now instant) instant {
	if len(l.estimates) == 0 || offset >= l.estimates.last().offset || offset >= l.ends[0].offset {
		return 0
	}
	return now - l.estimates.passed(offset)
}

// waited gives how long the first record at or after an offset had waited, at the least.
func (l *partitionLog) waited(offset int64, at instant) instant {
	if records, first := l.unread(offset); records > 0 {
		return max(0, at-l.ends.passed(first))
	}
	return 0
}

// goesBackFar tells a reset of offsets from two commits that crossed.
func (l *partitionLog) goesBackFar(from, to int64, at instant) bool {
	const far = 30 * second
	if !l.known() || to >= l.ends[0].offset {
		return l.waited(to, at)-l.waited(from, at) >= far
	}
	return !(float64(min(from, l.end)-to) < l.produceRate*far.seconds())
}

func (l *partitionLog) addGap(g gap) {
	if g.from >= g.to {
		return
	}
	l.gaps = slices.DeleteFunc(l.gaps, func(other gap) bool {
		touches := other.from <= g.to && g.from <= other.to
		if touches {
			g = gap{min(g.from, other.from), max(g.to, other.to), g.assumed}
		}
		return touches
	})
	i := slices.IndexFunc(l.gaps, func(other gap) bool { return other.from > g.from })
	if i < 0 {
		i = len(l.gaps)
	}
	l.gaps = slices.Insert(l.gaps, i, g)
	if len(l.gaps) > maxGaps {
		l.gaps = slices.Delete(l.gaps, 0, 1)
	}
}

// records counts the offsets from one up to another that are not known to be empty.
func (l *partitionLog) records(from, to int64) int64 {
	n := to - from
	for _, g := range l.gaps {
		n -= max(0, min(g.to, to)-max(g.from, from))
	}
	return max(0, n)
}

// unread gives how many records wait at or after an offset, and the first of them.
func (l *partitionLog) unread(offset int64) (records, first int64) {
	first = max(offset, l.start)
	for _, g := range l.gaps {
		if g.from <= first && first < g.to {
			first = g.to
		}
	}
	return l.records(first, l.end), first
}

// assumed counts the unread offsets that are left out of lag on trust.
func (l *partitionLog) assumed(offset int64) (n int64) {
	for _, g := range l.gaps {
		if g.assumed && g.to > offset {
			n++
		}
	}
	return n
}
