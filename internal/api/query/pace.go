package query

import (
	"context"
	"sync"
	"time"

	"lagwatch/engine"
)

const (
	// Each kind of snapshot may take at most one part in so many of the loop's time.
	snapshotTimeShare = 50
	// All the reads that cannot be shared may together take at most one part in so many of the loop's time.
	readTimeShare = 10
	// They may get this far ahead of that share, so that one answer can be made of many reads.
	readsAhead = 5 * time.Second
)

// A snapshot gives a copy of some view of the whole engine. All callers share the copy, and must not change it.
// The longer it took to make, the longer it is kept. A small cluster's snapshot is therefore always fresh.
// It is let go once it is too old to be given.
type snapshot[T any] func(context.Context) (T, error)

// A visit runs a function on the engine, between two steps.
type visit func(read func(*engine.Engine)) error

func snapshotOf[T any](loop Loop, read func(*engine.Engine) T) snapshot[T] {
	return snapshotInParts(loop, func(visit visit) (value T, err error) {
		err = visit(func(e *engine.Engine) { value = read(e) })
		return value, err
	})
}

// snapshotInParts is for a copy that is too large for one visit.
func snapshotInParts[T any](loop Loop, build func(visit) (T, error)) snapshot[T] {
	var mu sync.Mutex
	var kept T
	var expires time.Time
	letGo := func() {
		mu.Lock()
		defer mu.Unlock()
		if !time.Now().Before(expires) {
			kept = *new(T)
		}
	}
	return func(ctx context.Context) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Now().Before(expires) {
			return kept, nil
		}
		var took time.Duration
		value, err := build(func(read func(*engine.Engine)) error {
			return loop.Query(ctx, func(e *engine.Engine) { took += timed(read, e) })
		})
		if err == nil {
			kept = value
			expires = time.Now().Add((snapshotTimeShare - 1) * took)
			time.AfterFunc(time.Until(expires), letGo)
		}
		return value, err
	}
}

func timed(read func(*engine.Engine), e *engine.Engine) time.Duration {
	began := time.Now()
	read(e)
	return time.Since(began)
}

// A pacer lets one read run at a time, and makes reads wait once they have had more than their share.
type pacer struct {
	mu       sync.Mutex
	paidUpAt time.Time // when the reads so far will have had no more than their share
}

// read runs a function on the cluster's engine, for a view that callers cannot share.
func (w *Watched) read(ctx context.Context, read func(*engine.Engine)) error {
	w.pacer.mu.Lock()
	defer w.pacer.mu.Unlock()
	select {
	case <-time.After(time.Until(w.pacer.paidUpAt.Add(-readsAhead))):
	case <-ctx.Done():
		return ctx.Err()
	}
	return w.loop.Query(ctx, func(e *engine.Engine) {
		owed := max(0, time.Until(w.pacer.paidUpAt))
		w.pacer.paidUpAt = time.Now().Add(owed + readTimeShare*timed(read, e))
	})
}

// visitor is read for a view that is taken in parts.
func (w *Watched) visitor(ctx context.Context) visit {
	return func(read func(*engine.Engine)) error { return w.read(ctx, read) }
}

// readEach runs a function on the engine of each cluster that a query covers.
func (s *Set) readEach(ctx context.Context, q Query, read func(*engine.Engine)) error {
	return s.each(q, func(w *Watched) error { return w.read(ctx, read) })
}
