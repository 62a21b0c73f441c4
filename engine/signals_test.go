package engine_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/sim"
	"lagwatch/offsets"
)

func TestLagTimeIsLagOverTheConsumeRate(t *testing.T) {
	for _, test := range []struct{ lag, rate, seconds float64 }{{5000, 1000, 5}, {500, 10, 50}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			h := newHarness(t, 1, 1, "")
			h.set(0, sim.Partition{Produce: test.rate, Consume: test.rate, End: int64(test.lag)})
			h.run(5 * time.Minute)
			for _, signals := range []map[string]series.Value{h.view().Signals, h.partition(0).Signals} {
				if got := signals["lag_time"].Number; got != test.seconds {
					t.Errorf("lag_time is %v, want exactly %v", got, test.seconds)
				}
				h.check(signals, want{"lag": test.lag, "consume_rate": test.rate, "produce_rate": test.rate, "lag_age": test.seconds})
			}
		})
	}
}

func TestWiderScopesWorkFromTheirOwnSums(t *testing.T) {
	h := newHarness(t, 3, 2, `
- alert: Topic
  scope: topic
  match: {topic: t}
  expr: lag == 5500 && max_lag == 5k && partitions == 3 && members == 2
  for: 2m
- alert: Owner
  scope: partition
  expr: host == "192.0.2.2" && client_id == "worker-1" && member == "worker-1-2" && partition == 1 && lag_time == 50s
  for: 2m`)
	h.set(0, sim.Partition{Produce: 1000, Consume: 1000, End: 5000})
	h.set(1, sim.Partition{Produce: 10, Consume: 10, End: 500})
	h.set(2, sim.Partition{Produce: 90, Consume: 900})
	h.sim.CommitEvery = 2 * time.Second
	h.run(3*time.Minute, commit("other", 0, 0), watermark("other", 0))

	h.check(h.view().Signals, want{
		"lag": 5500, "consume_rate": 1100, "produce_rate": 1100, "lag_time": 5, "lag_age": 50,
		"max_lag": 5000, "max_lag_time": 50, "max_skew": 20, "partitions": 4, "members": 2,
	})
	h.check(h.partition(0).Signals, want{"skew": 20, "lag_share": 5000.0 / 5500})
	h.check(h.partition(2).Signals, want{"skew": 0, "lag_share": 0, "lag_time": 0, "lag_age": 0})
	h.expect("2m2s fired Topic", "2m2s fired Owner/1")
}

func TestAStallRunsTheRateDownToZero(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.sim.CommitEvery = 5 * time.Second
	h.run(2 * time.Minute)
	h.sim.Partitions[0].Consume = 0 // it goes on committing the same offset
	h.run(30 * time.Second)
	h.check(h.view().Signals, want{"consume_rate": 5, "lag": 300, "lag_time": 60, "lag_age": 30, "stalled_for": 30})
	h.run(40 * time.Second)
	h.check(h.view().Signals, want{"consume_rate": 0, "lag_time": math.Inf(1), "stalled_for": 70})
}

func TestRareCommitsGiveASteadyRate(t *testing.T) {
	h := newHarness(t, 1, 1, "- {alert: Never, expr: lag < 0}")
	h.sim.CommitEvery = 5 * time.Minute
	h.check(h.view().Signals, want{"consume_rate": math.NaN(), "produce_rate": math.NaN(), "lag_time": 0})
	h.run(20 * time.Minute)
	for range 10 {
		h.run(time.Minute)
		h.check(h.view().Signals, want{"consume_rate": 10})
	}
	h.all(stop)
	h.run(11 * time.Minute)
	h.check(h.view().Signals, want{"consume_rate": 0})
}

func TestARecordOnAnIdleTopicHasNotWaitedLong(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.set(0, sim.Partition{Uncommitted: true})
	h.run(3 * time.Hour)
	h.sim.Partitions[0].End = 2
	h.run(10 * time.Second)
	h.check(h.view().Signals, want{"lag": 2, "lag_time": math.Inf(1), "lag_age": 9, "stalled_for": 9})
	h.expect()
}

