package objective

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/series"
)

func TestTheLedgerAgreesWithCountingEverySecond(t *testing.T) {
	const share = 0.999
	r := rand.New(rand.NewPCG(1, 2))
	var l Ledger
	var misses []series.Timestamp
	now := series.TimestampOf(time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC))
	since := func(from series.Timestamp) (seconds float64) {
		for _, at := range misses {
			if at >= from {
				seconds++
			}
		}
		return seconds
	}
	for range 600 {
		now = now.Add(time.Duration(r.IntN(4*3600)) * time.Second)
		missed := r.IntN(3) == 0
		for range r.IntN(120) {
			now = now.Add(time.Second)
			l.Add(now, time.Second, missed)
			if missed {
				misses = append(misses, now)
			}
		}
		firstDay := series.SlotStart(now.Slot(day)-27, day)
		if got, want := l.BudgetLeft(now, share), 1-since(firstDay)/2419.2; math.Abs(got-want) > 1e-6 {
			t.Fatalf("the budget left is %v, want %v", got, want)
		}
		for _, window := range []time.Duration{5 * time.Minute, time.Hour, LongestWindow} {
			got := l.BurnRate(now, window, share) * (1 - share) * window.Seconds()
			if got < since(now.Add(time.Minute-window))-1e-6 || got > since(now.Add(-time.Minute-window))+1e-6 {
				t.Fatalf("it missed %v s in %v, want about %v", got, window, since(now.Add(-window)))
			}
		}
	}
	if len(l.Days) > keptDays || len(l.Misses) > 361 {
		t.Errorf("it keeps %d days and %d minutes", len(l.Days), len(l.Misses))
	}
}

func TestABudgetCountsOnlyJudgedTimeAndKeepsALedgerForEachLimit(t *testing.T) {
	now := series.Timestamp(1e18)
	b := &Budget{Ledger: Ledger{Within: time.Minute}, Target: Target{Within: time.Minute, Share: 0.99}}
	miss := func(after time.Duration) (missed float64) {
		now = now.Add(after)
		b.Count(true, 10*time.Second, now)
		_, missed = b.Between(0, now)
		return missed
	}
	got := []float64{miss(0), miss(2 * time.Second), miss(time.Hour)}
	b.Target.Within = time.Hour
	got = append(got, miss(time.Second))
	b.Target.Within = time.Minute
	got = append(got, miss(time.Second))
	if want := []float64{0, 2, 2, 1, 3}; !slices.Equal(got, want) {
		t.Errorf("it has missed %v seconds, want %v", got, want)
	}
}
