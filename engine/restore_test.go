package engine

import (
	"regexp"
	"testing"
	"time"

	"lagwatch/internal/sim"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// restart gives the harness a new engine with what the old one would have stored, and the log's last state.
func (w *harness) restart(members int) {
	old := w.Engine
	var ruleSet []*rules.Rule
	for _, r := range old.rules {
		ruleSet = append(ruleSet, r.Rule)
	}
	w.Engine = New(Config{Cluster: "c", Rules: ruleSet})
	w.Restore(old.Firing("g"), old.TakeHabits())
	events := []offsets.Event{w.membership(members)}
	for i, p := range w.sim.Partitions {
		events = append(events, commit("t", int32(i), int64(p.Position)))
	}
	w.apply(events...)
	if len(w.Alerts()) != len(old.Firing("g")) {
		w.t.Errorf("while it loads, it has %+v", w.Alerts())
	}
	w.apply(offsets.Event{Kind: offsets.KindReady})
}

func TestARestoredAlertKeepsItsCauseAndOutlastsAnUnknownAge(t *testing.T) {
	w := newHarness(t, 4, 2, "")
	w.sim.CommitEvery = 4 * time.Minute
	w.run(20 * time.Minute)
	stop(w.sim.Partitions[1])
	w.run(6 * time.Minute)
	w.expect("24m51s fired PartitionLagging")

	w.restart(2)
	w.run(2 * time.Minute)
	w.check(w.view().Signals, want{"commit_interval": 240, "behind": 0})
	w.checkAnnotations(w.Firing("g")[0], map[string]string{"cause": "stuck_partition", "partitions": "1"})
	w.run(20 * time.Minute)
	w.expect()
	if len(w.transitions) != 1 {
		t.Errorf("%+v", w.transitions[1:])
	}
	resume(w.sim.Partitions[1])
	w.run(6 * time.Minute)
	w.expect("53m0s resolved PartitionLagging")
}

func TestARestoredAlertWhoseSubjectHasGoneIsRemoved(t *testing.T) {
	w := newHarness(t, 2, 1, "- {alert: A, scope: partition, expr: lag > 100}")
	w.all(stop)
	w.run(time.Minute)
	w.log = nil
	w.sim.Partitions = w.sim.Partitions[:1]
	w.restart(1)
	w.run(time.Minute)
	w.expect("1m0s resolved A/1")
	w.checkAnnotations(w.lastAlert(), map[string]string{"resolution": "removed"})
}

func TestAReloadKeepsAlertsWhoseIdentityIsUnchanged(t *testing.T) {
	w := newHarness(t, 1, 1, `
- {alert: Kept, expr: lag > 100}
- {alert: Pending, expr: "max_over(lag, 1m) > 100", for: 2m}
- {alert: Gone, expr: lag > 100}
- {alert: Relabelled, expr: lag > 100}`)
	w.all(stop)
	w.run(time.Minute)
	w.log = nil
	next, err := rules.Parse("next.yaml", []byte(`rules:
- {alert: Relabelled, expr: lag > 100, labels: {team: a}}
- {alert: Pending, expr: "max_over(lag, 1m) > 50", for: 2m}
- {alert: Kept, expr: lag > 200}
- {alert: Nobody, match: {group: other}, expr: lag > 1}
- {alert: Unsure, expr: poll_usage > 1}`), Catalogue())
	if err != nil {
		t.Fatal(err)
	}
	w.Reload(next, nil)
	w.run(6 * time.Minute)
	w.expect("1m1s resolved Gone", "1m1s resolved Relabelled", "1m1s fired Relabelled", "2m30s fired Pending")
	if views := w.Rules(); views[2].Health != "ok" || views[2].Firing != 1 || views[3].Health != "unmatched" || views[4].Health != "unknown" {
		t.Errorf("%+v", views)
	}
}

func TestOverrides(t *testing.T) {
	w := newHarness(t, 2, 1, "")
	ruleSet, _ := rules.Parse("test.yaml", []byte("rules: [{alert: A, expr: behind > 0, labels: {tier: rule}}]"), Catalogue())
	w.Reload(ruleSet, []Override{
		{Group: regexp.MustCompile("other"), CommitInterval: time.Second},
		{Topic: regexp.MustCompile("t"), IgnoreLag: 1, Labels: map[string]string{"team": "of the topic"}},
		{CommitInterval: time.Hour, Labels: map[string]string{"team": "first", "tier": "override"}},
		{CommitInterval: time.Minute, Labels: map[string]string{"team": "second", "chat": "second"}},
	})
	w.set(0, sim.Partition{End: 1})
	w.set(1, sim.Partition{End: 2})
	w.run(61 * time.Minute)
	w.check(w.view().Signals, want{"lag": 2, "commit_interval": 3600})
	if l := w.lastAlert().Labels; len(w.log) != 1 || l["team"]+l["tier"]+l["chat"] != "firstrulesecond" {
		t.Errorf("%q with %v", w.log, l)
	}
}
