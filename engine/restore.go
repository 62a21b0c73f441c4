package engine

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/measure"
	"lagwatch/engine/memory"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/offsets"
)

// logGoneAfter is how long a restored alert waits for its topic's first watermarks.
const logGoneAfter = 5 * time.Minute

// These describe restored alerts that end without anything having recovered.
const (
	subjectGone = "It is no longer watched: its offsets or its topic went away while lagwatch was not running."
	logGone     = "It is no longer watched: lagwatch does not find its topic."
)

// Restore gives the engine an earlier run's firing alerts and habits. It must be called before their groups' shards
// are read. Each alert is held until its group can be judged, and is not announced again.
func (e *Engine) Restore(alerts []alerting.Alert, habits map[string]*memory.Habit) {
	for name, habit := range habits {
		e.Memory.RestoreHabit(name, habit)
	}
	for _, a := range alerts {
		a.Held = false
		if alerting.IsAboutLagwatch(a.Incident()) {
			e.Blindness.Restore(a)
		} else {
			e.Memory.RestoreAlert(a)
		}
	}
}

// adoptRestoredAlerts hands a group its restored alerts, once its shard has loaded.
// It resolves those whose subject or rule has gone.
func (w *worker) adoptRestoredAlerts(g *model.Group) {
	c := w.Cluster
	for _, a := range w.Memory.Claim(g.Name) {
		if diagnose.Named(a.Diagnosis.Cause) == diagnose.Unassigned {
			for topic, partitions := range a.Diagnosis.Partitions {
				c.KeepUnassigned(g, topic, partitions)
			}
		}
		s, exists := w.subjectOf(g, a.Labels)
		if !exists {
			w.judge.Emit(a.End(c.Now, alerting.Removed, subjectGone))
		} else if w.judge.Adopt(w.on(s), a) {
			restoreDiagnosis(g, a.Diagnosis, c.Now)
			w.Fleet.RestoreLink(g, a.Diagnosis.Link)
		}
	}
	if g.Diagnosis.Cause == diagnose.Failing {
		w.Fleet.Failures.Restore(g)
	}
	for _, s := range g.Topics {
		if g.Paged > 0 { // the restart has lost the ages that showed this
			s.SetLate(c.Now)
			s.ExcuseAll(0)
		}
	}
}

// subjectOf finds the subject that an alert's labels name.
func (w *worker) subjectOf(g *model.Group, labels map[string]string) (s measure.Subject, exists bool) {
	s = w.meter.Group(g)
	if topic, has := labels["topic"]; has {
		i, found := g.SearchTopic(topic)
		if !found {
			return s, false
		}
		s.Subscription = g.Topics[i]
	}
	if partition, err := strconv.ParseInt(labels["partition"], 10, 32); err == nil {
		_, s.Position = g.LookUp(labels["topic"], int32(partition))
		return s, s.Position != nil
	}
	return s, true
}

// restoreDiagnosis keeps the cause that people were told. It could not be worked out again,
// because its evidence was in the history that the restart has lost.
func restoreDiagnosis(g *model.Group, d alerting.Diagnosis, now series.Timestamp) {
	cause := diagnose.Named(d.Cause)
	if cause == diagnose.None {
		return
	}
	g.Diagnosis.Restore(cause, now)
	g.Places.Clear()
	for _, topic := range slices.Sorted(maps.Keys(d.Partitions)) {
		for _, partition := range d.Partitions[topic] {
			if s, p := g.LookUp(topic, partition); p != nil {
				*g.Places.Open() = append(g.Places.Get(), model.PlaceOf(s, p))
			}
		}
	}
}

// dropUnclaimed resolves the restored alerts of groups that have gone, and sets their habits aside.
// That a group has gone is known only once every shard has loaded.
func (w *worker) dropUnclaimed() {
	c, restored := w.Cluster, w.Memory.Restored
	if len(restored) == 0 || !c.SeesAllGroups() {
		return
	}
	for _, incident := range slices.Sorted(maps.Keys(restored)) {
		why := w.whyGone(incident, restored[incident])
		if why == "" {
			continue
		}
		for _, a := range restored[incident].Alerts {
			w.judge.Emit(a.End(c.Now, alerting.Removed, why))
		}
		w.Memory.SetAside(incident, c.Now)
	}
}

// whyGone is empty for a group that is there, and for a topic whose watermarks may yet come.
func (e *Engine) whyGone(incident string, r *memory.Restored) string {
	r.AwaitedSince = cmp.Or(r.AwaitedSince, e.Cluster.Now)
	switch topic, isLog := strings.CutPrefix(incident, alerting.LogPrefix); {
	case e.Cluster.Groups[incident] != nil:
		return ""
	case !isLog:
		return subjectGone
	case !e.Rulebook.LogFilter().HasRuleFor(topic):
		return alerting.RuleGone
	case e.Cluster.Now.Sub(r.AwaitedSince) >= logGoneAfter:
		return logGone
	default:
		return ""
	}
}

// Release forgets some shards and their groups, which another engine is to judge from now on. No alert resolves.
// released says which groups belong in those shards, for the restored groups that have not been seen yet.
func (e *Engine) Release(shards []int32, released func(group string) bool) {
	w := e.workers[0]
	for incident, l := range e.logs.watched {
		if released(incident) {
			w.dropLog(l.Topic)
		}
	}
	e.Rulebook.DisownLogs(released)
	e.Memory.Release(released, func() { e.Cluster.Release(shards, released) })
	w.judge.Transitions = nil // removing them has resolved their alerts, and nobody must hear of that
}

// Retire resolves the alerts of a cluster that is no longer watched under this name, and sets its habits aside.
func (e *Engine) Retire(at time.Time) (transitions []alerting.Transition) {
	now, description := series.TimestampOf(at), "lagwatch no longer watches a cluster named "+e.Cluster.Name+"."
	for _, incident := range e.Incidents() {
		for _, a := range e.Firing(incident) {
			transitions = append(transitions, a.End(now, alerting.Removed, description))
		}
	}
	for incident := range e.Memory.Restored {
		e.Memory.SetAside(incident, now)
	}
	return transitions
}

// Snapshot gives the events that bring a new engine to about where this one is. A recording that begins in mid-run begins with them.
func (e *Engine) Snapshot() []offsets.Event {
	return append(e.Memory.Events(), e.Cluster.Snapshot()...)
}
