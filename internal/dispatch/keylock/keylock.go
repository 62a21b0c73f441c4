// Package keylock lets one goroutine at a time hold each key.
package keylock

import (
	"context"
	"sync"
)

// A Set has a lock for every key, and costs memory only for those that are held. Its zero value is ready to use.
type Set[K comparable] struct {
	mu   sync.Mutex
	held map[K]chan struct{} // closed on unlocking
}

// Lock returns nil if ctx ends while it waits.
func (s *Set[K]) Lock(ctx context.Context, key K) (unlock func()) {
	for {
		unlock, unlocked := s.TryLock(key)
		if unlock != nil {
			return unlock
		}
		select {
		case <-unlocked:
		case <-ctx.Done():
			return nil
		}
	}
}

// TryLock returns either the function that unlocks, or a channel that says when the holder has.
func (s *Set[K]) TryLock(key K) (unlock func(), unlocked <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if other := s.held[key]; other != nil {
		return nil, other
	}
	if s.held == nil {
		s.held = map[K]chan struct{}{}
	}
	own := make(chan struct{})
	s.held[key] = own
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.held, key)
		close(own)
	}, nil
}

// IsLocked reports whether anyone holds a key.
func (s *Set[K]) IsLocked(key K) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.held[key] != nil
}
