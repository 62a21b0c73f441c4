package wording

import (
	"math"
	"slices"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// adviceFacts gives what the next step for a group's cause is worded from.
func adviceFacts(whole measure.Subject, broker int32) diagnose.Facts {
	g := whole.Group
	facts := diagnose.Facts{
		Present:         g.Diagnosis.Present(),
		Draining:        isDraining(whole),
		HasStopped:      hasStopped(whole),
		Broker:          broker,
		Members:         len(g.Members),
		MembersNeeded:   whole.MembersNeeded(),
		TimePerRecord:   g.TimePerRecord,
		MaxPollInterval: g.MaxPollInterval,
		Rebalances:      float64(len(g.Rebalances.Get().Within(diagnose.RebalanceWindow, whole.Meter.Now))),
		HasObjective:    g.Budget != nil,
		Framework:       g.Framework(),
		IsCatchingUp:    isCatchingUp(whole) && mayCatchUp(whole),
		StillFor:        min(whole.Meter.Now.Sub(g.AdvancedAt), series.Duration(series.Sum(0, g.Reading.StalledFor))),
	}
	if g.IsFailing() && !math.IsNaN(g.Failure.Share) {
		facts.Failure = new(g.Failure.Failure)
	}
	if worst := whole.Meter.WorstPlace(g).Subscription; worst != nil && worst.Topic.Role.IsSure() {
		facts.FailuresOf = worst.Topic.Source
	}
	if t := g.Link.Unwell; t != nil {
		facts.WellNeighbours = t.WellNeighbours
		facts.AfterRollout = t.MembersReplaced != 0 && !g.Diagnosis.Cause.ExplainsLossAt(t.MembersReplaced, t.Onset)
	}
	if link := g.Link.Shown(); link != nil {
		facts.FirstStep = link.Advice
		facts.Flooded = link.IsFlood()
	}
	if origin := g.Link.Origin(); origin != "" && origin != linking.BrokerOrigin(facts.Broker) {
		facts.Broker = diagnose.NoLeader // it only happens to lead those partitions
	}
	for s := range whole.Subscriptions() {
		if s.Reading.Behind >= g.Reading.Behind/2 {
			facts.MostPartitions = max(facts.MostPartitions, float64(s.Reading.Partitions))
		}
	}
	if len(g.Places.Get()) > 0 {
		facts.Place = placeFacts(whole, g.Places.Get()[0])
	}
	return facts
}

// isCatchingUp reports whether a group advances on a backlog that is excused.
func isCatchingUp(whole measure.Subject) bool {
	for p := range whole.Positions() {
		if (p.ExcusedAt != 0 || p.InBurst()) && p.LagAge-p.StalledFor() >= diagnose.UnhealthyFrom.Seconds() {
			return true
		}
	}
	return false
}

func placeFacts(whole measure.Subject, at model.Place) *diagnose.Place {
	p, l := at.Position, at.Position.Log
	facts := &diagnose.Place{
		Topic:           at.Topic(),
		Partition:       p.Partition,
		Offset:          at.Offset,
		LogStart:        at.LogStart,
		OtherPlaces:     len(whole.Group.Places.Get()) - 1,
		LogEnd:          l.End,
		LastStable:      l.Stable,
		TransactionalID: l.TransactionalID,
		ProduceRate:     p.ProduceRate(),
		TrafficSkew:     whole.Meter.TrafficSkew(at.Subscription, p),
	}
	if p.Offset < p.RewoundFrom() {
		facts.RewoundFrom = p.RewoundFrom()
	}
	if at.Owner != nil {
		facts.Owned = true
		facts.ClientID = at.Owner.ClientID
		facts.Host = at.Owner.Host
		facts.StillBeside = stillBeside(at)
	}
	return facts
}

// stillBeside counts the partitions on which a place's owner is behind and has stopped, and that the alert does not name.
func stillBeside(at model.Place) (count int) {
	g := at.Subscription.Group
	for p := range g.Positions() {
		isNamed := slices.ContainsFunc(g.Places.Get(), func(named model.Place) bool { return named.Position == p })
		if p.Owner == at.Owner && !isNamed && min(p.Behind(), p.StalledFor()) >= diagnose.UnhealthyFrom.Seconds() {
			count++
		}
	}
	return count
}
