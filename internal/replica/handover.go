package replica

import (
	"context"
	"errors"
	"slices"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
	"lagwatch/internal/store"
	"lagwatch/offsets"
)

func without(shards, others []int32) []int32 {
	return slices.DeleteFunc(slices.Clone(shards), func(shard int32) bool { return slices.Contains(others, shard) })
}

func groupsOf(shards []int32, among int) func(group string) bool {
	return func(group string) bool { return slices.Contains(shards, offsets.ShardOf(group, among)) }
}

// release lets go of what an assignment lacks, and awaits what is new in it. It reports whether
// a shard was let go, for which the group must rebalance again.
func (r *Replica) release(ctx context.Context, a assignment) (released bool, err error) {
	was, next := r.holding(), a
	if a.Shards != was.Shards && len(was.Owned) > 0 { // every group may have moved
		return true, r.narrow(ctx, assignment{Shards: was.Shards, Awaited: []int32{offsets.NoShard}, Peers: a.Peers})
	}
	next.Owned = without(was.Owned, without(was.Owned, a.Owned))
	next.Awaited = without(slices.Concat(a.Owned, a.Awaited), next.Owned)
	return len(next.Owned) < len(was.Owned), r.narrow(ctx, next)
}

func (r *Replica) narrow(ctx context.Context, next assignment) error {
	was := r.holding()
	gone := without(slices.Concat(was.Owned, was.Awaited), slices.Concat(next.Owned, next.Awaited))
	r.source.Assign(next.Owned, next.Awaited)
	if len(gone) > 0 {
		if err := r.Dispatcher.Release(ctx, r.share, gone, groupsOf(gone, was.Shards)); err != nil {
			return err
		}
	}
	r.hold(next)
	if len(next.Owned) < len(was.Owned) {
		r.share.Store.Settle() // drops what could not be written, which must not turn up if the shards come back
		r.Log.Info("let go of some shards", "count", len(was.Owned)-len(next.Owned), "shards", len(next.Owned))
	}
	return nil
}

// loseAll is for a replica whose shards have gone to others. Its lease has ended, so it writes and sends nothing.
func (r *Replica) loseAll(ctx context.Context) error {
	was := r.holding()
	if len(was.Owned) > 0 {
		r.Log.Warn("this replica was out of touch for too long, and the others have its shards; it will join again")
	}
	return r.narrow(ctx, assignment{Shards: was.Shards, Awaited: []int32{offsets.NoShard}, Peers: was.Peers})
}

// acquire reads the state of the shards that are new in an assignment, and only then the shards.
func (r *Replica) acquire(ctx context.Context, a assignment) error {
	gained := without(a.Owned, r.holding().Owned)
	if len(gained) == 0 {
		return nil
	}
	adopted := groupsOf(gained, a.Shards)
	state, _, err := r.topic.scan(ctx, func(k store.Key) bool { return k.Group != "" && adopted(k.Group) })
	if err != nil {
		return err
	}
	r.hold(a)
	if err := r.Dispatcher.Adopt(ctx, r.share, state, adopted); err != nil {
		return err
	}
	r.source.Assign(a.Owned, a.Awaited)
	r.Log.Info("took over some shards", "count", len(gained), "shards", len(a.Owned), "of", a.Shards, "replicas", len(a.Peers))
	return nil
}

func isSilence(k store.Key) bool { return k.Kind == store.KindSilence }

func (r *Replica) readSilences(ctx context.Context) (next int64, err error) {
	silences, next, err := r.topic.scan(ctx, isSilence)
	if err == nil {
		r.Dispatcher.HearSilences(silences)
	}
	return next, err
}

func (r *Replica) followSilences(ctx context.Context, next int64) (err error) {
	for ctx.Err() == nil {
		changes := store.Changes{}
		next, err = r.topic.fetch(ctx, next, func(k store.Key, value []byte) {
			if isSilence(k) {
				changes[k] = value
			}
		})
		if len(changes) > 0 {
			r.Dispatcher.HearSilences(changes)
		}
		if errors.Is(err, kafkago.OffsetOutOfRange) { // the topic was truncated, or made anew
			if end, err := r.readSilences(ctx); err == nil {
				next = end
			}
		}
		if errors.Is(err, errUnusable) {
			return err
		} else if err != nil {
			kafka.Sleep(ctx, heartbeatEvery)
		}
	}
	return nil
}
