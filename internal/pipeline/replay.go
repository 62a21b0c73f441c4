package pipeline

import (
	"errors"
	"io"
	"iter"

	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

// FileBatch is how many events to read ahead in a file. A pipe should not be read ahead, because it may be live,
// and its events would wait for the batch to fill.
const FileBatch = 4096

// A batch is some steps of a recording. It is reused, so that reading allocates little.
type batch struct {
	steps  []offsets.Step
	events []offsets.Event // the steps' events point into this
	err    error           // what ended the reading, after these steps
}

func (b *batch) fill(r *recording.Reader, size int) {
	b.steps = b.steps[:0]
	b.events = b.events[:0]
	for len(b.events) < size {
		step, err := r.Next()
		if err != nil {
			b.err = err
			return
		}
		first := len(b.events)
		b.events = append(b.events, step.Events...)
		b.steps = append(b.steps, offsets.Step{At: step.At, Events: b.events[first:]})
	}
}

// readAhead fills two batches in turn, until the reading ends or done is closed. The channel has no buffer, so when
// one batch has been taken, the taker has finished with the other.
func readAhead(r *recording.Reader, size int, filled chan<- *batch, done <-chan struct{}) {
	var batches [2]batch
	for i := 0; ; i++ {
		b := &batches[i%2]
		b.fill(r, size)
		select {
		case filled <- b:
		case <-done:
			return
		}
		if b.err != nil {
			return
		}
	}
}

// Steps reads a recording on another goroutine, at least size events at a time. A step is valid only until the
// next one is yielded. If the reading fails, the error is yielded last.
func Steps(r *recording.Reader, size int) iter.Seq2[offsets.Step, error] {
	return func(yield func(offsets.Step, error) bool) {
		filled := make(chan *batch)
		done := make(chan struct{})
		defer close(done)
		go readAhead(r, size, filled, done)

		for b := range filled {
			for _, step := range b.steps {
				if !yield(step, nil) {
					return
				}
			}
			if errors.Is(b.err, io.EOF) {
				return
			}
			if b.err != nil {
				yield(offsets.Step{}, b.err)
				return
			}
		}
	}
}
