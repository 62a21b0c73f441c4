package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/rules"
)

// A Habit is what has been learned of a group's commits. The zero Habit is none.
type Habit struct {
	Interval time.Duration `json:"interval_ns"`
	Left     time.Duration `json:"left_ns"` // the age of the backlog that its commits usually leave
}

// restored is what an earlier run knew of a group that has not been judged again yet.
type restored struct {
	alerts []Alert
	habit  Habit
}

// Restore gives the engine an earlier run's firing alerts and habits, before their shards are read.
// An alert is held until its group can be judged, and is not announced again.
func (e *Engine) Restore(alerts []Alert, habits map[string]Habit) {
	for name, habit := range habits {
		e.restored[name] = &restored{habit: habit}
	}
	for _, a := range alerts {
		a.Held = true
		if a.Labels["alertname"] == BlindAlert {
			a.Held = false
			e.blindness.firing = &a
			continue
		}
		r := cmp.Or(e.restored[a.Group()], &restored{})
		r.alerts, e.restored[a.Group()] = append(r.alerts, a), r
	}
}

// TakeHabits gives the habits that are worth saving again since it was last called.
func (e *Engine) TakeHabits() map[string]Habit {
	changed := e.changedHabits
	e.changedHabits = nil
	return changed
}

func (e *Engine) saveHabit(group string, h Habit) {
	if e.changedHabits == nil {
		e.changedHabits = map[string]Habit{}
	}
	e.changedHabits[group] = h
}

func (e *Engine) noteHabit(g *group) {
	if h := &g.habit; h.learned && (h.saved == 0 || max(h.age-h.saved, h.saved-h.age) > max(5*second, h.saved/4)) {
		h.saved = max(h.age, 1)
		e.saveHabit(g.name, Habit{time.Duration(h.saved), time.Duration(h.left)})
	}
}

// restoreHabit counts it as two waits that have just ended, so that it lasts an hour unless it is seen again.
func (e *Engine) restoreHabit(g *group) {
	if r := e.restored[g.name]; r != nil && r.habit.Interval > 0 {
		age := min(instant(r.habit.Interval), longestHabit)
		for _, to := range []instant{e.now - age - second, e.now} {
			g.habit.remember(wait{from: to - age, to: to, age: age, left: instant(r.habit.Left)})
		}
		g.habit.saved = age
	}
}

// resume hands a group its restored alerts, once its shard has loaded.
func (e *Engine) resume(g *group) {
	r := e.restored[g.name]
	delete(e.restored, g.name)
	for _, a := range r.alerts {
		s, exists := e.subjectOf(g, a.Labels)
		if !exists {
			e.transitions = append(e.transitions, Transition{Resolved, a.resolved(e.now, removed, subjectGone)})
			continue
		}
		rule := s.ruleOf(a)
		if rule == nil {
			e.transitions = append(e.transitions, Transition{Resolved, a.resolved(e.now, removed, ruleGone)})
			continue
		}
		g.resumeCause(a.Annotations, e.now)
		resumed := alert{rule: rule, activeAt: instantOf(a.ActiveAt), firedAt: instantOf(a.FiredAt), held: true, cause: g.cause, resumed: true}
		*s.alerts() = append(*s.alerts(), resumed)
		g.countFiring(&resumed, +1)
	}
}

const subjectGone = "It is no longer watched: its offsets or its topic went away while lagwatch was not running."

func (e *Engine) subjectOf(g *group, labels map[string]string) (s subject, exists bool) {
	s = subject{engine: e, group: g}
	if topic, has := labels["topic"]; has {
		i, found := g.find(topic)
		if !found {
			return s, false
		}
		s.subscription = g.topics[i]
	}
	if partition, err := strconv.ParseInt(labels["partition"], 10, 32); err == nil {
		_, s.position = g.lookUp(labels["topic"], int32(partition))
		return s, s.position != nil
	}
	return s, true
}

// resumeCause keeps the cause that people were told, since its evidence went with the history.
func (g *group) resumeCause(annotations map[string]string, now instant) {
	told := slices.Index(causeNames[:], annotations["cause"])
	if told <= 0 {
		return
	}
	g.cause = cause(told)
	g.places = nil
	g.resumedAt = now
	for name := range strings.SplitSeq(annotations["partitions"], ",") {
		topic, number, qualified := strings.Cut(name, ":")
		if !qualified {
			topic = annotations["topics"]
			number = name
		}
		if partition, err := strconv.ParseInt(number, 10, 32); err == nil {
			if s, p := g.lookUp(topic, int32(partition)); p != nil {
				g.places = append(g.places, placeOf(s, p))
			}
		}
	}
}

// predatesHistory reports whether some record has waited since before lagwatch started, so
// that the subject's ages are only lower bounds.
func (s *subject) predatesHistory() bool {
	for p := range s.positions() {
		if l := p.log; !l.known() {
			return !s.reading().fresh
		} else if records, first := l.unread(p.offset); records > 0 && p.reading.lag != 0 && first < l.ends[0].offset {
			return true
		}
	}
	return false
}

// readsAges reports whether a rule could be misled by ages that are too low.
func (r *rule) readsAges() bool {
	return slices.ContainsFunc([]string{"lag_age", "stalled_for", "behind", "poll_usage", "shape", "cause"}, func(name string) bool {
		return r.Reads(slices.IndexFunc(signalList, func(s rules.Signal) bool { return s.Name == name }))
	})
}

// dropRestored ends what belongs to groups that are gone, once every shard has loaded.
func (e *Engine) dropRestored() {
	if !e.ready || e.stillLoading() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(e.restored)) {
		if g := e.groups[name]; g == nil {
			for _, a := range e.restored[name].alerts {
				e.transitions = append(e.transitions, Transition{Resolved, a.resolved(e.now, removed, subjectGone)})
			}
			e.saveHabit(name, Habit{})
			delete(e.restored, name)
		}
	}
}

// Release forgets some shards, and the groups that belong in them, which another engine is to judge. No alert resolves.
func (e *Engine) Release(shards []int32, released func(group string) bool) {
	habits := e.TakeHabits()
	for _, g := range e.groups {
		if slices.Contains(shards, g.shard.id) {
			e.deleteGroup(g)
		}
	}
	e.transitions = nil
	e.changedHabits = habits
	maps.DeleteFunc(e.restored, func(group string, _ *restored) bool { return released(group) })
	maps.DeleteFunc(e.shards, func(id int32, _ *shard) bool { return slices.Contains(shards, id) })
	for _, t := range e.topics {
		if len(t.readers) == 0 { // its watermarks would be stale, and distrusted, if its groups came back
			e.forgetTopic(t)
		}
	}
	e.lookSoon()
}

// Retire ends the alerts of a cluster that is no longer watched under this name, and forgets its habits.
func (e *Engine) Retire(at time.Time) (transitions []Transition) {
	for _, a := range e.Alerts() {
		if a.State == StateFiring {
			transitions = append(transitions, Transition{Resolved, a.resolved(instantOf(at), removed, "lagwatch no longer watches a cluster named "+e.cluster+".")})
		}
	}
	for name := range e.restored {
		e.saveHabit(name, Habit{})
	}
	return transitions
}
