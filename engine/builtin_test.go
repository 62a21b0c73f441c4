package engine

import (
	"strings"
	"testing"
	"time"
)

func TestOnePartitionLaggingAmongNineIsNamedWithItsOwner(t *testing.T) {
	w := newWorld(t, 10, 3, "")
	w.run(2 * time.Minute)
	p := w.partitions[7]
	p.produce, p.consume, p.end = 0, 0, p.end+1000
	w.run(10 * time.Minute)

	w.expect("3m16s fired PartitionLagging/7")
	w.check(w.partition(7).Signals, want{"lag": 1000, "skew": 1000, "lag_share": 1})
	w.checkAnnotations(w.lastAlert(), map[string]string{
		"summary": "g lags on t partition 7", "cause": "stuck_partition",
		"topics": "t", "partitions": "7", "hosts": "192.0.2.1", "client_ids": "client-1",
		"description": "g on t partition 7 is 1,000 records behind, and the oldest has waited 1m16s. " +
			"It consumes nothing. It is at offset 1200, owned by client-1 on 192.0.2.1.",
	})
	if first := w.view().Partitions[0]; first.Partition != 7 || *first.Member != "m1" {
		t.Errorf("the worst partition is %+v", first)
	}
}

func TestAStoppedConsumerFiresOnceAndResolvesOnce(t *testing.T) {
	w := newWorld(t, 4, 2, "")
	w.run(2 * time.Minute)
	w.all(stop)
	w.apply(w.membership(0))
	w.run(10 * time.Minute)
	w.expect("3m16s fired ConsumerFallingBehind")
	w.checkAnnotations(w.lastAlert(), map[string]string{"cause": "no_members", "partitions": ""})

	w.apply(w.membership(2))
	w.all(func(p *simulated) { p.consume, p.mute = 30, false })
	w.run(3 * time.Minute)
	if cause := w.view().Cause; cause != "no_members" {
		t.Errorf("while it drains, the cause is %s", cause)
	}
	w.run(10 * time.Minute)
	w.expect("17m8s resolved ConsumerFallingBehind")
	w.checkAnnotations(w.lastAlert(), map[string]string{"cause": "no_members", "resolution": "recovered"})
}

func TestHealthyGroupsAreQuiet(t *testing.T) {
	for name, story := range map[string]func(*world){
		"a large lag that is little time": func(w *world) {
			w.all(func(p *simulated) { *p = simulated{produce: 50_000, consume: 50_000, end: 500_000} })
		},
		"a burst that drains in half a minute": func(w *world) {
			w.run(5 * time.Minute)
			w.all(func(p *simulated) { p.end += 2700 })
		},
		"a deploy that takes 50 seconds": func(w *world) {
			w.run(5 * time.Minute)
			w.all(stop)
			w.run(50*time.Second, w.membership(0))
			w.apply(w.membership(2))
			w.all(resume)
		},
		"commits once a minute": func(w *world) { w.commitEvery = time.Minute },
		"one hot key that is kept up with": func(w *world) {
			w.commitEvery, w.partitions[0].produce, w.partitions[0].consume = 5*time.Second, 5000, 9000
		},
		"a transaction marker at the end of each partition": func(w *world) {
			w.all(func(p *simulated) { *p = simulated{end: 100, read: 99} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 6, 2, "")
			story(w)
			w.run(30 * time.Minute)
			w.expect()
		})
	}
}

func TestCauses(t *testing.T) {
	for _, test := range []struct {
		cause, partitions, nextStep string
		fault                       func(*world)
	}{
		{"none", "", "threshold", func(*world) {}},
		{"data_loss", "1", "Offsets 1200 to 1299 of partition 1", func(w *world) {
			w.all(stop)
			w.run(20 * time.Second)
			w.partitions[1].start = 1300
		}},
		{"open_transaction", "2", "offset 1200 of t partition 2", func(w *world) { w.partitions[2].end, w.partitions[2].open = 1201, 1 }},
		{"no_members", "", "why the last one left", func(w *world) { w.all(stop); w.apply(w.membership(0)) }},
		{"stalled", "", "thread dump", func(w *world) { w.all(stop) }},
		{"stuck_partition", "0,3", "offset 1200 of t partition 0", func(w *world) { stop(w.partitions[0]); stop(w.partitions[3]) }},
		{"unknown", "", "consume rate", func(w *world) { w.all(func(p *simulated) { p.consume = 2 }) }},
		{"unknown", "", "consume rate", func(w *world) { stop(w.partitions[0]); stop(w.partitions[2]) }}, // all of one member's
	} {
		t.Run(test.cause, func(t *testing.T) {
			w := newWorld(t, 4, 2, "- {alert: Always, expr: lag >= 0}\n- {alert: Named, expr: 'cause == \""+test.cause+"\"'}")
			w.run(2 * time.Minute)
			test.fault(w)
			w.run(3 * time.Minute)
			alerts := w.Firing("g")
			if len(alerts) != 2 {
				t.Fatalf("the cause is %s", w.view().Cause)
			}
			for _, a := range alerts {
				w.checkAnnotations(a, map[string]string{"cause": test.cause, "partitions": test.partitions})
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

func TestJumpingOverLostRecordsIsNoRecovery(t *testing.T) {
	w := newWorld(t, 1, 1, "")
	w.all(stop)
	w.run(5 * time.Minute)
	w.partitions[0].start = 2500
	w.run(10 * time.Second)
	w.all(resume)
	w.run(time.Minute)
	w.checkAnnotations(w.lastAlert(), map[string]string{
		"resolution": "skipped", "cause": "data_loss",
		"description": "g skipped 2500 records that retention had deleted. It has no lag.",
	})
}
