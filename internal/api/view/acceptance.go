package view

import (
	"time"

	"lagwatch/engine"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
)

// An Acceptance is someone's word that the waits of an incident are normal for its group.
type Acceptance struct {
	ID       string            `json:"id"`
	Cluster  string            `json:"cluster"`
	Group    string            `json:"group"`
	Labels   map[string]string `json:"labels"` // of the group
	Incident string            `json:"incident"`
	Author   string            `json:"author"`
	Reason   string            `json:"reason"`
	At       time.Time         `json:"at"`

	State       normal.State    `json:"state"`
	Description string          `json:"description"` // what it allows, in words
	Topics      []AcceptedTopic `json:"topics"`
}

// An AcceptedTopic is what an acceptance allows on one topic.
type AcceptedTopic struct {
	Topic     string       `json:"topic"`
	State     normal.State `json:"state"`
	Seen      normal.Waits `json:"seen"`
	Allowed   normal.Waits `json:"allowed,omitzero"`    // only while it is in force
	RoomUntil time.Time    `json:"room_until,omitzero"` // when a wait that was going on must have ended
}

// Acceptances copies those of some groups.
func Acceptances(e *engine.Engine, picks func(group string, labels map[string]string) bool) (all []Acceptance) {
	for _, g := range e.Cluster.Listed {
		if len(g.Acceptances.Get()) == 0 || !picks(g.Name, g.Labels) {
			continue
		}
		for _, a := range g.Acceptances.Get() {
			all = append(all, AcceptanceOf(e, g, a))
		}
	}
	return all
}

// AcceptanceOf copies one of a group's acceptances.
func AcceptanceOf(e *engine.Engine, g *model.Group, a normal.Acceptance) Acceptance {
	now := e.Cluster.Now
	copied := Acceptance{
		ID: a.ID, Cluster: e.Cluster.Name, Group: g.Name, Labels: map[string]string{}, Incident: a.Incident, Author: a.Author, Reason: a.Reason, At: a.At.Time(),
		State: a.State(now), Description: a.Terms(now), Topics: []AcceptedTopic{},
	}
	if g.Labels != nil {
		copied.Labels = g.Labels // which are never changed in place
	}
	for _, t := range a.Topics {
		topic := AcceptedTopic{Topic: t.Topic, State: t.State(now), Seen: t.Waits}
		if topic.State == normal.InForce {
			topic.Allowed = t.Limits()
		} else {
			topic.RoomUntil = t.RoomUntil.Time()
		}
		copied.Topics = append(copied.Topics, topic)
	}
	return copied
}
