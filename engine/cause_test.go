package engine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/sim"
	"lagwatch/offsets"
)

func TestEachCauseIsNamedWithItsPlaceAndNextStep(t *testing.T) {
	for _, test := range []struct {
		cause, partitions, hosts, nextStep string
		fault                              func(*harness)
	}{
		{"none", "", "", "no cause so far", func(*harness) {}},
		{"data_loss", "1", "192.0.2.2", "Offsets 3000 to 3099 of partition 1", func(h *harness) {
			h.all(stop)
			h.run(20 * time.Second)
			h.sim.Partitions[1].Start = 3100
		}},
		{"ahead_of_log", "3", "192.0.2.2", "offset 1000000 of t partition 3", func(h *harness) {
			h.sim.Partitions[3].Position = 1_000_000
		}},
		{"rewound", "0", "192.0.2.1", "t partition 0 up to offset 3000", func(h *harness) {
			h.sim.Partitions[0].Position = 0
			h.sim.Partitions[0].Consume = 11
		}},
		{"open_transaction", "2", "", "offset 3000 of t partition 2", func(h *harness) {
			h.sim.Partitions[2].End = 3001
			h.sim.Partitions[2].Open = true
		}},
		{"rebalance_loop", "", "", "at 100ms a record, its 240,000 ms allow 1,920 records", func(h *harness) {
			h.all(consuming(5))
			h.run(time.Minute)
			h.all(stop)
			for i := range 3 {
				h.run(time.Minute)
				members := h.membership(2)
				members.Members[0].ID = fmt.Sprint("new", i)
				members.Members[0].ClientID = "consumer-g-1"
				members.Members[0].MaxPollIntervalMS = 240_000
				h.apply(members)
			}
		}},
		{"no_members", "", "", "why the last one left", func(h *harness) {
			h.all(stop)
			h.apply(h.membership(0))
		}},
		{"hot_partition", "1", "192.0.2.2", "500/s, 50 times the topic's other partitions. Find the key", func(h *harness) {
			h.sim.Partitions[1].Produce = 500
		}},
		// Of three members on four partitions, one would have two, as each has now.
		{"traffic_surge", "", "", "It needs 4 members to keep up, and has 2", func(h *harness) { h.all(producing(150)) }},
		{"traffic_surge", "", "", "It needs 10 members, but has 4 partitions", func(h *harness) { h.all(producing(500)) }},
		{"intermittent", "", "", "stops and starts", func(h *harness) {
			for range 4 {
				h.all(consuming(0))
				h.run(40 * time.Second)
				h.all(consuming(10))
				h.run(time.Minute)
			}
		}},
		{"stalled", "", "", "thread dump", func(h *harness) { h.all(stop) }},
		{"slow_member", "0,2", "192.0.2.1", "On 192.0.2.1, check CPU throttling", func(h *harness) {
			stop(h.sim.Partitions[0])
			h.sim.Partitions[2].Consume = 3
		}},
		{"stuck_partition", "0,3", "192.0.2.1,192.0.2.2", "offset 3000 of t partition 0", func(h *harness) {
			stop(h.sim.Partitions[0])
			stop(h.sim.Partitions[3])
		}},
		{"slow_consumer", "", "", "A member takes 250ms over each record", func(h *harness) { h.all(consuming(2)) }},
		{"traffic_surge", "", "", "traffic has risen from 40/s to 200/s, and the group has slowed to 20/s", func(h *harness) {
			h.all(func(p *sim.Partition) {
				p.Produce = 50
				p.Consume = 5
			})
		}},
		{"slow_consumer", "", "", "has slowed from 40/s to 8/s, and traffic has risen to 52/s", func(h *harness) {
			h.all(func(p *sim.Partition) {
				p.Produce = 13
				p.Consume = 2
			})
		}},
		{"unassigned", "1,3", "", "No consumer has taken t partition 1", func(h *harness) {
			members := h.membership(2)
			members.Members = members.Members[:1]
			h.apply(members)
			stop(h.sim.Partitions[1])
			stop(h.sim.Partitions[3])
		}},
	} {
		t.Run(test.cause, func(t *testing.T) {
			h := newHarness(t, 4, 2, "- {alert: Always, expr: lag >= 0}\n- {alert: Named, expr: 'cause == \""+test.cause+"\"'}")
			const runbook = "http://lagwatch.example.com/runbook"
			h.SetRunbook(runbook)
			h.run(5 * time.Minute)
			test.fault(h)
			h.run(2 * time.Minute)
			alerts := h.Firing("g")
			if len(alerts) != 2 {
				t.Fatalf("the cause is %s", h.view().Cause)
			}
			for _, a := range alerts {
				h.checkAnnotations(a, map[string]string{
					"cause":       test.cause,
					"partitions":  test.partitions,
					"hosts":       test.hosts,
					"runbook_url": runbook + "#" + test.cause,
				})
				if !strings.Contains(a.Annotations["next_step"], test.nextStep) {
					t.Errorf("next step: %s", a.Annotations["next_step"])
				}
			}
			last := h.transitions[len(h.transitions)-1]
			if test.cause != "none" && (last.Kind != alerting.Changed || last.Alert.Annotations["cause"] != test.cause) {
				t.Errorf("the change of cause was not reported: %+v", last)
			}
		})
	}
}

