package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
	"lagwatch/internal/storage/store"
	"lagwatch/offsets"
)

// targetBatchBytes is the size, before compression, beyond which a batch takes no further group.
const targetBatchBytes = 512 << 10

// A stateWriter lets the dispatcher's store save to the state topic, in place of a file.
type stateWriter struct{ *Replica }

// Write saves changes, and deletes from the map those that need no retry. The changes of groups that
// have gone to another replica are dropped. Without a lease, those of all other groups are held back.
func (w stateWriter) Write(changes store.Changes) error {
	defer w.takeWriteTurn()()
	maps.DeleteFunc(changes, w.isOfAnother)
	w.copy.keep(changes)
	return w.write(changes)
}

func (r *Replica) takeWriteTurn() (end func()) {
	r.writing <- struct{}{}
	return func() { <-r.writing }
}

func (r *Replica) isOfAnother(k store.Key, _ []byte) bool { return k.Group != "" && !r.owns(k.Group) }

// write is Write for a caller that has the turn.
func (r *Replica) write(changes store.Changes) (tooLarge error) {
	maps.DeleteFunc(changes, r.isOfAnother)
	keys := slices.SortedFunc(maps.Keys(changes), func(a, b store.Key) int {
		// If a group must be split, what it gains goes before what it loses.
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(len(changes[b]), len(changes[a])))
	})

	var batches [][]store.Key
	for len(keys) > 0 {
		batch := firstBatch(keys, changes)
		batches = append(batches, batch)
		keys = keys[len(batch):]
	}
	for len(batches) > 0 {
		batch := batches[0]
		batches = batches[1:]
		err := r.writeBatch(batch, changes)
		isTooLarge := errors.Is(err, kafkago.MessageSizeTooLarge) || errors.Is(err, kafkago.RecordListTooLarge)
		switch {
		case isTooLarge && len(batch) > 1:
			half := middleOf(batch)
			batches = slices.Insert(batches, 0, batch[:half], batch[half:])
		case isTooLarge: // it stays unsaved, and holds up no other
			tooLarge = fmt.Errorf("an entry of the group %.200q is too large for the topic %s; raise its max.message.bytes",
				batch[0].Group, r.topic.name)
		case err != nil:
			return err
		default:
			for _, key := range batch {
				delete(changes, key)
			}
		}
	}
	return tooLarge
}

// middleOf splits a batch between two groups, unless it has only one.
func middleOf(keys []store.Key) int {
	var borders []int
	for i := 1; i < len(keys); i++ {
		if keys[i].Group != keys[i-1].Group {
			borders = append(borders, i)
		}
	}
	if len(borders) == 0 {
		return len(keys) / 2
	}
	return borders[len(borders)/2]
}

// firstBatch takes enough keys for one batch. They are sorted by group, and a group is never split,
// so that its changes are saved all or not at all.
func firstBatch(keys []store.Key, changes store.Changes) []store.Key {
	size := 0
	for i, key := range keys {
		if size >= targetBatchBytes && key.Group != keys[i-1].Group {
			return keys[:i]
		}
		size += len(key.Group) + len(changes[key])
	}
	return keys
}

// stamped makes the entries of the next batch.
func (r *Replica) stamped(keys []store.Key, changes store.Changes) []entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batches++
	entries := make([]entry, len(keys))
	for i, key := range keys {
		entries[i] = entry{key: key, value: changes[key]}
		if key.Group != "" {
			shard := offsets.ShardOf(key.Group, r.held.Shards)
			entries[i].stamp = stamp{shard: shard, claim: r.claims[shard], batch: r.batches}
		}
	}
	return entries
}

func (r *Replica) writeBatch(keys []store.Key, changes store.Changes) (err error) {
	batch := encodeBatch(r.stamped(keys, changes), time.Now())
	lastGroup := keys[len(keys)-1].Group
	needsLease := lastGroup != "" // keys of no group, such as silences, sort first

	for range 2 { // the leader may have moved since the last write
		if leaseErr := r.member.lease(); leaseErr != nil && needsLease {
			return leaseErr
		}
		err = r.topic.produce(context.Background(), batch)
		if err == nil {
			return nil
		}
	}

	return err
}

// Close leaves the group. That is the last step of a shutdown, since messages are sent under the lease until then.
func (w stateWriter) Close() error {
	w.stopHeartbeats()

	ctx, cancel := context.WithTimeout(context.Background(), kafka.LookupTimeout)
	defer cancel()
	if err := w.member.leave(ctx); err != nil {
		w.Log.Warn("cannot leave the replica group, so the others will wait for this one's session to end", "reason", err)
	}

	w.cluster.Close()
	return nil
}
