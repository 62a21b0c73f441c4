package engine

import (
	"slices"

	"lagwatch/offsets"
)

const (
	rateWindow = minute
	maxGaps    = 32
)

// A partitionLog is what is known of one partition's log, shared by its groups.
type partitionLog struct {
	start, end, stable int64
	ends               history // empty until it first answers
	produceRate        float64
	stableAt           instant // since when the stable offset has stood below the end
	resumeAt           instant // when to trust it again, after it was stale
	gaps               []gap   // in order, and apart
}

// A gap is offsets that hold nothing that a consumer would be handed.
type gap struct{ from, to int64 }

func (l *partitionLog) known() bool { return len(l.ends) > 0 }

func (l *partitionLog) observe(w offsets.Watermark, asked instant) {
	if w.End < l.end { // truncated: what was sampled is no longer in the log
		l.ends, l.gaps = l.ends[:0], nil
	}
	if !l.known() || l.stable == l.end || w.Stable != l.stable {
		l.stableAt = asked
	}
	l.start, l.end, l.stable = w.Start, w.End, w.Stable
	l.ends.add(sample{asked, w.End}, watermarkSamples)
	l.produceRate = l.ends.rate(asked-rateWindow, asked)
}

func (l *partitionLog) addGap(g gap) {
	if g.from >= g.to {
		return
	}
	l.gaps = slices.DeleteFunc(l.gaps, func(other gap) bool {
		touches := other.from <= g.to && g.from <= other.to
		if touches {
			g = gap{min(g.from, other.from), max(g.to, other.to)}
		}
		return touches
	})
	i := slices.IndexFunc(l.gaps, func(other gap) bool { return other.from > g.from })
	if i < 0 {
		i = len(l.gaps)
	}
	if l.gaps = slices.Insert(l.gaps, i, g); len(l.gaps) > maxGaps {
		l.gaps = slices.Delete(l.gaps, 0, 1)
	}
}

// unread gives how many records wait at or after an offset, and the first of them.
func (l *partitionLog) unread(offset int64) (records, first int64) {
	first = max(offset, l.start)
	records = l.end - first
	for _, g := range l.gaps {
		records -= max(0, min(g.to, l.end)-max(g.from, first))
		if g.from <= first && first < g.to {
			first = g.to
		}
	}
	return max(0, records), first
}
