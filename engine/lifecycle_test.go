package engine_test

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/engine/alerting"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
)

const lagRule = "- {alert: A, expr: lag > 100, for: 30s, clear: lag < 10, keep_firing_for: 1m}"

// withFixedLag gives a harness whose one partition has exactly the lag that a test sets.
func withFixedLag(t *testing.T, ruleFile string) (h *harness, lagFor func(lag int64, d time.Duration)) {
	h = newHarness(t, 1, 1, ruleFile)
	p := h.sim.Partitions[0]
	h.set(0, sim.Partition{End: 10_000, Position: 10_000})
	h.run(2 * time.Second)
	return h, func(lag int64, d time.Duration) {
		p.Position = float64(p.End - lag)
		h.run(d)
	}
}

func TestForMustBeUnbroken(t *testing.T) {
	h, lagFor := withFixedLag(t, lagRule)
	lagFor(500, 30*time.Second)
	alerts := view.Alerts(h.Engine)
	if len(alerts) != 1 || alerts[0].State != alerting.StatePending || h.view().Status != view.StatusPending || len(h.Firing("g")) > 0 {
		t.Errorf("alerts: %+v", alerts)
	}
	lagFor(100, time.Second)
	lagFor(500, time.Hour)
	h.expect("1m4s fired A")
	if a := h.lastAlert(); a.ActiveAt != sim.Epoch.Add(34*time.Second) || a.FiredAt != sim.Epoch.Add(64*time.Second) {
		t.Errorf("active at %v, fired at %v", a.ActiveAt, a.FiredAt)
	}
}

func TestClearingNeedsClearWithoutABreak(t *testing.T) {
	h, lagFor := withFixedLag(t, lagRule)
	lagFor(500, 58*time.Second)
	h.expect("33s fired A")
	lagFor(50, 10*time.Minute) // neither expr nor clear is true
	lagFor(0, 50*time.Second)
	lagFor(50, 10*time.Second)
	lagFor(0, 50*time.Second)
	lagFor(500, 10*time.Second)
	h.expect()
	lagFor(0, 5*time.Minute)
	h.expect("14m1s resolved A")
	h.checkAnnotations(h.lastAlert(), map[string]string{"resolution": "recovered", "description": "g has recovered. It has no lag."})
	if len(view.Alerts(h.Engine)) > 0 || h.view().Status != view.StatusOK {
		t.Errorf("left over: %+v", view.Alerts(h.Engine))
	}
}

func TestARuleWithNoWaitsActsInTheSameStep(t *testing.T) {
	h, _ := withFixedLag(t, "- {alert: A, expr: lag > 100}")
	h.sim.Skip(300 * time.Millisecond)
	h.apply(commit("t", 0, 0))
	h.sim.Skip(time.Millisecond)
	h.apply(commit("t", 0, 10_000))
	h.expect("2.3s fired A", "2.301s resolved A")
}

func TestAStepIsJudgedWhole(t *testing.T) {
	h, _ := withFixedLag(t, "- {alert: A, expr: lag > 100}")
	h.apply(watermark("t", 20_000), commit("t", 0, 20_000))
	h.expect()
}

func TestUnknownPausesBothWaits(t *testing.T) {
	// With no members, 0/0 is unknown.
	h, lagFor := withFixedLag(t, "- {alert: A, expr: lag * members / members > 100, for: 30s, keep_firing_for: 30s}")
	unknownFor := func(d time.Duration) {
		h.apply(h.membership(0))
		h.run(d)
		if !view.Alerts(h.Engine)[0].Held {
			t.Error("the alert is not held")
		}
		h.apply(h.membership(1))
	}
	lagFor(500, 21*time.Second)
	unknownFor(time.Hour)
	h.run(time.Minute)
	lagFor(0, 21*time.Second)
	unknownFor(time.Hour)
	h.run(time.Minute)
	h.expect("1h0m33s fired A", "2h1m54s resolved A")
}

func TestTimersAloneCanFireAnAlert(t *testing.T) {
	h, _ := withFixedLag(t, "- {alert: A, expr: lag > 100, for: 3s}")
	h.sim.Skip(500 * time.Millisecond)
	h.apply(commit("t", 0, 0))
	for due, ok := h.Due(); ok; due, ok = h.Due() {
		h.sim.Skip(due.Sub(sim.Epoch) - h.sim.Now())
		h.apply()
	}
	h.expect("6s fired A", "33s fired LagwatchBlind")
	if h.sim.Now() != 33*time.Second {
		t.Errorf("the timers ran until %v, though nothing could change after 33s", h.sim.Now())
	}
}

