package rulebook

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
)

// A Claim is how strongly a team asks to own the groups that an override matches.
type Claim struct {
	Since      time.Time // when the team first made it
	IsCatchAll bool      // its patterns spell out no part of a name
}

// ownerOf finds the team that owns a group, and names the teams that claim it if several do. incumbent is its last owner.
//
// An override that is no team's decides, if it gives TeamLabel. Otherwise no team can take a group by claiming it:
// a catch-all gives way to any other claim, an owner keeps its group, and a new group goes to the oldest claim.
// If the oldest are as old as each other, no team owns it.
func (b *Book) ownerOf(group, incumbent string) (team string, rivals []string) {
	var claims []*Override
	for i := range b.overrides {
		o := &b.overrides[i]
		switch {
		case o.Team == "" && o.Labels[alerting.TeamLabel] != "" && o.matches(b.cluster.Name, group, nil):
			return o.Labels[alerting.TeamLabel], nil
		case o.Claim != nil && o.matches(b.cluster.Name, group, nil) && !b.givesWay(o, group):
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
	return o.Claim.IsCatchAll && o.IsSpokenFor != nil && o.IsSpokenFor(b.labelsWith(b.overrideFor("", group, nil), group))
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
	g.Team, g.Rivals = b.ownerOf(g.Name, incumbent)
	g.Unsaved = g.Unsaved || g.Team != incumbent
}

// IsFor reports whether a rule may judge the groups of a team, which is empty for those that have no owner.
// A team's rule replaces the common one of the same name, for that team's groups.
func (b *Book) IsFor(r *alerting.Rule, team string) bool {
	if r.Team != "" {
		return r.Team == team
	}
	return !b.replaced[replacement{r.Name, team}]
}

type replacement struct{ rule, team string }
