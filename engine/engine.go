// Package engine judges one cluster's consumer groups, step by step. To judge a group is to measure its signals,
// diagnose it, and evaluate the rules on it. Each of those has a package below this one, and [Engine.Step] joins them.
//
// It does no I/O and reads no clock, so the same steps always give the same transitions. The caller passes each
// step to [Engine.Step], in order. Between two steps, it passes an empty step at each time that [Engine.Due] names,
// because a stalled consumer causes no events.
package engine

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/blindness"
	"lagwatch/engine/fleet"
	"lagwatch/engine/measure"
	"lagwatch/engine/memory"
	"lagwatch/engine/model"
	"lagwatch/engine/rulebook"
	"lagwatch/engine/series"
	"lagwatch/engine/wording"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// Config says which cluster an engine judges, and by which rules.
type Config struct {
	Cluster   string
	Poll      time.Duration // the time between watermark polls; by default offsets.DefaultPoll
	IsScraped bool          // the steps are an exporter's scrapes, and groups are judged only at those
	Rules     []*rules.Rule // loaded against measure.Catalogue
	Overrides []rulebook.Override
	Lessons   memory.Lessons  // may be zero
	Address   offsets.Address // for the commands that alerts give
	Runbook   string          // the URL of a page with an anchor for each cause; alerts link to it if it is set
}

// Stats counts what an engine has done and holds.
type Stats struct {
	Commits         int64 // applied
	Evaluations     int64 // of one condition on one subject
	Unknown         int64 // evaluations that were neither true nor false
	Dropped         int64 // groups and partitions that were left out because the model was full
	Groups          int
	Partitions      int     // watched, counted once for each group
	Pending, Firing int     // alerts
	Loaded          float64 // how far the shards have got in loading, from 0 to 1
	Blind           bool    // the critical BlindAlert fires
	BlindReason     string  // what cannot be read, and why; it is known before BlindAlert fires
	Shards          map[offsets.ShardState]int
}

// An Engine judges one cluster. It is not safe for concurrent use, though a large step runs on several cores.
type Engine struct {
	Cluster   *model.Cluster
	Rulebook  *rulebook.Book
	Memory    *memory.Memory
	Fleet     *fleet.Fleet
	Blindness *blindness.Watch
	Meter     *measure.Meter // that of the first worker, which is free between two steps

	links   wording.Links
	workers []*worker // the first runs on the caller's goroutine
	logs    logs
	unwell  int    // groups, as the present step began
	minute  Minute // the last that ended, until it is taken
}

// New gives an engine that knows nothing yet.
func New(config Config) *Engine {
	e := &Engine{links: wording.Links{Runbook: config.Runbook, ClusterFlags: config.Address.Flags()}, logs: logs{watched: map[string]*model.WatchedLog{}}}
	e.Cluster = model.New(config.Cluster, cmp.Or(config.Poll, offsets.DefaultPoll), hooks{e})
	e.Cluster.IsScraped = config.IsScraped
	e.Rulebook = rulebook.New(e.Cluster)
	e.Memory = memory.New(e.Cluster)
	e.Memory.Learn(config.Lessons)
	e.Fleet = fleet.New(e.Cluster)
	e.Blindness = blindness.New(e.Cluster, e.Rulebook.Suspended, config.Runbook)
	e.addWorker()
	e.Meter = e.workers[0].meter
	e.Rulebook.Load(config.Rules, config.Overrides)
	return e
}

// Step applies a step's events, and judges every group that they or the time affect.
// It returns what happened to alerts, ordered by group.
func (e *Engine) Step(step offsets.Step) []alerting.Transition {
	c, w := e.Cluster, e.workers[0]
	previous := c.Now
	c.Now = max(c.Now, series.TimestampOf(step.At))
	w.judge.Now = c.Now
	e.endMinute(previous)
	c.EndChartPoint(previous)
	if c.IsScraped && len(step.Events) == 0 {
		return nil
	}

	for i := range step.Events {
		if event := &step.Events[i]; event.Kind == offsets.KindHabit {
			e.Memory.ApplyHabit(event)
		} else {
			c.Apply(event)
		}
	}
	e.Meter.ForgetOrder() // the events may have removed some of its partitions
	if e.Rulebook.Review() {
		w.reconfigure()
	}
	if !previous.SameSecond(c.Now) || len(e.Memory.Restored) > 0 { // a restored alert must find its group
		e.Rulebook.ExpectRequired()
	}
	timersWereDue := c.RunTimers()
	e.unwell = e.Fleet.Unwell()
	e.judgeDirtyGroups()
	if timersWereDue || e.logs.haveChanged {
		w.judgeLogs()
	}
	for _, g := range e.Fleet.Link() {
		w.announceChange(g, 0)
	}
	if !c.IsScraped { // a gap in an exporter's series is no blindness of lagwatch's
		w.judge.Emit(e.Blindness.Check()...)
	}
	w.dropUnclaimed()
	e.Meter.ForgetOrder() // so that nothing depends on which group this goroutine judged last

	// Groups are judged independently of one another, so their order is all that maps and workers could affect.
	transitions := w.judge.Transitions
	w.judge.Transitions = nil
	slices.SortStableFunc(transitions, func(a, b alerting.Transition) int { return cmp.Compare(a.Alert.Incident(), b.Alert.Incident()) })
	return transitions
}

// Due gives the next time at which time alone could change an alert. It is always a whole second.
// There is none before the first step, since the engine does not know the time until then.
func (e *Engine) Due() (at time.Time, ok bool) {
	due := min(e.Cluster.NextTimer(), e.Blindness.Due)
	return due.Time(), due != series.Never && e.Cluster.Now != 0 && !e.Cluster.IsScraped
}

// Now is the time of the last step.
func (e *Engine) Now() time.Time { return e.Cluster.Now.Time() }

// Wholes yields every group, and then every watched log.
func (e *Engine) Wholes() iter.Seq[measure.Subject] {
	return func(yield func(measure.Subject) bool) {
		for _, g := range e.Cluster.Listed {
			if !yield(e.Meter.Group(g)) {
				return
			}
		}
		for _, l := range e.logs.watched {
			if !yield(e.Meter.Log(l)) {
				return
			}
		}
	}
}

// Stats gives the engine's counts as of the last step.
func (e *Engine) Stats() Stats {
	c := e.Cluster
	stats := Stats{
		Commits: c.CommitCount, Dropped: c.Dropped, Groups: len(c.Groups), Partitions: c.PositionCount, Loaded: c.LoadedShare(),
		Firing: len(e.Blindness.Alerts()), Blind: e.Blindness.IsBlind(), BlindReason: e.Blindness.Reason(),
		Shards: map[offsets.ShardState]int{offsets.Loading: 0, offsets.Live: 0, offsets.Blind: 0},
	}
	for _, s := range c.Shards {
		stats.Shards[s.State]++
	}
	for _, w := range e.workers {
		stats.Evaluations += w.judge.Evaluations
		stats.Unknown += w.judge.Unknown
	}
	for whole := range e.Wholes() {
		stats.Pending += int(whole.Tally().Pending)
		stats.Firing += int(whole.Tally().Firing)
	}
	return stats
}
