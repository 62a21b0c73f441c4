package engine

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
)

const lagRule = "- {alert: A, expr: lag > 100, for: 30s, clear: lag < 10, keep_firing_for: 1m}"

// still gives a harness whose one partition has exactly the lag that a test sets.
func still(t *testing.T, ruleFile string) (w *harness, lagFor func(lag int64, d time.Duration)) {
	w = newHarness(t, 1, 1, ruleFile)
	p := w.sim.Partitions[0]
	w.set(0, sim.Partition{End: 10_000, Position: 10_000})
	w.run(2 * time.Second)
	return w, func(lag int64, d time.Duration) {
		p.Position = float64(p.End - lag)
		w.run(d)
	}
}

func TestForMustBeUnbroken(t *testing.T) {
	w, lagFor := still(t, lagRule)
	lagFor(500, 30*time.Second)
	if alerts := w.Alerts(); len(alerts) != 1 || alerts[0].State != StatePending || w.view().Status != StatusPending || len(w.Firing("g")) > 0 {
		t.Errorf("alerts: %+v", alerts)
	}
	lagFor(100, time.Second)
	lagFor(500, time.Hour)
	w.expect("1m4s fired A")
	if a := w.lastAlert(); a.ActiveAt != dawn.Add(34*time.Second) || a.FiredAt != dawn.Add(64*time.Second) {
		t.Errorf("active at %v, fired at %v", a.ActiveAt, a.FiredAt)
	}
}

func TestClearingNeedsClearWithoutABreak(t *testing.T) {
	w, lagFor := still(t, lagRule)
	lagFor(500, 58*time.Second)
	w.expect("33s fired A")
	lagFor(50, 10*time.Minute) // neither expr nor clear
	lagFor(0, 50*time.Second)
	lagFor(50, 10*time.Second)
	lagFor(0, 50*time.Second)
	lagFor(500, 10*time.Second)
	w.expect()
	lagFor(0, 5*time.Minute)
	w.expect("14m1s resolved A")
	w.checkAnnotations(w.lastAlert(), map[string]string{"resolution": "recovered", "description": "g has recovered. It has no lag."})
	if len(w.Alerts()) > 0 || w.view().Status != StatusOK {
		t.Errorf("left over: %+v", w.Alerts())
	}
}

func TestARuleWithNoWaitsActsInTheSameStep(t *testing.T) {
	w, _ := still(t, "- {alert: A, expr: lag > 100}")
	w.sim.Skip(300 * time.Millisecond)
	w.apply(commit("t", 0, 0))
	w.sim.Skip(time.Millisecond)
	w.apply(commit("t", 0, 10_000))
	w.expect("2.3s fired A", "2.301s resolved A")
}

func TestAStepIsJudgedWhole(t *testing.T) {
	w, _ := still(t, "- {alert: A, expr: lag > 100}")
	w.apply(watermark("t", 20_000), commit("t", 0, 20_000))
	w.expect()
}

func TestUnknownPausesBothWaits(t *testing.T) {
	// With no members, 0/0 is unknown.
	w, lagFor := still(t, "- {alert: A, expr: lag * members / members > 100, for: 30s, keep_firing_for: 30s}")
	unknownFor := func(d time.Duration) {
		w.apply(w.membership(0))
		w.run(d)
		if !w.Alerts()[0].Held {
			t.Error("the alert is not held")
		}
		w.apply(w.membership(1))
	}
	lagFor(500, 21*time.Second)
	unknownFor(time.Hour)
	w.run(time.Minute)
	lagFor(0, 21*time.Second)
	unknownFor(time.Hour)
	w.run(time.Minute)
	w.expect("1h0m33s fired A", "2h1m54s resolved A")
}

func TestTimersAloneCanFireAnAlert(t *testing.T) {
	w, _ := still(t, "- {alert: A, expr: lag > 100, for: 3s}")
	w.sim.Skip(500 * time.Millisecond)
	w.apply(commit("t", 0, 0))
	for due, ok := w.Due(); ok; due, ok = w.Due() {
		w.sim.Skip(due.Sub(dawn) - w.sim.Now())
		w.apply()
	}
	w.expect("6s fired A", "33s fired LagwatchBlind")
	if w.sim.Now() != 33*time.Second {
		t.Errorf("the timers ran until %v, though nothing could change after 33s", w.sim.Now())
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
			w, lagFor := still(t, "- {alert: G, expr: lag > 1}\n- {alert: T, scope: topic, expr: lag > 1}\n- {alert: P, scope: partition, expr: lag > 1}")
			lagFor(500, time.Second)
			w.expect("3s fired G", "3s fired T", "3s fired P/0")
			w.apply(events...)
			w.expect("3s resolved P/0", "3s resolved T", "3s resolved G")
			w.checkAnnotations(w.lastAlert(), map[string]string{"resolution": "removed"})
			if stats := w.Stats(); stats.Partitions+stats.Firing+stats.Pending != 0 {
				t.Errorf("left over: %+v", stats)
			}
		})
	}
}

func TestIdentityIsTheLabels(t *testing.T) {
	w, lagFor := still(t, `- {alert: A, scope: partition, expr: lag > 1, severity: info, labels: {team: x},
  annotations: {summary: "{{ .team }}/{{ .partition }}", note: "{{ .lag }} at {{ .produce_rate }} for {{ .lag_age }} on {{ .host }}"}}`)
	lagFor(5000, time.Second)
	a := w.lastAlert()
	labels := map[string]string{"alertname": "A", "severity": "info", "cluster": "c", "group": "g", "topic": "t", "partition": "0", "team": "x"}
	if a.Fingerprint != Fingerprint(labels) {
		t.Errorf("labels %v", a.Labels)
	}
	w.checkAnnotations(a, map[string]string{"summary": "x/0", "note": "5,000 at 5,000/s for 2s on 192.0.2.1"})

	if got, want := Fingerprint(labels), alertmanagersFingerprint(labels); got != want {
		t.Errorf("fingerprint %s, but Alertmanager's is %s", got, want)
	}
}

func alertmanagersFingerprint(labels map[string]string) string {
	return model.Fingerprint(model.LabelsToSignature(labels)).String()
}
