// Package pipeline is the one loop, from steps to messages, that live runs, replays, rule
// tests and the demo share. That is why a replay shows exactly what a live run would have sent.
package pipeline

import (
	"sync"
	"time"

	"lagwatch/engine"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

// Config is what a loop judges by, and where its results go. Neither function may wait.
type Config struct {
	Engine      engine.Config
	Routing     notifiers.Routing
	ExternalURL string // for links; may be empty

	Send func(notifiers.Message) // may be nil
	Save func(Changes)           // in place of Send, for a loop whose state is stored
}

// Changes are what one step did that must outlast a restart. They are to be saved together,
// and only then are the messages to be sent.
type Changes struct {
	Cluster  string
	Messages []notifiers.Message
	Records  []notifiers.Record
	Habits   map[string]engine.Habit // by group
	CaughtUp []string                // ids of silences that are over
}

// A Loop judges one cluster. One goroutine drives it, through Step or Serve.
type Loop struct {
	config  Config
	engine  *engine.Engine
	policy  *notifiers.Policy
	queries chan query
	stopped chan struct{}
	savedAt time.Time // when habits last were

	mu      sync.Mutex
	updates []func(*engine.Engine, *notifiers.Policy)
	updated chan struct{}
}

// New gives a loop that knows nothing yet.
func New(config Config) *Loop {
	if config.ExternalURL != "" {
		config.Engine.Runbook = config.ExternalURL + "/runbook"
	}
	e := engine.New(config.Engine)
	return &Loop{
		config: config, engine: e, policy: notifiers.NewPolicy(config.Routing, func(_, group string) []engine.Alert { return e.Firing(group) }),
		queries: make(chan query), stopped: make(chan struct{}), updated: make(chan struct{}, 1),
	}
}

// Engine is for the goroutine that drives the loop. Others use Query.
func (l *Loop) Engine() *engine.Engine { return l.engine }

// Cluster is the name of the one that it judges.
func (l *Loop) Cluster() string { return l.config.Engine.Cluster }

// Restore takes back what an earlier run saved, before the shards of those groups are read.
func (l *Loop) Restore(records [][]byte, habits map[string]engine.Habit) error {
	var firing []engine.Alert
	for _, record := range records {
		alerts, err := l.policy.Restore(record)
		if err != nil {
			return err
		}
		firing = append(firing, alerts...)
	}
	l.engine.Restore(firing, habits)
	return nil
}

// Update has change run before the next step. It may be called from any goroutine, and never waits.
func (l *Loop) Update(change func(*engine.Engine, *notifiers.Policy)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.updates = append(l.updates, change)
	select {
	case l.updated <- struct{}{}:
	default:
	}
}

// Step runs the timers that fall before a step, each at its own time, and then the step.
func (l *Loop) Step(step offsets.Step) {
	for due := l.due(step.At); due.Before(step.At); due = l.due(step.At) {
		l.advance(due, l.engine.Step(offsets.Step{At: due}))
	}
	l.mu.Lock()
	updates := l.updates
	l.updates = nil
	l.mu.Unlock()
	for _, change := range updates {
		change(l.engine, l.policy)
	}
	l.advance(step.At, l.engine.Step(step))
}

// Release saves what it has learned, and then forgets some shards and their groups.
func (l *Loop) Release(shards []int32, released func(group string) bool) {
	l.savedAt = time.Time{}
	l.advance(l.engine.Now(), nil)
	l.engine.Release(shards, released)
	l.policy.Release(released)
}

// Retire resolves all that is open, for a cluster that is no longer watched under this name.
func (l *Loop) Retire(at time.Time) {
	l.advance(at, l.engine.Retire(at))
	if due, waits := l.policy.Due(); waits { // the closing of one that flaps
		l.advance(due, nil)
	}
}

// due gives the earliest timer, or limit if that is earlier.
func (l *Loop) due(limit time.Time) time.Time {
	if at, ok := l.engine.Due(); ok && at.Before(limit) {
		limit = at
	}
	if at, ok := l.policy.Due(); ok && at.Before(limit) {
		limit = at
	}
	return limit
}

// habitsEvery gathers changed habits into few writes. One that a crash loses is learned again.
const habitsEvery = 10 * time.Second

func (l *Loop) advance(at time.Time, transitions []engine.Transition) {
	messages := l.policy.Step(at, transitions)
	for i := range messages {
		messages[i].ExternalURL = l.config.ExternalURL
		if l.config.Send != nil {
			l.config.Send(messages[i])
		}
	}
	if l.config.Save == nil {
		return
	}
	c := Changes{l.config.Engine.Cluster, messages, l.policy.TakeRecords(), nil, l.policy.TakeCaughtUp()}
	if len(messages) > 0 || at.Sub(l.savedAt) >= habitsEvery {
		c.Habits = l.engine.TakeHabits()
		l.savedAt = at
	}
	if len(c.Messages)+len(c.Records)+len(c.Habits)+len(c.CaughtUp) > 0 {
		l.config.Save(c)
	}
}
