package engine

import (
	"errors"
	"slices"

	"lagwatch/engine/model"
	"lagwatch/engine/normal"
)

// ErrNotJudged refuses a change to a group of which too little is known at present.
var ErrNotJudged = errors.New("lagwatch cannot judge the group at present, as while it starts; try again in a moment")

// A Claim is someone's word that the waits of an incident are normal.
type Claim struct {
	ID       string              `json:"id"` // for the acceptance
	Incident string              `json:"incident"`
	IsOpen   bool                `json:"open"`
	Waits    []normal.TopicWaits `json:"waits"` // that the incident has on record
	Author   string              `json:"author"`
	Reason   string              `json:"reason"`
}

// WaitsOf gives the waits of a group's present trouble, or of the one whose alerts have only just resolved.
func (e *Engine) WaitsOf(g *model.Group) (waits []normal.TopicWaits) {
	for _, s := range g.Topics {
		if shown := s.Habit.Shown(); shown != (normal.Waits{}) {
			waits = append(waits, normal.TopicWaits{Topic: s.Topic.Name, Waits: shown})
		}
	}
	return waits
}

// Accept widens what is normal for a group, with effect from the next step. If the claim adds nothing to an earlier one
// about the same incident, as with a double click, it gives that one. Its errors are for the user to read.
func (e *Engine) Accept(g *model.Group, c Claim) (normal.Acceptance, error) {
	now := e.Cluster.Now
	if !e.Cluster.CanJudge(g) || !e.isLoaded(g) {
		return normal.Acceptance{}, ErrNotJudged
	}
	isStillLate := c.IsOpen && g.Reading.Lateness >= model.ClearLateness
	for _, earlier := range slices.Backward(g.Acceptances.Get()) {
		if earlier.Incident == c.Incident && earlier.State(now) != normal.Lapsed && !isStillLate {
			return earlier, nil
		}
	}

	a := normal.Acceptance{ID: c.ID, Incident: c.Incident, Author: c.Author, Reason: c.Reason, At: now}
	if c.IsOpen {
		c.Waits = normal.JoinWaits(c.Waits, e.WaitsOf(g))
	}
	for _, shown := range c.Waits {
		topic, err := habitOf(g, shown.Topic).Accept(shown, c.IsOpen, now)
		if err != nil {
			return a, err
		}
		a.Topics = append(a.Topics, topic)
	}
	all, err := g.Acceptances.Get().With(a)
	if err != nil {
		return a, err
	}
	for _, topic := range a.Topics {
		if topic.RoomUntil != 0 {
			habitOf(g, topic.Topic).NoteRoom()
		}
	}
	e.Memory.SetAcceptances(g, all)
	return a, nil
}

// Undo takes back one of a group's acceptances, with effect from the next step.
func (e *Engine) Undo(g *model.Group, id string) error {
	if !e.isLoaded(g) {
		return ErrNotJudged
	}
	e.Memory.SetAcceptances(g, slices.DeleteFunc(slices.Clone(g.Acceptances.Get()), func(a normal.Acceptance) bool { return a.ID == id }))
	return nil
}

// isLoaded is false while to save a group would lose what an earlier run had learned of the topics that are yet to be read.
func (e *Engine) isLoaded(g *model.Group) bool {
	return g.Reading.At != 0 && e.Memory.Restored[g.Name] == nil
}

// habitOf gives nil if the group has no such topic.
func habitOf(g *model.Group, topic string) *normal.Habit {
	i, found := g.SearchTopic(topic)
	if !found {
		return nil
	}
	return &g.Topics[i].Habit
}
