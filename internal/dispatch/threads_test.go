package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lagwatch/internal/storage/store"
	"lagwatch/notifiers"
)

// twoReplicas ask each other about shared threads, which takes them a moment.
func twoReplicas(t *testing.T) (replicas [2]*Dispatcher) {
	log := slog.New(slog.DiscardHandler)
	for i := range replicas {
		d, err := New(store.New(nil, log), store.Changes{}, "", log)
		must(t, err)
		t.Cleanup(func() { must(t, d.Close()) })
		d.shareOf["shop"] = &Share{Store: d.store, OtherThreadParts: func(_ context.Context, key string) ([]ThreadPart, bool) {
			time.Sleep(10 * time.Millisecond)
			return []ThreadPart{replicas[1-i].SharedThread(key)}, true
		}}
		replicas[i] = d
	}
	return replicas
}

func TestOnlyOneWriterStartsASharedThread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var started atomic.Int32
		var writers sync.WaitGroup
		for _, d := range twoReplicas(t) {
			for _, receiver := range []string{"one", "two"} {
				writers.Go(func() {
					notes := receiverNotes{d, receiver}
					seats, _, end, err := notes.TakeTurn(t.Context(), "shop", "k")
					if err != nil {
						t.Error(err)
						return
					}
					defer end()
					if len(seats) == 0 {
						started.Add(1)
					}
					time.Sleep(300 * time.Millisecond) // Slack answers
					notes.Set(notifiers.Subject{Cluster: "shop", Group: "g"}.Note(notifiers.SharedPrefix+"k"), []byte("{}"))
				})
			}
		}
		writers.Wait()
		if n := started.Load(); n != 1 {
			t.Errorf("%d threads were started", n)
		}
	})
}

func TestAReplicaThatKeepsItsTurnHoldsUpAPageOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replicas := twoReplicas(t)
		began := time.Now()
		for _, d := range replicas {
			_, _, _, err := receiverNotes{d, "chat"}.TakeTurn(t.Context(), "shop", "k")
			must(t, err)
		}
		if waited := time.Since(began); waited < longestTurnWait || waited > longestTurnWait+time.Second {
			t.Errorf("it waited %v", waited)
		}
	})
}
