// Package store keeps lagwatch's state across restarts, as values by key, in a bbolt file or on another Disk.
package store

import (
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// patience is the longest that a page waits for the disk.
	patience   = 2 * time.Second
	retryEvery = 5 * time.Second
)

// Changes are values by key. A nil value deletes its key.
type Changes map[Key][]byte

// A Disk writes all of one group's changes, or none. When it fails, it may first delete from them what need not be tried again.
type Disk interface {
	Write(Changes) error
	Close() error
}

// A Store writes in the background, in order, and many changes at a time.
type Store struct {
	disk Disk // nil keeps nothing
	log  *slog.Logger
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	pending Changes
	then    []func()
	settled []chan struct{}
	err     error
	closed  bool
}

// New writes to a disk, or with a nil one, to nowhere.
func New(disk Disk, log *slog.Logger) *Store {
	s := &Store{disk: disk, log: log, wake: make(chan struct{}, 1), done: make(chan struct{}), pending: Changes{}}
	go s.run()
	return s
}

// Write never waits. It calls then, unless that is nil, once the changes are saved. A disk that is
// full or hangs must not stop pages, so then is called in that case too, and the changes are tried again.
func (s *Store) Write(changes Changes, then func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.pending, changes)
	if then != nil {
		s.then = append(s.then, then)
	}
	s.nudge()
}

func (s *Store) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Flush waits until all that was written before has been saved, or has failed to be.
func (s *Store) Flush() {
	flushed := make(chan struct{})
	s.Write(nil, func() { close(flushed) })
	<-flushed
}

// Settle is Flush without a limit to its patience.
func (s *Store) Settle() {
	settled := make(chan struct{})
	s.mu.Lock()
	s.settled = append(s.settled, settled)
	s.nudge()
	s.mu.Unlock()
	<-settled
}

// Err says why the last write failed. It is nil if it did not.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *Store) run() {
	defer close(s.done)
	var retry <-chan time.Time
	for closed := false; !closed; {
		select {
		case <-s.wake:
		case <-retry:
		}
		s.mu.Lock()
		changes, then, settled := s.pending, s.then, s.settled
		s.pending = Changes{}
		s.then = nil
		s.settled = nil
		closed = s.closed
		s.mu.Unlock()

		retry = nil
		if !s.save(changes, then) {
			retry = time.After(retryEvery)
		}
		for _, c := range settled {
			close(c)
		}
	}
}

func (s *Store) save(changes Changes, then []func()) (saved bool) {
	written, tried := make(chan error, 1), s.disk != nil && len(changes) > 0
	if !tried {
		written <- nil
	} else {
		go func() { written <- s.disk.Write(changes) }()
	}
	var err error
	for slow, waiting := time.Tick(patience), true; waiting; then = nil {
		select {
		case err = <-written:
			waiting = false
			if tried {
				s.note(changes, err)
			}
		case <-slow:
			s.mu.Lock()
			then, s.then = append(then, s.then...), nil
			s.mu.Unlock()
		}
		for _, f := range then {
			f()
		}
	}
	return err == nil
}

func (s *Store) note(changes Changes, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case err != nil && s.err == nil:
		s.log.Error("cannot save state. Pages still go out, but a restart now could repeat or lose some", "error", err)
	case err == nil && s.err != nil:
		s.log.Info("state is saved again")
	}
	s.err = err
	if err != nil {
		maps.Copy(changes, s.pending) // what is newer wins
		s.pending = changes
	}
}

// Close saves what is left, unless the disk hangs.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.nudge()
	s.mu.Unlock()
	select {
	case <-s.done:
		if s.disk != nil {
			return s.disk.Close()
		}
	case <-time.After(patience):
	}
	return nil
}

// Missing stands for a disk that could not be had, so that Err says so.
type Missing struct{ Reason error }

func (m Missing) Write(Changes) error { return m.Reason }

// Close has nothing to do.
func (Missing) Close() error { return nil }
