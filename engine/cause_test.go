package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
)

func consuming(rate float64) func(*sim.Partition) { return func(p *sim.Partition) { p.Consume = rate } }

func TestEachCauseIsNamedWithItsPlaceAndNextStep(t *testing.T) {
	for _, test := range []struct {
		cause, partitions, hosts, nextStep string
		fault                              func(*harness)
	}{
		{"none", "", "", "threshold", func(*harness) {}},
		{"data_loss", "1", "192.0.2.2", "Offsets 3000 to 3099 of partition 1", func(w *harness) {
			w.all(stop)
			w.run(20 * time.Second)
			w.sim.Partitions[1].Start = 3100
		}},
		{"ahead_of_log", "3", "192.0.2.2", "offset 1000000 of t partition 3", func(w *harness) { w.sim.Partitions[3].Position = 1_000_000 }},
		{"rewound", "0", "192.0.2.1", "t partition 0 up to offset 3000", func(w *harness) {
			w.sim.Partitions[0].Position = 0
			w.sim.Partitions[0].Consume = 11
		}},
		{"open_transaction", "2", "", "offset 3000 of t partition 2", func(w *harness) {
			w.sim.Partitions[2].End = 3001
			w.sim.Partitions[2].Open = true
		}},
		{"rebalance_loop", "", "", "at 100ms a record, its 240,000 ms allow 1,920 records", func(w *harness) {
			w.all(consuming(5))
			w.run(time.Minute)
			w.all(stop)
			for i := range 3 {
				w.run(time.Minute)
				members := w.membership(2)
				members.Members[0].ID = fmt.Sprint("new", i)
				members.Members[0].MaxPollIntervalMS = 240_000
				w.apply(members)
			}
		}},
		{"no_members", "", "", "why the last one left", func(w *harness) { w.all(stop); w.apply(w.membership(0)) }},
		{"hot_partition", "1", "192.0.2.2", "500/s, 50 times the topic's other partitions. Find the key", func(w *harness) { w.sim.Partitions[1].Produce = 500 }},
		{"traffic_surge", "", "", "It needs 3 members to keep up, and has 2", func(w *harness) { w.all(func(p *sim.Partition) { p.Produce = 150 }) }},
		{"traffic_surge", "", "", "It needs 10 members, but has 4 partitions", func(w *harness) { w.all(func(p *sim.Partition) { p.Produce = 500 }) }},
		{"intermittent", "", "", "stops and starts", func(w *harness) {
			for range 4 {
				w.all(consuming(0))
				w.run(40 * time.Second)
				w.all(consuming(10))
				w.run(time.Minute)
			}
		}},
		{"stalled", "", "", "thread dump", func(w *harness) { w.all(stop) }},
		{"slow_member", "0,2", "192.0.2.1", "On 192.0.2.1, check CPU throttling", func(w *harness) { stop(w.sim.Partitions[0]); w.sim.Partitions[2].Consume = 3 }},
		{"stuck_partition", "0,3", "192.0.2.1,192.0.2.2", "offset 3000 of t partition 0", func(w *harness) { stop(w.sim.Partitions[0]); stop(w.sim.Partitions[3]) }},
		{"slow_consumer", "", "", "A member takes 250ms over each record", func(w *harness) { w.all(consuming(2)) }},
		{"unknown", "", "", "from the outside in", func(w *harness) {
			w.all(func(p *sim.Partition) {
				p.Produce = 50
				p.Consume = 5
			})
		}},
	} {
		t.Run(test.cause, func(t *testing.T) {
			w := newHarness(t, 4, 2, "- {alert: Always, expr: lag >= 0}\n- {alert: Named, expr: 'cause == \""+test.cause+"\"'}")
			w.runbook = "http://lagwatch.example.com/runbook"
			w.run(5 * time.Minute)
			test.fault(w)
			w.run(2 * time.Minute)
			alerts := w.Firing("g")
			if len(alerts) != 2 {
				t.Fatalf("the cause is %s", w.view().Cause)
			}
			for _, a := range alerts {
				w.checkAnnotations(a, map[string]string{
					"cause": test.cause, "partitions": test.partitions, "hosts": test.hosts, "runbook_url": w.runbook + "#" + test.cause,
				})
				if !strings.Contains(a.Annotations["next_step"], test.nextStep) {
					t.Errorf("next step: %s", a.Annotations["next_step"])
				}
			}
			if last := w.transitions[len(w.transitions)-1]; test.cause != "none" && (last.Kind != Changed || last.Alert.Annotations["cause"] != test.cause) {
				t.Errorf("the change of cause was not reported: %+v", last)
			}
		})
	}
}

