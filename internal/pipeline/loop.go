// Package pipeline joins an engine to a notification policy, in a loop that turns steps into messages.
//
// Live runs, replays, rule tests and the demo all use this one loop. That is why a replay shows exactly what a
// live run would have sent.
package pipeline

import (
	"sync"
	"time"

	"lagwatch/engine"
	"lagwatch/engine/alerting"
	"lagwatch/engine/memory"
	"lagwatch/internal/storage/timeline"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
)

// saveHabitsEvery gathers changed habits into few writes. A habit that a crash loses is learned again.
const saveHabitsEvery = 10 * time.Second

// Config is what a loop judges by, and where its results go.
type Config struct {
	Engine      engine.Config
	Routing     policy.Routing
	ExternalURL string // for the links in messages; may be empty

	// A loop whose state is stored sets Save, and one that stores nothing sets Send. Either may be nil.
	// The loop waits for them, so neither may block.
	Send func(notifiers.Message)
	Save func(Changes)
}

// Changes are the results of one step that must outlast a restart. The caller saves them together, and only then
// sends the messages.
type Changes struct {
	Cluster  string
	Messages []notifiers.Message
	Records  []policy.Record
	Habits   map[string][]byte // the JSON of each memory.Habit, by group; nil deletes it
	CaughtUp []string          // the ids of the silences whose groups have caught up

	Incidents map[string][]byte // the state of each group's open incident; nil once it has closed

	// These are for the archive, and nothing waits for them.
	Notes  timeline.Notes
	Minute engine.Minute // zero unless one has just ended
}

func (c Changes) isEmpty() bool {
	return len(c.Messages)+len(c.Records)+len(c.Habits)+len(c.CaughtUp)+len(c.Incidents)+len(c.Notes.Notes) == 0 && c.Minute.From.IsZero()
}

// A Loop judges one cluster. One goroutine drives it, by calling Step or Serve.
type Loop struct {
	config        Config
	engine        *engine.Engine
	policy        *policy.Policy
	incidents     *timeline.Tracker // of use only if the state is stored
	queries       chan query
	stopped       chan struct{} // closed when Serve returns
	habitsSavedAt time.Time

	mu      sync.Mutex
	updates []func(*engine.Engine, *policy.Policy)
	updated chan struct{} // wakes Serve when there are updates
}

// New makes a loop that has seen no events yet.
func New(config Config) *Loop {
	if config.ExternalURL != "" {
		config.Engine.Runbook = config.ExternalURL + "/runbook"
	}
	e := engine.New(config.Engine)
	firing := func(_, group string) []alerting.Alert { return e.Firing(group) }
	return &Loop{
		config:    config,
		engine:    e,
		policy:    policy.New(config.Routing, firing),
		incidents: timeline.NewTracker(e),
		queries:   make(chan query),
		stopped:   make(chan struct{}),
		updated:   make(chan struct{}, 1),
	}
}

// Engine may be used only by the goroutine that drives the loop. Other goroutines use Query.
func (l *Loop) Engine() *engine.Engine { return l.engine }

// Cluster returns the name of the cluster that the loop judges.
func (l *Loop) Cluster() string { return l.config.Engine.Cluster }

// Restore takes back what an earlier run saved. Call it before the shards of those groups are read.
func (l *Loop) Restore(records [][]byte, habits map[string]*memory.Habit, incidents [][]byte) error {
	var firing []alerting.Alert
	for _, record := range records {
		alerts, err := l.policy.Restore(record)
		if err != nil {
			return err
		}
		firing = append(firing, alerts...)
	}
	l.engine.Restore(firing, habits)
	l.incidents.Restore(incidents, firing)
	return nil
}

// Update queues a change to run before the next step. It may be called from any goroutine, and never waits.
func (l *Loop) Update(change func(*engine.Engine, *policy.Policy)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.updates = append(l.updates, change)
	select {
	case l.updated <- struct{}{}:
	default:
	}
}

// Step runs one step. Before that, it runs the timers that fall earlier, each at its own time, and then the
// queued updates.
func (l *Loop) Step(step offsets.Step) {
	l.runTimersBefore(step.At)
	l.runUpdates()
	l.notify(step.At, l.engine.Step(step))
}

func (l *Loop) runTimersBefore(limit time.Time) {
	for {
		due := l.nextTimer(limit)
		if !due.Before(limit) {
			return
		}
		l.notify(due, l.engine.Step(offsets.Step{At: due}))
	}
}

// nextTimer returns the time of the engine's or the policy's next timer, or limit if that is earlier.
func (l *Loop) nextTimer(limit time.Time) time.Time {
	if at, ok := l.engine.Due(); ok && at.Before(limit) {
		limit = at
	}
	if at, ok := l.policy.Due(); ok && at.Before(limit) {
		limit = at
	}
	return limit
}

func (l *Loop) runUpdates() {
	l.mu.Lock()
	updates := l.updates
	l.updates = nil
	l.mu.Unlock()
	for _, change := range updates {
		change(l.engine, l.policy)
	}
}

// Release saves all that the loop has of some groups, and then forgets them and their shards.
func (l *Loop) Release(shards []int32, isReleased func(group string) bool) {
	l.notify(l.engine.Now(), nil)
	l.saveAll(isReleased)
	l.engine.Release(shards, isReleased)
	l.policy.Release(isReleased)
	l.incidents.Release(isReleased)
}

// SaveHabits saves every group's habit again. It may be called from any goroutine, and never waits.
func (l *Loop) SaveHabits() {
	l.Update(func(e *engine.Engine, _ *policy.Policy) {
		e.Memory.Save(func(string) bool { return true })
		l.habitsSavedAt = time.Time{}
	})
}

// saveAll saves what is otherwise saved only from time to time.
func (l *Loop) saveAll(wanted func(group string) bool) {
	if l.config.Save != nil {
		l.incidents.ChartUpTo(l.engine.Now(), wanted)
		l.engine.SampleEarly(wanted)
		l.engine.Memory.Save(wanted)
		l.habitsSavedAt = time.Time{} // so that they are saved now
		l.save(l.engine.Now(), nil)
	}
}

// Retire resolves every open alert, for a cluster that is no longer watched under this name.
func (l *Loop) Retire(at time.Time) {
	l.notify(at, l.engine.Retire(at))
	// The policy delays the resolve of a flapping incident, and no later step will come to send it.
	if due, ok := l.policy.Due(); ok {
		l.notify(due, nil)
	}
}

// notify gives the engine's transitions to the policy, and passes on the messages and state that result.
func (l *Loop) notify(at time.Time, transitions []alerting.Transition) {
	messages := l.policy.Step(at, transitions)
	for i := range messages {
		messages[i].ExternalURL = l.config.ExternalURL
		if l.config.Send != nil {
			l.config.Send(messages[i])
		}
	}
	if l.config.Save != nil {
		l.incidents.Step(at, transitions, messages)
		l.save(at, messages)
	}
}

func (l *Loop) save(at time.Time, messages []notifiers.Message) {
	changes := Changes{
		Cluster:  l.Cluster(),
		Messages: messages,
		Records:  l.policy.TakeRecords(),
		CaughtUp: l.policy.TakeCaughtUp(),
	}
	changes.Notes, changes.Incidents = l.incidents.Take()
	changes.Minute, _ = l.engine.TakeMinute()
	if len(messages) > 0 || at.Sub(l.habitsSavedAt) >= saveHabitsEvery {
		changes.Habits = l.engine.Memory.Take()
		l.habitsSavedAt = at
	}
	if !changes.isEmpty() {
		l.config.Save(changes)
	}
}
