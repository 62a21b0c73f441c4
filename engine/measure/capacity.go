package measure

import (
	"math"
	"time"

	"lagwatch/engine/capacity"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/model"
	"lagwatch/engine/objective"
	"lagwatch/engine/series"
)

// workingMembers counts those that own a partition. A group that assigns its own partitions counts as one.
func (s *Subject) workingMembers() float64 {
	if !s.Group.ShowsMembers() {
		return 1
	}
	whole := s.Meter.Group(s.Group)
	return float64(len(s.Group.Members)) - whole.idleMembers()
}

// capacity leaves a topic what the group's other topics do not take.
func (s *Subject) capacity() float64 {
	all := s.Group.Capacity.Current() * s.workingMembers()
	if s.Subscription == nil || len(s.Group.Topics) == 1 {
		return all
	}
	return max(0, all-(s.Group.Reading.ProduceRate-s.Reading().ProduceRate))
}

func (s *Subject) sustainedRate() float64 {
	if s.Group.Capacity.Sustained.Rate == 0 {
		return nan
	}
	return s.Group.Capacity.Sustained.Rate * s.workingMembers()
}

// MembersNeeded is unknown until the group's capacity has been measured.
func (s *Subject) MembersNeeded() float64 {
	perMember := s.Group.Capacity.Current()
	if !s.Group.ShowsMembers() || math.IsNaN(perMember) {
		return nan
	}
	members, _ := s.Meter.Load(s.Group).MembersFor(perMember)
	return members
}

// Load gives the traffic that a group has to keep up with.
func (m *Meter) Load(g *model.Group) capacity.Load {
	whole := m.Group(g)
	return capacity.Load{
		Traffic:    g.Reading.ProduceRate,
		Hottest:    whole.max(func(p *model.Position) float64 { return p.ProduceRate() }),
		Partitions: int(g.Reading.Partitions),
		IsShared:   g.IsShareGroup,
	}
}

// busiestRate gives the consume rate of the busiest member. It is 0 while that rate could still be the work of others.
func (m *Meter) busiestRate(g *model.Group) (busiest float64) {
	if m.Now.Sub(max(g.MembersAt, g.SeenAt)) < time.Minute || g.Skip != nil || g.Reading.Lost > 0 {
		return 0
	}
	rates := make([]float64, max(1, len(g.Members)))
	for p := range g.Positions() {
		if p.Owner != nil || !g.HasOwners() {
			index := p.OwnerOrNone().Index
			rates[index] = series.Sum(rates[index], p.ConsumeRate)
			busiest = max(busiest, rates[index])
		}
	}
	return busiest / float64(g.MembersPerCommit())
}

// NoteStrength is called for a group that was just diagnosed.
func (m *Meter) NoteStrength(g *model.Group) {
	whole, r := m.Group(g), &g.Reading
	if g.IsShareGroup && len(g.Members) > 0 {
		g.Capacity.Share(len(g.Members))
	}
	switch {
	case !g.Capacity.Strength.IsKnown() && g.BornAt != 0:
		g.Capacity.Strength.NoteWell(len(g.Members), m.Now)
	case g.Diagnosis.Cause != diagnose.None || r.Behind >= diagnose.HealthyWithin.Seconds() || (len(g.Members) == 0 && r.Lag > 0):
		g.Capacity.Strength.NoteTrouble()
	case g.Capacity.Strength.IsKnown() || !whole.PredatesHistory(): // just after a start, an old backlog looks new
		g.Capacity.Strength.NoteWell(len(g.Members), m.Now)
	}
	if g.ShowsMembers() && g.Capacity.MarkForStoring() {
		g.Unsaved = true
	}
}

// CountObjective is called for a group that was just measured. If its topics have several, it misses whenever one of them does.
func (m *Meter) CountObjective(g *model.Group) {
	var strictest objective.Target
	missed := false
	for _, s := range g.Topics {
		if s.Objective != (objective.Target{}) && !s.Abandoned {
			strictest = strictest.And(s.Objective)
			missed = missed || s.Reading.LagAge > series.Seconds(s.Objective.Within+s.Habit.Declared().Delay)
		}
	}
	hasObjective := strictest != objective.Target{}
	if g.Budget == nil && hasObjective {
		g.Budget = &objective.Budget{Ledger: objective.Ledger{Within: strictest.Within}}
	}
	if g.Budget != nil { // it is kept without an objective, which may be back in a moment
		g.Budget.Target = strictest
	}
	if hasObjective && g.Budget.Count(missed, m.StaleAfter, m.Now) {
		g.Unsaved = true
	}
}
