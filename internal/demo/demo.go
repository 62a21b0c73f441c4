// Package demo holds the recording that "lagwatch demo" plays, and plays it as a live cluster.
package demo

import (
	"bytes"
	"context"
	_ "embed" // for Recording
	"slices"
	"time"

	"lagwatch/offsets"
)

// Recording was made on Apache Kafka with real Java, Streams and librdkafka consumers.
// Its groups, topics, clients and hosts were renamed; its times and offsets are as recorded.
//
//go:embed shop.jsonl.gz
var Recording []byte

// Story introduces the recording.
const Story = `This is a recording of eleven consumer groups on a real Kafka cluster.
Six stay healthy, through a rolling restart, rare commits, a trickle of traffic and transaction markers.
The other five meet a poison record, a hot key, a slow database, a rebalance loop and a crash.`

// worst is how far into the recording every incident is open and has its cause.
const worst = 10 * time.Minute

// A Feed plays the recording fast up to its worst moment, which it dates as the present, and
// from there on in real time. When it ends, time stands still.
type Feed struct {
	Header  offsets.Header
	steps   chan offsets.Step
	arrived chan struct{}
	last    time.Time
}

// Play starts a feed. speed is how many times faster than real time its first part goes.
func Play(ctx context.Context, speed float64) (*Feed, error) {
	reader, err := offsets.NewReader("demo", bytes.NewReader(Recording))
	if err != nil {
		return nil, err
	}
	present := time.Now().Add(time.Duration(float64(worst) / speed)).UTC().Truncate(time.Second)
	f := &Feed{Header: reader.Header(), steps: make(chan offsets.Step, 1), arrived: make(chan struct{}, 1), last: present.Add(-worst - time.Second)}
	go func() {
		var shift time.Duration
		for step, err := reader.Next(); err == nil; step, err = reader.Next() { // a test reads it to its end
			if shift == 0 {
				shift = present.Sub(step.At.Truncate(time.Second).Add(worst))
			}
			step = offsets.Step{At: step.At.Add(shift), Events: slices.Clone(step.Events)}
			due := step.At
			if due.Before(present) {
				due = present.Add(-time.Duration(float64(present.Sub(due)) / speed))
			}
			select {
			case <-time.After(time.Until(due)):
			case <-ctx.Done():
				return
			}
			select {
			case f.steps <- step:
			case <-ctx.Done():
				return
			}
			select {
			case f.arrived <- struct{}{}:
			default:
			}
		}
	}()
	return f, nil
}

// Arrived is ready when there is a step to take.
func (f *Feed) Arrived() <-chan struct{} { return f.arrived }

// Take gives the next step if it is due, and otherwise lets no time pass.
func (f *Feed) Take() offsets.Step {
	select {
	case step := <-f.steps:
		f.last = step.At
		return step
	default:
		return offsets.Step{At: f.last}
	}
}

// Ask goes unanswered: the recording holds what it holds.
func (*Feed) Ask([]offsets.Question) {}
