package engine_test

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/sim"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func claimOf(team, groups string, day int, isCatchAll bool) rulebook.Override {
	return rulebook.Override{
		Team: team, Group: regexp.MustCompile(groups), Labels: map[string]string{alerting.TeamLabel: team},
		Claim: &rulebook.Claim{Since: sim.Epoch.AddDate(0, 0, day), IsCatchAll: isCatchAll},
	}
}

func TestAnOwnerKeepsItsGroupAndItsPageThroughARestart(t *testing.T) {
	h := newHarness(t, 1, 1, "  - {alert: Lag, expr: lag > 100}")
	h.Reload(h.ruleSet(), []rulebook.Override{claimOf("a", "g", 1, false)})
	h.all(stop)
	h.run(time.Minute)
	both := []rulebook.Override{claimOf("a", "g", 1, false), claimOf("b", "g", 0, false)}
	h.Reload(h.ruleSet(), both)
	h.run(time.Minute)

	old := h.Engine
	h.Engine = engine.New(engine.Config{Cluster: "c", Rules: h.ruleSet(), Overrides: both})
	h.Restore(old.Firing("g"), storedHabits(old))
	h.apply(commit("t", 0, int64(h.sim.Partitions[0].Position)), offsets.Event{Kind: offsets.KindReady})
	h.run(time.Minute)
	h.expect("12s fired Lag")
	if view := h.view(); view.Labels[alerting.TeamLabel] != "a" || len(view.ClaimedBy) != 2 {
		t.Errorf("%v, claimed by %v", view.Labels, view.ClaimedBy)
	}
}

func TestATeamsCostlyRulesAreSuspendedAndItIsTold(t *testing.T) {
	file := "rules:\n  - {alert: Cheap, expr: lag > 100}\n"
	for i := range 99 {
		file += fmt.Sprintf("  - {alert: R%d, scope: partition, expr: 'avg_over(lag, %ds) > 1M || max_over(lag, 1h) > 1M'}\n", i, 60+i)
	}
	ruleSet, err := rules.ParseTeam("a", "a.yaml", []byte(file), measure.Catalogue)
	if err != nil {
		t.Fatal(err)
	}
	h := emptyHarness(t, engine.Config{Cluster: "c", Rules: ruleSet, Overrides: []rulebook.Override{claimOf("a", "g", 0, false)}})
	h.sim.Commit(h.sim.AddTopic("t", 1000, 10, 100)...)
	h.sim.Start()
	h.all(stop)
	h.run(5 * time.Second)

	windows := 0
	for s := range h.Meter.Group(h.Cluster.Groups["g"]).Parts() {
		lengths := map[float64]bool{} // calls of one length share a window
		for _, r := range s.Rules() {
			for _, call := range r.Windows() {
				lengths[call.Argument] = true
			}
		}
		windows += len(lengths)
	}
	told := h.Firing(alerting.UnwatchedIncident)
	if windows == 0 || windows > 10_000 || len(h.Firing("g")) != 1 || len(told) != 1 || told[0].Labels[alerting.TeamLabel] != "a" {
		t.Fatalf("%d windows, and %q", windows, h.log)
	}

	h.Reload(ruleSet[:3], []rulebook.Override{claimOf("a", "g", 0, false)})
	h.run(time.Minute)
	if len(h.Rulebook.InForce) != 3 || len(h.Firing(alerting.UnwatchedIncident)) > 0 {
		t.Errorf("%d rules, and %q", len(h.Rulebook.InForce), h.log)
	}
}