func TestLagLeavesOutWhatCannotBeRead(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	p := h.sim.Partitions[0]
	h.set(0, sim.Partition{Start: 20, Position: 5, End: 100})
	h.run(2 * time.Second)
	h.check(h.view().Signals, want{"lag": 80, "lost": 15})

	noRecords := func(from, to int64) offsets.Event {
		return offsets.Event{Kind: offsets.KindNoRecords, Topic: "t", Offset: from, To: to}
	}
	h.apply(noRecords(90, 95), noRecords(10, 30), noRecords(93, 100))
	h.check(h.view().Signals, want{"lag": 60})
	p.Position = 90
	h.run(time.Second)
	h.check(h.view().Signals, want{"lag": 0, "lag_age": 0, "lost": 0})

	p.Position = 150 // a commit can be newer than the watermark
	h.run(time.Second)
	h.check(h.view().Signals, want{"lag": 0})
}

func TestRewindsAndTruncationsStartTheirHistoryAgain(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(5 * time.Minute)
	h.set(0, sim.Partition{Produce: 10, Consume: 20, End: 3000, Position: 1000})
	h.run(10 * time.Second)
	h.check(h.view().Signals, want{"consume_rate": 20, "lag": 1900, "lag_age": 190})

	h.set(0, sim.Partition{Produce: 3, End: 2000, Position: 1200})
	h.run(10 * time.Second)
	h.check(h.view().Signals, want{"produce_rate": 3, "lag": 830, "lag_age": 8})
}

func TestATopicMadeAnewStartsAfreshWithItsOwners(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(5 * time.Minute)
	h.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "t"})
	h.set(0, sim.Partition{Produce: 3, Consume: 3, End: 9000, Position: 9000})
	h.run(10 * time.Second)
	h.check(h.view().Signals, want{"produce_rate": 3, "consume_rate": 3, "lag": 0})
	if h.partition(0).Member == nil {
		t.Error("the partition has lost its owner")
	}
}

func TestAPartitionWithNoCommitStartsFromWhereItWasAssigned(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.sim.Partitions = append(h.sim.Partitions, &sim.Partition{Topic: "t", ID: 1, Produce: 10, End: 1_000_000, Uncommitted: true})
	h.apply(h.membership(1))
	h.check(h.partition(1).Signals, want{"lag": math.NaN()})
	h.run(12 * time.Second)
	h.check(h.partition(1).Signals, want{"lag": 100})
	if h.partition(1).Offset != nil {
		t.Error("it shows an offset that was never committed")
	}
}

func TestQuantilesAndTrafficSkew(t *testing.T) {
	h := newHarness(t, 5, 1, `
- alert: Spread
  expr: lag_quantile(0) == 0 && lag_quantile(0.5) == 200 && lag_quantile(0.875) == 350 && lag_quantile(1) == 400`)
	for i := range int32(5) {
		h.set(i, sim.Partition{Produce: float64(10 + 10*i), Consume: float64(10 + 10*i), End: int64(100 * i)})
	}
	h.sim.CommitEvery = 2 * time.Second
	h.run(2 * time.Minute)
	h.expect("2s fired Spread")
	h.check(h.partition(4).Signals, want{"traffic_skew": 2})
}

func TestTimeToLossFollowsRetention(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	p := h.sim.Partitions[0]
	h.run(20 * time.Minute)
	h.check(h.view().Signals, want{"time_to_loss": math.Inf(1)})
	stop(p)
	h.run(2 * time.Minute)
	h.check(h.view().Signals, want{"time_to_loss": math.NaN()})
	for _, seconds := range []float64{1140, 1080, 1020} {
		p.Start += 600
		h.run(time.Minute)
		h.check(h.view().Signals, want{"time_to_loss": seconds})
	}
	p.Start = 12_001
	h.run(2 * time.Second)
	h.check(h.view().Signals, want{"time_to_loss": 0, "lost": 1})
}

func TestOnlyAReadCommittedConsumerIsHeldBack(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.set(0, sim.Partition{End: 100, Stable: 70, Open: true, Position: 50})
	h.run(2 * time.Second)
	h.check(h.view().Signals, want{"lag": 50, "held_back": 30})
	h.sim.Partitions[0].Position = 80
	h.run(2 * time.Second)
	h.check(h.view().Signals, want{"lag": 20, "held_back": 0})
}
