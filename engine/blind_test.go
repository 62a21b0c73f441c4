package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
)

func TestBlindnessIsOneAlertWithItsReason(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	blind := func(shard int32) offsets.Event {
		return offsets.Event{Kind: offsets.KindSource, Shard: shard, State: offsets.Blind, Reason: fmt.Sprint("broker ", shard, " is down")}
	}
	w.apply(blind(0))
	w.run(29 * time.Second)
	w.apply(source(offsets.Live))
	w.run(time.Minute)
	w.expect()

	w.apply(blind(4))
	w.run(10 * time.Second)
	w.apply(blind(0))
	w.run(time.Minute)
	w.checkAnnotations(w.Firing("")[0], map[string]string{"description": "lagwatch cannot read the commits in 2 of 2 shards: broker 4 is down."})
	w.apply(offsets.Event{Kind: offsets.KindReady})
	w.run(time.Minute)
	w.expect("2m0s fired LagwatchBlind", "2m55s resolved LagwatchBlind")
}

func TestAStartThatDoesNotFinishIsBlindness(t *testing.T) {
	for progress, want := range map[bool]string{false: "31s fired LagwatchBlind", true: "10m1s fired LagwatchBlind"} {
		w := emptyHarness(t, Config{})
		loading := source(offsets.Loading)
		w.apply(loading)
		loading.Progress = 0.25
		if !progress {
			loading = offsets.Event{}
		}
		w.run(11*time.Minute, loading)
		w.expect(want)
		if progress && !strings.Contains(w.lastAlert().Annotations["description"], "at 25% in all") {
			t.Error(w.lastAlert().Annotations)
		}
	}
}

func TestATopicThatLagwatchMayNotSeeIsNoBlindness(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.run(5*time.Minute, commit("hidden", 0, 1))
	w.expect()
}

func TestOnlyWhatStandsStillIsAskedAbout(t *testing.T) {
	w := newHarness(t, 4, 1, "")
	asked := func() (text string) {
		for _, q := range w.Questions() {
			text += fmt.Sprintf("%s/%d@%d ", []string{"tail", "past", "transaction"}[q.About], q.Partition, q.Offset)
		}
		return text
	}
	w.run(time.Minute)
	if asked() != "" {
		t.Error(asked())
	}
	w.set(0, sim.Partition{End: 601, Position: 600})
	stop(w.sim.Partitions[1])
	w.sim.Partitions[2].End = 601
	w.sim.Partitions[2].Open = true
	w.run(70 * time.Second)
	if asked() != "tail/0@600 transaction/2@600 " {
		t.Error(asked())
	}
	w.apply(offsets.Event{Kind: offsets.KindTransaction, Topic: "t", Partition: 2, Offset: 600, TransactionalID: "payer"})
	w.checkAnnotations(w.Firing("g")[0], map[string]string{"cause": "open_transaction", "transactional_id": "payer"})

	w.restart(1)
	w.run(20 * time.Second)
	if strings.Count(asked(), "past") != 3 {
		t.Error(asked())
	}
}

func TestAShareGroupIsJudgedByItsOffsetsAlone(t *testing.T) {
	w := newHarness(t, 0, 0, "")
	stop(w.sim.AddTopic("t", 1, 10, 0)[0])
	members := w.membership(1)
	members.Share = true
	w.run(20*time.Minute, members)
	w.expect()
	if len(w.view().Partitions) != 0 || len(w.view().Members) != 1 {
		t.Errorf("%+v", w.view())
	}
}
