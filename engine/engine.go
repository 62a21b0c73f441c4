// Package engine holds the model of one cluster's consumer groups, derives their signals, evaluates rules on them,
// and runs the life cycle of each alert.
//
// It does no I/O and reads no clock, so the same steps always give the same transitions. The caller passes each
// step to [Engine.Step], in order. Between two steps, it passes an empty step at each time that [Engine.Due] names,
// because a stalled consumer causes no events.
//
// To judge a group is to measure its signals, diagnose it, and evaluate the rules on it.
package engine

import (
	"cmp"
	"iter"
	"slices"
	"sync"
	"time"

	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/habit"
	"lagwatch/engine/series"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// Config says which cluster an engine judges, and by which rules.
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
	*sharedModel
	scratch
	helpers []*Engine // see workers.go
}

// A sharedModel is all that an engine knows. Its helpers know the same.
type sharedModel struct {
	cluster    string
	runbook    string
	pollEvery  time.Duration
	staleAfter time.Duration // a watermark that is older than this is not trusted
	ruleSet    []*rules.Rule // as it was given
	rules      []*rule       // those of it that are in force
	overrides  []Override
	maxWorkers func() int

	accounts       map[string]*account // by team, for those that have rules
	accountsAreDue bool

	now       series.Timestamp
	due       series.Timestamp // no later than the earliest timer of any group
	ready     bool
	shards    map[int32]*shard
	groups    map[string]*group
	listed    []*group // the same groups, in about the order in which they lie in memory
	topics    map[string]*topic
	logs      map[string]*group // the stand-ins of the topics that rules of log scope watch
	logFilter *LogFilter
	logCount  int  // of all topics together
	anyPolled bool // some watermark has arrived

	awaited      map[*topic]bool // those whose readers have yet to be judged on their latest watermarks
	awaitedUntil series.Timestamp

	restored   map[string]*restored        // by group
	deletedAt  map[string]series.Timestamp // of the topics to which members may still be assigned
	unseen     map[string]Habit            // of the groups that an earlier run knew, and this one has not found
	unwatched  map[string]*unwatchedAlert  // by fingerprint
	kafkaTime  time.Time                   // of the newest commit, by its broker's clock; zero if none has had one
	minute     Minute                      // the last that ended, until it is taken
	totalChart series.Chart                // the sum of the groups' charts, without the present point
	stats      Stats
	dirty      []*group // the groups to judge at the end of the current step

	// Judging a group can change these, so it takes the lock to do so.
	tallies       sync.Mutex
	blindness     blindness
	lagByBroker   lagByBroker
	fleet         fleetState
	changedHabits map[string]Habit // by group

	// These only save time and allocations.
	lastGroup   *group     // of the last event, since a group commits its partitions together
	lastMatched [4][]*rule // by scope
}

// scratch is what each goroutine that judges groups needs for itself.
type scratch struct {
	// These are the results of the current step.
	transitions          []Transition
	evaluations, unknown int64
	nextDueAt            series.Timestamp // the earliest timer of the groups that were judged

	evaluator    *rules.Evaluator
	judgedReport *report // of the group that is being judged, once an alert has needed it
	subject      subject // the one being evaluated; the evaluator takes a pointer to it
	lags         []float64
	sorted       sortedTopic
	evidence     evidence
	excused      habit.Headway // of the excused partitions of the group that is being measured
}

func newScratch() scratch {
	return scratch{nextDueAt: series.Never, evaluator: rules.NewEvaluator(signalList)}
}

// New gives an engine that knows nothing yet.
func New(config Config) *Engine {
	pollEvery := cmp.Or(config.Poll, offsets.DefaultPoll)
	e := &Engine{scratch: newScratch(), sharedModel: &sharedModel{
		cluster:      config.Cluster,
		runbook:      config.Runbook,
		pollEvery:    pollEvery,
		staleAfter:   stalePolls * pollEvery,
		maxWorkers:   allCores,
		due:          series.Never,
		shards:       map[int32]*shard{},
		groups:       map[string]*group{},
		logs:         map[string]*group{},
		topics:       map[string]*topic{},
		awaited:      map[*topic]bool{},
		awaitedUntil: series.Never,
		blindness:    blindness{due: series.Never},
		lagByBroker:  newLagByBroker(),
		fleet:        fleetState{unwell: map[*group]bool{}, comebacks: map[string]linking.Comeback{}},
		restored:     map[string]*restored{},
		deletedAt:    map[string]series.Timestamp{},
		unseen:       map[string]Habit{},
		unwatched:    map[string]*unwatchedAlert{},
	}}
	e.setRules(config.Rules, config.Overrides)
	e.admitRules()
	return e
}

