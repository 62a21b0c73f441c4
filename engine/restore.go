package engine

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"lagwatch/engine/diagnose"
	"lagwatch/engine/series"
)

// restored is what an earlier run knew of a group, until that group is judged again.
type restored struct {
	alerts []Alert
	habit  Habit
	topics map[string]storedTopic // of habit, once the first of them was needed

	awaitedSince series.Timestamp // of a log: since when its watermarks could have come
}

// These describe alerts that end without their group having recovered.
const (
	subjectGone = "It is no longer watched: its offsets or its topic went away while lagwatch was not running."
	ruleGone    = "Its rule has been removed, no longer matches it, or gives it other labels."
)

// Restore gives the engine an earlier run's firing alerts and habits. It must be called before their groups' shards
// are read. Each alert is held until its group can be judged, and is not announced again.
func (e *Engine) Restore(alerts []Alert, habits map[string]Habit) {
	for name, habit := range habits {
		e.restored[name] = &restored{habit: habit}
	}
	for _, a := range alerts {
		a.Held = false
		switch a.Incident() {
		case unwatchedIncident:
			e.unwatched[a.Fingerprint] = &unwatchedAlert{Alert: a}
			e.checkBlindnessSoon()
			continue
		case "":
			e.blindness.firing = &a
			continue
		}
		a.Held = true
		if e.restored[a.Incident()] == nil {
			e.restored[a.Incident()] = &restored{}
		}
		r := e.restored[a.Incident()]
		r.alerts = append(r.alerts, migrate(a))
	}
}

// adoptRestoredAlerts hands a group its restored alerts, once its shard has loaded.
// It resolves those whose subject or rule has gone.
func (e *Engine) adoptRestoredAlerts(g *group) {
	r := e.restored[g.name]
	delete(e.restored, g.name)
	g.restoreSuccessors(r)
	for _, a := range r.alerts {
		e.restoreUnassigned(g, a.Diagnosis)
		s, exists := e.subjectOf(g, a.Labels)
		if !exists {
			e.emit(Resolved, a.resolved(e.now, removed, subjectGone))
			continue
		}
		e.adoptAlert(s, a)
	}
	for _, s := range g.topics {
		if g.paged > 0 { // its backlog did begin with a fault
			s.excuseAll(0)
		}
	}
}

func (e *Engine) adoptAlert(s subject, a Alert) {
	rule := s.ruleOf(a)
	if rule == nil {
		e.emit(Resolved, a.resolved(e.now, removed, ruleGone))
		return
	}
	g := s.group
	g.restoreDiagnosis(a.Diagnosis, e.now)
	e.restoreLink(g, a.Diagnosis.Link)
	adopted := alert{
		rule:     rule,
		severity: a.Severity,
		activeAt: series.TimestampOf(a.ActiveAt),
		firedAt:  series.TimestampOf(a.FiredAt),
		held:     true,
		restored: true,
		cause:    g.diagnosis.Cause,
	}
	s.state().alerts = append(s.state().alerts, adopted)
	g.countFiring(&adopted, +1)
}

// restoreUnassigned keeps watching the partitions that an alert names as having no owner.
// The offsets topic may not show that the group should read them.
func (e *Engine) restoreUnassigned(g *group, d Diagnosis) {
	if diagnose.Named(d.Cause) != diagnose.Unassigned {
		return
	}
	for topic, partitions := range d.Partitions {
		i, found := g.searchTopic(topic)
		if !found {
			continue
		}
		if s := g.topics[i]; s.unsubscribedAt != series.Never {
			s.unsubscribedAt = series.Never
			s.orphanedBefore = e.now
		}
		for _, partition := range partitions {
			if _, p := g.lookUp(topic, partition); p == nil {
				e.addUnclaimed(g, topic, partition)
			}
		}
	}
}

// subjectOf finds the subject that an alert's labels name.
func (e *Engine) subjectOf(g *group, labels map[string]string) (s subject, exists bool) {
	s = e.groupSubject(g)
	if topic, has := labels["topic"]; has {
		i, found := g.searchTopic(topic)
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

// storedDiagnosis gives a group's diagnosis in the form that outlasts a restart.
func (g *group) storedDiagnosis() Diagnosis {
	d := Diagnosis{Cause: g.diagnosis.Cause.String(), Link: g.link()}
	for _, p := range g.places {
		d.add(p.topic(), p.position.partition)
	}
	return d
}

func (d *Diagnosis) add(topic string, partition int32) {
	if d.Partitions == nil {
		d.Partitions = map[string][]int32{}
	}
	d.Partitions[topic] = append(d.Partitions[topic], partition)
}

// restoreDiagnosis keeps the cause that people were told. It could not be worked out again,
// because its evidence was in the history that the restart has lost.
func (g *group) restoreDiagnosis(d Diagnosis, now series.Timestamp) {
	cause := diagnose.Named(d.Cause)
	if cause == diagnose.None {
		return
	}
	g.diagnosis.Restore(cause, now)
	g.places = nil
	for _, topic := range slices.Sorted(maps.Keys(d.Partitions)) {
		for _, partition := range d.Partitions[topic] {
			if s, p := g.lookUp(topic, partition); p != nil {
				g.places = append(g.places, placeOf(s, p))
			}
		}
	}
}

// predatesHistory reports whether some record has been waiting since before lagwatch started,
// so that the subject's ages are only lower bounds.
func (s *subject) predatesHistory() bool {
	for p := range s.positions() {
		if !p.log.Known() {
			return !s.reading().fresh
		}
		if records, first := p.log.Unread(p.offset); records > 0 && p.reading.lag != 0 && p.log.Predates(first) {
			return true
		}
	}
	return false
}

// dropUnclaimed resolves the restored alerts of groups that have gone, and sets their habits aside.
// That a group has gone is known only once every shard has loaded.
func (e *Engine) dropUnclaimed() {
	if len(e.restored) == 0 || !e.ready || !e.allShardsLive() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(e.restored)) {
		why := subjectGone
		if strings.HasPrefix(name, logPrefix) {
			why = e.whyLogIsGone(name, e.restored[name])
		}
		if e.groups[name] != nil || why == "" {
			continue
		}
		for _, a := range e.restored[name].alerts {
			e.emit(Resolved, a.resolved(e.now, removed, why))
		}
		e.setAside(name, e.now)
	}
}

// keepUnseenFor is how long a habit outlasts a group that no run can find. A filter or a grant may only be wrong for a while.
const keepUnseenFor = 7 * 24 * time.Hour

func (e *Engine) setAside(name string, now series.Timestamp) {
	h := e.restored[name].habit
	delete(e.restored, name)
	switch {
	case h == Habit{} || (h.UnseenSince != 0 && now.Sub(h.UnseenSince) > keepUnseenFor):
		e.noteChangedHabit(name, Habit{})
		return
	case h.UnseenSince == 0:
		h.UnseenSince = now
		e.noteChangedHabit(name, h)
	}
	e.unseen[name] = h
}
