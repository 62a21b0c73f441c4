// Package dispatch stands between the loops and the receivers.
//
// It saves what a loop decided in a step, and only then hands that step's messages to the outboxes.
// A crash can therefore repeat a message, but cannot lose one. At the next start it gives the saved
// state back to the loops. It also keeps the silences, and alerts when a receiver is failing.
package dispatch

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"lagwatch/engine"
	"lagwatch/internal/dispatch/keylock"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/outbox"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
)

// drainTimeout is how long an outbox may go on delivering once it is told to close. It is well inside
// the time that Docker, systemd and Kubernetes allow after SIGTERM.
const drainTimeout = 5 * time.Second

// A Dispatcher serves every cluster's loop. It is safe for concurrent use.
type Dispatcher struct {
	store       *store.Store
	log         *slog.Logger
	externalURL string
	archive     *Archive // nil if the past is not kept
	stopChecks  context.CancelFunc
	workers     sync.WaitGroup

	// The outboxes use these while they hold their own locks, so mu does not guard them.
	deliveries deliveryLog
	results    resultLog
	notes      noteCache
	turns      keylock.Set[string] // at each shared thread, by its key
	sharing    sync.RWMutex        // guards shareOf
	shareOf    map[string]*Share   // by each name that its cluster has or had

	mu          sync.Mutex
	serial      uint64 // of the newest message
	routing     policy.Routing
	outboxes    map[string]*outbox.Outbox // by receiver
	absentSince map[string]time.Time      // of the receivers that have an outbox, but are not in the config
	loops       []*pipeline.Loop
	shares      []*Share
	silences    silence.List
	seenEndedAt map[string]time.Time // of the silences that have ended, by id
	caughtUp    map[string]bool      // the ids of the silences whose groups have caught up in some loop
	clusterIDs  map[string]string    // by list of brokers
	watchdog    watchdog

	// These hold stored state that has not been handed on yet.
	saved      map[string]*savedCluster // by cluster, until its loop is made
	unsent     []notifiers.Message      // until the receivers are configured
	copies     store.Changes            // until their replicas take them
	standalone store.Changes            // what a run without replicas left, until this replica adopts shards
}

// New takes over the state that a store held. Nothing is sent until Configure is called.
func New(s *store.Store, state store.Changes, externalURL string, log *slog.Logger) (*Dispatcher, error) {
	d := &Dispatcher{
		store:       s,
		log:         log,
		externalURL: externalURL,
		stopChecks:  func() {},
		results:     newResultLog(),
		notes:       noteCache{values: store.Changes{}},
		shareOf:     map[string]*Share{},
		outboxes:    map[string]*outbox.Outbox{},
		absentSince: map[string]time.Time{},
		caughtUp:    map[string]bool{},
		copies:      store.Changes{},
		clusterIDs:  map[string]string{},
		saved:       map[string]*savedCluster{},
	}
	return d, d.restoreAll(state)
}

// Configure sets the receivers and routes, at the start and on each reload. A receiver that keeps its name
// keeps its queue.
func (d *Dispatcher) Configure(routing policy.Routing, receivers map[string]notifiers.Receiver) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.routing = routing
	d.setReceivers(receivers)
	d.sendUnsent()
	for _, loop := range d.loops {
		loop.Update(func(_ *engine.Engine, p *policy.Policy) { p.SetRouting(routing) })
	}

	if started := d.watchdog.policy != nil; started {
		d.watchdog.policy.SetRouting(routing)
		return nil
	}
	if err := d.restoreWatchdog(); err != nil {
		return err
	}
	d.startChecks()
	return nil
}

// startChecks looks for failing or absent receivers and expired silences every second, until Close.
func (d *Dispatcher) startChecks() {
	ctx, stop := context.WithCancel(context.Background())
	d.stopChecks = stop
	d.workers.Go(func() {
		tick := time.Tick(time.Second)
		for {
			select {
			case now := <-tick:
				d.checkReceivers(now.UTC())
				d.removeExpiredSilences(now)
				d.forgetAbsentReceivers(now)
			case <-ctx.Done():
				return
			}
		}
	})
}

// NewLoop makes a cluster's loop, and gives it the state that an earlier run saved for that cluster.
func (d *Dispatcher) NewLoop(config engine.Config) (*pipeline.Loop, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	loop := pipeline.New(pipeline.Config{Engine: config, Routing: d.routing, ExternalURL: d.externalURL, Save: d.save})
	if err := d.restoreLoop(loop); err != nil {
		return nil, err
	}
	loop.SetSilences(d.silences)
	failures := d.watchdog.failures
	loop.Update(func(_ *engine.Engine, p *policy.Policy) { p.SetFailures(failures) })
	d.loops = append(d.loops, loop)
	return loop, nil
}

// Routing returns the routing that is in force.
func (d *Dispatcher) Routing() policy.Routing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.routing
}

// StoreErr says why state is not being saved. It returns nil while saving works.
func (d *Dispatcher) StoreErr() error {
	var err error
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

func (d *Dispatcher) flushAll() {
	var flushing sync.WaitGroup
	for _, s := range d.stores() {
		flushing.Go(s.Flush)
	}
	flushing.Wait()
}

func drain(box *outbox.Outbox) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	box.Close(ctx)
}

// Close is called once the loops have stopped. It delivers what it can in a few seconds, and leaves the other
// messages in the store for the next run.
func (d *Dispatcher) Close() error {
	d.stopChecks()
	d.workers.Wait()
	d.flushAll()
	for name, box := range d.outboxes {
		d.workers.Go(func() {
			drain(box)
			if waiting := box.Stats().Waiting; waiting > 0 {
				d.log.Warn("some messages are still unsent, and wait in the stored state",
					"receiver", name, "incidents", waiting)
			}
		})
	}
	d.workers.Wait()
	d.archive.close()

	var err error
	for _, s := range slices.Backward(d.stores()) {
		err = errors.Join(err, s.Close())
	}
	return err
}
