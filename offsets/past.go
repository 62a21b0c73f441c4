package offsets

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"lagwatch/internal/kafka"
)

const (
	maxPastEvents  = 5_000_000
	maxPastLookups = 450 // for each partition
)

// A datedEvent is an event, with the time at which a live source would have given it.
type datedEvent struct {
	at    time.Time
	event Event
}

// pastEvents is what [Source.Past] has gathered.
type pastEvents struct {
	from     time.Time // the start of the history
	lastStep time.Time // the time of the last step taken from the source
	readyAt  time.Time // the time of the step that had KindReady; zero before it
	events   []datedEvent
	ends     partitionOffsets // the first high-watermark that was polled for each partition
}

// Past gives write the source's History as it would have arrived live, so that a replay judges it:
// commits and members by the log's times, and watermarks estimated from producers' timestamps.
// It must come before any call of Take, which then goes on from where Past ends.
func (s *Source) Past(ctx context.Context, write func(Step) error) error {
	past := &pastEvents{from: s.started.Add(-s.config.History), ends: partitionOffsets{}}

	// Two polls after the source is ready, every topic has a polled watermark.
	hasWatermarks := func() bool { return past.isReady() && past.lastStep.Sub(past.readyAt) > 2*s.config.Poll }
	if err := s.gather(ctx, past, hasWatermarks); err != nil {
		return err
	}

	// Estimating is slow, and the source would stall if its events were not taken meanwhile.
	var estimates []datedEvent
	ends := maps.Clone(past.ends)
	from, until := past.from, past.readyAt
	done := make(chan error, 1)
	go func() {
		var err error
		estimates, err = s.estimateHistory(ctx, ends, from, until)
		done <- err
	}()
	gatherErr := s.gather(ctx, past, func() bool { return len(done) > 0 })
	estimateErr := <-done
	if gatherErr != nil {
		return gatherErr
	}
	if estimateErr != nil {
		return estimateErr
	}

	past.events = append(past.events, estimates...)
	return past.writeSteps(write)
}

// gather takes steps from the source until there are enough.
func (s *Source) gather(ctx context.Context, past *pastEvents, enough func() bool) error {
	for !enough() {
		select {
		case <-s.Arrived():
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}

		step := s.Take()
		past.lastStep = step.At
		for _, e := range step.Events {
			past.add(e)
		}
		if len(past.events) > maxPastEvents {
			return fmt.Errorf("that much of the past holds over %d events; ask for less of it, or filter the groups",
				maxPastEvents)
		}
	}
	return nil
}

func (p *pastEvents) isReady() bool { return !p.readyAt.IsZero() }

// add keeps an event of the last step. It drops those about loading, since the replay is ready from its start.
func (p *pastEvents) add(e Event) {
	switch {
	case e.Kind == KindReady: // a source sends only one
		p.readyAt = p.lastStep
		return
	case e.Kind == KindTick, e.Kind == KindSource && !p.isReady():
		return
	}

	for _, w := range e.Watermarks {
		tp := kafka.TopicPartition{Topic: e.Topic, Partition: w.Partition}
		if _, known := p.ends[tp]; !known {
			p.ends[tp] = w.End
		}
	}
	p.events = append(p.events, datedEvent{at: p.dateOf(&e), event: e})
}

// dateOf dates an event from the log's history by its record, and any other by its arrival.
func (p *pastEvents) dateOf(e *Event) time.Time {
	switch {
	case e.TS.IsZero() || p.isReady():
		return p.lastStep
	case e.TS.Before(p.from):
		return p.from
	case e.TS.Before(p.lastStep):
		return e.TS
	default:
		return p.lastStep
	}
}

