package series

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/sim"
)

// These are the sizes of the histories that lagwatch keeps of watermarks and of commits.
const (
	watermarkSamples = 64
	commitSamples    = 16
)

var start = TimestampOf(sim.Epoch)

// randomTraffic gives hours of polls, in spells of no traffic, a trickle and a flood.
func randomTraffic(r *rand.Rand) (all History) {
	s := Sample{At: start, Offset: r.Int64N(1 << 60)}
	for range 1 + r.IntN(12) {
		rate := []int64{0, 1, 100, 100_000}[r.IntN(4)]
		for range 1 + r.IntN(900) {
			s = Sample{At: s.At.Add(2 * time.Second), Offset: s.Offset + rate + r.Int64N(rate/5+1)}
			all = append(all, s)
		}
	}
	return all
}

func thinned(all History, limit int) (h History) {
	for _, s := range all {
		h.Add(s, limit)
	}
	return h
}

func TestAThinnedHistoryStaysTrueToAllItsSamples(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 60 {
		all := randomTraffic(r)
		h := thinned(all, watermarkSamples)
		if cap(h) > watermarkSamples || h[0] != all[0] || h.Last() != all.Last() {
			t.Fatalf("%d samples from %v to %v", cap(h), h[0], h.Last())
		}

		now := all.Last().At
		want := all.Rate(now.Add(-time.Minute), now)
		if got := h.Rate(now.Add(-time.Minute), now); math.Abs(got-want) > want/20+0.1 {
			t.Errorf("the last minute's rate is %v, want %v", got, want)
		}
		for range 200 {
			offset := all[r.IntN(len(all))].Offset - 1
			got := Seconds(now.Sub(h.PassedAt(offset)))
			want := Seconds(now.Sub(all.PassedAt(offset)))
			if math.Abs(got-want) > want/20+2 {
				t.Fatalf("an age of %vs is given as %vs", want, got)
			}
		}
	}
}

func TestTheLongestSilenceOutlastsThinning(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for range 60 {
		all := randomTraffic(r)
		var longest, silence time.Duration
		for i := 1; i < len(all); i++ {
			silence += all[i].At.Sub(all[i-1].At)
			if all[i].Offset != all[i-1].Offset {
				silence = 0
			}
			longest = max(longest, silence)
		}
		from, to := thinned(all, watermarkSamples).LongestFlatSince(start)
		if got := to.At.Sub(from.At); from.Offset != to.Offset || got > longest || got < longest-longest/10-4*time.Second {
			t.Fatalf("a silence of %v is given as %v", longest, got)
		}
	}
}

func TestAHistoryStaysOrderedWhateverTheClockDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for range 200 {
		var h History
		s := Sample{At: start}
		for range r.IntN(300) + 1 {
			step := time.Duration(r.Int64N(int64(4*time.Second))) - time.Second // which is sometimes backwards
			s = Sample{At: s.At.Add(step), Offset: s.Offset + r.Int64N(3)}
			h.Add(s, commitSamples)
		}

		ordered := slices.IsSortedFunc(h, func(a, b Sample) int { return cmp.Compare(a.At, b.At) }) &&
			slices.IsSortedFunc(h, func(a, b Sample) int { return cmp.Compare(a.Offset, b.Offset) })
		rate := h.Rate(h[0].At.Add(-time.Minute), h.Last().At.Add(time.Second))
		if !ordered || len(h) > commitSamples || h.Last().Offset != s.Offset || rate < 0 || math.IsNaN(rate) {
			t.Fatalf("rate %v of %v", rate, h)
		}
	}
}
