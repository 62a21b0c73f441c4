package engine

import (
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
)

func TestARetryingMemberDiffersFromABlockedOne(t *testing.T) {
	w := newHarness(t, 4, 2, "")
	members := w.membership(2)
	members.Members[0].MaxPollIntervalMS, members.Members[1].MaxPollIntervalMS = 100_000, 100_000
	w.check(w.view().Signals, want{"poll_usage": nan})
	w.apply(members)
	w.run(time.Minute)
	w.check(w.partition(0).Signals, want{"since_commit": 0, "records_per_commit": 20, "poll_usage": 0})

	w.all(consuming(0))
	stop(w.sim.Partitions[1])
	stop(w.sim.Partitions[3])
	w.run(91 * time.Second)
	w.check(w.partition(0).Signals, want{"since_commit": 0, "records_per_commit": 0, "poll_usage": 0})
	w.check(w.partition(1).Signals, want{"since_commit": 91, "records_per_commit": 20, "poll_usage": 0.9})
	w.expect("2m1s fired ConsumerStalled", "2m22s fired PollIntervalNearlyUsed")
}

func TestRebalancesCountGenerationsThatChangedOwners(t *testing.T) {
	w := newHarness(t, 4, 2, "- {alert: Two, expr: rebalances(10m) == 2}\n- {alert: More, expr: rebalances(10m) > 2}")
	for _, change := range []struct{ generation, members int }{{1, 2}, {2, 3}, {2, 4}, {3, 5}, {4, 1}} {
		e := w.membership(change.members)
		e.Generation = int32(change.generation)
		w.run(time.Minute)
		w.apply(e)
		w.check(w.view().Signals, want{"idle_members": float64(max(0, change.members-4))})
	}
	w.run(10 * time.Minute)
	w.expect("5m0s fired Two", "12m0s resolved Two")
}

func TestWhatIsOnlyWorthKnowingIsInfo(t *testing.T) {
	w := newHarness(t, 1, 2, "")
	w.set(0, sim.Partition{End: 100, Position: 99})
	w.apply(offsets.Event{Kind: offsets.KindNoRecords, Topic: "t", Offset: 99, To: 100, Assumed: true}, commit("old", 0, 0))
	w.run(12*time.Minute, watermark("old", 500))
	w.expect("10m0s fired TransactionMarkerAssumed", "10m30s fired TopicAbandoned", "10m30s fired IdleMembers")
	if g := w.view(); *g.Severity != "info" || g.Cause != "none" {
		t.Errorf("it is %s, with the cause %s", *g.Severity, g.Cause)
	}
}