// estimateHistory estimates the watermarks of some partitions over a span of time, asking all their leaders at once.
func (s *Source) estimateHistory(ctx context.Context, ends partitionOffsets, from, until time.Time) ([]datedEvent, error) {
	metadata := s.metadata()
	byLeader := map[int32]partitionOffsets{}
	for tp, end := range ends {
		id := metadata.Leader(tp.Topic, tp.Partition).Broker
		if byLeader[id] == nil {
			byLeader[id] = partitionOffsets{}
		}
		byLeader[id][tp] = end
	}

	estimates := make([][]datedEvent, len(byLeader))
	leaders, ctx := errgroup.WithContext(ctx)
	for i, id := range slices.Sorted(maps.Keys(byLeader)) {
		leaders.Go(func() (err error) {
			b := s.cluster.NewBroker(id, metadata.Brokers[id])
			defer b.Close()
			estimates[i], err = s.estimateHistoryOn(ctx, b, byLeader[id], from, until)
			return err
		})
	}
	if err := leaders.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(estimates...), nil
}

// estimateHistoryOn repeats each estimate until the next, so that the watermarks never go stale in a replay.
func (s *Source) estimateHistoryOn(
	ctx context.Context, b *kafka.Broker, ends partitionOffsets, from, until time.Time,
) (estimates []datedEvent, err error) {
	repeatEvery := 4 * s.config.Poll
	repeatsPerLookup := until.Sub(from)/repeatEvery/maxPastLookups + 1
	lookUpEvery := repeatEvery * repeatsPerLookup

	for at := from; at.Before(until); at = at.Add(lookUpEvery) {
		events, err := s.estimateEnds(ctx, b, ends, at)
		if err != nil {
			return nil, b.Unreachable(err)
		}
		nextLookup := at.Add(lookUpEvery)
		for _, e := range events {
			for ts := at; ts.Before(nextLookup) && ts.Before(until); ts = ts.Add(repeatEvery) {
				e.TS = ts
				estimates = append(estimates, datedEvent{at: ts, event: e})
			}
		}
	}
	return estimates, nil
}

// writeSteps sorts the events by time, and writes those that share a time as one step.
func (p *pastEvents) writeSteps(write func(Step) error) error {
	// The source counts as ready just after the state that it started from.
	p.events = append(p.events, datedEvent{at: p.from.Add(time.Microsecond), event: Event{Kind: KindReady}})
	slices.SortStableFunc(p.events, func(a, b datedEvent) int { return a.at.Compare(b.at) })

	corrector := estimateCorrector{firstPolled: p.ends, reached: partitionOffsets{}, polled: map[kafka.TopicPartition]bool{}}
	var step Step
	for _, dated := range p.events {
		if !dated.at.Equal(step.At) && len(step.Events) > 0 {
			if err := write(step); err != nil {
				return err
			}
			step.Events = nil
		}
		step.At = dated.at
		step.Events = append(step.Events, corrector.correct(dated.event))
	}
	return write(step)
}

// An estimateCorrector makes up for producers' clocks. It keeps an estimated watermark from falling, from
// trailing a commit, and from coming after a polled one.
type estimateCorrector struct {
	firstPolled partitionOffsets              // caps what a commit can prove
	reached     partitionOffsets              // the least that each partition's end can be by now
	polled      map[kafka.TopicPartition]bool // a polled watermark has been seen
}

// correct must be given every event, in order of time.
func (c *estimateCorrector) correct(e Event) Event {
	if e.Kind == KindCommit {
		tp := kafka.TopicPartition{Topic: e.Topic, Partition: e.Partition}
		c.reached[tp] = max(c.reached[tp], min(e.Offset, c.firstPolled[tp]))
	}

	var kept []Watermark // a copy, since the repeats of an estimate share their slice
	for _, w := range e.Watermarks {
		tp := kafka.TopicPartition{Topic: e.Topic, Partition: w.Partition}
		if !e.Estimated {
			c.polled[tp] = true
			kept = append(kept, w)
			continue
		}
		c.reached[tp] = max(c.reached[tp], w.End)
		w.End = c.reached[tp]
		w.Stable = c.reached[tp]
		if !c.polled[tp] {
			kept = append(kept, w)
		}
	}
	e.Watermarks = kept
	return e
}
