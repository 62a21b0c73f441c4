package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"lagwatch/internal/storage/store"
)

// A lease cannot stop a write that has already left, and that may reach the topic after the shard has moved on.
// So a new owner first claims the shard in the topic, under a higher number than any before, and stamps each
// record with its claim. A record that follows one with a later stamp is void: readers pass over it, and the owner
// writes the true value again before compaction can drop that.
//
// Kafka's transactions could fence a writer too, but they would need an id for each shard, and a grant on those ids.

// kindClaim is the kind of a claim's key. Its Name is the shard, and its value is the replica's id.
const kindClaim = "claim"

// repairFor is how long a replica remembers a void record of a group that it does not own, in case it is about to.
const repairFor = time.Minute

var errOutclaimed = errors.New("another replica has claimed one of its shards")

// A stamp orders the records of one shard. The zero stamp is that of a silence, or of an earlier release.
type stamp struct {
	shard int32
	claim int64
	batch int64 // counts the owner's writes, since one that timed out can arrive after the next
}

func (s stamp) String() string { return fmt.Sprintf("%d %d %d", s.shard, s.claim, s.batch) }

func parseStamp(text []byte) (s stamp) {
	if _, err := fmt.Sscan(string(text), &s.shard, &s.claim, &s.batch); err != nil {
		return stamp{}
	}
	return s
}

// A fence tells the void records from the others. It must be shown every record, in the topic's order.
type fence struct {
	latest map[int32]stamp
	owners map[int32]string // the replica that made each shard's latest claim
}

func newFence() fence { return fence{latest: map[int32]stamp{}, owners: map[int32]string{}} }

func (f fence) admits(e entry) bool {
	if e.stamp == (stamp{}) {
		return true
	}
	shard := e.stamp.shard
	latest := f.latest[shard]
	order := cmp.Or(cmp.Compare(e.stamp.claim, latest.claim), cmp.Compare(e.stamp.batch, latest.batch))
	isClaim := e.key.Kind == kindClaim
	if order < 0 || (isClaim && order == 0) {
		return false
	}
	f.latest[shard] = e.stamp
	if isClaim {
		f.owners[shard] = string(e.value)
	}
	return true
}

// claim takes some shards in the topic, and reads on until it has every write of their former owners that counts.
func (r *Replica) claim(ctx context.Context, shards []int32, read *reading) error {
	var entries []entry
	for _, shard := range shards {
		key := store.Key{Kind: kindClaim, Name: strconv.Itoa(int(shard))}
		// The clock only keeps the number apart from that of a claim which could not be written.
		number := max(read.latest[shard].claim+1, time.Now().UnixMilli())
		entries = append(entries, entry{key, []byte(r.Self.ID), stamp{shard: shard, claim: number}})
	}
	if err := r.member.lease(); err != nil {
		return err
	}
	// A topic that cannot be written must not leave groups unjudged. The first record that is written then claims its shard.
	writeErr := r.topic.produce(ctx, encodeBatch(entries, time.Now()))
	if err := r.topic.readToEnd(ctx, read); err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range entries {
		shard := e.stamp.shard
		isOurs := read.latest[shard] == e.stamp && read.owners[shard] == r.Self.ID
		isUnclaimed := writeErr != nil && read.latest[shard].claim < e.stamp.claim
		if !isOurs && !isUnclaimed {
			return errOutclaimed
		}
		r.claims[shard] = e.stamp.claim
	}
	return nil
}

// noteVoid takes the keys whose last record is void.
func (r *Replica) noteVoid(read *reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key := range read.void {
		r.void[key] = time.Now()
	}
	clear(read.void)
}

// repair writes the true values of the keys that noteVoid was given. After a failure, the next call tries again.
func (r *Replica) repair(ctx context.Context) {
	r.mu.Lock()
	keys := maps.Clone(r.void)
	r.mu.Unlock()
	maps.DeleteFunc(keys, func(key store.Key, seenAt time.Time) bool {
		isOwned := r.owns(key.Group)
		if !isOwned && time.Since(seenAt) > repairFor {
			r.forgetVoid(key)
		}
		return !isOwned
	})
	if len(keys) == 0 {
		return
	}

	defer r.takeWriteTurn()() // so that no newer value is written between the reading and the writing
	read := newReading(func(key store.Key) bool { return !keys[key].IsZero() })
	if r.topic.readToEnd(ctx, read) != nil {
		return
	}
	changes := store.Changes{}
	for key := range read.void {
		changes[key] = read.state[key]
	}
	if r.write(changes) != nil {
		return
	}
	for key := range keys {
		r.forgetVoid(key)
	}
}

func (r *Replica) forgetVoid(key store.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.void, key)
}
