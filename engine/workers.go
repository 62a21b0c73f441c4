package engine

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"lagwatch/engine/alerting"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
	"lagwatch/engine/series"
	"lagwatch/engine/wording"
)

// Events are applied on one goroutine. The groups that they affect are then judged on all cores.
//
// The result does not depend on who judges which group. To judge a group writes only to that group and to tallies whose
// order does not matter. Of other groups it reads only their members and commits, which events alone change.

const (
	// Waking another core is worth it only for this many groups.
	groupsPerWorker = 500
	// A worker takes this many groups at a time.
	groupsPerTurn = 100
)

// A worker has what each goroutine that judges needs for itself.
type worker struct {
	*Engine
	meter     *measure.Meter
	judge     *alerting.Judge
	subject   wordedSubject    // the one being judged, which is kept here so that passing it on allocates nothing
	nextDueAt series.Timestamp // the earliest timer of the groups that it has judged in this step
}

func (e *Engine) addWorker() {
	w := &worker{Engine: e, meter: measure.NewMeter(e.Cluster, e.Rulebook.DeclaredFor), judge: alerting.NewJudge(measure.Catalogue), nextDueAt: series.Never}
	w.subject.engine = e
	e.workers = append(e.workers, w)
}

// A wordedSubject can also write its alerts. It implements [alerting.Subject].
type wordedSubject struct {
	measure.Subject
	engine *Engine
	report *wording.Report // of the group or log that is being judged, once an alert has needed it
}

func (s *wordedSubject) Render(a *alerting.Instance) alerting.Alert {
	if s.report == nil {
		s.report = s.engine.Report(s.Subject)
	}
	return s.report.Alert(s.Subject, a)
}

func (s *wordedSubject) RenderEnd(a *alerting.Instance, how alerting.Resolution) alerting.Alert {
	return wording.Ended(s.Subject, a, how)
}

// on gives a subject as the judge takes it. The result is valid until the next call.
func (w *worker) on(s measure.Subject) alerting.Subject {
	w.subject.Subject = s
	return &w.subject
}

func (w *worker) remove(s measure.Subject) { w.judge.Remove(w.on(s)) }

func (e *Engine) judgeDirtyGroups() {
	c, first := e.Cluster, e.workers[0]
	if count := min(runtime.GOMAXPROCS(0), len(c.Dirty)/groupsPerWorker); count > 1 {
		e.judgeOnWorkers(count)
	} else {
		first.judgeShare(c.Dirty)
	}
	for _, g := range c.Dirty {
		if g != nil {
			first.judgeDirty(g)
		}
	}
	for _, w := range e.workers {
		c.Due = min(c.Due, w.nextDueAt)
		w.nextDueAt = series.Never
	}
	clear(c.Dirty)
	c.Dirty = c.Dirty[:0]
}

func (e *Engine) judgeOnWorkers(count int) {
	for len(e.workers) < count {
		e.addWorker()
	}
	dirty := e.Cluster.Dirty
	var taken atomic.Int64
	work := func(w *worker) {
		for {
			first := int(taken.Add(groupsPerTurn)) - groupsPerTurn
			if first >= len(dirty) {
				return
			}
			w.judgeShare(dirty[first:min(first+groupsPerTurn, len(dirty))])
		}
	}

	var running sync.WaitGroup
	for _, helper := range e.workers[1:count] {
		helper.judge.Now = e.Cluster.Now
		running.Go(func() { work(helper) })
	}
	work(e.workers[0])
	running.Wait()
	for _, helper := range e.workers[1:count] {
		e.workers[0].judge.Emit(helper.judge.Transitions...)
		helper.judge.Transitions = nil
	}
}

// judgeShare judges those of some groups that can be judged beside others, and replaces them with nil.
func (w *worker) judgeShare(groups []*model.Group) {
	for i, g := range groups {
		// Judging these could add or remove something that other groups read.
		mayChangeModel := w.Memory.Restored[g.Name] != nil || slices.ContainsFunc(g.Topics, (*model.Subscription).LacksPartitions)
		if !mayChangeModel {
			w.judgeDirty(g)
			groups[i] = nil
		}
	}
}
