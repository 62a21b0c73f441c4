package engine

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/rules"
)

func TestAThresholdFollowsTheGroupsOwnPast(t *testing.T) {
	w := newHarness(t, 1, 1, `
- {alert: Known, expr: "known(avg_over(lag, 10m))"}
- {alert: Unusual, scope: partition, expr: "lag > avg_over(lag, 10m) + 3 * stddev_over(lag, 10m) + 100", keep_firing_for: 10s}
- {alert: Rising, expr: "slope(lag, 2m) > 9", clear: "max_over(lag, 1m) == 0"}`)
	w.run(20 * time.Minute)
	w.expect("5m0s fired Known")
	w.all(stop)
	w.run(5 * time.Minute)
	w.all(resume)
	w.run(5 * time.Minute)
	w.expect("20m14s fired Unusual/0", "21m38s fired Rising", "22m55s resolved Unusual/0", "26m4s resolved Rising")

	w.sim.CutOff = true // time that was not seen covers nothing
	w.run(10 * time.Minute)
	w.sim.CutOff = false
	w.run(time.Minute)
	w.expect("30m31s fired LagwatchBlind", "40m17s resolved LagwatchBlind", "40m17s resolved Known")
}

func TestWindowsAgreeWithKeepingEverySecond(t *testing.T) {
	r := rand.New(rand.NewPCG(13, 14))
	for range 300 {
		w := window{span: instant(16*(1+r.IntN(200))) * second, value: nan}
		now, drift := instantOf(dawn), r.NormFloat64()
		var seconds []float64
		// It ends on a bucket's edge, where the window is exact.
		for now < instantOf(dawn)+2*w.span || now%w.width() != 0 {
			value, held := 1e9+drift*float64(len(seconds))+r.Float64(), 1+r.IntN(3)
			w.sample(now, value)
			now, seconds = now+instant(held)*second, append(seconds, slices.Repeat([]float64{value}, held)...)
		}
		w.sample(now, nan)

		seconds = seconds[len(seconds)-int(w.span/second):]
		var mean, squares float64
		for _, value := range seconds {
			mean += (value - 1e9) / float64(len(seconds))
		}
		for _, value := range seconds {
			squares += (value - 1e9 - mean) * (value - 1e9 - mean) / float64(len(seconds))
		}
		for f, want := range map[rules.Func]float64{
			rules.AvgOver: 1e9 + mean, rules.StddevOver: math.Sqrt(squares), rules.MinOver: slices.Min(seconds), rules.MaxOver: slices.Max(seconds), rules.Slope: drift,
		} {
			if got := w.result(f); !(math.Abs(got-want) < 0.1) {
				t.Fatalf("function %d over %v is %v, want %v", f, w.span, got, want)
			}
		}
	}
}

func TestAnInfiniteValueLeavesAWindowWithItsBucket(t *testing.T) {
	w, now := window{span: minute, value: nan}, instantOf(dawn)
	w.sample(now, inf)
	w.sample(now+10*second, 1)
	w.sample(now+minute, 1)
	if w.result(rules.AvgOver) != inf || w.result(rules.MinOver) != 1 {
		t.Errorf("the mean is %v, and the least %v", w.result(rules.AvgOver), w.result(rules.MinOver))
	}
	w.sample(now+80*second, 1)
	if w.result(rules.AvgOver) != 1 {
		t.Errorf("the mean is still %v", w.result(rules.AvgOver))
	}
}
