// Package dispatch stands between the loops and the receivers.
//
// It saves each change of a loop's incidents, and has an outbox bring each receiver up to date. A message leaves only once
// what it says is saved, so a crash can repeat one, but cannot lose one. At the next start it gives the saved state back to
// the loops. It also keeps the silences, and alerts when a receiver is failing.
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
	"lagwatch/engine/alerting"
	"lagwatch/internal/dispatch/keylock"
	"lagwatch/internal/pipeline"
	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/outbox"
	"lagwatch/notifiers/policy"
)

// drainTimeout is how long an outbox may go on delivering once it is told to close. It is well inside
// the time that Docker, systemd and Kubernetes allow after SIGTERM.
const drainTimeout = 5 * time.Second

// A Dispatcher serves every cluster's loop. It is safe for concurrent use.
type Dispatcher struct {
	store      *store.Store
	log        *slog.Logger
	archive    *Archive // nil if the past is not kept
	stopChecks context.CancelFunc
	workers    sync.WaitGroup

	// The outboxes use these while they hold their own locks, so mu does not guard them.
	deliveries deliveryLog
	notes      noteCache
	turns      keylock.Set[string] // at each shared thread, by its key
	sharing    sync.RWMutex        // guards shareOf
	shareOf    map[string]*Share   // by cluster

	// A book's desk is taken before mu, and mu before an outbox's lock.
	mu          sync.Mutex
	settings    *incident.Settings
	outboxes    map[string]*receiver      // by name
	desks       map[string]*pipeline.Desk // by cluster
	loops       []*pipeline.Loop          // those that are being served; the dispatcher steps the other desks itself
	shares      []*Share
	seenEndedAt map[string]time.Time      // of the silences that have ended, by id
	caughtUp    map[string]bool           // the ids of the silences whose groups have caught up in some loop
	clusterIDs  map[store.Key]string      // by their keys of the kind [store.KindName]
	failing     map[string]alerting.Alert // the watchdog's alerts, by receiver

	// These hold stored state that has not been handed on yet.
	saved      map[string]*savedCluster // by cluster, until its loop is made
	copies     store.Changes            // until their replicas take them
	standalone store.Changes            // what a run without replicas left, until this replica adopts shards
}

// New takes over the state that a store held. Nothing is sent until Configure is called.
func New(s *store.Store, state store.Changes, externalURL string, log *slog.Logger) (*Dispatcher, error) {
	d := &Dispatcher{
		store:      s,
		log:        log,
		settings:   &incident.Settings{ExternalURL: externalURL},
		stopChecks: func() {},
		notes:      noteCache{values: store.Changes{}},
		shareOf:    map[string]*Share{},
		outboxes:   map[string]*receiver{},
		desks:      map[string]*pipeline.Desk{},
		failing:    map[string]alerting.Alert{},
		caughtUp:   map[string]bool{},
		copies:     store.Changes{},
		clusterIDs: map[store.Key]string{},
		saved:      map[string]*savedCluster{},
	}
	return d, d.restoreAll(state)
}

// ExpectClusters says how many are watched. If those are several, each message names its own. Call it before NewLoop.
func (d *Dispatcher) ExpectClusters(count int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.publish(func(s *incident.Settings) { s.ManyClusters = count > 1 }, nil)
}

// Configure sets the receivers and routes, at the start and on each reload. Each loop runs reload, which may be nil, together with
// that change. Otherwise a group's new owner could be looked for among the old routes, or its old one among the new.
func (d *Dispatcher) Configure(routing policy.Routing, receivers map[string]notifiers.Receiver, reload func(*engine.Engine)) error {
	traits := map[string]notifiers.Traits{}
	for name, r := range receivers {
		traits[name] = r.Traits
	}
	d.mu.Lock()
	d.setReceivers(receivers)
	reachable := map[string]bool{}
	for name, r := range d.outboxes {
		reachable[name] = r.reach.Notifier != nil
	}
	d.publish(func(s *incident.Settings) { s.Routing, s.Traits, s.Reachable = routing, traits, reachable }, reload)
	hasStarted := d.desks[noCluster] != nil
	d.mu.Unlock()

	if hasStarted {
		return nil
	}
	if err := d.startWatchdog(); err != nil {
		return err
	}
	d.startChecks()
	return nil
}

// startChecks looks for failing or removed receivers and expired silences every second, until Close.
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
				d.forgetRemovedReceivers(now)
				d.stepRetired(now)
			case <-ctx.Done():
				return
			}
		}
	})
}

// NewLoop makes a cluster's loop, and gives it the state that an earlier run saved for that cluster.
func (d *Dispatcher) NewLoop(config engine.Config) (*pipeline.Loop, error) {
	d.mu.Lock()
	settings := d.settings
	loop := pipeline.New(pipeline.Config{Engine: config, ExternalURL: settings.ExternalURL, Save: d.save})
	loop.Use(func(b *incident.Book) { b.Configure(settings) }) // which changes nothing that is saved
	d.loops = append(d.loops, loop)
	d.desks[config.Cluster] = loop.Desk
	d.mu.Unlock()
	return loop, d.handOver(config.Cluster, loop.Restore)
}

// Routing returns the routing that is in force.
func (d *Dispatcher) Routing() policy.Routing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.settings.Routing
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

// Close is called once the loops have stopped. It delivers what it can in a few seconds, and leaves the rest
// to the next run.
func (d *Dispatcher) Close() error {
	d.stopChecks()
	d.workers.Wait()
	for name, box := range d.allOutboxes() {
		d.workers.Go(func() {
			drain(box.Outbox)
			if waiting := box.Stats().Waiting; waiting > 0 {
				d.log.Warn("some messages are still unsent, and will be sent by the next run",
					"receiver", name, "incidents", waiting)
			}
		})
	}
	d.workers.Wait()
	if len(d.Alerts()) > 0 { // the next run must not recall a failure that has just ended
		d.checkReceivers(time.Now().UTC())
	}
	d.archive.close()

	var err error
	for _, s := range slices.Backward(d.stores()) {
		err = errors.Join(err, s.Close())
	}
	return err
}
