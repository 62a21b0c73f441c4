package pipeline

import (
	"errors"
	"io"
	"iter"

	"lagwatch/offsets"
)

// FileBatch is how many events to read ahead where the rest are sure to come at once.
const FileBatch = 4096

type batch struct {
	steps  []offsets.Step
	events []offsets.Event
	err    error // that came after them
}

func (b *batch) fill(r *offsets.Reader, size int) {
	for b.steps, b.events = b.steps[:0], b.events[:0]; b.err == nil && len(b.events) < size; {
		var step offsets.Step
		step, b.err = r.Next()
		if b.err == nil {
			b.events = append(b.events, step.Events...)
			b.steps = append(b.steps, offsets.Step{At: step.At, Events: b.events[len(b.events)-len(step.Events):]})
		}
	}
}

// Steps reads a recording on another core, at least size events at a time. A step is valid
// until the next. An error other than the recording's end comes last.
func Steps(r *offsets.Reader, size int) iter.Seq2[offsets.Step, error] {
	return func(yield func(offsets.Step, error) bool) {
		full, done := make(chan *batch), make(chan struct{})
		defer close(done)
		go func() {
			// The channel has no buffer, so the other batch is finished with once this one is taken.
			for b, other := new(batch), new(batch); other.err == nil; b, other = other, b {
				b.fill(r, size)
				select {
				case full <- b:
				case <-done:
					return
				}
			}
		}()
		for b := range full {
			for _, step := range b.steps {
				if !yield(step, nil) {
					return
				}
			}
			if b.err != nil {
				if !errors.Is(b.err, io.EOF) {
					yield(offsets.Step{}, b.err)
				}
				return
			}
		}
	}
}
