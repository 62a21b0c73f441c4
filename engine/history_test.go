package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// randomTraffic is hours of polls: spells of silence, trickle and flood.
func randomTraffic(r *rand.Rand) (all []sample) {
	s := sample{at: instantOf(dawn), offset: r.Int64N(1 << 60)}
	for range 1 + r.IntN(12) {
		rate := []int64{0, 1, 100, 100_000}[r.IntN(4)]
		for range 1 + r.IntN(900) {
			s = sample{s.at + 2*second, s.offset + rate + r.Int64N(rate/5+1)}
			all = append(all, s)
		}
	}
	return all
}

func thinned(all []sample, limit int) (h history) {
	for _, s := range all {
		h.add(s, limit)
	}
	return h
}

func TestAThinnedHistoryStaysTrueToAllItsSamples(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	for range 60 {
		all := history(randomTraffic(r))
		h, now := thinned(all, watermarkSamples), all.last().at
		if cap(h) > watermarkSamples || h[0] != all[0] || h.last() != all.last() {
			t.Fatalf("%d samples from %v to %v", cap(h), h[0], h.last())
		}

		want := all.rate(now-rateWindow, now)
		if got := h.rate(now-rateWindow, now); math.Abs(got-want) > want/20+0.1 {
			t.Errorf("the last minute's rate is %v, want %v", got, want)
		}
		for range 200 {
			offset := all[r.IntN(len(all))].offset - 1
			got, want := (now - h.passed(offset)).seconds(), (now - all.passed(offset)).seconds()
			if math.Abs(got-want) > want/20+2 {
				t.Fatalf("an age of %vs is given as %vs", want, got)
			}
		}
	}
}

func TestAHistoryStaysOrderedWhateverTheClockDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 10))
	for range 200 {
		var h history
		s := sample{at: instantOf(dawn)}
		for range r.IntN(300) + 1 {
			s = sample{s.at + instant(r.Int64N(int64(4*second))) - second, s.offset + r.Int64N(3)}
			h.add(s, commitSamples)
		}
		ordered := slices.IsSortedFunc(h, func(a, b sample) int { return int(a.at - b.at) }) &&
			slices.IsSortedFunc(h, func(a, b sample) int { return int(a.offset - b.offset) })
		if rate := h.rate(h[0].at-minute, h.last().at+second); !ordered || len(h) > commitSamples || h.last().offset != s.offset || rate < 0 || math.IsNaN(rate) {
			t.Fatalf("rate %v of %v", rate, h)
		}
	}
}
