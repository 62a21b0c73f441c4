// Package dispatch stands between the loops and the receivers. It saves what a loop decided,
// and only then hands its messages to the outboxes. It also holds the silences.
package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

// A key in the store is its kind and its names, as a JSON list.
const (
	kindGroup   = "group"   // cluster, group: a policy's record
	kindHabit   = "habit"   // cluster, group
	kindUnsent  = "unsent"  // serial
	kindNote    = "note"    // receiver, the notifier's own key
	kindSilence = "silence" // id
	kindName    = "name"    // brokers: the cluster id that they last gave
)

func key(kind string, names ...string) string {
	text, _ := json.Marshal(append([]string{kind}, names...)) // strings cannot fail
	return string(text)
}

func unsentKey(serial uint64) string { return key(kindUnsent, strconv.FormatUint(serial, 10)) }

// saved is what an earlier run left of one cluster.
type saved struct {
	records [][]byte
	habits  map[string]engine.Habit
}

// A Dispatcher serves every cluster's loop. It is safe for concurrent use.
type Dispatcher struct {
	store       *store.Store
	log         *slog.Logger
	externalURL string
	stop        context.CancelFunc
	workers     sync.WaitGroup
	deliveries  deliveries

	mu       sync.Mutex
	serial   uint64
	routing  notifiers.Routing
	outboxes map[string]*notifiers.Outbox
	loops    []*pipeline.Loop
	silences []notifiers.Silence // never changed in place: the loops share it
	notes    map[string]*notes
	names    map[string]string
	saved    map[string]*saved   // by cluster, until its loop takes it
	unsent   []notifiers.Message // until the receivers are known
	watchdog watchdog
}

// New takes over what a store held. Nothing is sent until Configure is called.
func New(s *store.Store, state store.Changes, externalURL string, log *slog.Logger) (*Dispatcher, error) {
	d := &Dispatcher{
		store: s, log: log, externalURL: externalURL, stop: func() {},
		outboxes: map[string]*notifiers.Outbox{}, notes: map[string]*notes{}, names: map[string]string{}, saved: map[string]*saved{},
	}
	for _, k := range slices.Sorted(maps.Keys(state)) {
		if err := d.restore(k, state[k]); err != nil {
			return nil, fmt.Errorf("the stored state has an entry that cannot be read (%.100s: %w), and has been left as it is; move it away to start afresh", k, err)
		}
	}
	slices.SortFunc(d.unsent, func(a, b notifiers.Message) int { return cmp.Compare(a.Serial, b.Serial) })
	return d, nil
}

// restore passes over a kind that it does not know, which a later release may add to this format.
func (d *Dispatcher) restore(k string, value []byte) (err error) {
	var parts [3]string
	if err := json.Unmarshal([]byte(k), &parts); err != nil {
		return err
	}
	switch kind, name := parts[0], parts[1]; kind {
	case kindGroup:
		d.savedOf(name).records = append(d.savedOf(name).records, value)
	case kindHabit:
		var habit engine.Habit
		err = json.Unmarshal(value, &habit)
		d.savedOf(name).habits[parts[2]] = habit
	case kindUnsent:
		var m notifiers.Message
		err = m.UnmarshalBinary(value)
		d.unsent, d.serial = append(d.unsent, m), max(d.serial, m.Serial)
	case kindNote:
		d.notesOf(name).values[parts[2]] = value
	case kindSilence:
		var s notifiers.Silence
		err = json.Unmarshal(value, &s)
		d.silences = append(d.silences, s)
	case kindName:
		d.names[name] = string(value)
	}
	return err
}

func (d *Dispatcher) savedOf(cluster string) *saved {
	if d.saved[cluster] == nil {
		d.saved[cluster] = &saved{habits: map[string]engine.Habit{}}
	}
	return d.saved[cluster]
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
	d.send(d.unsent)
	d.unsent = nil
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
	saved, silences := d.savedOf(config.Cluster), d.silences
	delete(d.saved, config.Cluster)
	if err := loop.Restore(saved.records, saved.habits); err != nil {
		return nil, fmt.Errorf("the stored state of %s cannot be read (%w), and has been left as it is; move it away to start afresh", config.Cluster, err)
	}
	loop.Update(func(_ *engine.Engine, p *notifiers.Policy) { p.SetSilences(silences) })
	d.loops = append(d.loops, loop)
	return loop, nil
}

// Retire closes the incidents of a loop that has stopped for good.
func (d *Dispatcher) Retire(loop *pipeline.Loop) {
	loop.Retire(time.Now().UTC())
	d.mu.Lock()
	defer d.mu.Unlock()
	d.loops = slices.DeleteFunc(d.loops, func(other *pipeline.Loop) bool { return other == loop })
}

// RetireUnclaimed does so for the stored clusters that no loop has taken over.
func (d *Dispatcher) RetireUnclaimed() error {
	d.mu.Lock()
	clusters := slices.Sorted(maps.Keys(d.saved))
	d.mu.Unlock()
	for _, cluster := range clusters {
		loop, err := d.NewLoop(engine.Config{Cluster: cluster})
		if err != nil {
			return err
		}
		d.Retire(loop)
	}
	return nil
}

// Name gives the cluster id that some brokers last gave, or nothing. It remembers one that is not empty.
func (d *Dispatcher) Name(brokers []string, id string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	list := strings.Join(slices.Sorted(slices.Values(brokers)), ",")
	if id != "" && id != d.names[list] {
		d.names[list] = id
		d.store.Write(store.Changes{key(kindName, list): []byte(id)}, nil)
	}
	return d.names[list]
}

func (d *Dispatcher) save(c pipeline.Changes) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.saveLocked(c)
}

func (d *Dispatcher) saveLocked(c pipeline.Changes) {
	changes := store.Changes{}
	for _, r := range c.Records {
		changes[key(kindGroup, r.Cluster, r.Group)] = r.Data
	}
	for group, habit := range c.Habits {
		if changes[key(kindHabit, c.Cluster, group)] = nil; habit != (engine.Habit{}) {
			changes[key(kindHabit, c.Cluster, group)], _ = json.Marshal(habit) // numbers cannot fail
		}
	}
	for i := range c.Messages {
		m := &c.Messages[i]
		d.serial++
		m.Serial = d.serial
		changes[unsentKey(m.Serial)], _ = m.MarshalBinary() // nothing in it can fail
		d.log.Info("notifying", "receiver", m.Receiver, "cluster", m.Cluster, "group", m.Group, "reason", m.Reason, "alerts", len(m.Alerts))
	}
	d.store.Write(changes, func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.send(c.Messages)
	})
	for _, id := range c.CaughtUp {
		d.log.Info("a silence has ended, since its groups have caught up", "id", id)
		d.removeSilence(id)
	}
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
func (d *Dispatcher) StoreErr() error { return d.store.Err() }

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
	d.store.Flush()
	for name, outbox := range d.outboxes {
		d.workers.Go(func() {
			if closeWithin(outbox, flushFor); outbox.Stats().Waiting > 0 {
				d.log.Warn("some messages are still unsent, and wait in the stored state", "receiver", name, "incidents", outbox.Stats().Waiting)
			}
		})
	}
	d.workers.Wait()
	return d.store.Close()
}
