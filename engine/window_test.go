package engine

import (
	"testing"
	"time"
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
