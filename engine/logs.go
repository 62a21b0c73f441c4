package engine

import (
	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/series"
)

// logs are the topics that rules of log scope watch.
type logs struct {
	watched     map[string]*model.WatchedLog // by incident
	haveChanged bool                         // some are due, though no timer may be

	filter   *rulebook.LogFilter   // the last that was asked
	unwanted map[*model.Topic]bool // what it has said no to
}

// watchLog is called with each of a topic's watermarks.
func (e *Engine) watchLog(t *model.Topic) {
	if filter := e.Rulebook.LogFilter(); e.logs.filter != filter {
		e.logs.filter = filter
		e.logs.unwanted = map[*model.Topic]bool{}
	}
	if t.Watched == nil {
		if e.logs.unwanted[t] || !e.logs.filter.Wants(t.Name) {
			e.logs.unwanted[t] = true
			return
		}
		t.Watched = &model.WatchedLog{Topic: t}
		t.Watched.Reading = model.UnknownReading
		e.Rulebook.ConfigureLog(t.Watched)
		e.logs.watched[alerting.LogPrefix+t.Name] = t.Watched
	}
	e.markLogDirty(t.Watched)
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
	if len(l.Rules) == 0 {
		w.dropLog(l.Topic)
		return
	}
	w.subject.report = nil
	w.judgeSubject(s)
	if l.Reading.Fresh {
		l.Due = w.Cluster.Now.NextSecond()
	}
}

// dropLog ends a topic's alerts as removed.
func (w *worker) dropLog(t *model.Topic) {
	delete(w.logs.unwanted, t)
	if t.Watched != nil {
		w.remove(w.meter.Log(t.Watched))
		delete(w.logs.watched, alerting.LogPrefix+t.Name)
		t.Watched = nil
	}
}
