package engine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"lagwatch/offsets"
)

func TestLagTimeIsLagOverTheConsumeRate(t *testing.T) {
	for _, test := range []struct{ lag, rate, seconds float64 }{{5000, 1000, 5}, {500, 10, 50}} {
		t.Run(fmt.Sprint(test), func(t *testing.T) {
			w := newWorld(t, 1, 1, "")
			*w.partitions[0] = simulated{produce: int64(test.rate), consume: int64(test.rate), end: int64(test.lag)}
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
	w := newWorld(t, 3, 2, `
- {alert: Topic, scope: topic, match: {topic: t}, expr: lag == 5500 && max_lag == 5k && partitions == 3 && members == 2, for: 2m}
- {alert: Owner, scope: partition, expr: 'host == "192.0.2.1" && client_id == "client-1" && member == "m1" && partition == 1 && lag_time == 50s', for: 2m}`)
	*w.partitions[0] = simulated{produce: 1000, consume: 1000, end: 5000}
	*w.partitions[1] = simulated{produce: 10, consume: 10, end: 500}
	*w.partitions[2] = simulated{produce: 90, consume: 900}
	w.commitEvery = 2 * time.Second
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
	w := newWorld(t, 1, 1, "")
	w.commitEvery = 5 * time.Second
	w.run(2 * time.Minute)
	w.partitions[0].consume = 0 // it goes on committing the same offset
	w.run(30 * time.Second)
	w.check(w.view().Signals, want{"consume_rate": 5, "lag": 300, "lag_time": 60, "lag_age": 30, "stalled_for": 30})
	w.run(40 * time.Second)
	w.check(w.view().Signals, want{"consume_rate": 0, "lag_time": inf, "stalled_for": 70})
}

func TestRareCommitsGiveASteadyRate(t *testing.T) {
	w := newWorld(t, 1, 1, "- {alert: Never, expr: lag < 0}")
	w.commitEvery = 5 * time.Minute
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
	w := newWorld(t, 1, 1, "")
	*w.partitions[0] = simulated{mute: true}
	w.run(3 * time.Hour)
	w.partitions[0].end = 2
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"lag": 2, "lag_time": inf, "lag_age": 9, "stalled_for": 9})
	w.expect()
}

func TestLagLeavesOutWhatCannotBeRead(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	p := w.partitions[0]
	*p = simulated{start: 20, read: 5, end: 100}
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"lag": 80, "lost": 15})

	noRecords := func(from, to int64) offsets.Event {
		return offsets.Event{Kind: offsets.KindNoRecords, Topic: "t", Offset: from, To: to}
	}
	w.apply(noRecords(90, 95), noRecords(10, 30), noRecords(93, 100))
	w.check(w.view().Signals, want{"lag": 60})
	p.read = 90
	w.run(time.Second)
	w.check(w.view().Signals, want{"lag": 0, "lag_age": 0, "lost": 0})

	p.read = 150 // a commit can be newer than the watermark
	w.run(time.Second)
	w.check(w.view().Signals, want{"lag": 0})
}

func TestRewindsAndTruncationsStartTheirHistoryAgain(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	w.run(5 * time.Minute)
	*w.partitions[0] = simulated{produce: 10, consume: 20, end: 3000, read: 1000}
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"consume_rate": 20, "lag": 1900, "lag_age": 190})

	*w.partitions[0] = simulated{produce: 3, end: 2000, read: 1200}
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"produce_rate": 3, "lag": 830, "lag_age": 8})
}

func TestATopicMadeAnewStartsAfreshWithItsOwners(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	w.run(5 * time.Minute)
	w.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "t"})
	*w.partitions[0] = simulated{produce: 3, consume: 3, end: 9000, read: 9000}
	w.run(10 * time.Second)
	w.check(w.view().Signals, want{"produce_rate": 3, "consume_rate": 3, "lag": 0})
	if w.partition(0).Member == nil {
		t.Error("the partition has lost its owner")
	}
}

func TestAPartitionWithNoCommitStartsFromWhereItWasAssigned(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	w.partitions = append(w.partitions, &simulated{produce: 10, end: 1_000_000, mute: true})
	w.apply(w.membership(1))
	w.check(w.partition(1).Signals, want{"lag": nan})
	w.run(12 * time.Second)
	w.check(w.partition(1).Signals, want{"lag": 100})
	if w.partition(1).Offset != nil {
		t.Error("it shows an offset that was never committed")
	}
}

func TestSkewAgreesWithThePlainDefinition(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		lags := make([]float64, 1+r.IntN(9))
		for i := range lags {
			lags[i] = float64(r.IntN(4) * r.IntN(100))
		}
		others, want := slices.Sorted(slices.Values(lags[1:])), 1.0
		if n := len(others); n%2 == 1 {
			want = lags[0] / max(1, others[n/2])
		} else if n > 0 {
			want = lags[0] / max(1, (others[n/2-1]+others[n/2])/2)
		}
		if got := skew(lags[0], slices.Sorted(slices.Values(lags))); got != want {
			t.Fatalf("the first of %v has skew %v, want %v", lags, got, want)
		}
	}
}

func TestUnreadAgreesWithCountingOneByOne(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		l := partitionLog{start: r.Int64N(20), end: 20 + r.Int64N(40)}
		var empty [80]bool
		for range r.IntN(8) {
			g := gap{from: r.Int64N(60)}
			g.to = g.from + r.Int64N(10)
			l.addGap(g)
			for o := g.from; o < g.to; o++ {
				empty[o] = true
			}
		}
		offset := r.Int64N(70)
		var want []int64
		for o := max(offset, l.start); o < l.end; o++ {
			if !empty[o] {
				want = append(want, o)
			}
		}
		if records, first := l.unread(offset); records != int64(len(want)) || (records > 0 && first != want[0]) {
			t.Fatalf("%+v from %d: %d records from %d, want %v", l, offset, records, first, want)
		}
	}
}

func TestQuantilesAndTrafficSkew(t *testing.T) {
	w := newWorld(t, 5, 1, "- {alert: Spread, expr: lag_quantile(0) == 0 && lag_quantile(0.5) == 200 && lag_quantile(0.875) == 350 && lag_quantile(1) == 400}")
	for i, p := range w.partitions {
		*p = simulated{produce: int64(10 + 10*i), consume: int64(10 + 10*i), end: int64(100 * i)}
	}
	w.commitEvery = 2 * time.Second
	w.run(2 * time.Minute)
	w.expect("2s fired Spread")
	w.check(w.partition(4).Signals, want{"traffic_skew": 2})
}

func TestTimeToLossFollowsRetention(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	p := w.partitions[0]
	w.run(20 * time.Minute)
	w.check(w.view().Signals, want{"time_to_loss": inf})
	stop(p)
	w.run(2 * time.Minute)
	w.check(w.view().Signals, want{"time_to_loss": nan})
	for _, seconds := range []float64{1140, 1080, 1020} {
		p.start += 600
		w.run(time.Minute)
		w.check(w.view().Signals, want{"time_to_loss": seconds})
	}
	p.start = 12_001
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"time_to_loss": 0, "lost": 1})
}

func TestOnlyAReadCommittedConsumerIsHeldBack(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	*w.partitions[0] = simulated{end: 100, open: 30, read: 50}
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"lag": 50, "held_back": 30})
	w.partitions[0].read = 80
	w.run(2 * time.Second)
	w.check(w.view().Signals, want{"lag": 20, "held_back": 0})
}
