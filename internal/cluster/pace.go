package cluster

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
)

// A snapshot is a copy of some view of the whole engine, which all callers share. The longer it took to make,
// the longer it is kept. A small cluster's snapshot is therefore always fresh.
type snapshot[T any] struct {
	mu      sync.Mutex
	value   T
	expires time.Time
}

// get returns the copy, and calls read to make a new one if it has expired. The caller must not change it.
func (s *snapshot[T]) get(ctx context.Context, loop Loop, read func(*engine.Engine) T) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.expires) {
		return s.value, nil
	}
	err := loop.Query(ctx, func(e *engine.Engine) {
		began := time.Now()
		s.value = read(e)
		s.expires = began.Add(snapshotTimeShare * time.Since(began))
	})
	return s.value, err
}

// A pacer lets one read run at a time, and leaves a pause after each that grows with how long it took.
type pacer struct {
	mu       sync.Mutex
	nextRead time.Time
}

// read runs a function on the cluster's engine, for a view that callers cannot share.
func (w *Watched) read(ctx context.Context, read func(*engine.Engine)) error {
	w.pacer.mu.Lock()
	defer w.pacer.mu.Unlock()
	select {
	case <-time.After(time.Until(w.pacer.nextRead)):
	case <-ctx.Done():
		return ctx.Err()
	}
	return w.loop.Query(ctx, func(e *engine.Engine) {
		began := time.Now()
		read(e)
		w.pacer.nextRead = began.Add(readTimeShare * time.Since(began))
	})
}
