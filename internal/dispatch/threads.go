package dispatch

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"time"

	"lagwatch/notifiers"
)

// Groups with one origin share a Slack thread, though they may have different receivers and belong to different
// replicas. Each group keeps its own note of the thread, so that note moves with its shard. Whoever writes to the
// thread first takes a turn, and reads all those notes.

// longestTurnWait bounds the wait for other replicas. After it, a second thread is better than a late page.
const longestTurnWait = 5 * time.Second

// A ThreadPart is what one process knows of a shared thread.
type ThreadPart struct {
	Busy  bool              `json:"busy"` // it has the turn, or is about to take it
	Notes []json.RawMessage `json:"notes"`
}

// SharedThread returns this process's part in a shared thread.
func (d *Dispatcher) SharedThread(key string) ThreadPart {
	// The turn is read first. If it has ended, the notes hold what was written in it.
	part := ThreadPart{Busy: d.turns.IsLocked(key), Notes: []json.RawMessage{}}
	d.notes.mu.Lock()
	defer d.notes.mu.Unlock()
	for k, value := range d.notes.values {
		if k.Name == notifiers.SharedPrefix+key {
			part.Notes = append(part.Notes, value)
		}
	}
	return part
}

// TakeTurn waits until nobody else writes to a shared thread, and returns every group's note of it.
// complete is false if a replica did not answer.
func (n receiverNotes) TakeTurn(ctx context.Context, cluster, key string) (notes []json.RawMessage, complete bool, end func(), err error) {
	giveUpAt := time.Now().Add(longestTurnWait)
	for {
		end = n.turns.Lock(ctx, key)
		if end == nil {
			return nil, false, nil, ctx.Err()
		}
		// Each replica marks its turn before it asks, so of two that ask at once, at least one sees the other.
		notes = n.SharedThread(key).Notes
		contested := false
		others, complete := n.otherThreadParts(ctx, cluster, key)
		for _, part := range others {
			notes = append(notes, part.Notes...)
			contested = contested || part.Busy
		}
		if !contested || time.Now().After(giveUpAt) {
			return notes, complete, end, nil
		}

		end()
		select {
		case <-time.After(100*time.Millisecond + rand.N(400*time.Millisecond)):
		case <-ctx.Done():
			return nil, false, nil, ctx.Err()
		}
	}
}

func (d *Dispatcher) otherThreadParts(ctx context.Context, cluster, key string) (parts []ThreadPart, complete bool) {
	if s := d.shareIn(cluster); s != nil {
		return s.OtherThreadParts(ctx, key)
	}
	return nil, true
}
