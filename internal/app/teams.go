package app

import (
	"maps"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config/team"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
)

// withTeams adds the teams' receivers and routes to the config's, which it leaves as they are.
func (r receivers) withTeams(teams []team.Standing) receivers {
	r.routing = addTeams(r.routing, team.InForce(teams))
	r.opened = maps.Clone(r.opened)
	for _, t := range teams {
		if t.InForce != nil {
			maps.Copy(r.opened, t.InForce.Opened)
		}
	}
	return r
}

// openWithTeams is open for a command that reads its files once. It leaves out a broken team's receivers.
func (o ReceiverOptions) openWithTeams(settings Settings, notes func(string) notifiers.Notes) (receivers, error) {
	all, err := o.open(settings.Config, notes)
	if all.opened == nil {
		return all, err
	}
	teams, _ := (&team.Library{Notes: notes}).Load(settings.Config) // loading the settings has reported its mistakes
	return all.withTeams(teams), err
}

// describeTeams gives the teams as the API shows them.
func describeTeams(teams []team.Standing) (described []query.Team) {
	for _, t := range teams {
		d := query.Team{Name: t.Name, File: t.Path, OK: !t.IsBroken(), InForce: t.InForce != nil, Receivers: []string{}}
		d.Problems = append([]*yamldoc.Problem{}, t.Problems...)
		if t.InForce != nil {
			d.Receivers = append(d.Receivers, t.InForce.Routing().Receivers...)
		}
		described = append(described, d)
	}
	return described
}

func problemsOf(teams []team.Standing) (problems []*yamldoc.Problem) {
	for _, t := range teams {
		problems = append(problems, t.Problems...)
	}
	return problems
}
