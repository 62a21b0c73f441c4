package series

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestWindowsAgreeWithKeepingEverySecond(t *testing.T) {
	const base = 1e9 // large values show up arithmetic that loses precision

	r := rand.New(rand.NewPCG(13, 14))
	for range 300 {
		length := time.Duration(windowBuckets*(1+r.IntN(200))) * time.Second
		w := NewWindow(length)
		drift := r.NormFloat64()

		// The samples end on a bucket's edge, where the window is exact.
		var seconds []float64
		now := start
		for now < start.Add(2*length) || time.Duration(now)%w.bucketWidth() != 0 {
			value := base + drift*float64(len(seconds)) + r.Float64()
			held := 1 + r.IntN(3)
			w.Sample(now, value)
			now = now.Add(time.Duration(held) * time.Second)
			seconds = append(seconds, slices.Repeat([]float64{value}, held)...)
		}
		w.Sample(now, math.NaN())

		seconds = seconds[len(seconds)-int(length/time.Second):]
		var mean, variance float64
		for _, value := range seconds {
			mean += (value - base) / float64(len(seconds))
		}
		for _, value := range seconds {
			variance += (value - base - mean) * (value - base - mean) / float64(len(seconds))
		}

		stats := w.Stats()
		for _, test := range []struct {
			name      string
			got, want float64
		}{
			{"mean", stats.Mean, base + mean},
			{"standard deviation", stats.Stddev, math.Sqrt(variance)},
			{"least value", stats.Min, slices.Min(seconds)},
			{"greatest value", stats.Max, slices.Max(seconds)},
			{"slope", stats.Slope, drift},
		} {
			if !(math.Abs(test.got-test.want) < 0.1) {
				t.Fatalf("the %s over %v is %v, want %v", test.name, length, test.got, test.want)
			}
		}
	}
}

func TestAnInfiniteValueLeavesAWindowWithItsBucket(t *testing.T) {
	w := NewWindow(time.Minute)
	w.Sample(start, math.Inf(1))
	w.Sample(start.Add(10*time.Second), 1)
	w.Sample(start.Add(time.Minute), 1)
	if stats := w.Stats(); !math.IsInf(stats.Mean, 1) || stats.Min != 1 {
		t.Errorf("the mean is %v, and the least value is %v", stats.Mean, stats.Min)
	}

	w.Sample(start.Add(80*time.Second), 1)
	if mean := w.Stats().Mean; mean != 1 {
		t.Errorf("the mean is still %v", mean)
	}
}

func TestAWindowKeepsBucketsOnlyWhileItsValuesDiffer(t *testing.T) {
	w := NewWindow(time.Minute)
	for second := range 300 {
		value := 0.0
		if second == 100 {
			value = 60
		}
		w.Sample(trailStart.Add(time.Duration(second)*time.Second), value)
		if want := second >= 100 && second < 165; (w.past != nil) != want {
			t.Fatalf("after %d s, it should keep buckets: %v", second, want)
		}
		if stats := w.Stats(); (second == 130 && math.Abs(stats.Mean-1) > 1e-9) || (second == 200 && stats != Stats{}) {
			t.Errorf("after %d s: %+v", second, stats)
		}
	}
}
