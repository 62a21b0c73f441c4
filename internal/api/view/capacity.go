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

// Forecasts says how each group that has traffic would do at a multiple of its peak, in no order.
// A group that has no members at present is taken to have one.
func Forecasts(e *engine.Engine, multiple float64) (forecasts []capacity.Forecast) {
	for _, g := range e.Cluster.Groups {
		members := 0
		if g.ShowsMembers() {
			members = max(1, len(g.Members))
		}
		if f, hasTraffic := g.Capacity.Forecast(e.Meter.Load(g), members, multiple); hasTraffic && !g.IsExempt() {
			f.Cluster = e.Cluster.Name
			f.Group = g.Name
			f.Labels = glanceWithoutSignals(e, g).Labels
			forecasts = append(forecasts, f)
		}
	}
	return forecasts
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

// Objectives says how the groups that have an objective did on the days from one time to another, in no order.
func Objectives(e *engine.Engine, from, to time.Time) (standings []objective.Standing) {
	for _, g := range e.Cluster.Groups {
		if g.Budget.Share() == 0 {
			continue
		}

		standing := objective.Standing{
			Cluster: e.Cluster.Name, Group: g.Name, Labels: glanceWithoutSignals(e, g).Labels,
			Within: g.Budget.Within.Seconds(), Share: g.Budget.Share(), BudgetLeft: g.Budget.Left(e.Cluster.Now),
		}
		standing.Watched, standing.Missed = g.Budget.Between(series.TimestampOf(from), series.TimestampOf(to))
		standings = append(standings, standing)
	}
	return standings
}
