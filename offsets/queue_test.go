package offsets

import (
	"testing"
	"testing/synctest"
)

func TestAFloodWaitsAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood = 100 * queueLimit
		q := newQueue()
		go func() {
			for offset := range int64(flood) {
				q.push(Event{Offset: offset})
			}
		}()

		next := int64(0)
		for next < flood {
			synctest.Wait()
			events := q.take()
			if len(events) > queueLimit {
				t.Fatalf("%d events were let in", len(events))
			}
			for _, e := range events {
				if e.Offset != next {
					t.Fatalf("event %d came in place of %d", e.Offset, next)
				}
				next++
			}
		}
	})
}