func TestOnePartitionLaggingAmongTenIsNamedWithItsOwner(t *testing.T) {
	w := newHarness(t, 10, 3, "")
	w.run(2 * time.Minute)
	p := w.sim.Partitions[7]
	p.Produce = 0
	p.Consume = 0
	p.End += 1000
	w.run(10 * time.Minute)

	w.expect("3m1s fired PartitionLagging")
	w.check(w.partition(7).Signals, want{"lag": 1000, "skew": 1000, "lag_share": 1})
	w.checkAnnotations(w.lastAlert(), map[string]string{
		"cause": "stuck_partition", "topics": "t", "partitions": "7", "hosts": "192.0.2.2", "client_ids": "worker-1",
		"description": "g is 1,000 records behind, and the oldest has waited 1m1s. It consumes 90/s while producers write 107/s. " +
			"The worst is t partition 7, with 1,000 records from offset 1200, owned by worker-1 on 192.0.2.2.",
	})
}

func TestADrainingGroupKeepsItsCauseAndSaysWhenItWillBeDone(t *testing.T) {
	w := newHarness(t, 4, 2, "")
	w.run(2 * time.Minute)
	w.all(stop)
	w.apply(w.membership(0))
	w.run(10 * time.Minute)
	w.expect("3m1s fired ConsumerStalled")

	w.apply(w.membership(2))
	w.all(func(p *sim.Partition) {
		p.Consume = 30
		p.Uncommitted = false
	})
	w.run(3 * time.Minute)
	a := w.Firing("g")[0].Annotations
	if a["cause"] != "no_members" || !strings.Contains(a["description"], "caught up in about 2m.") || w.view().Signals["shape"].Text != "draining" {
		t.Errorf("while it drains: %v", a)
	}
	w.check(w.view().Signals, want{"catch_up_time": 120, "capacity": 120, "members_needed": 1})
	w.run(10 * time.Minute)
	w.expect("17m55s resolved ConsumerStalled")
	w.checkAnnotations(w.lastAlert(), map[string]string{"cause": "no_members", "resolution": "recovered"})
}

func TestJumpingOverLostRecordsIsNoRecovery(t *testing.T) {
	w := newHarness(t, 1, 1, "")
	w.run(10 * time.Second)
	w.all(stop)
	w.run(5 * time.Minute)
	w.sim.Partitions[0].Start = 2600
	w.run(10 * time.Second)
	w.all(resume)
	w.run(2 * time.Minute)
	w.checkAnnotations(w.lastAlert(), map[string]string{
		"resolution": "skipped", "cause": "data_loss",
		"description": "g skipped 2500 records that retention had deleted. It has no lag.",
	})
}

func TestABrokerIsNamedWhenManyGroupsLagOnItAlone(t *testing.T) {
	for groups, broker := range map[int]string{2: "", 3: "7"} {
		w := newHarness(t, 0, 0, "")
		for second := range int64(400) {
			slow, quick := watermark("slow", 10*second), watermark("quick", 10*second)
			slow.Leader, quick.Leader = new(int32(7)), new(int32(0))
			events := []offsets.Event{slow, quick}
			for i := range groups {
				for _, e := range []offsets.Event{commit("slow", 0, 10*min(second, 200)), commit("quick", 0, 10*second)} {
					e.Group = fmt.Sprint("g", i)
					events = append(events, e)
				}
			}
			w.run(time.Second, events...)
		}
		a := w.lastAlert().Annotations
		if a["broker"] != broker || strings.Contains(a["description"], "3 groups lag only on partitions that broker 7 leads") != (broker != "") {
			t.Errorf("with %d groups: %v", groups, a)
		}
	}
}
