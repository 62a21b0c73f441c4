package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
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
	Gaps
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

func (s *Strays) add(other Strays) {
	s.Count += other.Count
	s.Groups = append(s.Groups, other.Groups...)
	slices.SortFunc(s.Groups, func(a, b Stray) int { return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Group, b.Group)) })
	s.Groups = append([]Stray{}, first(s.Groups, maxStraysListed)...)
}

// ListTeams counts the groups of each team, and lists those that have none.
var ListTeams = serve(&Question[Query, Teams]{path: "teams", params: clusterOnly, answer: (*Set).ownTeams, merge: adding((*Teams).add)})

func (s *Set) ownTeams(ctx context.Context, q Query) (Teams, error) {
	var unowned, contested []Stray
	owned := map[string]int{}
	err := s.each(q, func(w *Watched) error {
		return tour(w.visitor(ctx), func(*engine.Engine) {}, func(_ *engine.Engine, g *model.Group) {
			stray := Stray{Cluster: w.Name, Group: g.Name, ClaimedBy: g.Rivals.Get(), Owner: g.Labels[alerting.TeamLabel]}
			owned[stray.Owner]++
			switch {
			case len(stray.ClaimedBy) > 0:
				contested = append(contested, stray)
			case stray.Owner == "":
				unowned = append(unowned, stray)
			}
		})
	})
	all := Teams{At: now(), Teams: s.TeamFiles()}
	for i, team := range all.Teams {
		all.Teams[i].Groups = owned[team.Name]
	}
	all.Unowned.add(Strays{Count: len(unowned), Groups: unowned})
	all.Contested.add(Strays{Count: len(contested), Groups: contested})
	return all, err
}

func (t *Teams) add(other Teams) {
	for _, team := range other.Teams {
		if i := slices.IndexFunc(t.Teams, func(own Team) bool { return own.Name == team.Name }); i >= 0 {
			t.Teams[i].Groups += team.Groups
		}
	}
	t.Unowned.add(other.Unowned)
	t.Contested.add(other.Contested)
}
