package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func TestBlindnessIsOneAlertWithItsReason(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	blind := func(shard int32) offsets.Event {
		reason := fmt.Sprint("broker ", shard, " is down")
		return offsets.Event{Kind: offsets.KindSource, Shard: shard, State: offsets.Blind, Reason: reason}
	}
	h.apply(blind(0))
	h.run(29 * time.Second)
	h.apply(source(offsets.Live))
	h.run(time.Minute)
	h.expect()

	h.apply(blind(4))
	h.run(10 * time.Second)
	h.apply(blind(0))
	h.run(time.Minute)
	h.checkAnnotations(h.Firing("")[0], map[string]string{
		"description": "lagwatch cannot read the commits in 2 of 2 shards: broker 4 is down. Also, broker 0 is down.",
	})
	h.apply(offsets.Event{Kind: offsets.KindReady})
	h.run(time.Minute)
	h.expect("2m0s fired LagwatchBlind", "2m55s resolved LagwatchBlind")
}

func TestTheReasonForBlindnessFollowsTheOutage(t *testing.T) {
	h := newHarness(t, 3, 1, "")
	says := func(want string) {
		t.Helper()
		if got := h.Firing("")[0].Annotations["description"]; got != want || h.Stats().BlindReason != want {
			t.Errorf("at %v:\n got %q\nwant %q", h.sim.Now(), got, want)
		}
	}
	h.all(func(p *sim.Partition) { p.Silent = p.ID > 0 })
	h.run(2*time.Second, offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Leader: new(int32(2)), Watermarks: []offsets.Watermark{{Partition: 1}, {Partition: 2}}})
	h.run(5 * time.Second)
	h.apply(offsets.Event{Kind: offsets.KindSource, Shard: 1, State: offsets.Blind, Reason: "connection refused"})
	h.run(time.Minute)
	const stale = "Watermarks have stopped coming for 2 partitions, last led by broker 2: t:1, t:2."
	says("lagwatch cannot read the commits in 1 of 2 shards: connection refused. " + stale)

	h.run(time.Second, offsets.Event{Kind: offsets.KindSource, Shard: 1, State: offsets.Blind, Reason: "broker 2 is down"})
	says("lagwatch cannot read the commits in 1 of 2 shards: broker 2 is down. " + stale)
	h.run(time.Second, offsets.Event{Kind: offsets.KindSource, Shard: 1, State: offsets.Live})
	says(stale)
	h.all(func(p *sim.Partition) { p.Silent = false })
	h.run(5 * time.Second)
	says("lagwatch can read all of c again. This closes if that lasts.")
}

func TestAStartThatDoesNotFinishIsBlindness(t *testing.T) {
	for progress, want := range map[bool]string{false: "31s fired LagwatchBlind", true: "10m1s fired LagwatchBlind"} {
		h := emptyHarness(t, engine.Config{})
		loading := source(offsets.Loading)
		h.apply(loading)
		loading.Progress = 0.25
		if !progress {
			loading = offsets.Event{}
		}
		h.run(11*time.Minute, loading)
		h.expect(want)
		if progress && !strings.Contains(h.lastAlert().Annotations["description"], "at 25% in all") {
			t.Error(h.lastAlert().Annotations)
		}
	}
}

func TestATopicThatLagwatchMayNotSeeIsAWarningThatHidesNoOutage(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(5*time.Minute, commit("hidden", 0, 1))
	h.expect("32s fired LagwatchBlind")
	warning := h.lastAlert()
	if warning.Severity != rules.Warning || warning.Labels["unwatched"] != "the topic hidden" || warning.Incident() == "" || h.Stats().Blind {
		t.Errorf("%+v", warning)
	}

	h.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "hidden"})
	h.run(time.Minute)
	h.expect("5m17s resolved LagwatchBlind")
}

// A broker that is polled leaves out the offsets on such a topic, so only the members' assignments show it.
func TestAHiddenTopicIsFoundByItsAssignmentsUnlessItWasDeleted(t *testing.T) {
	for _, wasDeleted := range []bool{false, true} {
		h := newHarness(t, 1, 1, "")
		members := offsets.Event{Kind: offsets.KindGroup, Group: "other", Polled: true, Members: []offsets.Member{
			{ID: "m", Subscribed: []string{"hidden"}, Assigned: map[string][]int32{"hidden": {0}}},
		}}
		h.run(time.Second, members)
		if wasDeleted {
			h.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "hidden"}, members)
		}
		h.run(30 * time.Minute)
		if told := h.Firing(alerting.UnwatchedIncident); (len(told) == 0) != wasDeleted {
			t.Errorf("deleted: %v, and it told of %+v", wasDeleted, told)
		}
	}
}

func TestAPartitionThatHasGoneIsNoBlindness(t *testing.T) {
	for _, staysAssigned := range []bool{false, true} {
		h := newHarness(t, 2, 1, "")
		h.run(time.Minute)
		gone := h.sim.Partitions[1]
		gone.Silent = true
		gone.Uncommitted = true
		gone.Dropped = !staysAssigned
		h.apply(offsets.Event{Kind: offsets.KindCommitDeleted, Group: "g", Topic: "t", Partition: 1}, h.membership(1))
		h.run(5 * time.Minute)
		h.expect()

		h.sim.Partitions[0].Silent = true
		h.run(time.Minute)
		h.expect("6m31s fired LagwatchBlind")
	}
}

