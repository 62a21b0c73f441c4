package query

import (
	"context"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"lagwatch/engine"
)

// An emptyLoop has no engine, and counts its visits.
type emptyLoop struct{ visits int }

func (l *emptyLoop) Query(_ context.Context, read func(*engine.Engine)) error {
	l.visits++
	read(nil)
	return nil
}

func TestASnapshotIsSharedAndThenLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loop := &emptyLoop{}
		take := snapshotOf(loop, func(*engine.Engine) *[1000]byte {
			time.Sleep(10 * time.Millisecond)
			return new([1000]byte)
		})
		_, _ = take(t.Context())
		time.Sleep(400 * time.Millisecond)
		shared, _ := take(t.Context())
		kept := weak.Make(shared)

		time.Sleep(100 * time.Millisecond)
		runtime.GC()
		if loop.visits != 1 || kept.Value() != nil {
			t.Errorf("after %d visits, it is kept: %t", loop.visits, kept.Value() != nil)
		}
		runtime.KeepAlive(take)
	})
}

func TestAVisitEndsOnceItHasTakenLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loop, sum := &emptyLoop{}, 0
		visit := func(read func(*engine.Engine)) error { return loop.Query(t.Context(), read) }
		must(t, inParts(visit, []int{1, 2, 3, 4, 5}, func(_ *engine.Engine, n int) {
			time.Sleep(longestVisit * 2 / 3)
			sum += n
		}))
		if loop.visits != 3 || sum != 15 {
			t.Errorf("%d visits gave %d", loop.visits, sum)
		}
	})
}
