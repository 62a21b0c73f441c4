package engine

import (
	"slices"
)

// TeamLabel is the label that names a group's owner.
const TeamLabel = "team"

// ownerOf finds the team that owns a group. An override that is no team's decides that, if it gives TeamLabel.
// Otherwise it is the one team that claims the group. If several do, none owns it, and rivals names them.
func (e *Engine) ownerOf(group string) (team string, rivals []string) {
	for i := range e.overrides {
		o := &e.overrides[i]
		switch {
		case o.Team == "" && o.Labels[TeamLabel] != "" && o.matches(e.cluster, group, nil):
			return o.Labels[TeamLabel], nil
		case o.IsClaim && o.matches(e.cluster, group, nil):
			rivals = append(rivals, o.Team)
		}
	}
	if len(rivals) == 1 {
		return rivals[0], nil
	}
	return "", rivals
}

// isFor reports whether a rule may judge the groups of a team, which is empty for those that have no owner.
func (r *rule) isFor(team string) bool {
	if r.Team != "" {
		return r.Team == team
	}
	return !slices.Contains(r.replacedBy, team)
}

// noteReplacements lets a team's rule replace the common one of the same name, for that team's groups.
func noteReplacements(all []*rule) {
	common := map[string]*rule{}
	for _, r := range all {
		if r.Team == "" {
			common[r.Name] = r
		}
	}
	for _, r := range all {
		if replaced := common[r.Name]; replaced != nil && r.Team != "" {
			replaced.replacedBy = append(replaced.replacedBy, r.Team)
		}
	}
}
