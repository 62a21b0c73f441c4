package engine

import (
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func (w *harness) expectStatus(want Status) {
	w.t.Helper()
	if got := w.view().Status; got != want {
		w.t.Errorf("at %v the status is %s, want %s", w.sim.Now(), got, want)
	}
}

func bare(t *testing.T) *harness {
	ruleSet, err := rules.Parse("test.yaml", []byte("rules: [{alert: A, expr: lag > 100}]"), Catalogue())
	if err != nil {
		t.Fatal(err)
	}
	return emptyHarness(t, Config{Rules: ruleSet})
}

func ago(d time.Duration, e offsets.Event) offsets.Event {
	e.TS = dawn.Add(-d)
	return e
}

func TestHistoryBuildsTheModelAndNotifiesNobody(t *testing.T) {
	w := bare(t)
	w.apply(source(offsets.Loading), watermark("t", 1200))
	w.apply(ago(2*time.Minute, commit("t", 0, 0)))
	w.apply(ago(time.Minute, commit("t", 0, 600)))
	w.expectStatus(StatusLoading)
	w.apply(ago(-time.Hour, commit("t", 0, 1200))) // the broker's clock is ahead
	w.apply(source(offsets.Live))
	w.expect()
	w.check(w.view().Signals, want{"lag": 0, "consume_rate": 10})
	w.expectStatus(StatusOK)
	if w.Ready() {
		t.Error("ready, though other shards may be loading")
	}
}

func TestAShardIsJudgedAsSoonAsItIsLive(t *testing.T) {
	w := bare(t)
	other := commit("t", 0, 0)
	other.Group = "other"
	other.Shard = 1
	w.apply(commit("t", 0, 0), other, watermark("t", 500), source(offsets.Live))
	w.expect("0s fired A")
	w.apply(offsets.Event{Kind: offsets.KindReady})
	w.expect("0s fired A")
	if w.lastAlert().Group() != "other" {
		t.Errorf("fired for %s", w.lastAlert().Group())
	}
}

func TestUnreadableCommitsAreNotAStall(t *testing.T) {
	w := newHarness(t, 2, 1, "")
	w.run(2 * time.Minute)
	w.apply(source(offsets.Blind))
	w.all(func(p *sim.Partition) { p.Uncommitted = true })
	w.run(10 * time.Minute)
	w.expectStatus(StatusBlind)
	w.apply(source(offsets.Live))
	w.run(14 * time.Second)
	w.expectStatus(StatusBlind)
	w.all(resume)
	w.run(2 * time.Second)
	w.expectStatus(StatusOK)
	w.expect("2m31s fired LagwatchBlind", "12m16s resolved LagwatchBlind")
}

func TestAnAlertHoldsWhileLagwatchIsCutOff(t *testing.T) {
	w := newHarness(t, 2, 1, "")
	w.run(time.Minute)
	w.all(stop)
	w.run(2 * time.Minute)
	w.expect("2m1s fired ConsumerStalled")

	w.sim.CutOff = true
	w.all(resume)
	w.run(time.Hour)
	w.check(w.view().Signals, want{"lag": 2400, "lag_age": 129})
	w.expectStatus(StatusBlind)
	if !w.Alerts()[1].Held || w.partition(0).Status != "stale" {
		t.Errorf("%+v", w.Alerts())
	}
	w.sim.CutOff = false
	w.run(5 * time.Minute)
	w.expect("3m31s fired LagwatchBlind", "1h3m17s resolved LagwatchBlind", "1h4m17s resolved ConsumerStalled") // a poll, 15s of grace, then keep_firing_for
}

func TestOneSilentPartitionHidesNoOther(t *testing.T) {
	w := newHarness(t, 3, 1, "")
	w.run(time.Minute)
	w.sim.Partitions[0].Silent = true
	w.run(time.Minute)
	stop(w.sim.Partitions[1])
	w.run(80 * time.Second)
	w.expect("1m31s fired LagwatchBlind", "3m1s fired PartitionLagging")
}

func TestALateAnswerFromAFormerLeaderIsNoTruncation(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.run(time.Minute)
	late := watermark("t", 100)
	late.Asked = dawn.Add(50 * time.Second)
	w.apply(late)
	if end := *w.partition(0).End; end != 600 {
		t.Errorf("the end is %d", end)
	}
}

func TestAShardThatIsReadAgainKeepsAlertsAndLosesWhatIsGone(t *testing.T) {
	w := bare(t)
	gone := commit("t", 0, 0)
	gone.Group = "gone"
	w.apply(commit("t", 0, 0), commit("u", 0, 0), gone, watermark("t", 500), offsets.Event{Kind: offsets.KindReady})
	w.expect("0s fired A", "0s fired A")

	w.apply(offsets.Event{Kind: offsets.KindSource, State: offsets.Loading, Reset: true})
	w.apply(commit("t", 0, 10))
	w.expect()
	w.apply(source(offsets.Live))
	w.run(time.Minute, watermark("t", 500))
	w.expect("0s resolved A")
	if w.transitions[2].Alert.Group() != "gone" || len(w.Groups()) != 1 || len(w.view().Partitions) != 1 || len(w.Firing("g")) != 1 {
		t.Errorf("groups: %+v", w.Groups())
	}
}

func TestADormantGroupIsListedButNotJudged(t *testing.T) {
	w := bare(t)
	w.apply(ago(25*time.Hour, commit("t", 0, 0)), watermark("t", 500), offsets.Event{Kind: offsets.KindReady})
	w.expectStatus(StatusDormant)
	w.check(w.view().Signals, want{"lag": 500})
	w.expect()

	w.apply(commit("t", 0, 1))
	w.sim.Skip(25 * time.Hour)
	w.run(time.Minute, watermark("t", 500))
	w.expectStatus(StatusFiring)
	w.expect("0s fired A")
}

func TestATopicThatTheGroupHasLeftIsListedButNotJudged(t *testing.T) {
	w := bare(t)
	w.sim.AddTopic("t", 1, 0, 0)
	w.apply(ago(2*time.Hour, commit("old", 0, 0)), ago(time.Hour, w.membership(1)), offsets.Event{Kind: offsets.KindReady})
	w.run(time.Minute, watermark("old", 500))
	w.check(w.view().Signals, want{"lag": 0, "partitions": 1})
	if last := w.view().Partitions[1]; last.Topic != "old" || last.Status != "abandoned" {
		t.Errorf("%+v", last)
	}
	w.expect()

	w.apply(commit("old", 0, 1)) // a consumer that assigns it to itself
	w.expect("1m0s fired A")
}

func TestARebalanceDoesNotAbandonATopic(t *testing.T) {
	w := bare(t)
	w.sim.AddTopic("t", 1, 0, 0)
	both := w.membership(1)
	both.Members[0].Assigned["u"] = []int32{0}
	w.apply(both, commit("u", 0, 0), watermark("u", 500), offsets.Event{Kind: offsets.KindReady})
	w.run(time.Minute, watermark("u", 500))
	w.apply(w.membership(1))
	w.run(10*time.Second, watermark("u", 500))
	w.run(time.Minute, both, watermark("u", 500))
	w.expect("0s fired A")
}
