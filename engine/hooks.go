package engine

import (
	"lagwatch/engine/model"
	"lagwatch/engine/series"
)

// hooks passes each change of the model to those that it concerns. It implements [model.Observer].
type hooks struct{ e *Engine }

func (h hooks) GroupAdded(g *model.Group) {
	h.e.Memory.RecallGroup(g)
	h.e.Rulebook.AssignOwner(g)
	h.e.configure(g)
}

func (h hooks) SubscriptionAdded(s *model.Subscription) {
	h.e.Rulebook.ConfigureSubscription(s)
	h.e.Memory.RecallSubscription(s)
}

func (h hooks) PositionAdded(g *model.Group) { h.e.Rulebook.NoteTeamGrew(g.Team) }

func (h hooks) Advancing(s *model.Subscription, p *model.Position, at series.Timestamp) {
	h.e.Fleet.NoteComeback(s, p, at)
}

func (h hooks) TopicPolled(t *model.Topic) { h.e.watchLog(t) }

func (h hooks) Removing(s *model.Subscription, p *model.Position) {
	h.e.workers[0].remove(h.e.Meter.Part(s, p))
}

func (h hooks) RemovingGroup(g *model.Group) {
	h.e.workers[0].remove(h.e.Meter.Group(g))
	h.e.clearDiagnosis(g)
	h.e.Memory.Forget(g)
}

func (h hooks) RemovingTopic(t *model.Topic) {
	h.e.workers[0].dropLog(t)
	h.e.Memory.ForgetTopic(t)
}

func (h hooks) SightChanged() { h.e.Blindness.CheckSoon() }

func (h hooks) IsBlind() bool { return h.e.Blindness.IsBlind() }
