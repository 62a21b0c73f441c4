package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/config/access"
	"lagwatch/internal/text/yamldoc"
)

// maxStraysListed bounds the unowned groups, and the contested ones, that one answer names.
const maxStraysListed = 200

// A Team is one team's file, and how it stands.
type Team struct {
	Name      string             `json:"name"`
	File      string             `json:"file"`
	OK        bool               `json:"ok"`       // its file has no mistake
	InForce   bool               `json:"in_force"` // false only if its file has never been right
	Problems  []*yamldoc.Problem `json:"problems"`
	Receivers []string           `json:"receivers"`
	Groups    int                `json:"groups"`
}

// SetTeams replaces the teams, and the policy on who may change what. The caller must not change them afterwards.
func (s *Set) SetTeams(teams []Team, policy access.Policy) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.teams = teams
	s.policy = policy
}

// AccessPolicy says who may change what.
func (s *Set) AccessPolicy() access.Policy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.policy
}

// TeamFiles lists the teams as this process has read them, without their counts of groups.
func (s *Set) TeamFiles() []Team {
	s.mu.Lock()
	defer s.mu.Unlock()
	return append([]Team{}, s.teams...)
}

// Teams says who owns what.
type Teams struct {
	At        time.Time `json:"at"`
	Teams     []Team    `json:"teams"`
	Unowned   Strays    `json:"unowned"`   // no team claims them
	Contested Strays    `json:"contested"` // several do
	Missing   []string  `json:"missing,omitempty"`
}

// Strays are groups that no team claims, or that several do.
type Strays struct {
	Count  int     `json:"count"`
	Groups []Stray `json:"groups"` // the first few, by name
}

// A Stray is one of those.
type Stray struct {
	Cluster   string   `json:"cluster"`
	Group     string   `json:"group"`
	ClaimedBy []string `json:"claimed_by,omitempty"`
	Owner     string   `json:"owner,omitempty"` // the one of those that has it
}

func (s *Strays) add(count int, groups ...Stray) {
	s.Count += count
	s.Groups = append(s.Groups, groups...)
}

func (s *Strays) keepFirst() {
	slices.SortFunc(s.Groups, func(a, b Stray) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group)) })
	s.Groups = append([]Stray{}, s.Groups[:min(len(s.Groups), maxStraysListed)]...)
}

// Teams counts the groups of each team, and lists those that have none.
func (s *Set) Teams(ctx context.Context, q Query) (Teams, error) {
	clusters, err := s.choose(q)
	if err != nil {
		return Teams{}, err
	}
	all := Teams{At: now(), Teams: s.TeamFiles()}
	owned := map[string]int{}
	for _, w := range clusters {
		summaries, err := w.Summaries(ctx)
		if err != nil {
			return Teams{}, err
		}
		for i := range summaries {
			all.count(&summaries[i].GroupView, owned)
		}
	}

	others, missing := peerParts[Teams](ctx, s, q, "teams", nil)
	all.Missing = missing
	for _, other := range others {
		all.Unowned.add(other.Unowned.Count, other.Unowned.Groups...)
		all.Contested.add(other.Contested.Count, other.Contested.Groups...)
		for _, t := range other.Teams {
			owned[t.Name] += t.Groups
		}
	}
	for i := range all.Teams {
		all.Teams[i].Groups = owned[all.Teams[i].Name]
	}
	all.Unowned.keepFirst()
	all.Contested.keepFirst()
	return all, nil
}

func (t *Teams) count(g *engine.GroupView, owned map[string]int) {
	stray := Stray{Cluster: g.Cluster, Group: g.Group, ClaimedBy: g.ClaimedBy}
	stray.Owner = g.Labels[engine.TeamLabel]
	owned[stray.Owner]++
	switch {
	case len(g.ClaimedBy) > 0:
		t.Contested.add(1, stray)
	case stray.Owner == "":
		t.Unowned.add(1, stray)
	}
}
