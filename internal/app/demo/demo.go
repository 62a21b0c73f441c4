// Package demo holds the recording that "lagwatch demo" plays, and plays it as a live cluster.
package demo

import (
	"bytes"
	"context"
	_ "embed" // for Recording
	"slices"
	"time"

	"lagwatch/offsets"
	"lagwatch/offsets/recording"
)

// Recording joins runs on Apache Kafka with real Java, Streams, librdkafka and franz-go consumers.
// Its groups, topics, clients and hosts were renamed; its offsets, and the times within each run, are as recorded.
//
//go:embed shop.jsonl.gz
var Recording []byte

// Story introduces the recording.
const Story = `This is a recording of 29 consumer groups on real Kafka.
Seven stay healthy, through a rolling restart, rare commits, a trickle of traffic and transaction markers.
Five meet a poison record, a hot key, a slow database, a rebalance loop and a crash.
The first stage of a pipeline hangs, and then floods the last with its backlog.
Three slow down on a host that they share.
Twelve stall together when their database stops answering, which makes a storm.`

// worstMoment is how far into the recording every incident has opened and has its cause, its origin and its storm.
const worstMoment = 10 * time.Minute

// A Feed plays the recording fast up to its worst moment, and from there on in real time. It shifts all times so
// that the worst moment is the present. When the recording ends, the feed's time stands still.
type Feed struct {
	Header  offsets.Header
	speed   float64
	present time.Time // when the worst moment is played
	steps   chan offsets.Step
	arrived chan struct{}
	last    time.Time // of the newest step that was taken
}

// Play starts a feed. speed is how many times faster than real time its first part goes.
func Play(ctx context.Context, speed float64) (*Feed, error) {
	reader, err := recording.NewReader("demo", bytes.NewReader(Recording))
	if err != nil {
		return nil, err
	}
	fastPart := time.Duration(float64(worstMoment) / speed)
	present := time.Now().Add(fastPart).UTC().Truncate(time.Second)
	f := &Feed{
		Header:  reader.Header(),
		speed:   speed,
		present: present,
		steps:   make(chan offsets.Step, 1),
		arrived: make(chan struct{}, 1),
		last:    present.Add(-worstMoment - time.Second),
	}
	go f.play(ctx, reader)
	return f, nil
}

func (f *Feed) play(ctx context.Context, reader *recording.Reader) {
	var shift time.Duration
	for ctx.Err() == nil {
		step, err := reader.Next()
		if err != nil { // this is the end: a test checks that the whole recording can be read
			return
		}
		if shift == 0 {
			start := step.At.Truncate(time.Second)
			shift = f.present.Sub(start.Add(worstMoment))
		}
		f.deliver(ctx, offsets.Step{At: step.At.Add(shift), Events: slices.Clone(step.Events)})
	}
}

// deliver waits until a step is due, and then offers it to Take.
func (f *Feed) deliver(ctx context.Context, step offsets.Step) {
	due := step.At
	if early := f.present.Sub(due); early > 0 {
		due = f.present.Add(-time.Duration(float64(early) / f.speed))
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

// Arrived is ready when there is a step to take.
func (f *Feed) Arrived() <-chan struct{} { return f.arrived }

// Take returns the next step if it is due. Otherwise it returns an empty step in which no time passes.
func (f *Feed) Take() offsets.Step {
	select {
	case step := <-f.steps:
		f.last = step.At
		return step
	default:
		return offsets.Step{At: f.last}
	}
}

// Ask ignores the engine's questions, because there is no broker to answer them.
func (*Feed) Ask([]offsets.Question) {}

// Follow does nothing, since the recording has all the watermarks that there are.
func (*Feed) Follow(offsets.TopicChooser) {}
