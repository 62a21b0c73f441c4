package app

import (
	"maps"
	"slices"

	"lagwatch/internal/api/query"
	"lagwatch/internal/config/team"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/notifiers/slack/slackapp"
)

// withTeams adds the teams' receivers and routes to the config's, which it leaves as they are.
func (r receivers) withTeams(teams []team.Standing) receivers {
	r.routing = addTeams(r.routing, team.InForce(teams))
	r.notifiers = maps.Clone(r.notifiers)
	r.slack = slices.Clone(r.slack)
	for _, t := range teams {
		if t.InForce == nil {
			continue
		}
		maps.Copy(r.notifiers, t.InForce.Notifiers)
		for _, receiver := range t.InForce.Receivers {
			if name := t.InForce.ReceiverName(receiver.Name); receiver.Slack != nil {
				r.slack = append(r.slack, slackapp.Receiver{Name: name, Team: t.Name, AppToken: t.InForce.AppTokens[name], APIURL: receiver.Slack.APIURL})
			}
		}
	}
	return r
}

// openWithTeams is open for a command that reads its files once. It leaves out a broken team's receivers.
func (o ReceiverOptions) openWithTeams(settings Settings, notes func(string) notifiers.Notes) (receivers, error) {
	all, err := o.open(settings.Config, notes)
	if all.notifiers == nil {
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
