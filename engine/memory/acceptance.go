package memory

import (
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/offsets"
)

// SetAcceptances replaces those of a group, and has the next Take give its habit.
func (m *Memory) SetAcceptances(g *model.Group, all normal.Acceptances) {
	g.Acceptances = model.RareList(all)
	g.Unsaved = true
	m.SaveIfChanged(g)
	m.cluster.MarkDirty(g)
}

// Amendment gives the event that brings a replay's acceptances of a group up to date.
func Amendment(g *model.Group) offsets.Event {
	return offsets.Event{Kind: offsets.KindHabit, Group: g.Name, Habit: encode(Habit{Acceptances: g.Acceptances.Get(), Amends: true})}
}
