package replica

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/store"
)

// batchBytes is where a batch is ended, once its last group is whole.
const batchBytes = 512 << 10

// disk is the topic, as the dispatcher's store writes to it.
type disk struct{ *Replica }

// Write drops the changes of groups that have gone to another replica, and holds back those
// that may have.
func (d disk) Write(changes store.Changes) error {
	maps.DeleteFunc(changes, func(k store.Key, _ []byte) bool { return k.Group != "" && !d.owns(k.Group) })
	keys := slices.SortedFunc(maps.Keys(changes), func(a, b store.Key) int { return cmp.Compare(a.Group, b.Group) })
	for len(keys) > 0 {
		n, size := 0, 0
		for ; n < len(keys) && (size < batchBytes || keys[n].Group == keys[n-1].Group); n++ {
			size += len(keys[n].Group) + len(changes[keys[n]])
		}
		if err := d.write(keys[:n], changes); err != nil {
			return err
		}
		for _, key := range keys[:n] {
			delete(changes, key)
		}
		keys = keys[n:]
	}
	return nil
}

func (d disk) write(keys []store.Key, changes store.Changes) (err error) {
	batch, last := encodeBatch(keys, changes, time.Now()), keys[len(keys)-1].Group
	for range 2 { // the leader may have moved since the last write
		if lapsed := d.member.lease(); lapsed != nil && last != "" {
			return lapsed
		} else if err = d.topic.append(context.Background(), batch); err == nil {
			return nil
		}
	}
	if errors.Is(err, kafkago.MessageSizeTooLarge) { // it would hold up every other group's for ever
		d.Log.Error("some state is not saved, so a takeover could repeat or lose a page; raise the topic's max.message.bytes", "topic", d.topic.name, "group", last, "bytes", len(batch))
		return nil
	}
	return err
}

// Close leaves the group. It comes last of all, since messages are sent under the lease until then.
func (d disk) Close() error {
	d.stopBeating()
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	if err := d.member.leave(ctx); err != nil {
		d.Log.Warn("cannot leave the replica group, so the others will wait for this one's session to end", "reason", err)
	}
	d.topic.close()
	return nil
}
