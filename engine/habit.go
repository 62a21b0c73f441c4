package engine

import (
	"encoding/json"
	"time"

	"lagwatch/engine/habit"
	"lagwatch/engine/series"
)

// A Habit is what has been learned of a group's commits. The zero Habit stands for none.
type Habit struct {
	// These two are the longest of any of its topics. If Topics is empty, they stand for every topic.
	Interval time.Duration `json:"interval_ns"`
	Left     time.Duration `json:"left_ns"` // the age of the backlog that its commits usually leave

	Topics Envelopes `json:"topics,omitempty"`
	Past   string    `json:"past,omitempty"` // its usual levels, capacity and objective, which only an engine needs to read

	Team        string           `json:"team,omitempty"`         // that owns the group
	UnseenSince series.Timestamp `json:"unseen_since,omitempty"` // when a run first started without finding the group
}

// Envelopes is what has been learned of each of a group's topics, as a JSON object that only an engine needs to read.
// It is a string so that a Habit can be compared, and kept while the engine goes on learning.
type Envelopes string

// MarshalJSON implements [json.Marshaler].
func (e Envelopes) MarshalJSON() ([]byte, error) {
	if e == "" {
		return []byte("{}"), nil
	}
	return []byte(e), nil
}

// UnmarshalJSON implements [json.Unmarshaler].
func (e *Envelopes) UnmarshalJSON(data []byte) error {
	*e = Envelopes(data)
	var topics map[string]storedTopic
	return json.Unmarshal(data, &topics)
}

// maxEnvelopes bounds a group's Envelopes, in bytes, so that they fit in one record of the replicas' topic.
// The topics that do not fit are learned again after a restart.
const maxEnvelopes = 256 << 10

// A storedTopic is one value of Envelopes.
type storedTopic struct {
	habit.Stored
	Successor string `json:"successor,omitempty"`
}

// TakeHabits gives the habits that are worth saving again since it was last called.
// A zero Habit says that the group's is to be deleted.
func (e *Engine) TakeHabits() map[string]Habit {
	changed := e.changedHabits
	e.changedHabits = nil
	return changed
}

func (e *Engine) noteChangedHabit(group string, h Habit) {
	e.tallies.Lock()
	defer e.tallies.Unlock()
	if e.changedHabits == nil {
		e.changedHabits = map[string]Habit{}
	}
	e.changedHabits[group] = h
}

func (e *Engine) noteHabitIfChanged(g *group) {
	for _, s := range g.topics {
		g.habitUnsaved = g.habitUnsaved || s.habit.IsUnsaved()
	}
	if g.habitUnsaved {
		e.noteChangedHabit(g.name, g.saveHabit())
		g.habitUnsaved = false
		g.habitIsStored = true
	}
}

func (g *group) saveHabit() (h Habit) {
	topics := map[string]json.RawMessage{}
	size := 0
	for _, s := range g.topics {
		stored := storedTopic{Stored: s.habit.Save(), Successor: s.successor}
		h.Interval = max(h.Interval, stored.Interval)
		h.Left = max(h.Left, stored.Left)

		encoded, _ := json.Marshal(stored) // it is only numbers and a string, so this cannot fail
		size += len(s.topic.name) + len(encoded)
		if size <= maxEnvelopes {
			topics[s.topic.name] = encoded
		}
	}
	encoded, _ := json.Marshal(topics)
	h.Topics = Envelopes(encoded)
	h.Past = g.savePast()
	h.Team = g.team
	return h
}

// restoreHabit gives a new subscription what an earlier run had learned of it.
func (e *Engine) restoreHabit(s *subscription) {
	r := e.restored[s.group.name]
	if r == nil || r.habit == (Habit{}) {
		return
	}
	if r.habit.Topics == "" { // the first release learned one habit for the whole group
		s.habit.Restore(habit.Stored{Interval: r.habit.Interval, Left: r.habit.Left}, e.now)
		return
	}
	if r.topics == nil {
		_ = json.Unmarshal([]byte(r.habit.Topics), &r.topics) // what cannot be read is learned again
	}
	s.habit.Restore(r.topics[s.topic.name].Stored, e.now)
}

// restoreSuccessors is called once a group's shard has loaded, because its old members come and go in that history.
func (g *group) restoreSuccessors(r *restored) {
	for _, s := range g.topics {
		if len(g.members) == 0 {
			s.successor = r.topics[s.topic.name].Successor
		}
	}
}
