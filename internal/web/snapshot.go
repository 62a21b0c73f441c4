package web

import (
	"context"
	"sync"
	"time"

	"lagwatch/engine"
)

// loopShare is the most of the loop's time, as 1 in so many, that one kind of view may take.
const loopShare = 50

// A snapshot is a view of the whole engine that requests share. It is taken again only
// when that would keep within loopShare, so no number of readers can delay a page, and
// a small cluster's view is always fresh.
type snapshot[T any] struct {
	loop Loop
	read func(*engine.Engine) T

	mu      sync.Mutex
	value   T
	expires time.Time
}

func (s *snapshot[T]) get(ctx context.Context) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.expires) {
		return s.value, nil
	}
	err := s.loop.Query(ctx, func(e *engine.Engine) {
		began := time.Now()
		s.value = s.read(e)
		s.expires = began.Add(loopShare * time.Since(began))
	})
	return s.value, err
}

// askShare is the most of the loop's time, as 1 in so many, that views which cannot be shared may take together.
const askShare = 10

type turn struct {
	mu   sync.Mutex
	next time.Time
}

// ask reads a cluster's engine, after a pause if the reads before it were long.
func (c *cluster) ask(ctx context.Context, read func(*engine.Engine)) error {
	c.turn.mu.Lock()
	defer c.turn.mu.Unlock()
	select {
	case <-time.After(time.Until(c.turn.next)):
	case <-ctx.Done():
		return ctx.Err()
	}
	return c.loop.Query(ctx, func(e *engine.Engine) {
		began := time.Now()
		read(e)
		c.turn.next = began.Add(askShare * time.Since(began))
	})
}