func TestAnAlertWhoseSubjectGoesAwayIsRemoved(t *testing.T) {
	for name, events := range map[string][]offsets.Event{
		"group deleted":  {{Kind: offsets.KindGroupDeleted, Group: "g"}},
		"topic deleted":  {{Kind: offsets.KindTopicDeleted, Topic: "t"}},
		"commit deleted": {{Kind: offsets.KindGroup, Group: "g"}, {Kind: offsets.KindCommitDeleted, Group: "g", Topic: "t"}},
		"commit of -1":   {{Kind: offsets.KindGroup, Group: "g"}, commit("t", 0, -1)},
	} {
		t.Run(name, func(t *testing.T) {
			h, lagFor := withFixedLag(t, `
- {alert: G, expr: lag > 1}
- {alert: T, scope: topic, expr: lag > 1}
- {alert: P, scope: partition, expr: lag > 1}`)
			lagFor(500, time.Second)
			h.expect("3s fired G", "3s fired T", "3s fired P/0")
			h.apply(events...)
			h.expect("3s resolved P/0", "3s resolved T", "3s resolved G")
			h.checkAnnotations(h.lastAlert(), map[string]string{"resolution": "removed"})
			if stats := h.Stats(); stats.Partitions+stats.Firing+stats.Pending != 0 {
				t.Errorf("left over: %+v", stats)
			}
		})
	}
}

func TestAlertsThatAreRemovedTogetherGiveTheSkewThatTheyHad(t *testing.T) {
	h := newHarness(t, 0, 0, `- {alert: A, scope: partition, expr: lag > 0, annotations: {note: "{{ .skew }}"}}`)
	marks := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{
		{Partition: 0, End: 100, Stable: 100},
		{Partition: 1, End: 400, Stable: 400},
	}}
	h.apply(marks, commit("t", 0, 0), commit("t", 1, 0))
	h.apply(commit("t", 0, -1), commit("t", 1, -1))
	h.expect("0s fired A/0", "0s fired A/1", "0s resolved A/0", "0s resolved A/1")
	h.checkAnnotations(h.lastAlert(), map[string]string{"resolution": "removed", "note": "4"})
}

func TestARemovedPartitionLeavesTheSkewOfAGroupThatCannotBeJudged(t *testing.T) {
	h := newHarness(t, 0, 0, "- {alert: A, expr: max_skew > 2}")
	marks := offsets.Event{Kind: offsets.KindWatermarks, Topic: "t", Watermarks: []offsets.Watermark{
		{Partition: 0, End: 100, Stable: 100},
		{Partition: 1, End: 400, Stable: 400},
	}}
	h.apply(marks, commit("t", 0, 0), commit("t", 1, 0))
	h.check(h.view().Signals, want{"max_skew": 4})
	h.apply(source(offsets.Blind), commit("t", 1, -1))
	h.check(h.view().Signals, want{"max_skew": 1})
}

func TestIdentityIsTheLabels(t *testing.T) {
	h, lagFor := withFixedLag(t, `- {alert: A, scope: partition, expr: lag > 1, severity: info, labels: {team: x},
  annotations: {
    summary: "{{ .team }}/{{ .partition }}",
    note: "{{ .lag }} at {{ .produce_rate }} for {{ .lag_age }} on {{ .host }}"}}`)
	lagFor(5000, time.Second)
	a := h.lastAlert()
	labels := map[string]string{
		"alertname": "A", "severity": "info", "cluster": "c", "group": "g", "topic": "t", "partition": "0", "team": "x",
	}
	if a.Fingerprint != alerting.Fingerprint(labels) {
		t.Errorf("labels %v", a.Labels)
	}
	h.checkAnnotations(a, map[string]string{"summary": "x/0", "note": "5,000 at 5,000/s for 2s on 192.0.2.1"})

	if got, want := alerting.Fingerprint(labels), alertmanagersFingerprint(labels); got != want {
		t.Errorf("fingerprint %s, but Alertmanager's is %s", got, want)
	}
}

func alertmanagersFingerprint(labels map[string]string) string {
	return model.Fingerprint(model.LabelsToSignature(labels)).String()
}
