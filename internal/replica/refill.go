package replica

import (
	"bytes"
	"context"
	"maps"
	"sync"
	"time"

	"lagwatch/internal/kafka"
	"lagwatch/internal/storage/store"
)

// The state topic can be deleted, and lagwatch then makes it anew. So each replica keeps a copy of the silences and of its
// own groups' entries, in memory and in its state file, and fills the new topic from that. Habits are too large to copy,
// so they come from the engine, or are learned again.

// topicIDKey holds, in the copy, the id of the topic that it is a copy of.
var topicIDKey = store.Key{Kind: "topic"}

// A topicCopy is safe for concurrent use.
type topicCopy struct {
	save func(store.Changes)

	mu      sync.Mutex
	entries store.Changes
}

// keep takes in changes, of which a nil value deletes its key.
func (c *topicCopy) keep(changes store.Changes) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := store.Changes{}
	for key, value := range changes {
		if key.Kind == store.KindHabit || bytes.Equal(value, c.entries[key]) {
			continue
		}
		changed[key] = value
		c.entries[key] = value
		if value == nil {
			delete(c.entries, key)
		}
	}
	if len(changed) > 0 {
		c.save(changed)
	}
}

func (c *topicCopy) all() store.Changes {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.entries)
}

func (c *topicCopy) forget(isGone func(store.Key, []byte) bool) {
	gone := store.Changes{}
	for key, value := range c.all() {
		if isGone(key, value) {
			gone[key] = nil
		}
	}
	c.keep(gone)
}

// refillAtStart is for a topic that was made anew while the replica was down. It writes what no other replica has since.
func (r *Replica) refillAtStart(ctx context.Context) error {
	if _, err := r.topic.listOffset(ctx, kafka.HighWatermark); err != nil { // which finds or makes the topic
		return err
	}
	lost := r.copy.all()
	if former := lost[topicIDKey]; former != nil && string(former) != r.topic.id() {
		delete(lost, topicIDKey)
		if err := r.writeMissing(ctx, lost); err != nil {
			return err
		}
	}

	// From here on the copy follows the topic, and the shards that this run is given.
	r.copy.forget(func(store.Key, []byte) bool { return true })
	r.copy.keep(store.Changes{topicIDKey: []byte(r.topic.id())})
	r.topic.wasLost.Store(false)
	return nil
}

func (r *Replica) writeMissing(ctx context.Context, lost store.Changes) error {
	read := newReading(func(store.Key) bool { return true })
	if err := r.topic.readToEnd(ctx, read); err != nil {
		return err
	}
	hasNewer := map[string]bool{}
	for key := range read.state {
		hasNewer[key.Group] = hasNewer[key.Group] || key.Kind == store.KindGroup
	}

	r.Log.Warn("the replicas' topic has been made anew, so it is filled from this replica's copy", "topic", r.topic.name)
	for key, value := range lost {
		if hasNewer[key.Group] || read.state[key] != nil {
			continue
		}
		if err := r.topic.produce(ctx, encodeBatch([]entry{{key: key, value: value}}, time.Now())); err != nil {
			return err
		}
	}
	return nil
}

// refill is for a topic that has lost its records under a running replica. After a failure, it must be called again.
func (r *Replica) refill() error {
	defer r.takeWriteTurn()()
	entries := r.copy.all()
	delete(entries, topicIDKey)
	if err := r.write(entries); err != nil {
		return err
	}

	r.Log.Warn("the replicas' topic had lost its records, and has been filled again", "topic", r.topic.name)
	r.copy.keep(store.Changes{topicIDKey: []byte(r.topic.id())})
	r.share.Loop.SaveHabits()
	return nil
}
