// Package pipeline joins an engine to a book of incidents, in a loop that turns steps into messages.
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
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/policy"
	"lagwatch/offsets"
)

// Config is what a loop judges by, and where its results go.
type Config struct {
	Engine      engine.Config
	Routing     policy.Routing
	Traits      map[string]notifiers.Traits // by receiver; may be nil
	ExternalURL string                      // for the links in messages; may be empty

	// A loop with Save and no Send leaves the sending to outboxes. Any other takes each message to be delivered at once.
	// Each function may be nil. The loop waits for them, so none may block.
	Send func(notifiers.Message)
	Save func(Changes)
	// Observe is told what happens to alerts, whether or not anyone gets a message.
	Observe func([]alerting.Transition)
}

// Changes are results that must outlast a restart. The caller saves them together.
type Changes struct {
	Cluster string
	incident.Changes
	Habits map[string][]byte // the JSON of each memory.Habit, by group; nil deletes it
	Minute engine.Minute     // for the archive; zero unless one has just ended
}

// A Loop judges one cluster. One goroutine drives it, by calling Step or Serve.
type Loop struct {
	*Desk
	config        Config
	engine        *engine.Engine
	queries       chan query
	stopped       chan struct{} // closed when Serve returns
	habitsSavedAt time.Time
	amendments    []offsets.Event // what Amend has changed, until a recording has been given it

	mu      sync.Mutex
	updates []func(*engine.Engine, *incident.Book)
	updated chan struct{} // wakes Serve when there are updates
}

// New makes a loop that has seen no events yet.
func New(config Config) *Loop {
	if config.ExternalURL != "" {
		config.Engine.Runbook = config.ExternalURL + "/runbook"
	}
	e := engine.New(config.Engine)
	book := incident.NewBook(e, &incident.Settings{Routing: config.Routing, Traits: config.Traits, ExternalURL: config.ExternalURL})
	book.IsStored = config.Save != nil
	l := &Loop{config: config, engine: e, queries: make(chan query), stopped: make(chan struct{}), updated: make(chan struct{}, 1)}
	l.Desk = NewDesk(book, l.pass)
	return l
}

// Engine may be used only by the goroutine that drives the loop. Other goroutines use Query.
func (l *Loop) Engine() *engine.Engine { return l.engine }

// Cluster returns the name of the cluster that the loop judges.
func (l *Loop) Cluster() string { return l.config.Engine.Cluster }

// Restore takes back what an earlier run saved. Call it before the shards of those groups are read.
func (l *Loop) Restore(records []incident.Record, habits map[string]*memory.Habit) (err error) {
	l.Use(func(b *incident.Book) {
		var firing []alerting.Alert
		firing, err = b.Restore(records)
		l.engine.Restore(firing, habits)
	})
	return err
}

// Update queues a change to run before the next step. It may be called from any goroutine, and never waits.
func (l *Loop) Update(change func(*engine.Engine, *incident.Book)) {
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

// nextTimer returns the time of the engine's or the incidents' next timer, or limit if that is earlier.
func (l *Loop) nextTimer(limit time.Time) time.Time {
	if at, ok := l.engine.Due(); ok && at.Before(limit) {
		limit = at
	}
	l.Use(func(b *incident.Book) { limit = notifiers.Earliest(limit, b.Due()) })
	return limit
}

func (l *Loop) runUpdates() {
	l.mu.Lock()
	updates := l.updates
	l.updates = nil
	l.mu.Unlock()
	for _, change := range updates {
		l.Use(func(b *incident.Book) { change(l.engine, b) })
	}
}

// Release saves all that the loop has of some groups, and then forgets them and their shards.
func (l *Loop) Release(shards []int32, isReleased func(group string) bool) {
	l.notify(l.engine.Now(), nil)
	l.saveAll(isReleased)
	l.engine.Release(shards, isReleased)
	l.Use(func(b *incident.Book) { b.Release(shards, isReleased) })
}

// SaveHabits saves every group's habit again. It may be called from any goroutine, and never waits.
func (l *Loop) SaveHabits() {
	l.Update(func(e *engine.Engine, _ *incident.Book) {
		e.Memory.Save(func(string) bool { return true })
		l.habitsSavedAt = time.Time{}
	})
}

// saveAll saves what is otherwise saved only from time to time.
func (l *Loop) saveAll(wanted func(group string) bool) {
	if l.config.Save != nil {
		l.Use(func(b *incident.Book) { b.SaveAll(wanted) })
		l.engine.SampleEarly(wanted)
		l.engine.Memory.Save(wanted)
		l.habitsSavedAt = time.Time{} // so that they are saved now
		l.saveLearned(l.engine.Now())
	}
}

// Retire resolves every open alert, for a cluster that is no longer watched.
func (l *Loop) Retire(at time.Time) { l.notify(at, l.engine.Retire(at)) }

// notify gives the engine's transitions to the incidents.
func (l *Loop) notify(at time.Time, transitions []alerting.Transition) {
	l.Use(func(b *incident.Book) { b.Step(at, transitions) })
	if l.config.Observe != nil {
		l.config.Observe(transitions)
	}
	if len(transitions) > 0 { // an alert may rest on something that was only just learned
		l.habitsSavedAt = time.Time{}
	}
	if l.config.Save != nil {
		l.saveLearned(at)
	}
}

func (l *Loop) pass(b *incident.Book, changes incident.Changes) {
	if l.config.Save != nil {
		l.config.Save(Changes{Cluster: l.Cluster(), Changes: changes})
	}
	if l.config.Save != nil && l.config.Send == nil {
		return
	}
	for _, m := range b.DeliverAll(changes.Behind) {
		if l.config.Send != nil {
			l.config.Send(m)
		}
	}
}

func (l *Loop) saveLearned(at time.Time) {
	changes := Changes{Cluster: l.Cluster()}
	changes.Minute, _ = l.engine.TakeMinute()
	if at.Sub(l.habitsSavedAt) >= memory.SaveEvery {
		changes.Habits = l.engine.Memory.Take()
		l.habitsSavedAt = at
	}
	if len(changes.Habits) > 0 || !changes.Minute.From.IsZero() {
		l.config.Save(changes)
	}
}
