package view

import (
	"errors"
	"math"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/capacity"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/engine/objective"
	"lagwatch/engine/series"
)

// ForecastOf says how a group would do at a multiple of its peak traffic. It reports false for one that has none, or is not judged.
func ForecastOf(e *engine.Engine, g *model.Group, multiple float64) (capacity.Forecast, bool) {
	members := 0
	if g.ShowsMembers() {
		members = max(1, len(g.Members))
	}
	f, hasTraffic := g.Capacity.Forecast(e.Meter.Load(g), members, multiple)
	f.Cluster = e.Cluster.Name
	f.Group = g.Name
	f.Labels = labelsOf(g)
	return f, hasTraffic && !g.IsExempt()
}

// Scale says how many members a group should have, or why it cannot tell. found is false if there is no such group.
func Scale(e *engine.Engine, name string) (advice capacity.Advice, found bool, err error) {
	g := e.Cluster.Groups[name]
	switch {
	case g == nil:
		return advice, false, nil
	case !e.Cluster.CanJudge(g) || g.Reading.Partitions == 0:
		return advice, true, errors.New(whyNotJudged(e, g))
	case !g.ShowsMembers():
		return advice, true, errors.New("Kafka does not say which of its members has which partition") //nolint:staticcheck // a name
	}

	state := capacity.State{
		Now: e.Cluster.Now, Load: e.Meter.Load(g), Members: len(g.Members), ChangedAt: g.MembersAt,
		ConsumeRate: g.Reading.ConsumeRate, HasLag: g.Reading.Lag > 0,
		PerMember: g.Capacity.Current(), AtLeast: g.Capacity.Sustained.Rate,
	}
	whole := e.Meter.Group(g)
	state.Latest = whole.Sum(func(p *model.Position) float64 {
		if !p.Log.Known() {
			return math.NaN()
		}
		return p.Log.Ends.Rate(p.Log.PolledAt().Add(-capacity.LatestWindow), p.Log.PolledAt())
	})
	for p := range whole.Positions() {
		if !p.Fresh {
			return advice, true, errors.New("some of its watermarks are stale")
		}
		if p.Behind() >= diagnose.HealthyWithin.Seconds() {
			state.Backlog += p.Lag
		}
	}
	if cause := g.Diagnosis.Cause; cause != diagnose.None && !cause.NeedsMembers() && !g.Diagnosis.Draining {
		state.Incurable = cause.String()
	}
	advice, err = g.Capacity.Advise(state)
	return advice, true, err
}

// StandingOf says how a group did by its objective, in the days from one time to another. It reports false if the group has none.
func StandingOf(e *engine.Engine, g *model.Group, from, to time.Time) (standing objective.Standing, hasObjective bool) {
	if g.Budget.Share() == 0 {
		return standing, false
	}
	standing = objective.Standing{
		Cluster: e.Cluster.Name, Group: g.Name, Labels: labelsOf(g),
		Within: g.Budget.Within.Seconds(), Share: g.Budget.Share(), BudgetLeft: g.Budget.Left(e.Cluster.Now),
	}
	standing.Watched, standing.Missed = g.Budget.Between(series.TimestampOf(from), series.TimestampOf(to))
	return standing, true
}
