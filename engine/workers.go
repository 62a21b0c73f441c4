package engine

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"lagwatch/engine/series"
)

// Events are applied on one goroutine. The groups that they affect are then judged on all cores, by engines that share
// one model and each have their own scratch.
//
// The result does not depend on who judges which group. To judge a group writes only to that group and to tallies whose
// order does not matter. Of other groups it reads only their members and commits, which events alone change.

const (
	// Waking another core is worth it only for this many groups.
	groupsPerWorker = 500
	// A worker takes this many groups at a time.
	groupsPerTurn = 100
)

func (e *Engine) judgeDirtyGroups() {
	workers := min(e.maxWorkers(), len(e.dirty)/groupsPerWorker)
	if workers > 1 {
		e.judgeOnWorkers(workers)
	} else {
		e.judgeShare(e.dirty)
	}
	for _, g := range e.dirty {
		if g != nil {
			e.judgeDirty(g)
		}
	}
	e.collect(&e.scratch)
	clear(e.dirty)
	e.dirty = e.dirty[:0]
}

func allCores() int { return runtime.GOMAXPROCS(0) }

// judgeOnWorkers counts this engine as one of the workers.
func (e *Engine) judgeOnWorkers(workers int) {
	for len(e.helpers) < workers-1 {
		e.helpers = append(e.helpers, &Engine{sharedModel: e.sharedModel, scratch: newScratch()})
	}
	helpers := e.helpers[:workers-1]

	var taken atomic.Int64
	work := func(worker *Engine) {
		for {
			first := int(taken.Add(groupsPerTurn)) - groupsPerTurn
			if first >= len(e.dirty) {
				return
			}
			worker.judgeShare(e.dirty[first:min(first+groupsPerTurn, len(e.dirty))])
		}
	}
	var running sync.WaitGroup
	for _, helper := range helpers {
		running.Go(func() { work(helper) })
	}
	work(e)
	running.Wait()

	for _, helper := range helpers {
		e.collect(&helper.scratch)
		e.transitions = append(e.transitions, helper.transitions...)
		helper.transitions = nil
	}
}

// judgeShare judges those of some groups that can be judged beside others, and replaces them with nil.
func (e *Engine) judgeShare(groups []*group) {
	for i, g := range groups {
		if !e.mayChangeModel(g) {
			e.judgeDirty(g)
			groups[i] = nil
		}
	}
}

// mayChangeModel reports whether judging a group could add or remove something that other groups read.
func (e *Engine) mayChangeModel(g *group) bool {
	return g.log != nil || e.restored[g.name] != nil || slices.ContainsFunc(g.topics, (*subscription).lacksPartitions)
}

// collect moves a worker's counts into the model.
func (e *Engine) collect(from *scratch) {
	e.stats.Evaluations += from.evaluations
	e.stats.Unknown += from.unknown
	e.due = min(e.due, from.nextDueAt)
	from.evaluations = 0
	from.unknown = 0
	from.nextDueAt = series.Never
}
