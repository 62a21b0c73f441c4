package offsets

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	maxPastEvents  = 5_000_000
	maxPastLookups = 450 // for each partition
)

type datedEvent struct {
	at    time.Time
	event Event
}

// Past gives write the source's History as it would have arrived live, so that a replay judges it:
// commits and members by the log's times, and watermarks estimated from producers' timestamps.
// It must come before any call of Take, which then goes on from where Past ends.
func (s *Source) Past(ctx context.Context, write func(Step) error) error {
	from := s.started.Add(-s.config.History)
	p := pastEvents{from: from, ends: map[topicPartition]int64{}}
	var readyAt time.Time
	// Two polls after it is ready, every topic has a true watermark.
	err := s.gather(ctx, &p, func(now time.Time) bool {
		if p.ready {
			readyAt = cmp.Or(readyAt, now)
		}
		return p.ready && now.Sub(readyAt) > 2*s.config.Poll
	})
	if err != nil {
		return err
	}

	var estimates []datedEvent
	ends, done := maps.Clone(p.ends), make(chan error, 1)
	go func() {
		var err error
		estimates, err = s.estimateSince(ctx, ends, from, readyAt)
		done <- err
	}()
	if err := cmp.Or(s.gather(ctx, &p, func(time.Time) bool { return len(done) > 0 }), <-done); err != nil {
		return err
	}
	p.events = append(p.events, estimates...)
	return p.play(write)
}

type pastEvents struct {
	from, until time.Time
	events      []datedEvent
	ends        map[topicPartition]int64 // the first true ones
	ready       bool
}

func (s *Source) gather(ctx context.Context, p *pastEvents, enough func(now time.Time) bool) error {
	for !enough(p.until) {
		select {
		case <-s.Arrived():
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
		step := s.Take()
		p.until = step.At
		for _, e := range step.Events {
			p.add(e)
		}
		if len(p.events) > maxPastEvents {
			return fmt.Errorf("that much of the past holds over %d events; ask for less of it, or filter the groups", maxPastEvents)
		}
	}
	return nil
}

func (p *pastEvents) add(e Event) {
	at := p.until
	switch {
	case e.Kind == KindReady:
		p.ready = true
		return
	case e.Kind == KindTick, e.Kind == KindSource && !p.ready:
		return
	case e.TS.IsZero() || p.ready:
	case e.TS.Before(p.from):
		at = p.from
	case e.TS.Before(at):
		at = e.TS
	}
	for _, w := range e.Watermarks {
		if _, known := p.ends[topicPartition{e.Topic, w.Partition}]; !known {
			p.ends[topicPartition{e.Topic, w.Partition}] = w.End
		}
	}
	p.events = append(p.events, datedEvent{at, e})
}

// estimateSince repeats each estimate until the next, so that watermarks never go stale.
func (s *Source) estimateSince(ctx context.Context, ends map[topicPartition]int64, from, until time.Time) ([]datedEvent, error) {
	l, beat := s.watchlist.layout.Load(), 4*s.config.Poll
	every := beat * (until.Sub(from)/beat/maxPastLookups + 1)
	byBroker := map[int32]map[topicPartition]int64{}
	for tp, end := range ends {
		id := l.leader(tp.topic, tp.partition).broker
		if byBroker[id] == nil {
			byBroker[id] = map[topicPartition]int64{}
		}
		byBroker[id][tp] = end
	}
	found := make([][]datedEvent, len(byBroker))
	brokers, ctx := errgroup.WithContext(ctx)
	for i, id := range slices.Sorted(maps.Keys(byBroker)) {
		brokers.Go(func() error {
			b := newBroker(&s.config, id, l.brokers[id])
			defer b.Close()
			for at := from; at.Before(until); at = at.Add(every) {
				events, err := s.estimate(ctx, b, byBroker[id], at)
				if err != nil {
					return b.Unreachable(err)
				}
				for _, e := range events {
					for e.TS = at; e.TS.Before(at.Add(every)) && e.TS.Before(until); e.TS = e.TS.Add(beat) {
						found[i] = append(found[i], datedEvent{e.TS, e})
					}
				}
			}
			return nil
		})
	}
	err := brokers.Wait()
	return slices.Concat(found...), err
}

func (p *pastEvents) play(write func(Step) error) error {
	p.events = append(p.events, datedEvent{p.from.Add(time.Microsecond), Event{Kind: KindReady}})
	slices.SortStableFunc(p.events, func(a, b datedEvent) int { return a.at.Compare(b.at) })
	reached, polled := map[topicPartition]int64{}, map[topicPartition]bool{}
	var step Step
	for _, dated := range p.events {
		if !dated.at.Equal(step.At) && len(step.Events) > 0 {
			if err := write(step); err != nil {
				return err
			}
			step.Events = nil
		}
		step.At, step.Events = dated.at, append(step.Events, p.reconcile(dated.event, reached, polled))
	}
	return write(step)
}

// reconcile keeps an estimate from falling, from trailing a commit, and from following a true watermark.
func (p *pastEvents) reconcile(e Event, reached map[topicPartition]int64, polled map[topicPartition]bool) Event {
	if tp := (topicPartition{e.Topic, e.Partition}); e.Kind == KindCommit {
		reached[tp] = max(reached[tp], min(e.Offset, p.ends[tp]))
	}
	marks := e.Watermarks
	e.Watermarks = nil
	for _, w := range marks {
		tp := topicPartition{e.Topic, w.Partition}
		if e.Estimated {
			reached[tp] = max(reached[tp], w.End)
			w.End = reached[tp]
			w.Stable = reached[tp]
		}
		polled[tp] = polled[tp] || !e.Estimated
		if !e.Estimated || !polled[tp] {
			e.Watermarks = append(e.Watermarks, w)
		}
	}
	return e
}
