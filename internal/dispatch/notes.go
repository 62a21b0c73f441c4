package dispatch

import (
	"maps"
	"sync"

	"lagwatch/internal/store"
	"lagwatch/notifiers"
)

// A notebook holds every receiver's notes.
type notebook struct {
	mu     sync.Mutex
	values store.Changes
}

func (b *notebook) set(key store.Key, value []byte) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.values[key] = value
	if value == nil {
		delete(b.values, key)
	}
}

func (b *notebook) forget(released func(cluster, group string) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	maps.DeleteFunc(b.values, func(k store.Key, _ []byte) bool { return released(k.Cluster, k.Group) })
}

// notes are one receiver's.
type notes struct {
	*Dispatcher
	receiver string
}

// Notes gives a receiver's, which are the same after a reload.
func (d *Dispatcher) Notes(receiver string) notifiers.Notes { return notes{d, receiver} }

// ScratchNotes are kept nowhere.
func ScratchNotes(string) notifiers.Notes {
	return notes{Dispatcher: &Dispatcher{notebook: notebook{values: store.Changes{}}}}
}

func (n notes) key(k notifiers.NoteKey) store.Key {
	return store.Key{Kind: store.KindNote, Cluster: k.Cluster, Group: k.Group, Receiver: n.receiver, Name: k.Name}
}

func (n notes) Get(k notifiers.NoteKey) []byte {
	n.notebook.mu.Lock()
	defer n.notebook.mu.Unlock()
	return n.notebook.values[n.key(k)]
}

func (n notes) Set(k notifiers.NoteKey, value []byte) {
	n.notebook.set(n.key(k), value)
	if n.store != nil {
		n.storeOf(k.Cluster, k.Group).Write(store.Changes{n.key(k): value}, nil)
	}
}

// All leaves out those of groups that another replica may have taken over.
func (n notes) All() map[notifiers.NoteKey][]byte {
	n.notebook.mu.Lock()
	defer n.notebook.mu.Unlock()
	all := map[notifiers.NoteKey][]byte{}
	for k, value := range n.notebook.values {
		if k.Receiver == n.receiver && n.holds(k.Cluster, k.Group) {
			all[notifiers.NoteKey{Cluster: k.Cluster, Group: k.Group, Name: k.Name}] = value
		}
	}
	return all
}
