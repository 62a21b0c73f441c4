// Package engine holds the model of a cluster's consumer groups, derives their signals
// and causes, evaluates rules, and runs each alert's life cycle.
//
// It does no I/O and reads no clock, so the same steps always give the same transitions.
// The caller gives [Engine.Step] each step in order. Between two steps it gives an empty
// step at each time that [Engine.Due] names, because silence is what a stall looks like.
package engine

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/offsets"
	"lagwatch/rules"
)

// Config is what an engine judges, and by what.
type Config struct {
	Cluster   string
	Poll      time.Duration // the time between watermark polls; by default offsets.DefaultPoll
	Rules     []*rules.Rule // loaded against Catalogue
	Overrides []Override
	Runbook   string // the URL of a page with an anchor for each cause; alerts link to it if it is set
}

// Stats counts what an engine has done and holds.
type Stats struct {
	Commits         int64 // applied
	Evaluations     int64 // of one condition on one subject
	Unknown         int64 // evaluations that were neither true nor false
	Dropped         int64 // facts that were left out because the model was full
	Groups          int
	Partitions      int     // watched, counted once for each group
	Pending, Firing int     // alerts
	Loaded          float64 // how far the shards have got in loading, from 0 to 1
	Blind           bool    // BlindAlert fires
	Shards          map[offsets.ShardState]int
}

// An Engine judges one cluster. It is not safe for concurrent use.
type Engine struct {
	cluster     string
	runbook     string
	staleAfter  instant
	rules       []*rule
	lastMatched [3][]*rule // by scope
	overrides   []Override
	evaluator   *rules.Evaluator

	now    instant
	due    instant // no later than the earliest group's
	ready  bool
	shards map[int32]*shard
	groups map[string]*group
	topics map[string]*topic
	logs   int  // in all topics
	polled bool // a watermark has come

	blindness     blindness
	restored      map[string]*restored // by group
	changedHabits map[string]Habit

	lastGroup   *group // of the last event, since a group commits its partitions together
	dirty       []*group
	transitions []Transition
	suspects    suspects
	stats       Stats

	// Reused by every evaluation.
	subject subject
	lags    []float64
	ranking ranking

	judgedReport *report // of the group being judged, once an alert has needed it
}

// New gives an engine that knows nothing yet.
func New(config Config) *Engine {
	e := &Engine{
		cluster:    config.Cluster,
		runbook:    config.Runbook,
		suspects:   suspects{map[int32]int{}, map[int32]int{}},
		staleAfter: stalePolls * instant(cmp.Or(config.Poll, offsets.DefaultPoll)),
		blindness:  blindness{due: never},
		restored:   map[string]*restored{},
		evaluator:  rules.NewEvaluator(signalList),
		due:        never,
		shards:     map[int32]*shard{},
		groups:     map[string]*group{},
		topics:     map[string]*topic{},
	}
	e.load(config.Rules, config.Overrides)
	return e
}

// Step applies a step's events, evaluates every group that they or the time affect, and
// returns what happened to alerts, ordered by group.
func (e *Engine) Step(step offsets.Step) []Transition {
	e.now = max(e.now, instantOf(step.At))
	for i := range step.Events {
		e.apply(&step.Events[i])
	}
	if e.now >= e.due {
		e.runTimers()
	}
	for _, g := range e.dirty {
		g.dirty = false
		switch {
		case g.deleted:
			continue
		case e.rests(g):
			g.due = min(g.due, e.now.nextSecond())
		default:
			e.judge(g)
		}
		e.due = min(e.due, g.due)
	}
	e.suspects.endStep()
	e.watchSight()
	if len(e.restored) > 0 {
		e.dropRestored()
	}
	clear(e.dirty)
	e.dirty = e.dirty[:0]

	// Groups are judged independently, so this is all that map order could affect.
	transitions := e.transitions
	e.transitions = nil
	slices.SortStableFunc(transitions, func(a, b Transition) int { return cmp.Compare(a.Alert.Group(), b.Alert.Group()) })
	return transitions
}

const (
	wideGroup        = 500 // partitions
	restPerPartition = second / 50_000
)

// rests keeps a wide group that commits one partition at a time from being measured whole for each.
func (e *Engine) rests(g *group) bool {
	partitions := instant(g.reading.partitions)
	return partitions >= wideGroup && e.now-g.reading.at < partitions*restPerPartition && e.sees(g.shard)
}

// Due gives the next time, always a whole second, at which time alone could change an alert.
func (e *Engine) Due() (at time.Time, ok bool) {
	due := min(e.due, e.blindness.due)
	return due.time(), due != never
}

func (e *Engine) runTimers() {
	e.due = never
	for _, g := range e.groups {
		if g.due <= e.now {
			e.touch(g)
		} else {
			e.due = min(e.due, g.due)
		}
	}
	e.forgetUnreadTopics()
}

func (e *Engine) touch(g *group) {
	if !g.dirty {
		g.dirty = true
		e.dirty = append(e.dirty, g)
	}
}

// Ready reports whether every shard has loaded.
func (e *Engine) Ready() bool { return e.ready }

// Stats gives the engine's counts as of the last step.
func (e *Engine) Stats() Stats {
	stats := e.stats
	stats.Groups, stats.Loaded, stats.Blind = len(e.groups), e.loaded(), e.blindness.firing != nil
	stats.Shards = map[offsets.ShardState]int{offsets.Loading: 0, offsets.Live: 0, offsets.Blind: 0}
	for _, s := range e.shards {
		stats.Shards[s.state]++
	}
	for _, g := range e.groups {
		stats.Pending = stats.Pending + g.pending
		stats.Firing = stats.Firing + g.firing
	}
	if stats.Blind {
		stats.Firing++
	}
	return stats
}
