package dispatch

import (
	"log/slog"

	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/store"
)

// NewReplica is New for a dispatcher that will Join a group of replicas.
//
// The store may hold the state of groups and silences from a standalone run: an earlier one without replicas.
// That state belongs in the replicas' topic, so it is set aside until the first shards are adopted.
func NewReplica(s *store.Store, state store.Changes, externalURL string, log *slog.Logger) (*Dispatcher, error) {
	standalone := store.Changes{}
	for key, value := range state {
		if !alerting.IsAboutLagwatch(key.Group) || key.Kind == store.KindSilence {
			standalone[key] = value
			delete(state, key)
		}
	}
	d, err := New(s, state, externalURL, log)
	d.standalone = standalone
	return d, err
}

// moveStandaloneState moves what NewReplica set aside into a share's store, and adds it to the state that is being
// adopted. It drops the entries of a group that another replica owns or has saved state for, since those are out of date.
func (d *Dispatcher) moveStandaloneState(s *Share, state store.Changes, isAdopted func(group string) bool) {
	hasNewerState := map[string]bool{}
	for key := range state {
		hasNewerState[key.Group] = true
	}

	moved := store.Changes{}
	silences := store.Changes{}
	deletions := store.Changes{} // for the dispatcher's own store
	d.mu.Lock()
	for key, value := range d.standalone {
		switch {
		case key.Kind == store.KindSilence:
			silences[key] = value
			d.saveSilence(key.Name, value)
		case key.Cluster != s.Loop.Cluster():
			continue
		case isAdopted(key.Group) && !hasNewerState[key.Group]:
			moved[key] = value
			state[key] = value
		}
		deletions[key] = nil
		delete(d.standalone, key)
	}
	d.mu.Unlock()
	if len(deletions) == 0 {
		return
	}

	kept := len(moved) + len(silences)
	d.log.Info("moving the state of a run without replicas into their topic", "entries", kept, "dropped", len(deletions)-kept)
	d.HearSilences(silences)
	s.Store.Write(moved, func() { d.store.Write(deletions, nil) })
}