func TestOnePartitionLaggingAmongTenIsNamedWithItsOwner(t *testing.T) {
	h := newHarness(t, 10, 3, "")
	h.run(2 * time.Minute)
	p := h.sim.Partitions[7]
	p.Produce = 0
	p.Consume = 0
	p.End += 1000
	h.run(10 * time.Minute)

	h.expect("3m0s fired PartitionLagging")
	h.check(h.partition(7).Signals, want{"lag": 1000, "skew": 1000, "lag_share": 1})
	h.checkAnnotations(h.lastAlert(), map[string]string{
		"cause": "stuck_partition", "topics": "t", "partitions": "7", "hosts": "192.0.2.2", "client_ids": "worker-1",
		"description": "g is 1,000 records behind, and the oldest has waited 1m. It consumes 90/s while producers write 107/s. " +
			"The worst is t partition 7, with 1,000 records from offset 1200, owned by worker-1 on 192.0.2.2.",
	})
}

func TestADrainingGroupKeepsItsCauseAndSaysWhenItWillBeDone(t *testing.T) {
	h := newHarness(t, 4, 2, "")
	h.run(2 * time.Minute)
	h.all(stop)
	h.apply(h.membership(0))
	h.run(10 * time.Minute)
	h.expect("3m0s fired ConsumerStalled")

	h.apply(h.membership(2))
	h.all(func(p *sim.Partition) {
		p.Consume = 30
		p.Uncommitted = false
	})
	h.run(3 * time.Minute)
	a := h.Firing("g")[0].Annotations
	shape := h.view().Signals["shape"].Text
	if a["cause"] != "no_members" || !strings.Contains(a["description"], "caught up in about 2m.") || shape != "draining" {
		t.Errorf("while it drains: %v", a)
	}
	h.check(h.view().Signals, want{"catch_up_time": 120, "capacity": 120, "members_needed": 1})
	h.run(10 * time.Minute)
	h.expect("17m55s resolved ConsumerStalled")
	h.checkAnnotations(h.lastAlert(), map[string]string{"cause": "no_members", "resolution": "recovered"})
}

func TestJumpingOverLostRecordsIsNoRecovery(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(10 * time.Second)
	h.all(stop)
	h.run(5 * time.Minute)
	h.sim.Partitions[0].Start = 2600
	h.run(10 * time.Second)
	h.all(resume)
	h.run(2 * time.Minute)
	h.checkAnnotations(h.lastAlert(), map[string]string{
		"resolution": "skipped", "cause": "data_loss",
		"description": "g skipped 2500 records that retention had deleted. It has no lag.",
	})
}

func TestABrokerIsNamedWhenManyGroupsLagOnItAlone(t *testing.T) {
	for groups, broker := range map[int]string{2: "", 3: "7"} {
		h := newHarness(t, 0, 0, "")
		for second := range int64(400) {
			slow := watermark("slow", 10*second)
			slow.Leader = new(int32(7))
			quick := watermark("quick", 10*second)
			quick.Leader = new(int32(0))
			events := []offsets.Event{slow, quick}
			for i := range groups {
				for _, e := range []offsets.Event{commit("slow", 0, 10*min(second, 200)), commit("quick", 0, 10*second)} {
					e.Group = fmt.Sprint("g", i)
					events = append(events, e)
				}
			}
			h.run(time.Second, events...)
		}
		a := h.lastAlert().Annotations
		described := strings.Contains(a["description"], "3 groups lag only on partitions that broker 7 leads")
		if a["broker"] != broker || described != (broker != "") {
			t.Errorf("with %d groups: %v", groups, a)
		}
	}
}

func TestASurgeJustAfterTheStartIsNoPartOfWhatIsUsual(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.all(consuming(12))
	h.run(20 * time.Second)
	h.all(producing(100))
	h.run(2 * time.Minute)
	if a := h.lastAlert().Annotations; a["cause"] != "traffic_surge" || !strings.Contains(a["next_step"], "from 10/s to 100/s") {
		t.Errorf("%v", a)
	}
}
