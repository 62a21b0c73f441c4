package dispatch

import (
	"maps"
	"sync"

	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
)

// A noteCache holds every receiver's notes in memory. A note is something that a receiver must remember across a
// restart, such as the Slack thread of an incident.
type noteCache struct {
	mu     sync.Mutex
	values store.Changes
}

// set deletes the note if the value is nil.
func (c *noteCache) set(key store.Key, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if value == nil {
		delete(c.values, key)
	} else {
		c.values[key] = value
	}
}

func (c *noteCache) forget(isReleased func(cluster, group string) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.values, func(k store.Key, _ []byte) bool { return isReleased(k.Cluster, k.Group) })
}

// move gives the notes of renamed receivers their new names, and adds that to some changes.
func (c *noteCache) move(moves []incident.Move, changes store.Changes) {
	if len(moves) == 0 {
		return
	}
	to := map[notifiers.IncidentKey]string{}
	for _, m := range moves {
		to[notifiers.IncidentKey{Receiver: m.From, Subject: m.Subject}] = m.To
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, value := range maps.Clone(c.values) {
		moved := key
		moved.Receiver = to[notifiers.IncidentKey{Receiver: key.Receiver, Subject: notifiers.Subject{Cluster: key.Cluster, Group: key.Group}}]
		if moved.Receiver != "" {
			delete(c.values, key)
			c.values[moved] = value
			changes[key], changes[moved] = nil, value
		}
	}
}

// receivers lists those that have notes.
func (c *noteCache) receivers() map[string]bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	names := map[string]bool{}
	for key := range c.values {
		names[key.Receiver] = true
	}
	return names
}

// receiverNotes are one receiver's notes.
type receiverNotes struct {
	*Dispatcher
	receiver string
}

// Notes returns a receiver's notes. They are kept by the receiver's name, so they outlast a reload.
func (d *Dispatcher) Notes(receiver string) notifiers.Notes { return receiverNotes{d, receiver} }

// ScratchNotes returns notes that are not stored, for a receiver that is only being checked.
func ScratchNotes(string) notifiers.Notes {
	return receiverNotes{Dispatcher: &Dispatcher{notes: noteCache{values: store.Changes{}}}}
}

func (n receiverNotes) key(k notifiers.NoteKey) store.Key {
	return store.Key{Kind: store.KindNote, Cluster: k.Cluster, Group: k.Group, Receiver: n.receiver, Name: k.Name}
}

func (n receiverNotes) Get(k notifiers.NoteKey) []byte {
	n.notes.mu.Lock()
	defer n.notes.mu.Unlock()
	return n.notes.values[n.key(k)]
}

func (n receiverNotes) Set(k notifiers.NoteKey, value []byte) {
	n.notes.set(n.key(k), value)
	if n.store != nil {
		n.storeOf(k.Cluster, k.Group).Write(store.Changes{n.key(k): value}, nil)
	}
}

// All leaves out the notes about groups that another replica may have taken over.
func (n receiverNotes) All() map[notifiers.NoteKey][]byte {
	n.notes.mu.Lock()
	defer n.notes.mu.Unlock()
	all := map[notifiers.NoteKey][]byte{}
	for k, value := range n.notes.values {
		if k.Receiver == n.receiver && n.Holds(k.Cluster, k.Group) {
			all[notifiers.Subject{Cluster: k.Cluster, Group: k.Group}.Note(k.Name)] = value
		}
	}
	return all
}
