package engine_test

import (
	"encoding/json"
	"regexp"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/memory"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/internal/api/view"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// storedHabits takes the habits that an engine wants saved, as the next run would read them.
func storedHabits(e *engine.Engine) map[string]*memory.Habit {
	habits := map[string]*memory.Habit{}
	for group, encoded := range e.Memory.Take() {
		var h memory.Habit
		if json.Unmarshal(encoded, &h) == nil {
			habits[group] = &h
		}
	}
	return habits
}

// restart replaces the engine. The new one gets what the old one would have stored, and the group's last commits.
func (h *harness) restart(members int) { h.restartWith(h.Firing("g"), members) }

// restartWith is restart with other stored alerts.
func (h *harness) restartWith(stored []alerting.Alert, members int) {
	old := h.Engine
	h.Engine = engine.New(engine.Config{Cluster: "c", Rules: h.ruleSet()})
	h.Restore(stored, storedHabits(old))
	events := []offsets.Event{h.membership(members)}
	for i, p := range h.sim.Partitions {
		events = append(events, commit("t", int32(i), int64(p.Position)))
	}
	h.apply(events...)
	if len(view.Alerts(h.Engine)) != len(stored) {
		h.t.Errorf("while it loads, it has %+v", view.Alerts(h.Engine))
	}
	h.apply(offsets.Event{Kind: offsets.KindReady})
}

func TestARestoredAlertKeepsItsCauseAndOutlastsAnUnknownAge(t *testing.T) {
	h := newHarness(t, 4, 2, "")
	h.sim.CommitEvery = 4 * time.Minute
	h.run(20 * time.Minute)
	stop(h.sim.Partitions[1])
	h.run(6 * time.Minute)
	h.expect("24m51s fired PartitionLagging")

	h.restart(2)
	h.run(2 * time.Minute)
	h.check(h.view().Signals, want{"commit_interval": 240, "behind": 0})
	h.checkAnnotations(h.Firing("g")[0], map[string]string{"cause": "stuck_partition", "partitions": "1"})
	h.run(20 * time.Minute)
	h.expect()
	if len(h.transitions) != 1 {
		t.Errorf("%+v", h.transitions[1:])
	}
	resume(h.sim.Partitions[1])
	h.run(6 * time.Minute)
	h.expect("53m0s resolved PartitionLagging")
}

func TestARestoredAlertWhoseSubjectHasGoneIsRemoved(t *testing.T) {
	h := newHarness(t, 2, 1, "- {alert: A, scope: partition, expr: lag > 100}")
	h.all(stop)
	h.run(time.Minute)
	h.log = nil
	h.sim.Partitions = h.sim.Partitions[:1]
	h.restart(1)
	h.run(time.Minute)
	h.expect("1m0s resolved A/1")
	h.checkAnnotations(h.lastAlert(), map[string]string{"resolution": "removed"})
}

func TestAReloadKeepsAlertsWhoseIdentityIsUnchanged(t *testing.T) {
	h := newHarness(t, 1, 1, `
- {alert: Kept, expr: lag > 100}
- {alert: Pending, expr: "max_over(lag, 1m) > 100", for: 2m}
- {alert: Gone, expr: lag > 100}
- {alert: Relabelled, expr: lag > 100}`)
	h.all(stop)
	h.run(time.Minute)
	h.log = nil
	next, err := rules.Parse("next.yaml", []byte(`rules:
- {alert: Relabelled, expr: lag > 100, labels: {team: a}}
- {alert: Pending, expr: "max_over(lag, 1m) > 50", for: 2m}
- {alert: Kept, expr: lag > 200}
- {alert: Nobody, match: {group: other}, expr: lag > 1}
- {alert: Unsure, expr: poll_usage > 1}`), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	h.Reload(next, nil)
	h.run(6 * time.Minute)
	h.expect("1m1s resolved Relabelled", "1m1s fired Relabelled", "1m1s resolved Gone", "2m30s fired Pending")
	views := view.Rules(h.Engine)
	if views[2].Health != "ok" || views[2].Firing != 1 || views[3].Health != "unmatched" || views[4].Health != "unknown" {
		t.Errorf("%+v", views)
	}
}

func TestOverrides(t *testing.T) {
	h := newHarness(t, 2, 1, "")
	ruleSet, _ := rules.Parse("test.yaml", []byte("rules: [{alert: A, expr: behind > 0, labels: {tier: rule}}]"), measure.Catalogue)
	h.Reload(ruleSet, []rulebook.Override{
		{Group: regexp.MustCompile("other"), CommitInterval: time.Second},
		{Topic: regexp.MustCompile("t"), IgnoreLag: 1, Labels: map[string]string{"team": "of the topic"}},
		{CommitInterval: time.Hour, Labels: map[string]string{"team": "first", "tier": "override"}},
		{CommitInterval: time.Minute, Labels: map[string]string{"team": "second", "chat": "second"}},
	})
	h.set(0, sim.Partition{End: 1})
	h.set(1, sim.Partition{End: 2})
	h.run(61 * time.Minute)
	h.check(h.view().Signals, want{"lag": 2, "commit_interval": 3600})
	if l := h.lastAlert().Labels; len(h.log) != 1 || l["team"]+l["tier"]+l["chat"] != "firstrulesecond" {
		t.Errorf("%q with %v", h.log, l)
	}
}

func TestAPageOutlastsItsRuleUntilAnotherFiresOrTheGroupHasCaughtUp(t *testing.T) {
	for name, restarts := range map[string]bool{"reload": false, "restart": true} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, 1, 1, "- {alert: Behind, expr: lag > 100, severity: critical}")
			change := func(text string) {
				next, err := rules.Parse("next.yaml", []byte("rules: ["+text+"]"), measure.Catalogue)
				if err != nil {
					t.Fatal(err)
				}
				if restarts {
					h.restart(1)
				}
				h.Reload(next, nil)
			}
			h.all(stop)
			h.run(time.Minute)
			h.log = nil
			change("{alert: Renamed, expr: lag > 100, severity: critical, for: 1m}")
			h.run(50 * time.Second)
			h.expect()
			h.run(time.Minute)
			if heir, end := h.transitions[len(h.transitions)-2], h.transitions[len(h.transitions)-1]; end.Heir != heir.Alert.Fingerprint || len(h.log) != 2 {
				t.Errorf("%q, and the heir is %q", h.log, end.Heir)
			}

			h.log = nil
			h.Reload(nil, nil)
			h.run(time.Hour)
			h.expect()
			h.all(resume)
			h.run(2 * time.Hour)
			h.checkAnnotations(h.lastAlert(), map[string]string{"resolution": "removed"})
			if len(h.log) != 1 || h.Stats().Firing != 0 {
				t.Errorf("%q", h.log)
			}
		})
	}
}

