package engine_test

import (
	"math"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/offsets"
)

func TestARetryingMemberDiffersFromABlockedOne(t *testing.T) {
	h := newHarness(t, 4, 2, "")
	members := h.membership(2)
	members.Members[0].MaxPollIntervalMS = 100_000
	members.Members[1].MaxPollIntervalMS = 100_000
	h.check(h.view().Signals, want{"poll_usage": math.NaN()})
	h.apply(members)
	h.run(time.Minute)
	h.check(h.partition(0).Signals, want{"since_commit": 0, "records_per_commit": 20, "poll_usage": 0})

	h.all(consuming(0))
	stop(h.sim.Partitions[1])
	stop(h.sim.Partitions[3])
	h.run(91 * time.Second)
	h.check(h.partition(0).Signals, want{"since_commit": 0, "records_per_commit": 0, "poll_usage": 0})
	h.check(h.partition(1).Signals, want{"since_commit": 91, "records_per_commit": 20, "poll_usage": 0.9})
	h.expect("2m0s fired ConsumerStalled", "2m22s fired PollIntervalNearlyUsed")
}

func TestRebalancesCountGenerationsThatChangedOwners(t *testing.T) {
	h := newHarness(t, 4, 2, "- {alert: Two, expr: rebalances(10m) == 2}\n- {alert: More, expr: rebalances(10m) > 2}")
	for _, change := range []struct{ generation, members int }{{1, 2}, {2, 3}, {2, 4}, {3, 5}, {4, 1}} {
		e := h.membership(change.members)
		e.Generation = int32(change.generation)
		h.run(time.Minute)
		h.apply(e)
		h.check(h.view().Signals, want{"idle_members": float64(max(0, change.members-4))})
	}
	h.run(10 * time.Minute)
	h.expect("5m0s fired Two", "12m0s resolved Two")
}

func TestWhatIsOnlyWorthKnowingIsInfo(t *testing.T) {
	h := newHarness(t, 1, 2, "")
	h.set(0, sim.Partition{End: 100, Position: 99})
	h.apply(offsets.Event{Kind: offsets.KindNoRecords, Topic: "t", Offset: 99, To: 100, Assumed: true}, commit("old", 0, 0))
	h.run(12*time.Minute, watermark("old", 500))
	h.expect("10m0s fired TransactionMarkerAssumed", "10m30s fired TopicAbandoned", "10m30s fired IdleMembers")
	if g := h.view(); *g.Severity != "info" || g.Cause != "none" {
		t.Errorf("it is %s, with the cause %s", *g.Severity, g.Cause)
	}
}
