// Package store keeps lagwatch's state across restarts, as keys and values.
//
// A [Store] collects changes and writes them in the background to a [Disk]: the bbolt file that [OpenFile] opens
// or, for replicas, a Kafka topic. State is read only once, when the disk is opened. A disk that is full or hangs
// delays notifications only briefly, and never stops them.
package store

import (
	"errors"
	"log/slog"
	"maps"
	"sync"
	"time"
)

const (
	// maxDiskWait is the longest that a notification waits to be saved before it is sent anyway.
	maxDiskWait = 2 * time.Second
	retryEvery  = 5 * time.Second
)

var errHangs = errors.New("a write has not finished; check the data folder's disk or, with replicas, the brokers")

// Changes are values by key. A nil value deletes its key.
type Changes map[Key][]byte

// A Disk is where a Store saves its changes. Write must save all the changes of one consumer group, or none.
// Before it returns an error, Write may delete from its argument the changes that need not be retried.
type Disk interface {
	Write(Changes) error
	Close() error
}

// A Store writes changes in the background, in order and in batches. It is safe for concurrent use.
type Store struct {
	disk Disk // if nil, nothing is saved
	log  *slog.Logger
	wake chan struct{}
	done chan struct{}

	mu        sync.Mutex
	pending   Changes
	callbacks []func()        // from Write; called after the next write, or after maxDiskWait
	settled   []chan struct{} // from Settle; closed after the next write, however long it takes
	err       error
	failedAt  time.Time // when err last stopped being nil
	closed    bool
}

// New starts a store that writes to disk. With a nil disk, the store discards its changes.
func New(disk Disk, log *slog.Logger) *Store {
	s := &Store{disk: disk, log: log, wake: make(chan struct{}, 1), done: make(chan struct{}), pending: Changes{}}
	go s.run()
	return s
}

// Write queues changes, and never blocks. Once they are saved, the store calls the function then, which may be nil.
// A disk that is full or hangs must not stop notifications, so the store also calls it if the write fails or takes
// longer than maxDiskWait. Changes that failed are retried.
func (s *Store) Write(changes Changes, then func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.Copy(s.pending, changes)
	if then != nil {
		s.callbacks = append(s.callbacks, then)
	}
	s.wakeWriter()
}

// Probe writes nothing, but fails as a write would. It makes a disk that is unwritable from the start show in Err.
func (s *Store) Probe() { s.Write(Changes{{}: nil}, nil) }

func (s *Store) wakeWriter() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Flush waits until all earlier changes have been saved, or their write has failed or outlasted maxDiskWait.
func (s *Store) Flush() {
	flushed := make(chan struct{})
	s.Write(nil, func() { close(flushed) })
	select {
	case <-flushed:
	case <-s.done:
	}
}

// Settle waits until all earlier changes have been saved, or their write has failed. Unlike Flush, it waits for as
// long as the disk takes.
func (s *Store) Settle() {
	settled := make(chan struct{})
	s.mu.Lock()
	s.settled = append(s.settled, settled)
	s.wakeWriter()
	s.mu.Unlock()
	select {
	case <-settled:
	case <-s.done:
	}
}

// Err says why the last write failed, or that the present one hangs. It returns nil while writing works.
func (s *Store) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// FailingSince gives when writing began to fail or was found to hang. It is zero while writing works.
func (s *Store) FailingSince() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		return time.Time{}
	}
	return s.failedAt
}

func (s *Store) run() {
	defer close(s.done)
	var retry <-chan time.Time
	for {
		select {
		case <-s.wake:
		case <-retry:
		}

		s.mu.Lock()
		changes := s.pending
		callbacks := s.callbacks
		settled := s.settled
		closed := s.closed
		s.pending = Changes{}
		s.callbacks = nil
		s.settled = nil
		s.mu.Unlock()

		retry = nil
		if err := s.save(changes, callbacks); err != nil {
			retry = time.After(retryEvery)
		}
		for _, c := range settled {
			close(c)
		}
		if closed {
			return
		}
	}
}

// save writes one batch and then calls its callbacks. If the disk hangs, save calls them early, and from then on
// calls new ones as they come.
func (s *Store) save(changes Changes, callbacks []func()) error {
	if s.disk == nil || len(changes) == 0 {
		callAll(callbacks)
		return nil
	}

	written := make(chan error, 1)
	go func() { written <- s.disk.Write(changes) }()
	tooSlow := time.After(maxDiskWait)
	var woken <-chan struct{} // nil until the disk hangs
	for {
		select {
		case err := <-written:
			s.recordResult(changes, err)
			callAll(callbacks)
			if woken != nil {
				s.wakeWriter() // for the changes whose wake-up was taken here
			}
			return err
		case <-tooSlow:
			s.recordResult(Changes{}, errHangs)
			woken = s.wake
		case <-woken:
		}

		s.mu.Lock()
		callbacks = append(callbacks, s.callbacks...)
		s.callbacks = nil
		s.mu.Unlock()
		callAll(callbacks)
		callbacks = nil
	}
}

func callAll(callbacks []func()) {
	for _, callback := range callbacks {
		callback()
	}
}

// recordResult logs when saving starts or stops failing, and queues failed changes again.
func (s *Store) recordResult(changes Changes, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	switch {
	case err != nil && s.err == nil:
		s.failedAt = time.Now()
		s.log.Error("cannot save state. Pages still go out, but a restart now could repeat or lose some", "error", err)
	case err == nil && s.err != nil:
		s.log.Info("state is saved again")
	}
	s.err = err
	if err != nil {
		maps.Copy(changes, s.pending) // newer values replace those that failed
		s.pending = changes
	}
}

// Close saves the remaining changes and closes the disk. It gives up after maxDiskWait.
func (s *Store) Close() error {
	s.mu.Lock()
	s.closed = true
	s.wakeWriter()
	s.mu.Unlock()

	select {
	case <-s.done:
		if s.disk != nil {
			return s.disk.Close()
		}
	case <-time.After(maxDiskWait):
	}
	return nil
}

// Missing replaces a disk that could not be opened. Every write fails with Reason, so [Store.Err] reports it.
type Missing struct{ Reason error }

func (m Missing) Write(Changes) error { return m.Reason }

// Close has nothing to do.
func (Missing) Close() error { return nil }