func TestAGroupThatIsFoundFarBehindIsNotedOnceItHasCaughtUp(t *testing.T) {
	for stopsFor, want := range map[time.Duration]int{5 * time.Second: 0, 5 * time.Minute: 1} {
		h := newHarness(t, 1, 1, "- {alert: Never, expr: lag < 0}")
		h.run(time.Minute)
		h.all(stop)
		h.run(stopsFor)
		h.Memory.Take() // which loses the state
		h.restart(1)
		h.run(5 * time.Second)
		early := len(h.Memory.TakeCaughtUp())
		h.all(resume)
		h.run(time.Hour)
		if got := len(h.Memory.TakeCaughtUp()); early != 0 || got != want {
			t.Errorf("after a stop of %v, it is noted %d and then %d times", stopsFor, early, got)
		}
	}
}

func TestLagwatchBlindIsHandedOnWhenItsClusterIsRenamed(t *testing.T) {
	h := newHarness(t, 1, 1, "")
	h.run(time.Minute, source(offsets.Blind))
	former := h.Firing("")[0]
	former.Fingerprint = "under the former name"
	h.Restore([]alerting.Alert{former}, nil)
	h.transitions = nil
	h.run(2 * time.Second)
	if got := h.transitions; len(got) != 2 || got[0].Alert.Fingerprint != former.Fingerprint || got[0].Heir != got[1].Alert.Fingerprint {
		t.Errorf("%+v", got)
	}
}
