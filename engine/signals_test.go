package engine

import (
	"fmt"
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
)

func TestLagTimeIsLagOverTheConsumeRate(t *testing.T) {
	for _, test := range []struct{ lag, rate, seconds float64 }{{5000, 1000, 5}, {500, 10, 50}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			w := newHarness(t, 1, 1, "")
			w.set(0, sim.Partition{Produce: test.rate, Consume: test.rate, End: int64(test.lag)})
			w.run(5 * time.Minute)
			for _, signals := range []map[string]Value{w.view().Signals, w.partition(0).Signals} {
				if got := signals["lag_time"].Number; got != test.seconds {
					t.Errorf("lag_time is %v, want exactly %v", got, test.seconds)
				}
				w.check(signals, want{"lag": test.lag, "consume_rate": test.rate, "produce_rate": test.rate, "lag_age": test.seconds})
			}
		})
	}
}

func TestWiderScopesWorkFromTheirOwnSums(t *testing.T) {
	w := newHarness(t, 3, 2, `
- {alert: Topic, scope: topic, match: {topic: t}, expr: lag == 5500 && max_lag == 5k && partitions == 3 && members == 2, for: 2m}
- {alert: Owner, scope: partition, expr: 'host == "192.0.2.2" && client_id == "worker-1" && member == "worker-1-2" && partition == 1 && lag_time == 50s', for: 2m}`)
	w.set(0, sim.Partition{Produce: 1000, Consume: 1000, End: 5000})
	w.set(1, sim.Partition{Produce: 10, Consume: 10, End: 500})
	w.set(2, sim.Partition{Produce: 90, Consume: 900})
	w.sim.CommitEvery = 2 * time.Second
	w.run(3*time.Minute, commit("other", 0, 0), watermark("other", 0))

	w.check(w.view().Signals, want{
		"lag": 5500, "consume_rate": 1100, "produce_rate": 1100, "lag_time": 5, "lag_age": 50,
		"max_lag": 5000, "max_lag_time": 50, "max_skew": 20, "partitions": 4, "members": 2,
	})
	w.check(w.partition(0).Signals, want{"skew": 20, "lag_share": 5000.0 / 5500})
	w.check(w.partition(2).Signals, want{"skew": 0, "lag_share": 0, "lag_time": 0, "lag_age": 0})
	w.expect("2m2s fired Topic", "2m2s fired Owner/1")
}

func TestAStallRunsTheRateDownToZero(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.sim.CommitEvery = 5 * time.Second
	w.run(2 * time.Minute)
	w.sim.Partitions[0].Consume = 0 // it goes on committing the same offset
	w.run(30 * time.Second)
	w.check(w.view().Signals, want{"consume_rate": 5, "lag": 300, "lag_time": 60, "lag_age": 30, "stalled_for": 30})
	w.run(40 * time.Second)
	w.check(w.view().Signals, want{"consume_rate": 0, "lag_time": inf, "stalled_for": 70})
}

func TestRareCommitsGiveASteadyRate(t *testing.T) {
	w := newHarness(t, 1, 1, "- {alert: Never, expr: lag < 0}")
	w.sim.CommitEvery = 5 * time.Minute
	w.check(w.view().Signals, want{"consume_rate": nan, "produce_rate": nan, "lag_time": 0})
	w.run(20 * time.Minute)
	for range 10 {
		w.run(time.Minute)
		w.check(w.view().Signals, want{"consume_rate": 10})
	}
	w.all(stop)
	w.run(11 * time.Minute)
	w.check(w.view().Signals, want{"consume_rate": 0})
}

func TestARecordOnAnIdleTopicHasNotWaitedLong(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.set(0, sim.Partition{Uncommitted: true})
	w.run(3 * time.Hour)
	w.sim.Partitions[0].End = 2
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"lag": 2, "lag_time": inf, "lag_age": 9, "stalled_for": 9})
	w.expect()
}

func TestLagLeavesOutWhatCannotBeRead(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	p := w.sim.Partitions[0]
	w.set(0, sim.Partition{Start: 20, Position: 5, End: 100})
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"lag": 80, "lost": 15})

	noRecords := func(from, to int64) offsets.Event {
		return offsets.Event{Kind: offsets.KindNoRecords, Topic: "t", Offset: from, To: to}
	}
	w.apply(noRecords(90, 95), noRecords(10, 30), noRecords(93, 100))
	w.check(w.view().Signals, want{"lag": 60})
	p.Position = 90
	w.run(time.Second)
	w.check(w.view().Signals, want{"lag": 0, "lag_age": 0, "lost": 0})

	p.Position = 150 // a commit can be newer than the watermark
	w.run(time.Second)
	w.check(w.view().Signals, want{"lag": 0})
}

func TestRewindsAndTruncationsStartTheirHistoryAgain(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.run(5 * time.Minute)
	w.set(0, sim.Partition{Produce: 10, Consume: 20, End: 3000, Position: 1000})
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"consume_rate": 20, "lag": 1900, "lag_age": 190})

	w.set(0, sim.Partition{Produce: 3, End: 2000, Position: 1200})
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"produce_rate": 3, "lag": 830, "lag_age": 8})
}

func TestATopicMadeAnewStartsAfreshWithItsOwners(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.run(5 * time.Minute)
	w.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "t"})
	w.set(0, sim.Partition{Produce: 3, Consume: 3, End: 9000, Position: 9000})
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"produce_rate": 3, "consume_rate": 3, "lag": 0})
	if w.partition(0).Member == nil {
		t.Error("the partition has lost its owner")
	}
}

func TestAPartitionWithNoCommitStartsFromWhereItWasAssigned(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.sim.Partitions = append(w.sim.Partitions, &sim.Partition{Topic: "t", ID: 1, Produce: 10, End: 1_000_000, Uncommitted: true})
	w.apply(w.membership(1))
	w.check(w.partition(1).Signals, want{"lag": nan})
	w.run(12 * time.Second)
	w.check(w.partition(1).Signals, want{"lag": 100})
	if w.partition(1).Offset != nil {
		t.Error("it shows an offset that was never committed")
	}
}

func TestQuantilesAndTrafficSkew(t *testing.T) {
	w := newHarness(t, 5, 1, "- {alert: Spread, expr: lag_quantile(0) == 0 && lag_quantile(0.5) == 200 && lag_quantile(0.875) == 350 && lag_quantile(1) == 400}")
	for i := range int32(5) {
		w.set(i, sim.Partition{Produce: float64(10 + 10*i), Consume: float64(10 + 10*i), End: int64(100 * i)})
	}
	w.sim.CommitEvery = 2 * time.Second
	w.run(2 * time.Minute)
	w.expect("2s fired Spread")
	w.check(w.partition(4).Signals, want{"traffic_skew": 2})
}

func TestTimeToLossFollowsRetention(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	p := w.sim.Partitions[0]
	w.run(20 * time.Minute)
	w.check(w.view().Signals, want{"time_to_loss": inf})
	stop(p)
	w.run(2 * time.Minute)
	w.check(w.view().Signals, want{"time_to_loss": nan})
	for _, seconds := range []float64{1140, 1080, 1020} {
		p.Start += 600
		w.run(time.Minute)
		w.check(w.view().Signals, want{"time_to_loss": seconds})
	}
	p.Start = 12_001
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"time_to_loss": 0, "lost": 1})
}

func TestOnlyAReadCommittedConsumerIsHeldBack(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.set(0, sim.Partition{End: 100, Stable: 70, Open: true, Position: 50})
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"lag": 50, "held_back": 30})
	w.sim.Partitions[0].Position = 80
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"lag": 20, "held_back": 0})
}
