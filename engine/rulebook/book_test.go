package rulebook

import (
	"regexp"
	"slices"
	"testing"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/rules"
)

func loaded(ruleSet []*rules.Rule, overrides ...Override) *Book {
	b := New(model.New("c", time.Second, nil))
	b.Load(ruleSet, overrides)
	return b
}

func claimOf(team, groups string, day int, isCatchAll bool) Override {
	return Override{
		Team: team, Group: regexp.MustCompile(groups), Labels: map[string]string{alerting.TeamLabel: team},
		Claim: &Claim{Since: time.Time{}.AddDate(0, 0, day), IsCatchAll: isCatchAll},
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
		"the platform's choice":   {Override{Labels: map[string]string{alerting.TeamLabel: "c"}}, "a", "c"},
	} {
		g := &model.Group{Name: "g", Team: test.incumbent}
		loaded(nil, claimOf("a", "g", 1, false), test.other).AssignOwner(g)
		if g.Team != test.want {
			t.Errorf("%s: %q has it", name, g.Team)
		}
	}
}

func TestTheFirstOverrideThatGivesASettingWins(t *testing.T) {
	b := loaded(nil,
		Override{Topic: regexp.MustCompile("^slow$"), LateAfter: time.Hour, Labels: map[string]string{"tier": "batch"}},
		Override{Cluster: regexp.MustCompile("^other$"), LateAfter: time.Second},
		Override{LateAfter: 5 * time.Minute, Labels: map[string]string{"tier": "web", "site": "east"}},
	)
	for topic, want := range map[string]time.Duration{"slow": time.Hour, "quick": 5 * time.Minute} {
		s := &model.Subscription{Group: &model.Group{Name: "g"}, Topic: &model.Topic{Name: topic}}
		b.ConfigureSubscription(s)
		if s.Habit.LateAfter() != want || s.Labels["site"] != "east" || (s.Labels["tier"] == "batch") != (topic == "slow") {
			t.Errorf("%s may be late by %v, and has %v", topic, s.Habit.LateAfter(), s.Labels)
		}
	}
}

func TestATeamsRuleReplacesTheCommonOneForItsOwnGroups(t *testing.T) {
	catalogue := rules.Catalogue{{Name: "lag", Unit: rules.Count, Scopes: []rules.Scope{rules.Group}}}
	file := []byte("rules: [{alert: Lag, expr: lag > 1}]")
	common, err := rules.Parse("common.yaml", file, catalogue)
	own, ownErr := rules.ParseTeam("a", "a.yaml", file, catalogue)
	if err != nil || ownErr != nil {
		t.Fatal(err, ownErr)
	}
	b := loaded(slices.Concat(common, own))
	for team, want := range map[string]*rules.Rule{"a": own[0], "b": common[0], "": common[0]} {
		g := &model.Group{Name: "g", Team: team}
		b.ConfigureGroup(g)
		if len(g.Rules) != 1 || g.Rules[0].Rule != want {
			t.Errorf("a group of %q has %d rules, or the wrong one", team, len(g.Rules))
		}
	}
}