func TestAnAssignmentBeyondARecreatedTopicIsNoBlindness(t *testing.T) {
	h := newHarness(t, 2, 1, "")
	h.run(time.Minute)
	h.sim.Partitions[1].Silent = true
	h.sim.Partitions[1].Uncommitted = true
	h.apply(offsets.Event{Kind: offsets.KindTopicDeleted, Topic: "t"}, h.sim.Membership())
	h.run(5 * time.Minute)
	h.expect()
}

func TestAGroupThatIsDeniedIsHeldAndNamed(t *testing.T) {
	h := newHarness(t, 1, 1, "  - {alert: Lag, expr: lag > 100}")
	h.all(stop)
	h.run(time.Minute)
	h.expect("12s fired Lag")
	h.apply(offsets.Event{Kind: offsets.KindGroupDenied, Group: "g", Reason: "it is denied"})
	h.run(5 * time.Minute)
	h.expect("1m1s fired LagwatchBlind")
	if a := h.lastAlert(); a.Severity != rules.Warning || a.Labels["unwatched"] != "the group g" {
		t.Errorf("%+v", a)
	}
	if x, _ := view.Explain(h.Engine, "g"); x.Status != view.StatusBlind || x.Held != "its commits cannot be read: it is denied" || h.Stats().Blind {
		t.Errorf("it is %s, and held because %q", x.Status, x.Held)
	}
	h.all(resume)
	h.run(time.Second)
	h.expect("6m1s resolved Lag")
}

func TestOnlyWhatStandsStillIsAskedAbout(t *testing.T) {
	h := newHarness(t, 4, 1, "")
	asked := func() (text string) {
		for _, q := range h.Cluster.Questions() {
			text += fmt.Sprintf("%s/%d@%d ", []string{"tail", "past", "transaction"}[q.About], q.Partition, q.Offset)
		}
		return text
	}
	h.run(time.Minute)
	if asked() != "" {
		t.Error(asked())
	}
	h.set(0, sim.Partition{End: 601, Position: 600})
	stop(h.sim.Partitions[1])
	h.sim.Partitions[2].End = 601
	h.sim.Partitions[2].Open = true
	h.run(70 * time.Second)
	if asked() != "tail/0@600 transaction/2@600 " {
		t.Error(asked())
	}
	h.apply(offsets.Event{Kind: offsets.KindTransaction, Topic: "t", Partition: 2, Offset: 600, TransactionalID: "payer"})
	h.checkAnnotations(h.Firing("g")[0], map[string]string{"cause": "open_transaction", "transactional_id": "payer"})

	h.restart(1)
	h.run(20 * time.Second)
	if strings.Count(asked(), "past") != 3 {
		t.Error(asked())
	}
}

func TestAShareGroupIsJudgedByItsOffsetsAlone(t *testing.T) {
	h := newHarness(t, 0, 0, "")
	stop(h.sim.AddTopic("t", 1, 10, 0)[0])
	members := h.membership(1)
	members.Share = true
	h.run(20*time.Minute, members)
	h.expect()
	if len(h.view().Partitions) != 0 || len(h.view().Members) != 1 {
		t.Errorf("%+v", h.view())
	}
}

func TestABrokerThatStopsIsFoundWheneverItsGroupsBegan(t *testing.T) {
	both := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{{End: 1, Stable: 1}, {Partition: 1, End: 1, Stable: 1}}}
	h := emptyHarness(t, engine.Config{Cluster: "c"})
	h.apply(offsets.Event{Kind: offsets.KindReady})
	h.run(time.Minute)
	h.apply(offsets.Event{Kind: offsets.KindGroup, Group: "g", Generation: 1, Members: []offsets.Member{{ID: "m", Assigned: map[string][]int32{"t": {0, 1}}}}})
	h.run(10 * time.Second)
	h.run(4*time.Minute, both, commit("t", 0, 1), commit("t", 1, 1))
	h.run(5*time.Minute, watermark("t", 1), commit("t", 0, 1))
	h.expect("5m41s fired LagwatchBlind")
}

func TestWhatIsOverTheLimitIsAWarning(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.Cluster.PositionCount = model.MaxPositions
	h.run(time.Minute, commit("more", 0, 1))
	if told := h.Firing(alerting.UnwatchedIncident); len(told) != 1 || told[0].Labels[alerting.UnwatchedLabel] != "new groups and partitions" {
		t.Errorf("%+v", told)
	}
}

func TestAWarningOutlastsARestartAndManyShareOne(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	var hidden []offsets.Event
	const maxUnwatched = 100
	for i := range 2 * maxUnwatched {
		hidden = append(hidden, commit(fmt.Sprint("hidden-", i), 0, 1))
	}
	h.run(time.Minute, hidden...)
	h.restartWith(h.Firing(alerting.UnwatchedIncident), 1)
	h.run(5*time.Minute, hidden...)
	if len(h.transitions) != maxUnwatched+1 {
		t.Errorf("%d transitions", len(h.transitions))
	}
}
