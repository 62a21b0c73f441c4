package engine_test

import (
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/measure"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func (h *harness) expectStatus(want view.Status) {
	h.t.Helper()
	if got := h.view().Status; got != want {
		h.t.Errorf("at %v the status is %s, want %s", h.sim.Now(), got, want)
	}
}

// withLagRule gives an empty harness whose only rule fires at a lag above 100.
func withLagRule(t *testing.T) *harness {
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: A, expr: lag > 100}]"), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	return emptyHarness(t, engine.Config{Rules: ruleSet})
}

// ago dates an event some time before the simulation's start.
func ago(d time.Duration, e offsets.Event) offsets.Event {
	e.TS = sim.Epoch.Add(-d)
	return e
}

func TestHistoryBuildsTheModelAndNotifiesNobody(t *testing.T) {
	h := withLagRule(t)
	h.apply(source(offsets.Loading), watermark("t", 1200))
	h.apply(ago(2*time.Minute, commit("t", 0, 0)))
	h.apply(ago(time.Minute, commit("t", 0, 600)))
	h.expectStatus(view.StatusLoading)
	h.apply(ago(-time.Hour, commit("t", 0, 1200))) // the broker's clock is ahead
	h.apply(source(offsets.Live))
	h.expect()
	h.check(h.view().Signals, want{"lag": 0, "consume_rate": 10})
	h.expectStatus(view.StatusOK)
	if h.Cluster.Ready {
		t.Error("ready, though other shards may be loading")
	}
}

func TestAShardIsJudgedAsSoonAsItIsLive(t *testing.T) {
	h := withLagRule(t)
	other := commit("t", 0, 0)
	other.Group = "other"
	other.Shard = 1
	h.apply(commit("t", 0, 0), other, watermark("t", 500), source(offsets.Live))
	h.expect("0s fired A")
	h.apply(offsets.Event{Kind: offsets.KindReady})
	h.expect("0s fired A")
	if h.lastAlert().Group() != "other" {
		t.Errorf("fired for %s", h.lastAlert().Group())
	}
}

func TestUnreadableCommitsAreNotAStall(t *testing.T) {
	h := newHarness(t, 2, 1, "")
	h.run(2 * time.Minute)
	h.apply(source(offsets.Blind))
	h.all(func(p *sim.Partition) { p.Uncommitted = true })
	h.run(10 * time.Minute)
	h.expectStatus(view.StatusBlind)
	h.apply(source(offsets.Live))
	h.run(14 * time.Second)
	h.expectStatus(view.StatusBlind)
	h.all(resume)
	h.run(2 * time.Second)
	h.expectStatus(view.StatusOK)
	h.expect("2m31s fired LagwatchBlind", "12m16s resolved LagwatchBlind")
}

func TestAnAlertHoldsWhileLagwatchIsCutOff(t *testing.T) {
	h := newHarness(t, 2, 1, "")
	h.run(time.Minute)
	h.all(stop)
	h.run(2 * time.Minute)
	h.expect("2m0s fired ConsumerStalled")

	h.sim.CutOff = true
	h.all(resume)
	h.run(time.Hour)
	h.check(h.view().Signals, want{"lag": 2400, "lag_age": 129})
	h.expectStatus(view.StatusBlind)
	if !view.Alerts(h.Engine)[1].Held || h.partition(0).Status != "stale" {
		t.Errorf("%+v", view.Alerts(h.Engine))
	}
	h.sim.CutOff = false
	h.run(5 * time.Minute)
	// The alert resolves after one poll, 15 s of grace, and then keep_firing_for.
	h.expect("3m31s fired LagwatchBlind", "1h3m17s resolved LagwatchBlind", "1h4m17s resolved ConsumerStalled")
}

func TestOneSilentPartitionHidesNoOther(t *testing.T) {
	h := newHarness(t, 3, 1, "")
	h.run(time.Minute)
	h.sim.Partitions[0].Silent = true
	h.run(time.Minute)
	stop(h.sim.Partitions[1])
	h.run(80 * time.Second)
	h.expect("1m31s fired LagwatchBlind", "3m0s fired PartitionLagging")
}

func TestALateAnswerFromAFormerLeaderIsNoTruncation(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(time.Minute)
	late := watermark("t", 100)
	late.Asked = sim.Epoch.Add(50 * time.Second)
	h.apply(late)
	if end := *h.partition(0).End; end != 600 {
		t.Errorf("the end is %d", end)
	}
}

func TestAShardThatIsReadAgainKeepsAlertsAndLosesWhatIsGone(t *testing.T) {
	h := withLagRule(t)
	gone := commit("t", 0, 0)
	gone.Group = "gone"
	h.apply(commit("t", 0, 0), commit("u", 0, 0), gone, watermark("t", 500), offsets.Event{Kind: offsets.KindReady})
	h.expect("0s fired A", "0s fired A")

	h.apply(offsets.Event{Kind: offsets.KindSource, State: offsets.Loading, Reset: true})
	h.apply(commit("t", 0, 10))
	h.expect()
	h.apply(source(offsets.Live))
	h.run(time.Minute, watermark("t", 500))
	h.expect("0s resolved A")
	if h.transitions[2].Alert.Group() != "gone" || len(view.Groups(h.Engine)) != 1 || len(h.view().Partitions) != 1 || len(h.Firing("g")) != 1 {
		t.Errorf("groups: %+v", view.Groups(h.Engine))
	}
}

func TestADormantGroupIsListedButNotJudged(t *testing.T) {
	h := withLagRule(t)
	h.apply(ago(25*time.Hour, commit("t", 0, 0)), watermark("t", 500), offsets.Event{Kind: offsets.KindReady})
	h.expectStatus(view.StatusDormant)
	h.check(h.view().Signals, want{"lag": 500})
	h.expect()

	h.apply(commit("t", 0, 1))
	h.sim.Skip(25 * time.Hour)
	h.run(time.Minute, watermark("t", 500))
	h.expectStatus(view.StatusFiring)
	h.expect("0s fired A")
}

func TestATopicThatTheGroupHasLeftIsListedButNotJudged(t *testing.T) {
	h := withLagRule(t)
	h.sim.AddTopic("t", 1, 0, 0)
	h.apply(ago(2*time.Hour, commit("old", 0, 0)), ago(time.Hour, h.membership(1)), offsets.Event{Kind: offsets.KindReady})
	h.run(time.Minute, watermark("old", 500))
	h.check(h.view().Signals, want{"lag": 0, "partitions": 1})
	if last := h.view().Partitions[1]; last.Topic != "old" || last.Status != "abandoned" {
		t.Errorf("%+v", last)
	}
	h.expect()

	h.apply(commit("old", 0, 1)) // as a consumer does that assigns the topic to itself
	h.expect("1m0s fired A")
}

func TestARebalanceDoesNotAbandonATopic(t *testing.T) {
	h := withLagRule(t)
	h.sim.AddTopic("t", 1, 0, 0)
	both := h.membership(1)
	both.Members[0].Assigned["u"] = []int32{0}
	h.apply(both, commit("u", 0, 0), watermark("u", 500), offsets.Event{Kind: offsets.KindReady})
	h.run(time.Minute, watermark("u", 500))
	h.apply(h.membership(1))
	h.run(10*time.Second, watermark("u", 500))
	h.run(time.Minute, both, watermark("u", 500))
	h.expect("0s fired A")
}
