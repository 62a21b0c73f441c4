// Package recorder writes recordings to disk. It writes a live run's in the background, as parts that keep within a budget.
package recorder

import (
	"cmp"
	"io"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"lagwatch/engine"
	"lagwatch/offsets"
)

const (
	// A disk that falls this far behind the loop costs the recording some steps, and never costs a page.
	maxUnrecordedSteps  = 10_000
	maxUnrecordedEvents = 500_000

	recordRetryDelay   = time.Minute
	recordCloseTimeout = 5 * time.Second
)

// A Recorder writes a live run's steps in the background, as a series of recordings that each replay alone.
type Recorder struct {
	parts  Parts
	header offsets.Header
	stdout io.Writer
	log    *slog.Logger

	queue     chan queuedStep
	waiting   atomic.Int64 // events in the queue
	wantsPart atomic.Bool  // the writer is ready for a new part
	done      chan struct{}

	isBroken bool // a step has been left out, so none may follow in this part; only the loop uses it
}

type queuedStep struct {
	offsets.Step
	isSnapshot bool // it begins a new part
}

// Start begins a recording. The caller must close it.
func Start(parts Parts, header offsets.Header, stdout io.Writer, log *slog.Logger) *Recorder {
	r := &Recorder{
		parts: parts, header: header, stdout: stdout, log: log,
		queue: make(chan queuedStep, maxUnrecordedSteps), done: make(chan struct{}),
	}
	go r.run()
	return r
}

// Record is called by the loop after each step. It never waits.
func (r *Recorder) Record(step offsets.Step, e *engine.Engine) {
	if !r.isBroken && (len(r.queue) >= maxUnrecordedSteps-1 || r.waiting.Load() > maxUnrecordedEvents) {
		r.isBroken = true
		r.log.Error("the recording has a gap, since its disk is too slow or hangs; it goes on once that has caught up")
	}
	if !r.isBroken {
		step.Events = slices.Clone(step.Events)
		r.waiting.Add(int64(len(step.Events)))
		r.queue <- queuedStep{Step: step}
	}

	canStartPart := len(r.queue) <= 1
	if canStartPart && (r.wantsPart.Swap(false) || r.isBroken) {
		r.isBroken = false
		r.queue <- queuedStep{Step: offsets.Step{At: step.At, Events: e.Snapshot()}, isSnapshot: true}
	}
}

func (r *Recorder) run() {
	defer close(r.done)
	file, err := r.create(true)
	var began int64 // the size of the part's snapshot, which must not by itself end the part
	var failedAt time.Time
	hasAsked := false // for the snapshot of a new part
	for step := range r.queue {
		switch {
		case step.isSnapshot:
			hasAsked = false
			file, err = r.startPart(file, step.Step)
			if err == nil {
				began = file.out.size
			}
		case file != nil:
			err = file.Write(step.Step)
		}
		if !step.isSnapshot {
			r.waiting.Add(-int64(len(step.Events)))
		}

		if err != nil {
			r.log.Error("the recording has stopped, and will be tried again in a minute", "error", err)
			_ = file.Close() // it has failed already
			file = nil
			err = nil
			failedAt = step.At
		}
		isFull := file != nil && file.isRegular && file.out.size-began >= r.parts.partSize()
		mayRetry := file == nil && step.At.Sub(failedAt) >= recordRetryDelay
		if (isFull || mayRetry) && !hasAsked {
			hasAsked = true
			r.wantsPart.Store(true)
		}
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		r.log.Error("the recording is cut off", "error", err)
	}
}

func (r *Recorder) create(isFirst bool) (*File, error) {
	path, err := r.parts.next(isFirst, time.Now())
	if err != nil {
		return nil, err
	}
	r.log.Info("recording", "file", path)
	return Create(path, r.header, r.stdout)
}

// startPart ends a part and begins the next with a snapshot. A pipe can have only one part, so there the snapshot is
// added to that.
func (r *Recorder) startPart(last *File, snapshot offsets.Step) (*File, error) {
	if last != nil && !last.isRegular {
		return last, last.Write(snapshot)
	}
	if err := last.Close(); err != nil {
		return nil, err
	}
	file, err := r.create(false)
	if err != nil {
		return nil, err
	}

	// A reader takes only so many events at one time.
	steps := slices.Collect(slices.Chunk(snapshot.Events, maxUnrecordedEvents))
	for i, events := range steps {
		early := time.Duration(len(steps)-1-i) * time.Millisecond
		if err := file.Write(offsets.Step{At: snapshot.At.Add(-early), Events: events}); err != nil {
			return file, err
		}
	}
	return file, file.flush()
}

// Close writes the steps that are waiting, unless the disk hangs.
func (r *Recorder) Close() {
	close(r.queue)
	select {
	case <-r.done:
	case <-time.After(recordCloseTimeout):
		r.log.Error("the recording is cut off, since its disk is too slow or hangs")
	}
}
