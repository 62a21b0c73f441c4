package engine

import (
	"maps"
	"slices"
	"time"

	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// Release forgets some shards and their groups, which another engine is to judge from now on. No alert resolves.
// released says which groups belong in those shards, for the restored groups that have not been seen yet.
func (e *Engine) Release(shards []int32, released func(group string) bool) {
	habits := e.TakeHabits()
	for _, g := range e.groups {
		if slices.Contains(shards, g.shard.id) || (g.shard.id == offsets.NoShard && released(g.name)) {
			e.deleteGroup(g)
		}
	}
	e.releaseLogs(released)
	// Deleting the groups has resolved their alerts and deleted their habits, and nobody must hear of either.
	e.transitions = nil
	e.changedHabits = habits

	maps.DeleteFunc(e.restored, func(group string, _ *restored) bool { return released(group) })
	maps.DeleteFunc(e.unseen, func(group string, _ Habit) bool { return released(group) })
	maps.DeleteFunc(e.shards, func(id int32, _ *shard) bool { return slices.Contains(shards, id) })
	for _, t := range e.topics {
		// If the groups came back, the topic's old watermarks would count as stale and start a grace period.
		if len(t.readers) == 0 && t.standIn == nil {
			e.forgetTopic(t)
		}
	}
	e.checkBlindnessSoon()
}

// Retire resolves the alerts of a cluster that is no longer watched under this name, and sets its habits aside.
func (e *Engine) Retire(at time.Time) (transitions []Transition) {
	description := "lagwatch no longer watches a cluster named " + e.cluster + "."
	for _, a := range e.Alerts() {
		if a.State == StateFiring {
			resolved := a.resolved(series.TimestampOf(at), removed, description)
			transitions = append(transitions, Transition{Kind: Resolved, Alert: resolved})
		}
	}
	for name := range e.restored {
		e.setAside(name, series.TimestampOf(at))
	}
	return transitions
}
