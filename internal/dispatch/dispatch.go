// Package dispatch stands between the loops and the receivers. It saves what a loop decided,
// and only then hands its messages to the outboxes. It also holds the silences.
package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

// A Dispatcher serves every cluster's loop. It is safe for concurrent use.
type Dispatcher struct {
	store       *store.Store
	log         *slog.Logger
	externalURL string
	stop        context.CancelFunc
	workers     sync.WaitGroup
	deliveries  deliveries
	notebook    notebook
	shareOf     sync.Map // by cluster

	mu          sync.Mutex
	serial      uint64
	routing     notifiers.Routing
	outboxes    map[string]*notifiers.Outbox
	loops       []*pipeline.Loop
	silences    []notifiers.Silence // never changed in place: the loops share it
	caughtUp    map[string]bool     // ids of silences that some loop has no more need of
	stillNeeded func(ctx context.Context, id string) bool
	lone        store.Changes // what a run without replicas left, until they take it over
	shares      []*Share
	names       map[string]string
	saved       map[string]*saved   // by cluster, until its loop takes it
	unsent      []notifiers.Message // until the receivers are known
	watchdog    watchdog
}

// New takes over what a store held. Nothing is sent until Configure is called.
func New(s *store.Store, state store.Changes, externalURL string, log *slog.Logger) (*Dispatcher, error) {
	d := &Dispatcher{
		store: s, log: log, externalURL: externalURL, stop: func() {}, notebook: notebook{values: store.Changes{}},
		outboxes: map[string]*notifiers.Outbox{}, caughtUp: map[string]bool{}, names: map[string]string{}, saved: map[string]*saved{},
	}
	return d, d.restoreAll(state)
}

// Configure sets the receivers and routes, at the start and on each reload. A receiver that
// keeps its name keeps its queue.
func (d *Dispatcher) Configure(routing notifiers.Routing, receivers map[string]notifiers.Notifier) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.routing = routing
	for name, outbox := range d.outboxes {
		if receivers[name] == nil {
			delete(d.outboxes, name)
			d.workers.Go(func() { closeWithin(outbox, flushFor) })
		}
	}
	for name, notifier := range receivers {
		if outbox := d.outboxes[name]; outbox != nil {
			outbox.SetNotifier(notifier)
		} else {
			d.outboxes[name] = notifiers.NewOutbox(notifier, journal{d}, d.log)
		}
	}
	d.sendUnsent()
	for _, loop := range d.loops {
		loop.Update(func(_ *engine.Engine, p *notifiers.Policy) { p.SetRouting(routing) })
	}
	return d.configureWatchdog()
}

// NewLoop gives a cluster's loop, with what an earlier run left of it.
func (d *Dispatcher) NewLoop(config engine.Config) (*pipeline.Loop, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	loop := pipeline.New(pipeline.Config{Engine: config, Routing: d.routing, ExternalURL: d.externalURL, Save: d.save})
	if err := d.resume(loop); err != nil {
		return nil, err
	}
	silences := d.silences
	loop.Update(func(_ *engine.Engine, p *notifiers.Policy) { p.SetSilences(silences) })
	d.loops = append(d.loops, loop)
	return loop, nil
}

func (d *Dispatcher) save(c pipeline.Changes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saveLocked(c)
}

func (d *Dispatcher) saveLocked(c pipeline.Changes) {
	changes, messages := map[*store.Store]store.Changes{}, map[*store.Store][]notifiers.Message{}
	put := func(k store.Key, value []byte) *store.Store {
		s := d.storeOf(k.Cluster, k.Group)
		if changes[s] == nil {
			changes[s] = store.Changes{}
		}
		changes[s][k] = value
		return s
	}
	for _, r := range c.Records {
		put(store.Key{Kind: store.KindGroup, Cluster: r.Cluster, Group: r.Group}, r.Data)
	}
	for group, habit := range c.Habits {
		var value []byte
		if habit != (engine.Habit{}) {
			value, _ = json.Marshal(habit) // numbers cannot fail
		}
		put(store.Key{Kind: store.KindHabit, Cluster: c.Cluster, Group: group}, value)
	}
	for _, m := range c.Messages {
		d.serial++
		m.Serial = d.serial
		value, _ := m.MarshalBinary() // nothing in it can fail
		s := put(unsentKey(m), value)
		messages[s] = append(messages[s], m)
		d.log.Info("notifying", "receiver", m.Receiver, "cluster", m.Cluster, "group", m.Group, "reason", m.Reason, "alerts", len(m.Alerts))
	}
	for s := range changes {
		s.Write(changes[s], func() {
			d.mu.Lock()
			defer d.mu.Unlock()
			d.send(messages[s])
		})
	}
	for _, id := range c.CaughtUp {
		d.caughtUp[id] = true
	}
}

func (d *Dispatcher) sendUnsent() {
	d.send(d.unsent)
	d.unsent = nil
}

// send gives each outbox its messages in one go, so that it knows a storm when it sees one.
func (d *Dispatcher) send(messages []notifiers.Message) {
	byReceiver := map[string][]notifiers.Message{}
	for _, m := range messages {
		byReceiver[m.Receiver] = append(byReceiver[m.Receiver], m)
	}
	for name, messages := range byReceiver {
		if outbox := d.outboxes[name]; outbox != nil {
			outbox.Send(messages...)
			continue
		}
		d.log.Warn("dropping the unsent messages of a receiver that has been removed", "receiver", name, "messages", len(messages))
		for _, m := range messages {
			journal{d}.Done(m, errors.New("the receiver was removed"))
		}
	}
}

// Routing gives the one in force.
func (d *Dispatcher) Routing() notifiers.Routing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.routing
}

// Receivers gives how each is doing.
func (d *Dispatcher) Receivers() map[string]notifiers.OutboxStats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := map[string]notifiers.OutboxStats{}
	for name, outbox := range d.outboxes {
		stats[name] = outbox.Stats()
	}
	return stats
}

// StoreErr says why state is not being saved. It is nil if it is.
func (d *Dispatcher) StoreErr() (err error) {
	for _, s := range d.stores() {
		err = cmp.Or(err, s.Err())
	}
	return err
}

func (d *Dispatcher) stores() []*store.Store {
	d.mu.Lock()
	defer d.mu.Unlock()
	stores := []*store.Store{d.store}
	for _, s := range d.shares {
		stores = append(stores, s.Store)
	}
	return stores
}

func (d *Dispatcher) flush() {
	var flushing sync.WaitGroup
	for _, s := range d.stores() {
		flushing.Go(s.Flush)
	}
	flushing.Wait()
}

// flushFor is well inside the time that Docker, systemd and Kubernetes allow after SIGTERM.
const flushFor = 5 * time.Second

func closeWithin(outbox *notifiers.Outbox, d time.Duration) {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	outbox.Close(ctx)
}

// Close delivers what it can in a few seconds, once the loops have stopped. The rest stays in the store.
func (d *Dispatcher) Close() error {
	d.stop()
	d.workers.Wait()
	d.flush()
	for name, outbox := range d.outboxes {
		d.workers.Go(func() {
			closeWithin(outbox, flushFor)
			if outbox.Stats().Waiting > 0 {
				d.log.Warn("some messages are still unsent, and wait in the stored state", "receiver", name, "incidents", outbox.Stats().Waiting)
			}
		})
	}
	d.workers.Wait()
	var err error
	for _, s := range slices.Backward(d.stores()) {
		err = errors.Join(err, s.Close())
	}
	return err
}
