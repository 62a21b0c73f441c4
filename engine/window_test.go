package engine_test

import (
	"testing"
	"time"
)

func TestAThresholdFollowsTheGroupsOwnPast(t *testing.T) {
	h := newHarness(t, 1, 1, `
- {alert: Known, expr: "known(avg_over(lag, 10m))"}
- alert: Unusual
  scope: partition
  expr: lag > avg_over(lag, 10m) + 3 * stddev_over(lag, 10m) + 100
  keep_firing_for: 10s
- {alert: Rising, expr: "slope(lag, 2m) > 9", clear: "max_over(lag, 1m) == 0"}`)
	h.run(20 * time.Minute)
	h.expect("5m0s fired Known")
	h.all(stop)
	h.run(5 * time.Minute)
	h.all(resume)
	h.run(5 * time.Minute)
	h.expect("20m14s fired Unusual/0", "21m38s fired Rising", "22m55s resolved Unusual/0", "26m4s resolved Rising")

	// Time for which lagwatch was blind does not count towards filling a window.
	h.sim.CutOff = true
	h.run(10 * time.Minute)
	h.sim.CutOff = false
	h.run(time.Minute)
	h.expect("30m31s fired LagwatchBlind", "40m17s resolved LagwatchBlind", "40m17s resolved Known")
}
