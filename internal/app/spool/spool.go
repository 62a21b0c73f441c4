// Package spool writes a log in the background, so that a reader who has stopped cannot hold up a page.
package spool

import (
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// maxWaiting is how many bytes may wait for the reader. Lines beyond that are dropped, and counted.
	maxWaiting = 4 << 20
	// closeTimeout is how long Close waits for the reader.
	closeTimeout = time.Second
)

// A Writer never blocks. Each write must be whole lines.
type Writer struct {
	wake chan struct{}
	done chan struct{}

	mu      sync.Mutex
	waiting []byte
	dropped int
	closed  bool
}

// New starts to write to out.
func New(out io.Writer) *Writer {
	w := &Writer{wake: make(chan struct{}, 1), done: make(chan struct{})}
	go w.run(out)
	return w
}

func (w *Writer) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dropped > 0 || len(w.waiting)+len(line) > maxWaiting {
		w.dropped++
	} else {
		w.waiting = append(w.waiting, line...)
	}
	w.signal()
	return len(line), nil
}

func (w *Writer) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Writer) run(out io.Writer) {
	defer close(w.done)
	for range w.wake {
		w.mu.Lock()
		lines, dropped, closed := w.waiting, w.dropped, w.closed
		w.waiting = nil
		w.dropped = 0
		w.mu.Unlock()

		if dropped > 0 {
			lines = fmt.Appendf(lines, "level=WARN msg=%q lines=%d\n", "some of the log is lost, since it was not read in time", dropped)
		}
		if len(lines) > 0 {
			_, _ = out.Write(lines) // there is nowhere to report a failure
		}
		if closed {
			return
		}
	}
}

// Close writes what is waiting, unless the reader takes too long.
func (w *Writer) Close() {
	w.mu.Lock()
	w.closed = true
	w.signal()
	w.mu.Unlock()
	select {
	case <-w.done:
	case <-time.After(closeTimeout):
	}
}
