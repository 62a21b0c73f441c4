package topiclog

import "slices"

// maxGaps bounds the gaps of one log. Beyond it, the lowest one is forgotten.
const maxGaps = 32

// A Gap is a range of offsets that hold nothing that a consumer would be handed: transaction markers,
// aborted records, or what compaction has removed. Such offsets are not lag.
type Gap struct {
	From, To int64 // To is the first offset after the gap
	Assumed  bool  // it is a guess, because lagwatch may not read the topic
}

// Gaps lists the gaps that are known. The caller must not change the list.
func (l *Log) Gaps() []Gap { return l.gaps }

// AddGap notes a gap, and joins it with those that it touches.
func (l *Log) AddGap(gap Gap) {
	if gap.From >= gap.To {
		return
	}
	l.gaps = slices.DeleteFunc(l.gaps, func(other Gap) bool {
		touches := other.From <= gap.To && gap.From <= other.To
		if touches {
			gap.From = min(gap.From, other.From)
			gap.To = max(gap.To, other.To)
		}
		return touches
	})
	i := slices.IndexFunc(l.gaps, func(other Gap) bool { return other.From > gap.From })
	if i < 0 {
		i = len(l.gaps)
	}
	l.gaps = slices.Insert(l.gaps, i, gap)
	if len(l.gaps) > maxGaps {
		l.gaps = slices.Delete(l.gaps, 0, 1)
	}
}

// Records counts the offsets from one up to another, without those in gaps.
func (l *Log) Records(from, to int64) int64 {
	n := to - from
	for _, gap := range l.gaps {
		n -= max(0, min(gap.To, to)-max(gap.From, from))
	}
	return max(0, n)
}

// Unread gives how many records wait at or after an offset, and the offset of the first of them.
func (l *Log) Unread(offset int64) (records, first int64) {
	first = max(offset, l.Start)
	for _, gap := range l.gaps {
		if gap.From <= first && first < gap.To {
			first = gap.To
		}
	}
	return l.Records(first, l.End), first
}

// AssumedGaps counts the gaps after an offset that are only a guess.
func (l *Log) AssumedGaps(offset int64) (n int64) {
	for _, gap := range l.gaps {
		if gap.Assumed && gap.To > offset {
			n++
		}
	}
	return n
}
