package engine_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
)

// workers has a group on twelve partitions that get 10/s each. Its members share their time among their partitions.
func workers(t *testing.T, members int, each float64) *harness {
	h := newHarness(t, 12, members, "")
	h.sim.Polls = true
	h.sim.CommitEvery = 5 * time.Second
	h.work(each)
	h.run(7 * time.Minute)
	return h
}

func (h *harness) work(each float64) {
	for member := range h.sim.Members() {
		for _, p := range h.sim.Owned(member) {
			p.Consume = each / float64(len(h.sim.Owned(member)))
		}
	}
}

func (h *harness) pause(d time.Duration) {
	h.sim.Paused = true
	h.run(d)
	h.sim.Paused = false
	h.run(15 * time.Minute)
}

func (h *harness) forecast(multiple float64) capacity.Forecast {
	forecast, hasOne := view.ForecastOf(h.Engine, h.Cluster.Groups["g"], multiple)
	if !hasOne {
		h.t.Fatal("it has no forecast")
	}
	return forecast
}

func TestCapacityIsOnlyALowerBoundUntilThereHasBeenABacklog(t *testing.T) {
	h := workers(t, 2, 100)
	h.check(h.view().Signals, want{"capacity": math.NaN(), "members_needed": math.NaN(), "sustained_rate": 120})
	if f := h.forecast(5); f.Measured || f.Verdict != capacity.Unproven || f.MembersNeeded != 12 {
		t.Errorf("%+v", f)
	}

	h.pause(3 * time.Minute)
	h.check(h.view().Signals, want{"capacity": 200, "members_needed": 2})
	for multiple, want := range map[float64]struct {
		verdict capacity.Verdict
		members int
		limit   capacity.Limit
	}{
		1.5: {capacity.KeepsUp, 2, ""},
		3:   {capacity.FallsBehind, 4, ""},
		4.5: {capacity.FallsBehind, 6, ""},
		19:  {capacity.FallsBehind, 23, capacity.Partitions},
	} {
		if f := h.forecast(multiple); f.Verdict != want.verdict || f.MembersNeeded != want.members || f.Limit != want.limit || f.SeenAt.IsZero() {
			t.Errorf("at %vx: %+v", multiple, f)
		}
	}
}

func TestAConsumerThatDrainsEachPartitionAtOneGoIsMeasured(t *testing.T) {
	h := newHarness(t, 12, 2, "")
	h.sim.Polls = true
	h.sim.CommitEvery = 5 * time.Second
	h.all(producing(2))
	h.work(40)
	h.run(7 * time.Minute)
	h.pause(140 * time.Second)
	if f := h.forecast(1); !f.Measured || !near(f.MemberRate, 40, 4) {
		t.Errorf("%+v", f)
	}
}

func TestASlowdownCountsOnlyWhileItLasts(t *testing.T) {
	h := workers(t, 2, 200)
	h.pause(5 * time.Minute)
	for _, phase := range []struct{ each, needed float64 }{{200, 1}, {45, 3}, {200, 1}} {
		h.work(phase.each)
		h.run(10 * time.Minute)
		signals := h.view().Signals
		if !near(signals["capacity"].Number, 2*phase.each, phase.each/10) || signals["members_needed"].Number != phase.needed {
			t.Errorf("at %v/s each, its capacity is %v and it needs %v", phase.each, signals["capacity"], signals["members_needed"])
		}
	}
}

func TestOneSlowMemberOrStuckPartitionIsNoMeasureOfTheGroup(t *testing.T) {
	for name, fault := range map[string]func(*harness){
		"slow member": func(h *harness) {
			for _, p := range h.sim.Owned(0) {
				p.Consume = 2
			}
		},
		"stuck partition": func(h *harness) { stop(h.sim.Partitions[0]) },
	} {
		h := newHarness(t, 12, 3, "")
		h.run(5 * time.Minute)
		fault(h)
		h.run(10 * time.Minute)
		if f := h.forecast(1); f.Measured {
			t.Errorf("%s: %+v", name, f)
		}
	}
}

func TestNoNumberOfMembersCuresAHotKey(t *testing.T) {
	h := workers(t, 4, 100)
	h.sim.Partitions[5].Produce = 300
	h.run(10 * time.Minute)
	h.check(h.view().Signals, want{"capacity": 400, "members_needed": math.Inf(1)})
	advice, _, err := view.Scale(h.Engine, "g")
	if f := h.forecast(1); f.Limit != capacity.HotKey || f.MembersNeeded != 0 || err != nil || advice.Members != 4 {
		t.Errorf("%+v, and %+v, %v", f, advice, err)
	}
}

func TestThePeakIsNeverBelowThePresent(t *testing.T) {
	h := workers(t, 2, 1000)
	h.all(producing(50))
	h.run(90 * time.Second)
	if peak := h.forecast(1).Peak; !near(peak, 600, 6) {
		t.Errorf("its peak is %v", peak)
	}
}

func TestAConsumerThatHasBecomeFasterIsMeasuredAnew(t *testing.T) {
	h := workers(t, 2, 100)
	h.pause(3 * time.Minute)
	h.work(1000)
	h.all(producing(50))
	h.run(10 * time.Minute)
	h.check(h.view().Signals, want{"capacity": math.NaN(), "sustained_rate": 600})
}

func TestScaleCannotTellWithoutWatermarks(t *testing.T) {
	h := workers(t, 2, 100)
	h.sim.Partitions[3].Silent = true
	h.run(time.Minute)
	if _, found, err := view.Scale(h.Engine, "g"); !found || err == nil {
		t.Errorf("found is %t, and the error %v", found, err)
	}
}

func TestScaleGoesToZeroOnlyWithoutTrafficAndComesBack(t *testing.T) {
	h := workers(t, 2, 100)
	expect := func(members int) {
		t.Helper()
		var advice capacity.Advice
		for range 30 {
			h.run(30 * time.Second)
			advice, _, _ = view.Scale(h.Engine, "g")
		}
		if advice.Members != members {
			t.Errorf("at %v: %+v", h.sim.Now(), advice)
		}
	}
	expect(2)
	h.all(func(p *sim.Partition) { p.Produce = 0 })
	expect(0)
	h.apply(h.membership(0))
	expect(0)
	h.expect()
	h.sim.Partitions[0].End++
	expect(1)
}

func TestAShareGroupCanUseMoreMembersThanPartitions(t *testing.T) {
	h := newHarness(t, 2, 0, "")
	h.sim.Share = true
	h.all(consuming(15))
	h.apply(h.membership(2))
	h.run(7 * time.Minute)
	h.pause(3 * time.Minute)
	h.check(h.view().Signals, want{"capacity": 30, "members_needed": 2})
	if f := h.forecast(6); f.Members != 2 || f.MembersNeeded != 8 || f.Limit != "" || f.Verdict != capacity.FallsBehind {
		t.Errorf("%+v", f)
	}

	h.all(producing(60))
	h.run(2 * time.Minute)
	if advice, _, err := view.Scale(h.Engine, "g"); err != nil || advice.Members < 8 {
		t.Errorf("%+v, %v", advice, err)
	}
}

func TestTheRateThatWasStoredOfAWholeShareGroupIsSharedOutOnce(t *testing.T) {
	stored := []byte(`{"measured":{"rate":30,"at":1}}`)
	for range 2 {
		var gauge capacity.Gauge
		if err := json.Unmarshal(stored, &gauge); err != nil {
			t.Fatal(err)
		}
		gauge.Share(3)
		stored, _ = json.Marshal(gauge)
		if gauge.Current() != 10 {
			t.Errorf("it has %s", stored)
		}
	}
}
