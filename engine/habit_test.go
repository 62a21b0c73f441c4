package engine_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	builtin "lagwatch/rules.d"
)

func TestBehindIsNearZeroWhateverTheRhythm(t *testing.T) {
	for every, shape := range map[time.Duration]string{
		time.Second:      "steady",
		30 * time.Second: "sawtooth",
		5 * time.Minute:  "sawtooth",
	} {
		t.Run(fmt.Sprint(every), func(t *testing.T) {
			h := newHarness(t, 2, 1, "")
			h.sim.CommitEvery = every
			h.check(h.view().Signals, want{"commit_interval": 300})
			h.run(20*time.Minute - time.Second)
			h.check(h.view().Signals, want{"commit_interval": every.Seconds(), "behind": 0, "baseline_lag": 0, "baseline_growth": 0})
			if got := h.view().Signals["shape"].Text; got != shape {
				t.Errorf("the shape is %s", got)
			}
			h.expect()

			h.run(time.Second)
			h.all(stop)
			h.run(every + 40*time.Second)
			h.check(h.view().Signals, want{"behind": 40, "stalled_for": every.Seconds() + 40})
		})
	}
}

func TestAGroupThatTurnsToRareCommitsIsLearnedAfterTwo(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(8 * time.Minute)
	h.sim.CommitEvery = 4 * time.Minute
	h.run(time.Hour)
	h.expect("9m0s fired ConsumerStalled", "17m0s resolved ConsumerStalled")

}

func TestRisingTroughsGiveTheBaselinesGrowth(t *testing.T) {
	h := newHarness(t, 2, 1, "- {alert: Never, expr: lag < 0}")
	h.sim.CommitEvery = 30 * time.Second
	h.check(h.view().Signals, want{"baseline_lag": math.NaN(), "baseline_growth": math.NaN(), "capacity": math.NaN(), "members_needed": math.NaN()})
	h.run(5 * time.Minute)
	h.all(consuming(9))
	h.run(10 * time.Minute)
	// The last whole period began at 13m30s, when each partition had been a record a second too slow for 510 s.
	h.check(h.view().Signals, want{
		"baseline_lag": 2 * 510, "baseline_growth": 2, "catch_up_time": math.Inf(1), "capacity": 18, "members_needed": 2,
	})
	h.check(h.partition(0).Signals, want{"baseline_lag": 510, "baseline_growth": 1})
	if got := h.view().Signals["shape"].Text; got != "growing" {
		t.Errorf("the shape is %s", got)
	}
}

func TestADeclaredIntervalHoldsFromANewGroupsFirstCommit(t *testing.T) {
	ruleSet, err := builtin.Rules(measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	h := emptyHarness(t, engine.Config{Rules: ruleSet, Overrides: []rulebook.Override{{LateAfter: 5 * time.Second, CommitInterval: time.Second}}})
	h.sim.Start()
	h.sim.Run(time.Minute)
	h.sim.Commit(h.sim.AddTopic("t", 1, 10, 100)...)
	h.sim.Paused = true
	h.sim.Run(15 * time.Second)
	if len(h.Firing("g")) != 1 {
		t.Errorf("it has stood still for 15s, and the alerts are %q", h.log)
	}
}

func TestARuleThatFiresChangesNoSignal(t *testing.T) {
	behind := func(rule string) (readings []float64) {
		h := newHarness(t, 2, 1, rule)
		h.sim.CommitEvery = 30 * time.Second
		h.run(10 * time.Minute)
		h.sim.Commit(h.sim.AddTopic("u", 1, 10, 100)...)
		h.sim.Partitions[2].End += 50_000
		for i := range 20 {
			h.sim.Emit(h.membership(1 + i%2))
			h.run(20 * time.Second)
			readings = append(readings, h.view().Signals["behind"].Number)
		}
		return readings
	}
	silent, firing := behind("- {alert: A, expr: members > 9}"), behind("- {alert: A, expr: members > 0, severity: critical}")
	if !slices.Equal(silent, firing) {
		t.Errorf("behind is %v, but with an alert it is %v", silent, firing)
	}
}
