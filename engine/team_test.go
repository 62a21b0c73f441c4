package engine

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"lagwatch/engine/sim"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func claimOf(team, groups string, day int, isCatchAll bool) Override {
	return Override{
		Team: team, Group: regexp.MustCompile(groups), Labels: map[string]string{TeamLabel: team},
		Claim: &Claim{Since: sim.Epoch.AddDate(0, 0, day), IsCatchAll: isCatchAll},
	}
}

func TestWhoOwnsAGroupThatSeveralTeamsClaim(t *testing.T) {
	for name, test := range map[string]struct {
		other           Override
		incumbent, want string
	}{
		"the older claim":         {claimOf("b", "g", 0, false), "", "b"},
		"not the newer":           {claimOf("b", "g", 2, false), "", "a"},
		"the owner, though newer": {claimOf("b", "g", 0, false), "a", "a"},
		"never a catch-all":       {claimOf("b", ".*", 0, true), "b", "a"},
		"nobody, if they tie":     {claimOf("b", "g", 1, false), "", ""},
		"the platform's choice":   {Override{Labels: map[string]string{TeamLabel: "c"}}, "a", "c"},
	} {
		e := New(Config{Overrides: []Override{claimOf("a", "g", 1, false), test.other}})
		if got, _ := e.ownerOf("g", test.incumbent); got != test.want {
			t.Errorf("%s: %q has it", name, got)
		}
	}
}

func TestAnOwnerKeepsItsGroupAndItsPageThroughARestart(t *testing.T) {
	h := newHarness(t, 1, 1, "  - {alert: Lag, expr: lag > 100}")
	h.Reload(h.Engine.ruleSet, []Override{claimOf("a", "g", 1, false)})
	h.all(stop)
	h.run(time.Minute)
	both := []Override{claimOf("a", "g", 1, false), claimOf("b", "g", 0, false)}
	h.Reload(h.Engine.ruleSet, both)
	h.run(time.Minute)

	old := h.Engine
	h.Engine = New(Config{Cluster: "c", Rules: h.Engine.ruleSet, Overrides: both})
	h.Restore(old.Firing("g"), old.TakeHabits())
	h.apply(commit("t", 0, int64(h.sim.Partitions[0].Position)), offsets.Event{Kind: offsets.KindReady})
	h.run(time.Minute)
	h.expect("12s fired Lag")
	if view := h.view(); view.Labels[TeamLabel] != "a" || len(view.ClaimedBy) != 2 {
		t.Errorf("%v, claimed by %v", view.Labels, view.ClaimedBy)
	}
}

func TestATeamsCostlyRulesAreSuspendedAndItIsTold(t *testing.T) {
	file := "rules:\n  - {alert: Cheap, expr: lag > 100}\n"
	for i := range 99 {
		file += fmt.Sprintf("  - {alert: R%d, scope: partition, expr: 'avg_over(lag, %ds) > 1M || max_over(lag, 1h) > 1M'}\n", i, 60+i)
	}
	ruleSet, err := rules.ParseTeam("a", "a.yaml", []byte(file), Catalogue())
	if err != nil {
		t.Fatal(err)
	}
	h := emptyHarness(t, Config{Cluster: "c", Rules: ruleSet, Overrides: []Override{claimOf("a", "g", 0, false)}})
	h.sim.Commit(h.sim.AddTopic("t", 1000, 10, 100)...)
	h.sim.Start()
	h.all(stop)
	h.run(5 * time.Second)

	windows := 0
	for s := range h.subjects(h.groups["g"]) {
		windows += len(s.windows())
	}
	told := h.Firing(unwatchedIncident)
	if windows == 0 || windows > 10_000 || len(h.Firing("g")) != 1 || len(told) != 1 || told[0].Labels[TeamLabel] != "a" {
		t.Fatalf("%d windows, and %q", windows, h.log)
	}

	h.Reload(ruleSet[:3], h.overrides)
	h.run(time.Minute)
	if len(h.rules) != 3 || len(h.Firing(unwatchedIncident)) > 0 {
		t.Errorf("%d rules, and %q", len(h.rules), h.log)
	}
}
