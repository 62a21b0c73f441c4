package dispatch

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"sync"
	"time"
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

// threadTurns lets one writer at a time at each shared thread. Its zero value is ready to use.
type threadTurns struct {
	mu    sync.Mutex
	taken map[string]chan struct{} // by key; closed when the turn ends
}

// take returns nil if ctx ends first.
func (t *threadTurns) take(ctx context.Context, key string) (end func()) {
	for {
		end, ended := t.tryTake(key)
		if end != nil {
			return end
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil
		}
	}
}

// tryTake returns either the function that ends the turn, or a channel that says when another's has ended.
func (t *threadTurns) tryTake(key string) (end func(), ended chan struct{}) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if other := t.taken[key]; other != nil {
		return nil, other
	}
	if t.taken == nil {
		t.taken = map[string]chan struct{}{}
	}
	own := make(chan struct{})
	t.taken[key] = own
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.taken, key)
		close(own)
	}, nil
}

func (t *threadTurns) isTaken(key string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.taken[key] != nil
}

// SharedThread returns this process's part in a shared thread.
func (d *Dispatcher) SharedThread(key string) ThreadPart {
	// The turn is read first. If it has ended, the notes hold what was written in it.
	part := ThreadPart{Busy: d.turns.isTaken(key), Notes: []json.RawMessage{}}
	d.notes.mu.Lock()
	defer d.notes.mu.Unlock()
	for k, value := range d.notes.values {
		if k.Name == sharedThreadPrefix+key {
			part.Notes = append(part.Notes, value)
		}
	}
	return part
}

// sharedThreadPrefix comes before the key in the name of a note of a shared thread. No other note leaves the process.
const sharedThreadPrefix = "shared/"

// TakeTurn waits until nobody else writes to a shared thread, and returns every group's note of it.
// complete is false if a replica did not answer.
func (n receiverNotes) TakeTurn(ctx context.Context, cluster, key string) (notes []json.RawMessage, complete bool, end func(), err error) {
	giveUpAt := time.Now().Add(longestTurnWait)
	for {
		end = n.turns.take(ctx, key)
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
	if s, shared := d.shareOf.Load(cluster); shared && s.(*Share).OtherThreadParts != nil {
		return s.(*Share).OtherThreadParts(ctx, key)
	}
	return nil, true
}
