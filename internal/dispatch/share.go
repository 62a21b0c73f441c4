package dispatch

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"lagwatch/internal/pipeline"
	"lagwatch/internal/store"
)

// A Share is a replica's part in one cluster. Groups' state and silences go to its store, which
// the other replicas read. What belongs to no group, such as LagwatchBlind, stays in the dispatcher's own.
type Share struct {
	Loop  *pipeline.Loop
	Store *store.Store
	Holds func(group string) bool // reports whether no other replica can own the group at this moment
}

// Join takes a share in a cluster. Its store is closed with the dispatcher.
func (d *Dispatcher) Join(s *Share) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.shares = append(d.shares, s)
	d.shareOf.Store(s.Loop.Cluster(), s)
}

// share needs no lock, so that the outboxes can call it. It is nil where there are no replicas.
func (d *Dispatcher) share(cluster, group string) *Share {
	if s, shared := d.shareOf.Load(cluster); shared && group != "" {
		return s.(*Share)
	}
	return nil
}

func (d *Dispatcher) storeOf(cluster, group string) *store.Store {
	if s := d.share(cluster, group); s != nil {
		return s.Store
	}
	return d.store
}

func (d *Dispatcher) holds(cluster, group string) bool {
	s := d.share(cluster, group)
	return s == nil || s.Holds(group)
}

// Adopt takes over the state of some groups, before their shards are read. Incidents from when
// the cluster had another name are resolved.
func (d *Dispatcher) Adopt(ctx context.Context, s *Share, state store.Changes, adopted func(group string) bool) error {
	d.importLone(s, state, adopted)
	renamed := map[string]bool{}
	for k := range state {
		if k.Cluster != s.Loop.Cluster() {
			renamed[k.Cluster] = true
			d.shareOf.LoadOrStore(k.Cluster, s)
		}
	}
	err := s.Loop.Between(ctx, func() error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if err := d.restoreAll(state); err != nil {
			return err
		}
		d.sendUnsent()
		return d.resume(s.Loop)
	})
	if err != nil {
		return err
	}
	return d.retire(slices.Sorted(maps.Keys(renamed)))
}

// NewReplica is New for a dispatcher that is to Join. It sets aside what belongs in the replicas' store.
func NewReplica(s *store.Store, state store.Changes, externalURL string, log *slog.Logger) (*Dispatcher, error) {
	lone := store.Changes{}
	for k, value := range state {
		if k.Group != "" || k.Kind == store.KindSilence {
			lone[k] = value
			delete(state, k)
		}
	}
	d, err := New(s, state, externalURL, log)
	d.lone = lone
	return d, err
}

// importLone moves what was set aside into the first shards that are adopted. It is out of date for
// groups that a replica has judged meanwhile, and is dropped for those.
func (d *Dispatcher) importLone(s *Share, state store.Changes, adopted func(group string) bool) {
	judged := map[string]bool{}
	for k := range state {
		judged[k.Group] = true
	}
	moved, silences, deleted := store.Changes{}, store.Changes{}, store.Changes{}
	d.mu.Lock()
	for k, value := range d.lone {
		switch {
		case k.Kind == store.KindSilence:
			silences[k] = value
			d.saveSilence(k.Name, value)
		case k.Cluster != s.Loop.Cluster():
			continue
		case adopted(k.Group) && !judged[k.Group]:
			moved[k] = value
			state[k] = value
		}
		deleted[k] = nil
		delete(d.lone, k)
	}
	d.mu.Unlock()
	if len(deleted) > 0 {
		d.log.Info("moving the state of a run without replicas into their topic", "entries", len(moved)+len(silences), "dropped", len(deleted)-len(moved)-len(silences))
		d.HearSilences(silences)
		s.Store.Write(moved, func() { d.store.Write(deleted, nil) })
	}
}

// Release forgets some shards that give no more events, and their groups. Once it returns, nothing
// is being sent about those, and all that their next owner needs has been written if it could be.
func (d *Dispatcher) Release(ctx context.Context, s *Share, shards []int32, released func(group string) bool) error {
	if err := s.Loop.Between(ctx, func() error { s.Loop.Release(shards, released); return nil }); err != nil {
		return err
	}
	s.Store.Settle() // so that every message has reached its outbox
	gone := func(cluster, group string) bool { return d.share(cluster, group) == s && released(group) }
	d.mu.Lock()
	outboxes := slices.Collect(maps.Values(d.outboxes))
	d.mu.Unlock()
	var waits []func()
	for _, outbox := range outboxes {
		waits = append(waits, outbox.Release(gone))
	}
	for _, wait := range waits {
		wait()
	}
	d.notebook.forget(gone)
	s.Store.Settle()
	return nil
}
