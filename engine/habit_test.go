package engine

import (
	"fmt"
	"testing"
	"time"
)

func TestBehindIsNearZeroWhateverTheRhythm(t *testing.T) {
	for every, shape := range map[time.Duration]string{time.Second: "steady", 30 * time.Second: "sawtooth", 5 * time.Minute: "sawtooth"} {
		t.Run(fmt.Sprint(every), func(t *testing.T) {
			w := newHarness(t, 2, 1, "")
			w.sim.CommitEvery = every
			w.check(w.view().Signals, want{"commit_interval": 300})
			w.run(20*time.Minute - time.Second)
			w.check(w.view().Signals, want{"commit_interval": every.Seconds(), "behind": 0, "baseline_lag": 0, "baseline_growth": 0})
			if got := w.view().Signals["shape"].Text; got != shape {
				t.Errorf("the shape is %s", got)
			}
			w.expect()

			w.run(time.Second)
			w.all(stop)
			w.run(every + 40*time.Second)
			w.check(w.view().Signals, want{"behind": 40, "stalled_for": every.Seconds() + 40})
		})
	}
}

func TestAGroupThatTurnsToRareCommitsIsLearnedAfterTwo(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.run(8 * time.Minute)
	w.sim.CommitEvery = 4 * time.Minute
	w.run(time.Hour)
	w.expect("9m1s fired ConsumerStalled", "17m0s resolved ConsumerStalled")

	w.sim.CommitEvery = time.Second
	w.run(80 * time.Minute)
	w.check(w.view().Signals, want{"commit_interval": 1})
}

func TestRisingTroughsGiveTheBaselinesGrowth(t *testing.T) {
	w := newHarness(t, 2, 1, "- {alert: Never, expr: lag < 0}")
	w.sim.CommitEvery = 30 * time.Second
	w.check(w.view().Signals, want{"baseline_lag": nan, "baseline_growth": nan, "capacity": nan, "members_needed": nan})
	w.run(5 * time.Minute)
	w.all(consuming(9))
	w.run(10 * time.Minute)
	w.check(w.view().Signals, want{"baseline_lag": 2 * 540, "baseline_growth": 2, "catch_up_time": inf, "capacity": 18, "members_needed": 2})
	w.check(w.partition(0).Signals, want{"baseline_lag": 540, "baseline_growth": 1})
	if got := w.view().Signals["shape"].Text; got != "growing" {
		t.Errorf("the shape is %s", got)
	}
}
