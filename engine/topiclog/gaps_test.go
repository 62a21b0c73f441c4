package topiclog

import (
	"math/rand/v2"
	"testing"
)

func TestUnreadAgreesWithCountingOneByOne(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		l := Log{Start: r.Int64N(20), End: 20 + r.Int64N(40)}
		var empty [80]bool
		for range r.IntN(8) {
			gap := Gap{From: r.Int64N(60)}
			gap.To = gap.From + r.Int64N(10)
			l.AddGap(gap)
			for o := gap.From; o < gap.To; o++ {
				empty[o] = true
			}
		}

		offset := r.Int64N(70)
		var want []int64
		for o := max(offset, l.Start); o < l.End; o++ {
			if !empty[o] {
				want = append(want, o)
			}
		}
		if records, first := l.Unread(offset); records != int64(len(want)) || (records > 0 && first != want[0]) {
			t.Fatalf("%+v from %d: %d records from %d, want %v", l, offset, records, first, want)
		}
	}
}
