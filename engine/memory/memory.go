// Package memory carries what has been learned of each group, and its firing alerts, from one run to the next.
// It does no I/O: the caller stores what [Memory.Take] gives.
package memory

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/normal"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// keepUnseenFor is how long a habit outlasts a group that no run can find. A filter or a grant may only be wrong for a while.
const keepUnseenFor = 7 * 24 * time.Hour

// SaveEvery is how often the caller is to store what Take gives, so that changes are gathered into few writes.
const SaveEvery = 10 * time.Second

// A Memory holds what an earlier run knew, and what this one has yet to save.
type Memory struct {
	cluster  *model.Cluster
	Restored map[string]*Restored // by incident
	unseen   map[string]*Habit    // of the groups that an earlier run knew, and this one has not found

	lessons      map[string]*Habit // by group
	topicLessons map[string]*normal.Traffic
	taughtUntil  series.Timestamp

	mu       sync.Mutex        // for these two, which judging a group adds to
	changed  map[string][]byte // by group
	caughtUp []*model.Group
}

// Restored is what an earlier run knew of a group or a log, until that is judged again.
type Restored struct {
	Alerts       []alerting.Alert
	habit        *Habit           // may be nil
	AwaitedSince series.Timestamp // of a log: since when its watermarks could have come
}

// New gives an empty memory.
func New(c *model.Cluster) *Memory {
	return &Memory{cluster: c, Restored: map[string]*Restored{}, unseen: map[string]*Habit{}}
}

// RestoreHabit takes what an earlier run stored of a group.
func (m *Memory) RestoreHabit(group string, h *Habit) { m.Restored[group] = &Restored{habit: h} }

// RestoreAlert holds an alert that fired in an earlier run. It must come after its group's habit.
func (m *Memory) RestoreAlert(a alerting.Alert) {
	a.Held = true
	r := cmp.Or(m.Restored[a.Incident()], &Restored{})
	r.Alerts = append(r.Alerts, alerting.Migrate(a))
	m.Restored[a.Incident()] = r
}

// ApplyHabit takes a habit from a recording. Of a group that is known already, it takes only an [Amendment].
func (m *Memory) ApplyHabit(event *offsets.Event) {
	var h Habit
	switch g := m.cluster.Groups[event.Group]; {
	case json.Unmarshal(event.Habit, &h) != nil:
	case g != nil && h.Amends:
		m.SetAcceptances(g, h.Acceptances)
	case g == nil && len(m.Restored) < model.MaxGroups:
		m.RestoreHabit(event.Group, &h)
	}
}

// RecallGroup gives a new group what an earlier run had learned of it.
func (m *Memory) RecallGroup(g *model.Group) {
	if h := m.unseen[g.Name]; h != nil {
		delete(m.unseen, g.Name)
		m.RestoreHabit(g.Name, h)
		g.Unsaved = true
	}
	r := m.Restored[g.Name]
	g.IsStored = r != nil
	g.IsStranger = r == nil
	if r != nil && r.habit != nil {
		r.habit.restoreGroup(g, m.cluster.Now)
	}
	m.teachGroup(g)
}

// RecallSubscription does the same for a new subscription.
func (m *Memory) RecallSubscription(s *model.Subscription) {
	if r := m.Restored[s.Group.Name]; r != nil && r.habit != nil {
		r.habit.restoreSubscription(s, m.cluster.Now)
	}
	m.teachSubscription(s)
}

// Claim hands over the restored alerts of a group or a log that can now be judged, and forgets what else was kept for it.
func (m *Memory) Claim(incident string) []alerting.Alert {
	r := m.Restored[incident]
	if r == nil {
		return nil
	}
	delete(m.Restored, incident)
	// Successors are restored only now, because a group's old members come and go while its shard loads.
	if g := m.cluster.Groups[incident]; g != nil && len(g.Members) == 0 {
		for _, s := range g.Topics {
			s.Successor.Clear()
			if name := cmp.Or(r.habit, &Habit{}).Topics[s.Topic.Name].Successor; name != "" {
				*s.Successor.Open() = name
			}
		}
	}
	return r.Alerts
}

// SetAside is for a restored group or log that has not been found.
func (m *Memory) SetAside(incident string, now series.Timestamp) {
	h := m.Restored[incident].habit
	delete(m.Restored, incident)
	switch {
	case h == nil || (h.UnseenSince != 0 && now.Sub(h.UnseenSince) > keepUnseenFor):
		m.note(incident, nil)
		return
	case h.UnseenSince == 0:
		h.UnseenSince = now
		m.note(incident, encode(h))
	}
	m.unseen[incident] = h
}

func (m *Memory) note(group string, encoded []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.changed == nil {
		m.changed = map[string][]byte{}
	}
	m.changed[group] = encoded
}

// IsTurnOf reports whether a group that has no alert may be saved now. Thousands of groups learn their first habit
// in the same seconds, and to write those at once would take half as much memory again as the groups themselves.
// What a crash loses meanwhile is learned again.
func (m *Memory) IsTurnOf(g *model.Group) bool {
	const groupsPerTurn, mostTurns = 200, 60
	turns := int64(min(max(1, len(m.cluster.Listed)/groupsPerTurn), mostTurns))
	return int64(g.Index)%turns == m.cluster.Now.Slot(SaveEvery)%turns
}

// SaveIfChanged is called for a group that was just measured.
func (m *Memory) SaveIfChanged(g *model.Group) {
	for _, s := range g.Topics {
		g.Unsaved = g.Unsaved || s.Habit.IsUnsaved()
	}
	if g.Unsaved {
		m.note(g.Name, encodeHabit(g))
		g.Unsaved = false
		g.IsStored = true
	}
}

// Save makes the next Take give the present habit of each of some groups, as before they move or lagwatch stops.
func (m *Memory) Save(wanted func(group string) bool) {
	for _, g := range m.cluster.Listed {
		if g.Reading.At != 0 && wanted(g.Name) { // one that has never been judged has learned nothing new
			g.Unsaved = true
			m.SaveIfChanged(g)
		}
	}
}

// Forget is for a group that has been deleted.
func (m *Memory) Forget(g *model.Group) {
	if g.IsStored {
		m.note(g.Name, nil)
	}
}

// Take gives the JSON of each Habit that is worth saving again since it was last called. It is nil for one that is to be deleted.
func (m *Memory) Take() map[string][]byte {
	changed := m.changed
	m.changed = nil
	return changed
}

// Release forgets some groups, which remove takes out of the model. Their stored habits stay for the engine that gets them.
func (m *Memory) Release(released func(group string) bool, remove func()) {
	changed := m.Take()
	remove()
	m.changed = changed
	maps.DeleteFunc(m.Restored, func(group string, _ *Restored) bool { return released(group) })
	maps.DeleteFunc(m.unseen, func(group string, _ *Habit) bool { return released(group) })
}

// Events gives what has been learned or was given of each group, for a recording to begin with.
func (m *Memory) Events() (events []offsets.Event) {
	habits := map[string][]byte{}
	for name, g := range m.cluster.Groups {
		g.Unsaved = true // since encodeHabit marks each topic's habit as saved
		habits[name] = encodeHabit(g)
	}
	for name, t := range m.cluster.Topics {
		if t.IsStored {
			habits[alerting.LogPrefix+name] = encode(Habit{Writes: &t.Writes})
		}
	}
	for name, r := range m.Restored {
		delete(habits, name)
		if r.habit != nil {
			habits[name] = encode(r.habit)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(habits)) {
		events = append(events, offsets.Event{Kind: offsets.KindHabit, Group: name, Habit: habits[name]})
	}
	return events
}
