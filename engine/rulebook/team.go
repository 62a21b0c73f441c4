package rulebook

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/framework"
	"lagwatch/engine/model"
	"lagwatch/rules"
)

// A Claim is how strongly a team asks to own the groups or the topics that an override matches.
type Claim struct {
	Since      time.Time // when the team first made it
	IsCatchAll bool      // its patterns spell out no part of a name
}

// ownerOf finds the team that owns a group, and names the teams that claim it if several do. incumbent is its last owner.
// A group that nobody claims, and that reads another's retries or dead letters, goes with that one.
func (b *Book) ownerOf(group, incumbent string) (team string, rivals []string) {
	return ownerOfFamily(b.overrides, group, incumbent, func(o *Override, name string) bool {
		return o.matches(b.cluster.Name, name, nil) && !o.excludes(group) && !b.givesWay(o, group)
	})
}

// ownerOfTopic is ownerOf for a topic. A retry or dead-letter topic goes with its source.
func ownerOfTopic(overrides []Override, cluster, topic string) string {
	team, _ := ownerOfFamily(overrides, topic, "", func(o *Override, name string) bool {
		return o.Topic != nil && o.isForLog(cluster, name)
	})
	return team
}

func ownerOfFamily(overrides []Override, name, incumbent string, covers func(o *Override, name string) bool) (team string, rivals []string) {
	team, rivals = strongestClaim(overrides, name, incumbent, covers)
	if team != "" || rivals != nil {
		return team, rivals
	}
	if source, role := framework.SourceOf(name); role.IsSure() {
		return strongestClaim(overrides, source, incumbent, covers)
	}
	return "", nil
}

// strongestClaim lets an override that is no team's decide, if it gives TeamLabel. Otherwise no team can take a name by claiming it:
// a catch-all gives way to any other claim, an owner keeps what it has, and a new name goes to the oldest claim.
// If the oldest are as old as each other, no team owns it.
func strongestClaim(overrides []Override, name, incumbent string, covers func(*Override, string) bool) (team string, rivals []string) {
	var claims []*Override
	for i := range overrides {
		o := &overrides[i]
		switch {
		case o.Team == "" && o.Labels[alerting.TeamLabel] != "" && covers(o, name):
			return o.Labels[alerting.TeamLabel], nil
		case o.Claim != nil && covers(o, name):
			claims = append(claims, o)
			rivals = append(rivals, o.Team)
		}
	}
	rivals = slices.Compact(rivals) // a team's overrides stand together
	if len(rivals) <= 1 {
		return cmp.Or(rivals...), nil
	}

	strongerFirst := func(a, b *Override) int {
		return cmp.Or(
			falseFirst(a.Claim.IsCatchAll, b.Claim.IsCatchAll),
			falseFirst(a.Team != incumbent, b.Team != incumbent),
			a.Claim.Since.Compare(b.Claim.Since),
		)
	}
	best := slices.MinFunc(claims, strongerFirst)
	if slices.ContainsFunc(claims, func(o *Override) bool { return o.Team != best.Team && strongerFirst(o, best) == 0 }) {
		return "", rivals
	}
	return best.Team, rivals
}

func (b *Book) givesWay(o *Override, group string) bool {
	return o.Claim != nil && o.Claim.IsCatchAll && o.IsSpokenFor != nil && o.IsSpokenFor(b.labelsWith(b.overrideFor("", group, nil), group))
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// AssignOwner has a change of owner saved, so that it outlasts a restart.
func (b *Book) AssignOwner(g *model.Group) {
	incumbent := g.Team
	team, rivals := b.ownerOf(g.Name, incumbent)
	g.Team = team
	g.Rivals = model.RareList(rivals)
	g.Unsaved = g.Unsaved || g.Team != incumbent
}

// IsFor reports whether a rule may judge the groups of a team, which is empty for those that have no owner.
// A team's rule replaces the common one of the same name, for that team's groups.
func (b *Book) IsFor(r *alerting.Rule, team string) bool {
	if r.Team != "" {
		return r.Team == team
	}
	if other := r.Labels[alerting.TeamLabel]; r.Scope == rules.Log && other != "" && other != team {
		return true // it pages another team, which must not lose that to a claim on the topic
	}
	return !b.replaced[replacement{r.Name, team}]
}

type replacement struct{ rule, team string }