// Step applies a step's events, and judges every group that they or the time affect.
// It returns what happened to alerts, ordered by group.
func (e *Engine) Step(step offsets.Step) []Transition {
	previous := e.now
	e.now = max(e.now, series.TimestampOf(step.At))
	e.endMinute(previous)
	e.endChartPoint(previous)
	for i := range step.Events {
		e.apply(&step.Events[i])
	}
	e.sorted.of = nil // the events may have removed some of its partitions
	if e.accountsAreDue && e.suspendCostlyRules() {
		e.reconfigure()
	}
	e.endPolls()
	if e.now >= e.due {
		e.runTimers()
	}
	e.judgeDirtyGroups()
	e.lagByBroker.endStep()
	e.link()
	e.checkBlindness()
	e.dropUnclaimed()
	e.sorted.of = nil // so that nothing depends on which group this goroutine judged last

	// Groups are judged independently of one another, so their order is all that maps and workers could affect.
	transitions := e.transitions
	e.transitions = nil
	slices.SortStableFunc(transitions, func(a, b Transition) int { return cmp.Compare(a.Alert.Incident(), b.Alert.Incident()) })
	return transitions
}

func (e *Engine) judgeDirty(g *group) {
	g.dirty = false
	switch {
	case g.deleted:
		return
	case g.log != nil:
		e.judgeLog(g)
	case e.isThrottled(g):
		g.due = min(g.due, e.now.NextSecond())
	default:
		e.judge(g)
	}
	e.nextDueAt = min(e.nextDueAt, g.due)
}

// isThrottled reports whether a group was judged too recently to be judged again. Without this, a group with
// thousands of partitions that commits them one at a time would be measured whole for each commit.
func (e *Engine) isThrottled(g *group) bool {
	const (
		throttledFrom     = 500 // partitions
		pausePerPartition = 20 * time.Microsecond
	)
	partitions := int(g.reading.partitions)
	if partitions < throttledFrom || !e.canJudge(g.shard) {
		return false
	}
	return e.now.Sub(g.reading.at) < time.Duration(partitions)*pausePerPartition
}

// Due gives the next time at which time alone could change an alert. It is always a whole second.
func (e *Engine) Due() (at time.Time, ok bool) {
	due := min(e.due, e.awaitedUntil, e.blindness.due)
	return due.Time(), due != series.Never
}

func (e *Engine) runTimers() {
	e.due = series.Never
	for g := range e.groupsAndLogs() {
		if g.due <= e.now {
			e.markDirty(g)
		} else {
			e.due = min(e.due, g.due)
		}
	}
	e.forgetUnreadTopics()
}

// groupsAndLogs yields all that can have alerts.
func (e *Engine) groupsAndLogs() iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for _, g := range e.listed {
			if !yield(g) {
				return
			}
		}
		for _, g := range e.logs {
			if !yield(g) {
				return
			}
		}
	}
}

// markDirty has a group judged at the end of the step.
func (e *Engine) markDirty(g *group) {
	if !g.dirty {
		g.dirty = true
		e.dirty = append(e.dirty, g)
	}
}

func (e *Engine) emit(kind TransitionKind, a Alert) {
	e.transitions = append(e.transitions, Transition{Kind: kind, Alert: a})
}

// Ready reports whether every shard has loaded.
func (e *Engine) Ready() bool { return e.ready }

// Stats gives the engine's counts as of the last step.
func (e *Engine) Stats() Stats {
	stats := e.stats
	stats.Groups = len(e.groups)
	stats.Loaded = e.loadedShare()
	stats.Shards = map[offsets.ShardState]int{offsets.Loading: 0, offsets.Live: 0, offsets.Blind: 0}
	for _, s := range e.shards {
		stats.Shards[s.state]++
	}
	for g := range e.groupsAndLogs() {
		stats.Pending += g.pending
		stats.Firing += g.firing
	}
	stats.Firing += len(e.unwatched)
	stats.BlindReason = e.unreadableShards().description
	if a := e.blindness.firing; a != nil {
		stats.Blind = true
		stats.BlindReason = a.Annotations["description"]
		stats.Firing++
	}
	return stats
}
