package replica

import (
	"context"

	kafkago "github.com/segmentio/kafka-go"

	"lagwatch/internal/kafka"
	"lagwatch/internal/storage/store"
)

// A reading is what the state topic holds, up to some offset.
type reading struct {
	fence
	wanted func(store.Key) bool
	state  store.Changes      // the last value of each wanted key; nil if that deleted it
	void   map[store.Key]bool // the keys of groups whose last record is void
	next   int64
}

func newReading(wanted func(store.Key) bool) *reading {
	return &reading{fence: newFence(), wanted: wanted, state: store.Changes{}, void: map[store.Key]bool{}}
}

func (r *reading) add(e entry) {
	if !r.admits(e) {
		if e.key.Group != "" {
			r.void[e.key] = true
		}
		return
	}
	delete(r.void, e.key)
	if r.wanted(e.key) {
		r.state[e.key] = e.value
	}
}

// readToEnd reads on until it has every write that was acknowledged before the call. That is why the end comes from
// ListOffsets: a new leader's fetches can report a high-watermark that is too low, but its ListOffsets cannot.
// It leaves deleted keys out of the state.
func (t *stateTopic) readToEnd(ctx context.Context, r *reading) error {
	end, err := t.listOffset(ctx, kafka.HighWatermark)
	if err != nil {
		return err
	}
	start, err := t.listOffset(ctx, kafka.LogStart)
	if err != nil {
		return err
	}

	add := func(e entry) {
		r.add(e)
		if r.state[e.key] == nil {
			delete(r.state, e.key)
		}
	}
	r.next = max(r.next, start)
	for r.next < end {
		from := r.next
		r.next, err = t.fetch(ctx, from, add)
		if err != nil {
			return err
		}
		if r.next == from { // this broker lacks records that exist, so it may have stopped being the leader
			t.leader.Store(nil)
			return t.resource.Err(kafkago.OffsetNotAvailable)
		}
	}
	return nil
}
