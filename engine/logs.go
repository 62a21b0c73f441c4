package engine

import (
	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/series"
	"lagwatch/rules"
)

// logs are the topics that rules of log scope watch.
type logs struct {
	watched     map[string]*model.WatchedLog // by incident
	haveChanged bool                         // some are due, though no timer may be

	filter    *rulebook.LogFilter       // the last that was asked
	interests map[*model.Topic]interest // what it has said
}

// An interest is what an engine's rules want of a topic.
type interest struct{ isJudged, isAskedFor bool }

// watchLog is called with each of a topic's watermarks. The built-in rule has nothing to say of a topic that is written to,
// so such a topic is spared the cost of being judged.
func (e *Engine) watchLog(t *model.Topic) {
	filter := e.Rulebook.LogFilter()
	if e.logs.filter != filter {
		e.logs.filter = filter
		e.logs.interests = map[*model.Topic]interest{}
	}
	wanted, isKnown := e.logs.interests[t]
	if !isKnown {
		wanted = interest{filter.Judges(t.Name), filter.IsAskedFor(t.Name)}
		e.logs.interests[t] = wanted
		t.IsStored = t.IsStored && wanted.isJudged // otherwise what is stored is now another replica's
	}
	hasRestoredAlerts := wanted.isJudged && e.Memory.KeepTopic(t)

	if t.Watched == nil {
		if !wanted.isAskedFor && !hasRestoredAlerts && (!wanted.isJudged || t.Writes.StoppedAt == 0) {
			return
		}
		t.Watched = &model.WatchedLog{Topic: t}
		t.Watched.Reading = model.UnknownReading
		e.Rulebook.ConfigureLog(t.Watched)
		e.Rulebook.NoteTeamGrew(t.Watched.Labels[alerting.TeamLabel])
		e.logs.watched[alerting.LogPrefix+t.Name] = t.Watched
	}
	e.markLogDirty(t.Watched)
}

// SparedLogs counts the topics that a rule matches, but on which it need not be evaluated while they are written to.
func (e *Engine) SparedLogs(r *alerting.Rule) (count int) {
	if r.Scope != rules.Log {
		return 0
	}
	for t, wanted := range e.logs.interests {
		if wanted.isJudged && t.Watched == nil && r.Applies(e.Cluster.Name, "", t.Name) {
			count++
		}
	}
	return count
}

func (e *Engine) markLogDirty(l *model.WatchedLog) {
	l.Due = 0
	e.logs.haveChanged = true
}

func (w *worker) judgeLogs() {
	c := w.Cluster
	w.logs.haveChanged = false
	for incident, l := range w.logs.watched {
		if l.Due <= c.Now {
			w.judgeLog(incident, l)
		}
		c.Due = min(c.Due, l.Due)
	}
}

func (w *worker) judgeLog(incident string, l *model.WatchedLog) {
	s := w.meter.Log(l)
	w.meter.MeasureLog(l)
	for _, a := range w.Memory.Claim(incident) {
		w.judge.Adopt(w.on(s), a)
	}
	l.Due = series.Never
	t, filter := l.Topic, w.Rulebook.LogFilter()
	isPolled := len(t.Readers) > 0 || w.Cluster.Now.Sub(t.PolledAt) <= w.Cluster.StaleAfter || filter.Wants(t.Name)
	if (len(l.Rules) == 0 && l.Orphans == 0) || !isPolled {
		w.dropLog(t)
		return
	}
	w.subject.report = nil
	w.judgeSubject(s)
	w.reviewOrphans(s)
	switch {
	case !l.HasAlerts() && t.Writes.StoppedAt == 0 && !w.logs.interests[t].isAskedFor && w.logs.filter == filter:
		w.dropLog(t)
	case l.Reading.Fresh:
		l.Due = w.Cluster.Now.NextSecond()
	}
}

// dropLog ends a topic's alerts as removed.
func (w *worker) dropLog(t *model.Topic) {
	delete(w.logs.interests, t)
	if t.Watched != nil {
		w.remove(w.meter.Log(t.Watched))
		delete(w.logs.watched, alerting.LogPrefix+t.Name)
		t.Watched = nil
	}
}
